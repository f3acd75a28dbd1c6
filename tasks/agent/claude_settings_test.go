package agent

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func loadProjectPolicy(t *testing.T, directory string, files map[string]string, args ...string) (claudePolicy, string, error) {
	home := createHome(t, files)
	policy, err := loadClaudePolicy(workspace{directory: home + "/" + directory, home: home}, "", "claude", args)
	return policy, strings.ReplaceAll(formatValue(policy.settings), home, "/H"), err
}

func TestRestrictionsAreCopied(t *testing.T) {
	for _, expected := range []string{
		`{"deniedMcpServers":[{"serverName":"x"},{"serverCommand":["a","b"]}]}`,
		`{"disableClaudeAiConnectors":true}`,
		`{"sandbox":{"failIfUnavailable":true}}`,
		`{"sandbox":{"autoAllowBashIfSandboxed":false}}`,
		`{"sandbox":{"credentials":{"envVars":[{"mode":"deny","name":"KEY"}],"files":[{"mode":"deny","path":"/H/p/key"}]}}}`,
	} {
		_, actual, err := loadProjectPolicy(t, "p", map[string]string{"p/.claude/settings.json": strings.ReplaceAll(expected, "/H/p/", "./")})
		if err != nil || actual != expected {
			t.Errorf("got %s and %v, expected %s", actual, err, expected)
		}
	}
}

func TestGrantsAreOmitted(t *testing.T) {
	policy, actual, err := loadProjectPolicy(t, "p", map[string]string{"p/.claude/settings.json": `{
		"disableClaudeAiConnectors": false, "enabledPlugins": {"a@b": true}, "hooks": {"SessionStart": []}, "env": {"NODE_ENV": "x"},
		"sandbox": {"enabled": false, "allowUnsandboxedCommands": true, "network": {"allowLocalBinding": true}}}`})
	if err != nil || policy.settings != nil {
		t.Errorf("got %s and %v, expected no settings", actual, err)
	}
}

func TestUnclassifiedSettingsAreRejected(t *testing.T) {
	for text, expected := range map[string]string{
		`{"futureSetting": true}`:                                       `"futureSetting"`,
		`{"sandbox": {"network": {"futureSetting": []}}}`:               `"sandbox.network.futureSetting"`,
		`{"allowedMcpServers": []}`:                                     `"allowedMcpServers"`,
		`{"hooks": {"PreToolUse": [{}]}}`:                               `"hooks.PreToolUse"`,
		`{"enabledPlugins": {"a@b": false}}`:                            `"enabledPlugins.a@b"`,
		`{"env": {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1"}}`:            `"env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"`,
		`{"permissions": {"defaultMode": "futureMode"}}`:                `"permissions.defaultMode"`,
		`{"permissions": {"deny": "Bash"}}`:                             `"permissions.deny"`,
		`{"sandbox": {"enabled": {}}}`:                                  `"sandbox.enabled"`,
		`{"sandbox": true}`:                                             `"sandbox"`,
		`{"sandbox": {"credentials": {"envVars": [{"mode": "mask"}]}}}`: `"sandbox.credentials.envVars"`,
		`{"permissions": {"deny": ["Bash"],}}`:                          "invalid character",
	} {
		_, _, err := loadProjectPolicy(t, "p/sub", map[string]string{"p/.git/HEAD": "", "p/.claude/settings.local.json": text})
		if err == nil || !strings.Contains(err.Error(), expected) || !strings.Contains(err.Error(), "settings.local.json") {
			t.Errorf("%s: got %v, expected an error with the file name and %s", text, err, expected)
		}
	}
}

func TestOnlyAStricterPermissionModeIsCopied(t *testing.T) {
	for _, test := range []struct {
		userMode, projectMode string
		expected              any
	}{
		{"", "plan", "plan"}, {"futureMode", "plan", "plan"}, {"", "default", "default"}, {"", "acceptEdits", nil}, {"plan", "default", nil},
		{"bypassPermissions", "default", "default"}, {"default", "dontAsk", "dontAsk"}, {"default", "auto", nil},
	} {
		const format = `{"permissions": {"defaultMode": %q}}`
		policy, _, err := loadProjectPolicy(t, "p", map[string]string{
			".claude/settings.json": fmt.Sprintf(format, test.userMode), "p/.claude/settings.json": fmt.Sprintf(format, test.projectMode),
		})
		if actual := policy.settings.getValue("permissions.defaultMode"); err != nil || actual != test.expected {
			t.Errorf("case %+v: permissions.defaultMode = %v with error %v, expected %v", test, actual, err, test.expected)
		}
	}
}

func TestPendingServersAreDisabled(t *testing.T) {
	const approveA = `{"enabledMcpjsonServers": ["a"]}`
	const approveAll = `{"enableAllProjectMcpServers": true}`
	for name, test := range map[string]struct {
		files    map[string]string
		args     []string
		expected string
	}{
		"no approval":    {expected: "[a b]"},
		"user":           {files: map[string]string{".claude/settings.json": approveA}, expected: "[b]"},
		"local":          {files: map[string]string{"p/.claude/settings.local.json": approveA}, expected: "[b]"},
		"flag":           {args: []string{"--settings", approveA}, expected: "[b]"},
		"all":            {files: map[string]string{"p/.claude/settings.json": approveAll}, expected: "[]"},
		"all overridden": {files: map[string]string{".claude/settings.json": approveAll, "p/.claude/settings.json": `{"enableAllProjectMcpServers": false}`}, expected: "[a b]"},
		"inherited trust": {files: map[string]string{
			".claude.json": `{"projects": {"HOME": {"hasTrustDialogAccepted": true}}}`, "p/.claude/settings.json": approveAll,
		}, expected: "[a b]"},
	} {
		files := map[string]string{
			".claude.json": `{"projects": {"HOME/p": {"hasTrustDialogAccepted": true}}}`,
			"p/.mcp.json":  `{"mcpServers": {"a": {}}}`, ".mcp.json": `{"mcpServers": {"b": {}}}`,
		}
		maps.Copy(files, test.files)
		policy, _, err := loadProjectPolicy(t, "p", files, test.args...)
		disabledServers, _ := policy.settings["disabledMcpjsonServers"].([]any)
		if err != nil || fmt.Sprint(disabledServers) != test.expected {
			t.Errorf("%s: got %v and %v, expected %s", name, disabledServers, err, test.expected)
		}
	}
}
