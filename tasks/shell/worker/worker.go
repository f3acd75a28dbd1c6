package worker

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"cortex/tasks"
	"cortex/tasks/environ"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
	"cortex/tasks/shell/channel"
	"cortex/tasks/shell/syntax"
)

//go:embed *.bash
var scripts embed.FS

// formatSetupCommand returns the command that loads the embedded scripts and functions. It is one
// line, so bash prints no prompts while reading it.
func formatSetupCommand(functions string) string {
	code := channel.StripComments(channel.Script)
	files, _ := scripts.ReadDir(".") // ReadDir returns no error for an embedded directory
	for _, file := range files {
		text, _ := scripts.ReadFile(file.Name())
		code = append(code, channel.StripComments(string(text))...)
	}
	return "eval " + syntax.Quote(strings.Join(append(code, functions), "\n")) +
		"; __cx_driver=" + syntax.Quote(driver) + "; __cx_wrap_traps ''\n"
}

const (
	// AssignableSourceEntry is the environment entry that makes BASH_SOURCE an ordinary array. A
	// function takes its source file from the first element when it is defined.
	AssignableSourceEntry = "BASH_SOURCE=__cx_"
	// ProtectSourceCommand must run before user code in such a worker, since bash crashes if
	// a function or a sourced file unsets that array.
	ProtectSourceCommand = `__cx_= \builtin readonly BASH_SOURCE` + "\n"
)

// Options configure a Worker.
type Options struct {
	Table *tasks.Table
	Bash  syntax.Bash
	Env   []string
	Dir   string
	Login bool
	// Functions defines the functions for slash commands, and __cx_run_client for them.
	Functions string
	// Descriptors may be nil. The caller closes them.
	Descriptors *Descriptors
}

// A Worker is one bash process. Only one goroutine at a time may send it requests.
type Worker struct {
	descriptorTable
	substitutionGuard

	Process  *proc.Child
	Terminal *pty.Terminal

	table            *tasks.Table
	conn             connection
	exiting          bool // bash is blocked in its EXIT trap
	exitTrapDisabled atomic.Bool
	hungUp           atomic.Bool
	lastSizeCommand  string       // the assignment of COLUMNS and LINES that bash last ran
	cachedTermios    unix.Termios // the terminal settings that bash has cached
}

// Start starts a bash that reads no rc file and no history file.
func Start(options Options) (*Worker, error) {
	w := &Worker{table: options.Table}
	w.descriptorTable.worker = w
	w.substitutionGuard.worker = w
	moveCommands, err := w.startProcess(options)
	if err != nil {
		w.closeFiles()
		return nil, err
	}
	w.conn.process = w.Process
	w.conn.kill = w.Kill
	w.conn.sendText(formatSetupCommand(options.Functions) + moveCommands)
	if listOwnDescriptors() != nil { // FormatOpenDescriptors replaces bash's test of each number
		w.conn.sendText("__cx_descriptors=()\n")
	}
	w.table.Watchdog.WatchLeader(w.Process.ID)
	return w, nil
}

// startProcess starts bash, and returns the commands that install options.Descriptors in it.
func (w *Worker) startProcess(options Options) (moveCommands string, err error) {
	path, err := options.Bash()
	if err != nil {
		return "", err
	}
	w.Terminal, err = options.Table.Options.Terminals.Open(options.Table.UnownedOutput)
	if err != nil {
		return "", err
	}
	w.cachedTermios = *w.Terminal.Termios()
	var files map[int]*os.File
	w.conn.channel, files, err = channel.Open()
	if err != nil {
		return "", err
	}
	defer func() { proc.CloseFiles(files[0], files[19]) }()
	disableReadRestart(files[19])
	w.conn.stdin, files[0], err = proc.OpenSocketPair()
	if err != nil {
		return "", err
	}
	if err := addCheckpointFiles(files); err != nil {
		return "", err
	}
	files[1], _ = options.Table.Options.Stdout.(*os.File)
	w.setDefaults(w.Terminal.Slave, files[1])
	moveCommands = options.Descriptors.addToFiles(files, w.Terminal.Slave)
	args := []string{"bash", "--norc", "--noprofile", "--noediting", "+o", "history", "-i"}
	if options.Login {
		args = append(args, "-l")
	}
	// At startup, bash would truncate $HISTFILE and print PS1.
	env := environ.Unset(options.Env, proc.MarkerName, "PROMPT_COMMAND", "PS1", "HISTFILE")
	env = append(env, "PS1=", "HISTFILE="+os.DevNull)
	w.Process, err = w.Terminal.StartLeader(proc.Command{Path: path, Args: args, Env: env, Dir: options.Dir, Files: files})
	return moveCommands, err
}

// IsAlive reports whether bash is running. w may be nil.
func (w *Worker) IsAlive() bool { return w != nil && w.conn.isAlive() }

// Pid returns bash's process ID, or 0 if w is nil.
func (w *Worker) Pid() int {
	if w == nil {
		return 0
	}
	return w.Process.Pid
}

// StartError returns the error for a bash that terminated before its first request.
func (w *Worker) StartError() error {
	if w.Process.Status == channel.StatusNoDescriptors {
		return errors.New("bash has too few descriptors; raise `ulimit -n` to 80 or more before starting cortex")
	}
	return fmt.Errorf("a new shell exited immediately with status %d; check command under [sh] in config.toml", w.Process.Status)
}

// NewSelector returns a selector for the processes that bash starts from now on.
func (w *Worker) NewSelector() proc.Selector {
	return proc.Selector{Leader: w.Process.ID, Kind: proc.SelectChildren, Since: proc.Now()}
}

// Kill sends SIGKILL to bash, unless HangUp has been called. SIGHUP would also terminate
// the processes of earlier lines.
func (w *Worker) Kill() {
	if w.IsAlive() && !w.hungUp.Load() {
		_ = w.Process.Signal(syscall.SIGKILL) // fails if bash has just exited
	}
}

// Close kills bash and releases its terminal and descriptors. w may be nil.
func (w *Worker) Close() {
	if w == nil {
		return
	}
	w.killFromSubshell()
	w.Kill()
	<-w.Process.Exited
	w.table.Watchdog.ReleaseLeader(w.Process.ID)
	if w.hasOutputPipe.Load() { // the interactive shell's output may still arrive on this terminal
		w.Terminal.Output.Redirect(w.table.UnownedOutput)
	}
	w.closeFiles()
}

func (w *Worker) closeFiles() {
	if w.Terminal != nil {
		w.Terminal.Close()
	}
	if w.conn.channel != nil {
		w.conn.channel.Close()
	}
	proc.CloseFiles(w.conn.stdin)
}
