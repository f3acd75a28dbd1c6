package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// newToolFixture returns a fixture with rc as ~/.bashrc and programs on PATH, or skips the test.
func newToolFixture(t *testing.T, rc string, programs ...string) *fixture {
	t.Helper()
	t.Parallel()
	requirePrograms(t, programs...)
	f := newFixture(t, map[string]string{".bashrc": "PATH=~/.bin:$PATH PS1='$ '\n" + rc, ".bin/.keep": "",
		configFile: "[tui]\nsuggestions = false\n"})
	for _, program := range programs {
		path, _ := exec.LookPath(program) // requirePrograms has checked it
		f.requireNoError(os.Symlink(path, filepath.Join(f.home, ".bin", program)))
	}
	return f
}

// runBeforeAndAfterShellReplacement calls check with the first bash, and again after Ctrl-B has replaced it.
func runBeforeAndAfterShellReplacement(f *fixture, check func()) {
	f.t.Helper()
	f.startCortex()
	check()
	replaceBash(f)
	check()
}

// expectCursorRow waits until the text of the cursor's row equals expected.
func (f *fixture) expectCursorRow(expected string) {
	f.t.Helper()
	f.requireNoError(f.WaitForCondition("the cursor row "+expected, func() bool {
		row, _ := f.Cursor()
		return row == expected
	}))
}

func TestStarshipDrawsThePrompt(t *testing.T) {
	f := newToolFixture(t, `eval "$(starship init bash)"`, "starship", "git")
	f.writeFile(".config/starship.toml", `format = "$directory$git_branch$cmd_duration\n$character"
		add_newline = false
		command_timeout = 30000
		scan_timeout = 30000
		git_branch.format = "on $branch "
		cmd_duration = { min_time = 100, format = "slow" }
		character = { success_symbol = "[ok](green)", error_symbol = "[failed](red)" }`)
	f.requireNoError(f.newCommand("git", "init", "-qb", "$(>ran)`>ran`", "project").Run())
	runBeforeAndAfterShellReplacement(f, func() {
		f.runLine("cd ~/project; sleep 0.1; false")
		f.expectScreen("^project on [$#]\\(>ran\\)`>ran` slow\nfailed\n.*\\z")
		f.runLine("ls; cd") // an injected command would have created a file
		f.expectScreen(`ls; cd\n~.*\nok\n.*\z`)
	})
}

// fzfRC loads fzf's key bindings and completion, from fzf --bash or from Debian's files.
const fzfRC = `
if fzf --bash >/dev/null 2>&1; then
	eval "$(fzf --bash)"
else
	. /usr/share/doc/fzf/examples/key-bindings.bash
	. /usr/share/bash-completion/completions/fzf
fi`

func TestFzfSelectsHistoryLinesAndFiles(t *testing.T) {
	f := newToolFixture(t, fzfRC, "fzf")
	if err := f.newCommand("bash", "-c", "PATH=~/.bin:$PATH; set -e"+fzfRC).Run(); err != nil {
		t.Skip("the bash integration scripts of fzf are not installed")
	}
	f.writeFile(".bash_history", "echo from the file\necho another\n")
	f.writeFile("directory/my notes.txt", "")
	selectMatch := func(keys, query, expected string) {
		t.Helper()
		f.SendText(keys)
		f.expectScreen(`^\W+\d+/\d+`)
		f.SendText(query)
		f.expectScreen(regexp.QuoteMeta(expected[strings.LastIndex(expected, " "):])) // fzf lists files incrementally
		f.expectScreen(`^\W+1/\d+`)
		f.PressKeys("enter")
		f.expectCursorRow(expected)
		f.PressKeys("ctrl-e", "ctrl-u")
	}
	runBeforeAndAfterShellReplacement(f, func() {
		f.runLine("cd ~/directory; echo above")
		selectMatch("\x12", "'thefile | 'from", "$ echo from the file")
		f.expectScreen(`^above\n\$\n`)
		selectMatch("cat \x14", "notes", `$ cat my\ notes.txt`)
		selectMatch("cat **\t", "notes", `$ cat my\ notes.txt`)
		if strings.Contains(f.ScreenText(), "__fzf") {
			t.Errorf("an fzf widget was started as a task:\n%s", f.ScreenText())
		}
	})
}

func TestZoxideRecordsAndChangesDirectories(t *testing.T) {
	f := newToolFixture(t, `eval "$(zoxide init bash)"`, "zoxide")
	runBeforeAndAfterShellReplacement(f, func() {
		f.runLine("mkdir -p ~/deep/at-$$; cd ~/deep/at-$$")
		f.runLine("cd /")
		f.runLine(`z at-$$ && echo "jumped to ${PWD/#$HOME}"`)
		f.expectScreen(`^jumped to /deep/at-\d+\n.*\n.*\z`)
	})
}

func TestDirenvLoadsAndUnloads(t *testing.T) {
	f := newToolFixture(t, `eval "$(direnv hook bash)"; direnv allow ~/project`, "direnv")
	f.writeFile("project/.envrc", "export STAGE=dev\n")
	f.startCortex().runLine("cd project")
	f.expectScreen(`direnv: export \+STAGE`)
	replaceBash(f)
	f.runLine(`echo "in: $STAGE"`)
	f.expectScreen(`^in: dev$`)
	f.runLine("cd")
	f.expectScreen(`direnv: unloading`)
	f.runLine(`echo "out: $STAGE."`)
	f.expectScreen(`^out: \.$`)
}
