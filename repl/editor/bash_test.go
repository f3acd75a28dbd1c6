package editor

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"cortex/tasks/shell/snapshot"
	"cortex/tasks/testseed"
)

var sequenceCount = flag.Int("sequences", 100, "number of random key sequences for each mode")

// historyEntries is newest first.
var historyEntries = []string{"git status -s", "echo one two-three", "git log --oneline", "ls /tmp/a_b.c"}

// listBindingsScript prints the fields for snapshot.ListBindings, separated by NULs.
const listBindingsScript = `bind -v; for keymap in emacs vi-insert vi-command; do
	for option in -p -s -X; do printf '\0'; bind -m $keymap $option; done
done`

// A referenceBash runs an interactive bash that reads only the rc file in home.
type referenceBash struct{ home string }

func newReferenceBash(t *testing.T, rc string) referenceBash {
	bash := referenceBash{t.TempDir()}
	for _, line := range slices.Backward(historyEntries) {
		rc += "\nhistory -s '" + line + "'"
	}
	rc += `
HISTFILE= PS1='ready> '
show() { printf '<<%s‸%s>>' "${READLINE_LINE:0:READLINE_POINT}" "${READLINE_LINE:READLINE_POINT}"; }
for keymap in emacs vi-insert vi-command; do bind -m $keymap -x '"\C-o": show'; done
`
	if err := os.WriteFile(filepath.Join(bash.home, "rc"), []byte(rc), 0o600); err != nil {
		t.Fatal(err)
	}
	return bash
}

func (b referenceBash) newCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bash", append([]string{"--rcfile", "rc"}, args...)...)
	cmd.Dir = b.home
	cmd.Env = []string{"HOME=" + b.home, "TERM=xterm", "LC_ALL=C.UTF-8", "INPUTRC=/dev/null", "PATH=/nonexistent"}
	return cmd
}

func (b referenceBash) readKeymap(t *testing.T, isVi bool) Keymap {
	output, err := b.newCommand(t.Context(), "-ic", listBindingsScript).Output()
	parts := strings.Split(string(output), "\x00")
	if err != nil || len(parts) != 10 {
		t.Fatalf("listBindingsScript printed %q with error %v, expected 10 NUL-separated parts", output, err)
	}
	return NewKeymap(snapshot.ListBindings(func(string) []string { return parts }).Wait(), isVi)
}

// editLine types input on a pty, and returns the line in the format of driver.formatState.
func (b referenceBash) editLine(t *testing.T, input string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	cmd := b.newCommand(ctx, "-i")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 200, Rows: 24})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		cancel()
		_ = cmd.Wait() // cancel killed the process
		_ = terminal.Close()
	}()
	var output []byte
	readUntil := func(text string) {
		for chunk := make([]byte, 4096); !bytes.Contains(output, []byte(text)); {
			n, err := terminal.Read(chunk)
			if err != nil {
				t.Fatalf("after input %q, bash printed %q and Read returned %v, expected output containing %q", input, output, err, text)
			}
			output = append(output, chunk[:n]...)
		}
	}
	readUntil("ready> ")
	_, _ = terminal.WriteString(input + "\x0f") // readUntil reports a failure
	readUntil(">>")
	_, line, _ := strings.Cut(string(output), "<<")
	line, _, _ = strings.Cut(line, ">>")
	return line
}

// compareWithBash checks that each of inputs produces the same line in bash and in an editor with its bindings.
func compareWithBash(t *testing.T, isVi bool, rc string, inputs []string) {
	if testing.Short() {
		t.Skip("starts a bash process for each input")
	}
	if isVi {
		rc = "set -o vi\n" + rc
	}
	bash := newReferenceBash(t, rc)
	keymap := bash.readKeymap(t, isVi)
	for _, input := range inputs {
		editor := newDriver(keymap, historyEntries...)
		editor.sendInput(input, "\x0f")
		if expected := bash.editLine(t, input); editor.formatState() != expected {
			t.Errorf("%q: got %q, bash has %q", input, editor.formatState(), expected)
		}
	}
}

// requireBash52 skips the test before bash 5.2, whose readline positions the cursor differently.
func requireBash52(t *testing.T) {
	if exec.Command("bash", "-c", "((BASH_VERSINFO * 100 + BASH_VERSINFO[1] >= 502))").Run() != nil {
		t.Skip("requires bash 5.2")
	}
}

func TestEmacsKeysMatchBash(t *testing.T) {
	requireBash52(t)
	compareWithBash(t, false, "", []string{
		"echo ac\x02b", "one two/three four\x17\x1b\x7f\x01\x19", "a b c\x17x\x05\x17\x01\x0b\x19\x1by\x1by",
		"one two\x1bt", "one TWO tHREE\x01\x1bu\x1bl\x1bc", "ab\x14", "a\x15\x05b\x15\x19\x1by\x1f", "a   b\x02\x02\x1b\\", "\x1b3x\x1b12y\x1b4\x02\x1b-\x1bd",
		"abc def\x01\x1de\x00\x05\x18\x18", "abc\x01\x0b\x1f", "a long line of more than twenty characters\x1f", "a\x16\tb",
		"cat \x1b.\x1b.", "\x1b1\x1b.", "\x10\x10x\x10\x0e", "draft\x10\x0e", "\x1b<", "\x10x\x17\x1br", "\x1b[A\x1b[H\x1b[1;5C\x1b[3~",
		"\x12git\x05", "\x12git\x12\x06", "\x12o\x12\x12\x12\n", "x\x12echo\x07", "\x12nowhere\x05", "\x12log\x05\x10", "\x12lox\x7fg\x05",
		"日本語 é\x02\x02\x14", "a\x1b[200~b\tc\x1b[201~d\x1f",
	})
}

func TestViKeysMatchBash(t *testing.T) {
	requireBash52(t)
	var inputs []string
	for commands := range strings.FieldsSeq(`0dw 0d2w 02dw 0dW 0de 0dE db dB d0 d^ bD bd$ 0wcwX␛ 0cWX␛ 0c2wX␛ bCX␛ ccX␛ SX␛ 0sX␛ 03sX␛ dd ddp
		0x 03x X 3X 0xp 0ywP 0yw$p 0wyeP bY0P 0rX 03rX 04~ 0RXY␛ IX␛ AX␛ 0aX␛ 0iX␛ 0fo 0fo; 02fo 0tf Fo Fo;, To 0dfo 0dtf dFo dTo 0ctfX␛
		0dw. 0dw2. 0cwX␛w.0 AX␛. 0x.. 0rXl. 0dwu 0dwdwuu 0cwX␛u 0dwxU 5| 0f(% 0f(d% 0f)d% 0d10l 0dfz 0w0 k kk kkj 2k kdwj /git⏎ /git⏎n /git⏎nN /^e⏎ _ A␛_
		0^ A^W A^U 0eee 0www bbb 0EE 0WW BB`) {
		inputs = append(inputs, "echo one.two (three four) x_y\x1b"+strings.NewReplacer("␛", "\x1b", "⏎", "\r", "^W", "\x17", "^U", "\x15").Replace(commands))
	}
	compareWithBash(t, true, "", inputs)
}

// generateInputs returns sequenceCount inputs, each of which is initialInput followed by random steps.
func generateInputs(t *testing.T, isVi bool, initialInput string, steps []string) (inputs []string) {
	random := testseed.NewRand(t)
	keymap := newDefaultKeymap(isVi)
	for range *sequenceCount {
		input := initialInput
		editor := newDriver(keymap)
		editor.sendInput(initialInput)
		for range 1 + random.IntN(12) {
			step := steps[random.IntN(len(steps))]
			if !isVi || !bashDiffersFromVi(editor, step) {
				input += step
				editor.sendInput(step)
			}
		}
		inputs = append(inputs, input)
	}
	return inputs
}

// bashDiffersFromVi reports whether bash may deviate from vi for step: its b skips a word
// that starts in column 1, its cw includes a trailing space at the end of the
// line, its . after cw or s moves the cursor one column further, and its r on an
// empty line adds an undo step.
func bashDiffersFromVi(editor *driver, step string) bool {
	if step == "." && editor.vi.lastChange.key == "s" || step == "rz" && editor.IsEmpty() {
		return true
	}
	if step == "." && editor.vi.lastChange.motion != nil {
		return editor.vi.lastChange.key == "c" || bashDiffersFromVi(editor, editor.vi.lastChange.motion.key)
	}
	startsWithWord := regexp.MustCompile(`^\w\w`).MatchString(editor.Text())
	return strings.ContainsAny(step, "bB") && !startsWithWord || strings.HasPrefix(step, "cw") && strings.HasSuffix(editor.Text(), " ")
}

func TestRandomEmacsKeysMatchBash(t *testing.T) {
	requireBash52(t)
	const killSeparator = "\x02\x06" // bash otherwise merges the kills before and after buffered text
	compareWithBash(t, false, "", generateInputs(t, false, "echo one.two  x_y", []string{
		"a" + killSeparator, "B c" + killSeparator, " " + killSeparator, "-" + killSeparator, "é" + killSeparator,
		"\x01", "\x05", "\x02", "\x06", "\x1bb", "\x1bf", "\x1b2\x1bb", "\x1b3\x02", "\x7f", "\x1b[3~", "\x0b", "\x15", "\x17",
		"\x1bd", "\x1b\x7f", "\x19", "\x19\x1by", "\x14", "\x1bt", "\x1bu", "\x1bl", "\x1bc", "\x1b\\", "\x1do",
	}))
}

// In bash, . repeats a yank, and r and ~ replace what p inserts. In vi and in
// cortex they do not, so those keys are tested separately.
func TestRandomViKeysMatchBash(t *testing.T) {
	requireBash52(t)
	for operator, otherSteps := range map[string]string{"d": ". rz ~ u", "y": "p P dw db"} {
		steps := strings.Fields(otherSteps + " x X 2x D to iq\x1b aq.r\x1b A-s\x1b It\x1b sv\x1b cwu\x1b")
		for motion := range strings.FieldsSeq("h l 0 $ ^ w W b B e E 2w 2b 3l fo Fo To") {
			steps = append(steps, motion, operator+motion)
		}
		compareWithBash(t, true, "", generateInputs(t, true, "echo one.two  (three four) x_y foo\x1b0x", steps))
	}
}

func TestUserBindingsMatchBash(t *testing.T) {
	compareWithBash(t, false, `bind '"\e[A": history-search-backward'; bind '"\e[B": history-search-forward'
		bind '"\C-h": backward-kill-word'; bind -r '\C-k'; bind 'Space: magic-space'; bind '"\e[15~": "é\"\\"'
		bind '"\C-xq": "\eb\"\ef\""'; bind '"jj": beginning-of-line'; bind '"\C-x\C-\\": kill-whole-line'; bind '"\C-f": unix-filename-rubout'`,
		[]string{
			"git\x1b[A", "git\x1b[A\x1b[A", "git\x1b[A\x1b[A\x1b[A", "git\x1b[A\x1b[A\x1b[B", "zz\x1b[A", "one two\x08\x7f", "ab\x01\x0b",
			"a b\x1b[15~\x01", "one two\x18q", "ajbjjc", "abc\x02\x18\x1c", "ls /a/b/\x06",
		})
	compareWithBash(t, false, `bind -m vi-command -x '"k": :'; bind -x '"\C-t": :'; bind '"\C-t": backward-word'`, []string{"a kb\x14"})
	compareWithBash(t, true, `bind '"jk": vi-movement-mode'; bind -m vi-command '"H": beginning-of-line'; bind -m vi-command '"Q": "dwA!"'`,
		[]string{"one twojkHQ", "jajk0x"})
}

// fzf's Alt-C is a macro: it kills the input, makes the shell expand and
// execute a line, and yanks the input at the next prompt.
func TestFzfBindings(t *testing.T) {
	const script = "/usr/share/doc/fzf/examples/key-bindings.bash"
	if _, err := os.Stat(script); err != nil {
		t.Skip("requires Debian's fzf")
	}
	for _, isVi := range []bool{false, true} {
		editor := newDriver(newReferenceBash(t, "source "+script).readKeymap(t, isVi))
		state := editor.ViState()
		var calls []string
		editor.onResult = func(r Result) {
			switch r.Action {
			case ExpandLine:
				calls = append(calls, editor.Text())
				editor.SetText("cd sub")
			case Accept:
				calls = append(calls, editor.Text())
				editor.Reset()
			default:
				calls = append(calls, r.Command)
			}
		}
		editor.sendInput("typed text\x1b[D", "\x12", "\x14", "\x1bc")
		expected := []string{"__fzf_history__", "fzf-file-widget", "`__fzf_cd__`", "cd sub"}
		if !slices.Equal(calls, expected) || editor.Text() != "typed text" || editor.ViState() != state {
			t.Errorf("with isVi=%v: got calls %q, editor state %q and ViState %q, expected %q, the typed text unchanged and %q", isVi, calls, editor.formatState(), editor.ViState(), expected, state)
		}
	}
}

func TestDefaultKeymapMatchesBash(t *testing.T) {
	bashKeymap := newReferenceBash(t, "").readKeymap(t, false)
	for mode, table := range newDefaultKeymap(false).tables {
		for sequence, expected := range table.bindings {
			actual := bashKeymap.tables[mode].bindings[sequence]
			if actual != expected && expected.function != "yank-last-arg" { // bash lists its alias
				t.Errorf("%q in %s: bash binds %v, the default keymap binds %v", sequence, mode, actual, expected)
			}
		}
	}
}

func TestBoundCommandRoundTrips(t *testing.T) {
	const command = `printf '%s\n' "é: $x" \\`
	editor := newDriver(newReferenceBash(t, `bind -x '"\C-x\C-_A1\a": '`+fmt.Sprintf("'%s'", strings.ReplaceAll(command, "'", `'\''`))).readKeymap(t, false))
	editor.sendInput("\x18\x1fA1\a")
	if len(editor.results) != 1 || editor.results[0] != (Result{Action: RunCommand, Command: command}) {
		t.Errorf("editor.results = %+v, expected one RunCommand result with command %q", editor.results, command)
	}
}
