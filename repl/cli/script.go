package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"cortex/repl/commands"
	"cortex/repl/config"
	"cortex/repl/script"
	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/shell"
)

// runScript runs the text of -c, or the script file o.args[0], and returns its exit
// status. If the script is plain bash, bash replaces this process.
func runScript(o options) (status int, err error) {
	o.mode = cmp.Or(o.mode, tasks.Shell) // other programs pass bash code to $SHELL
	if o.hasText {
		text := strings.ReplaceAll(o.text, "\r\n", "\n") // in an argument, CRLF is data and needs no conversion
		if status, err := o.execIfPlainBash(text, append([]string{"-c", "--", o.text}, o.args...)); err != nil {
			return status, err
		}
		return o.runSource(strings.NewReader(o.text))
	}
	file, err := os.Open(o.args[0])
	if err != nil {
		return 127, fmt.Errorf("%w; cortex --help lists the commands", err)
	}
	defer proc.CloseFiles(file)
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		return 126, fmt.Errorf("%s is a directory, not a script", o.args[0])
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() > commands.MaxStatementBytes {
		return o.runSource(file)
	}
	var text strings.Builder
	if _, err := io.Copy(&text, file); err == nil {
		if status, err := o.execIfPlainBash(text.String(), append([]string{"--"}, o.args...)); err != nil {
			return status, err
		}
	}
	return o.runSource(io.MultiReader(strings.NewReader(text.String()), file))
}

// execIfPlainBash replaces this process by bash with operands, if text uses no feature of
// cortex. It returns a nil error otherwise. Only an invalid --config file prevents the exec.
func (o options) execIfPlainBash(text string, operands []string) (status int, err error) {
	settings, _, configErr := o.loadConfig()
	bash := shell.FindBash(config.ExpandHome(settings.Bash))
	if _, err := bash(); err != nil {
		bash = shell.FindBash(config.Default().Bash)
	}
	if o.mode != tasks.Shell || configErr != nil && o.configPath != "" || !script.IsPlainBash(text, bash) {
		return 0, nil
	}
	path, err := bash()
	if err != nil {
		return 127, err
	}
	args := append([]string{"bash"}, o.bashOptions...)
	if o.login {
		args = append(args, "-l")
	}
	if o.interactive {
		args = append(args, "-i")
	}
	return 126, syscall.Exec(path, append(args, operands...), os.Environ())
}

// runSource runs the script that source yields, and returns its exit status.
func (o options) runSource(source io.Reader) (status int, err error) {
	settings, err := o.loadConfigWithWarnings()
	if err != nil {
		return commands.StatusUsageError, err
	}
	return script.Run(settings, script.Options{
		Source: source, Stdin: os.Stdin, Args: o.args, Login: o.login, BashOptions: o.bashOptions,
	})
}
