package e2e

import (
	"strings"
	"testing"
)

const keysRC = `
bind '"\C-xu": upcase-word' '"\C-xm": "a \"macro\"\C-b"'
bind -x '"\C-xw": READLINE_LINE="é\\ '\''$READLINE_LINE'\''" READLINE_POINT=0'
bind -m vi-command -x '"Q": READLINE_LINE=${READLINE_LINE^^}'
bind -r '\C-t'
`

const keysInputrc = `set completion-ignore-case on
set keyseq-timeout 30000
"\e[A": history-search-backward
"\e[B": history-search-forward
$if mode=vi
set keymap vi-insert
"jk": vi-movement-mode
$endif
`

// The editor's unit tests cover the editing commands. This test checks that the editor applies the
// bindings of ~/.inputrc and ~/.bashrc, before and after the bash process is replaced.
func TestKeyBindingsMatchBash(t *testing.T) {
	for mode, lines := range map[string][]string{
		"emacs": {"one two\x01\x18u", "x\x18my", "text\x18w", "ab\x14", "echo o\x1b[A", "echo\x1b[A\x1b[A\x1b[B", "cat rea\t"},
		"vi":    {"one two threejk2bdwA", "one twojk0cwsixjkw.A", "abcjk0xpuA", "jk/other\rA", "jkkA!", "quietjkQA", "cat rea\t"},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, map[string]string{
				".bashrc":  keysRC + recordLineRC + "HISTIGNORE='*'\n",
				".inputrc": "set editing-mode " + mode + "\n" + keysInputrc, "README": "",
				".bash_history": "echo old\nls other\necho new\n", configFile: "[tui]\nsuggestions = false\n",
			})
			recordAllLines := func() (actual []string) {
				for _, keys := range lines {
					actual = append(actual, recordLine(f, keys))
				}
				return actual
			}
			startBash(f)
			expected := strings.Join(recordAllLines(), "\n")
			f.Close()
			runBeforeAndAfterShellReplacement(f, func() {
				f.runLine("bind -v >/dev/null")
				f.expectCursorRow("$")
				if actual := strings.Join(recordAllLines(), "\n"); actual != expected {
					t.Errorf("input lines:\n%s\nexpected, as in bash:\n%s", actual, expected)
				}
			})
			if strings.Contains(f.ScreenText(), "warning") {
				t.Errorf("the screen contains a warning, expected none:\n%s", f.ScreenText())
			}
		})
	}
}
