package shell

import (
	"fmt"
	"os"
	"path/filepath"

	"cortex/tasks/environ"
	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// startOptions are the process attributes that a new bash inherits.
type startOptions struct {
	env                []string
	directory          string // empty for cortex's working directory
	login              bool
	limitCommands      string // set the limits from before the line, on systems where applyLimits does nothing
	umaskCommand       string
	applyLimits        func(pid int) // may be nil
	descriptors        *worker.Descriptors
	missingDescriptors []string
}

// readProcessAttributes sets the umask, limits and descriptors to those of state.worker, which
// has called exec in the line text, which has effects, and may be killed. startWorker closes the descriptors.
func (options *startOptions) readProcessAttributes(state shellState, text string, effects syntax.Effects) {
	pid := state.worker.Pid()
	if mask, ok := proc.ReadUmask(pid); ok {
		options.umaskCommand = fmt.Sprintf("umask %04o\n", mask)
	}
	options.applyLimits = proc.ReadLimits(pid)
	// The new shell may be stopped with a startup file open, whose descriptor would be mistaken for one
	// that the user has opened.
	if effects.HasRedirection || effects.EvaluatesCode {
		state.worker.RecordDescriptorsAfterExec(syntax.ListRedirectedDescriptors(text))
	}
	options.descriptors = state.worker.CopyDescriptors()
	options.missingDescriptors = options.descriptors.ListMissing(state.snapshot.Descriptors)
	state.worker.KillAfterExec()
}

// markDefaultPrompt is the command that appends defaultPromptMark to PS1 and PS2.
const markDefaultPrompt = "__cx_= PS1=${PS1-}'" + defaultPromptMark + "'\n" + markDefaultContinuation

// startShell starts a bash that reads its startup files. If they terminate it, startShell
// retries with exec disabled, and then without the files.
func (d *dispatcher) startShell(options startOptions) {
	name, commands := formatStartupCommands(d.shell.options.RC, options.login, environ.Get(options.env, "HOME"))
	events := d.shell.options.Table.Events
	hasTerminated, mayHaveCalledExec := d.startWorker(options, name, commands)
	notifyPromptDescriptors(d.shell.options.Table, options.missingDescriptors)
	options.descriptors = nil // startWorker has closed them
	if mayHaveCalledExec {
		hasTerminated, _ = d.startWorker(options, name, "exec() { : __cx_; }\n"+commands+`__cx_= \builtin unset -f exec`+"\n")
	}
	switch {
	case hasTerminated:
		events.Noticef("the shell terminated in %s; a new shell has started without that file", name)
		d.startWorker(options, name, markDefaultPrompt)
	case mayHaveCalledExec:
		events.Noticef("an exec in %s terminated the shell; a new shell has read that file with exec disabled", name)
	}
	d.preparePrompt(workerRelease{})
}

// startWorker starts a worker and runs commands in it as the hook task name. It reports
// whether they terminated bash. If bash cannot start, it sets state.err.
func (d *dispatcher) startWorker(options startOptions, name, commands string) (hasTerminated, mayHaveCalledExec bool) {
	w, err := worker.Start(worker.Options{
		Table: d.shell.options.Table, Bash: d.shell.options.Bash, Functions: d.shell.options.Functions,
		Env: options.env, Dir: options.directory, Login: options.login, Descriptors: options.descriptors,
	})
	options.descriptors.Close() // before the startup files run, which may close one
	d.state = shellState{err: err}
	if err != nil {
		return false, false
	}
	if _, alive := w.RunCommands(options.limitCommands + options.umaskCommand + formatInheritedVariables(options.env)); !alive {
		w.Close()
		d.state.err = w.StartError()
		return false, false
	}
	if options.applyLimits != nil {
		options.applyLimits(w.Pid())
	}
	d.state = shellState{worker: w, termios: w.Terminal.Termios()}
	const readInputrc = `__cx_= \builtin bind -v >/dev/null` // ~/.inputrc may select vi mode
	mayHaveCalledExec = d.runHookTask(name, commands+readInputrc, true)
	d.shell.history.loadFile(w)
	d.state.updateSnapshot(false)
	if d.state.snapshot == nil {
		w.Close()
		d.state = shellState{}
		return true, mayHaveCalledExec
	}
	d.state.snapshot.Bindings = d.state.snapshot.StartBindingsListing() // listing takes longer than most commands
	return false, mayHaveCalledExec
}

// formatInheritedVariables returns the commands that restore the variables of env that
// worker.Start overrides. History sizes default to empty, which means unlimited.
func formatInheritedVariables(env []string) string {
	commands := "HISTFILE=~/.bash_history\n"
	commands += "BASH_EXECUTION_STRING=\n" // prevents loading ble.sh, which would take control of the terminal
	for _, name := range []string{"HISTSIZE", "HISTFILESIZE"} {
		if environ.Get(env, name) == "" {
			commands = name + "=\n" + commands
		}
	}
	if file := environ.Get(env, "HISTFILE"); file != "" {
		commands += "export HISTFILE=" + syntax.Quote(file) + "\n"
	}
	if hook := environ.Get(env, "PROMPT_COMMAND"); hook != "" {
		commands += "__cx_saved_hooks=(" + syntax.Quote(hook) + ")\n"
	}
	return commands
}

// formatStartupCommands returns the commands that source the system's startup file and the
// first of the user's that exists. name is the base name of the last of these.
func formatStartupCommands(rc string, login bool, home string) (name, commands string) {
	systemFile := "/etc/bash.bashrc"
	userFiles := []string{rc}
	if login {
		systemFile = "/etc/profile"
		userFiles = []string{home + "/.bash_profile", home + "/.bash_login", home + "/.profile"}
	} else if rc == "" {
		return "", markDefaultPrompt
	}
	commands = formatSourceCommand(systemFile) + markDefaultPrompt
	for _, file := range userFiles {
		if command := formatSourceCommand(file); command != "" {
			return filepath.Base(file), commands + command
		}
	}
	return filepath.Base(systemFile), commands
}

// formatSourceCommand returns the command that sources file, or "" if file does not exist.
func formatSourceCommand(file string) string {
	if _, err := os.Stat(file); err != nil {
		return ""
	}
	return `__cx_= \builtin . ` + syntax.Quote(file) + "\n"
}
