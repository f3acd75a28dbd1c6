package repl

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"cortex/repl/commands"
	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/shell"
	"cortex/tasks/shell/syntax"
)

// A bindingRunner runs the shell commands that are bound to keys, as internal foreground tasks.
type bindingRunner struct {
	table  *tasks.Table
	shell  *shell.Shell
	screen *screen.Screen

	runningBinding *shell.Binding // nil unless a binding is running
	tempPath       string         // the file that the running binding edits, if it is $EDITOR
}

func (r *bindingRunner) isRunning() bool { return r.runningBinding != nil }

// startCommand starts command with buffer as READLINE_LINE and READLINE_POINT.
func (r *bindingRunner) startCommand(command string, buffer shell.Buffer) action {
	r.runningBinding = &shell.Binding{Command: command, Text: buffer}
	spec := tasks.Spec{Mode: tasks.Shell, Text: command, Kind: tasks.KindShellHook}
	return foregroundAction{task: r.table.Start(spec, r.shell.RunBinding(r.runningBinding)), forwardsAllKeys: true}
}

// startEditor opens buffer in the user's editor, in a temporary file with the extension for mode.
func (r *bindingRunner) startEditor(mode string, buffer shell.Buffer) action {
	path, err := writeTempFile(mode, buffer.Line)
	if err != nil {
		r.screen.PrintText(commands.FormatError(err))
		return nil
	}
	r.tempPath = path
	return r.startCommand(`\builtin eval "${VISUAL:-${EDITOR:-vi}}" `+syntax.Quote(syntax.Quote(path)), buffer)
}

// finishBinding returns the text that the running binding produced. As in bash, the text from
// an editor is accepted immediately if status is 0.
func (r *bindingRunner) finishBinding(status int) action {
	binding := r.runningBinding
	path := r.tempPath
	r.runningBinding = nil
	r.tempPath = ""
	if path == "" {
		return setBufferAction{binding.Text}
	}
	text, err := os.ReadFile(path)
	_ = os.Remove(path) // the editor may have removed it
	if err != nil {
		r.screen.PrintText(commands.FormatError(err))
		return nil
	}
	return setTextAction{text: strings.TrimSuffix(string(text), "\n"), accept: status == 0}
}

// writeTempFile writes text and a newline to a new temporary file with the extension for mode.
func writeTempFile(mode, text string) (path string, err error) {
	extension := map[string]string{tasks.Shell: ".sh", tasks.Python: ".py", tasks.Ask: ".md", tasks.Graph: ".txt"}[mode]
	file, err := os.CreateTemp("", "cortex-*"+extension)
	if err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a writable directory", err)
	}
	_, err = file.WriteString(text + "\n")
	return file.Name(), errors.Join(err, file.Close())
}
