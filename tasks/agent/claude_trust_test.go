package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// createHome writes files to a temporary directory, and replaces HOME in their content by its path.
func createHome(t testing.TB, files map[string]string) string {
	home := resolveSymlinks(t.TempDir())
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "HOME", home)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestClaudeTrust(t *testing.T) {
	home := createHome(t, map[string]string{
		".claude.json": `{"other": {"HOME/work": 1}, "projects": {
			"HOME/work": {"hasTrustDialogAccepted": true},
			"HOME/repo": {"history": ["\"HOME/quoted\":{\"hasTrustDialogAccepted\":true}"], "hasTrustDialogAccepted": true},
			"HOME/a&b é": {"hasTrustDialogAccepted": true},
			"/x\"HOME/suffix": {"hasTrustDialogAccepted": true},
			"/xHOME/tail": {"hasTrustDialogAccepted": true},
			"HOME/declined": {"hasTrustDialogAccepted": false}}}`,
		"work/clone/.git/HEAD":            "",
		"repo/.git/worktrees/tree/gitdir": "HOME/tree/.git\n",
		"tree/.git":                       "gitdir: HOME/repo/.git/worktrees/tree\n",
		"forged/.git":                     "gitdir: ../repo/.git/worktrees/tree\n",
	})
	var state claudeState
	decodeJSON(readRegularFile(home+"/.claude.json"), &state)
	for directory, expected := range map[string]bool{
		"work": true, "work/notes": true, "repo/src": true, "tree/src": true, "a&b é": true,
		"": false, "work/clone": false, "work/clone/src": false, "workshop": false, "forged": false,
		"declined": false, "quoted": false, "suffix": false, "tail": false,
	} {
		if actual := isTrustedByClaude(workspace{directory: filepath.Join(home, directory), home: home}, state); actual != expected {
			t.Errorf("%q: got %v, expected %v", directory, actual, expected)
		}
	}
	if policy, err := loadClaudePolicy(workspace{directory: home + "/work", home: home}, home+"/elsewhere", "claude", nil); err != nil || policy.isTrusted {
		t.Error("CLAUDE_CONFIG_DIR was ignored")
	}
}

func TestUntrustedDirectoryContributesOnlyRestrictions(t *testing.T) {
	home := createHome(t, map[string]string{
		"user/settings.json": `{"model": "user", "permissions": {"deny": ["Read(/key)"]}, "sandbox": {"filesystem": {"denyRead": ["key"]}}}`,
		"p[1]/.claude/settings.json": "\uFEFF" + `{"hooks": {}, "env": {"A": "b"},
			"permissions": {"allow": ["Bash"], "defaultMode": "bypassPermissions", "disableBypassPermissionsMode": "disable",
				"deny": ["Read(/a)", "Read(//b)", "Read(~/c)", "Bash(/bin/rm)"]},
			"sandbox": {"enabled": true, "excludedCommands": ["sh"], "filesystem": {"denyRead": ["./d"]}}}`,
	})
	if err := syscall.Mkfifo(home+"/p[1]/.claude/settings.local.json", 0o600); err != nil {
		t.Fatal(err)
	}
	policy, err := loadClaudePolicy(workspace{directory: home + "/p[1]", home: home}, "", "claude", []string{"--settings=../user/settings.json"})
	if err != nil {
		t.Fatal(err)
	}
	actual := strings.ReplaceAll(formatValue(policy.settings), home, "/H")
	expected := `{"model":"user","permissions":{"deny":["Read(//H/user/key)","Read(//H/p\\[1\\]/a)","Read(//b)","Read(~/c)","Bash(/bin/rm)"],` +
		`"disableBypassPermissionsMode":"disable"},` +
		`"sandbox":{"autoAllowBashIfSandboxed":false,"enabled":true,"filesystem":{"denyRead":["/H/user/key","/H/p[1]/d"]}}}`
	if actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

// BenchmarkLoadUntrustedPolicy measures the work before claude starts, for a .claude.json
// with 200 projects.
func BenchmarkLoadUntrustedPolicy(b *testing.B) {
	var projects strings.Builder
	for i := range 200 {
		fmt.Fprintf(&projects, `"HOME/src/%d": {%s "hasTrustDialogAccepted": true},`, i, strings.Repeat(`"lastCost": 0.25, `, 50))
	}
	home := createHome(b, map[string]string{
		".claude.json":                `{"projects": {` + projects.String() + `"/": {}}}`,
		"src/p/.git/HEAD":             "",
		"src/p/.claude/settings.json": `{"permissions": {"deny": ["Read(./.env)"]}}`,
	})
	w := workspace{directory: home + "/src/p", home: home}
	for b.Loop() {
		policy, err := loadClaudePolicy(w, "", "claude", nil)
		if policy.isTrusted || err != nil {
			b.Fatalf("loadClaudePolicy returned isTrusted=%t and error %v, expected false and nil", policy.isTrusted, err)
		}
	}
}
