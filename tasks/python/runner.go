package python

import (
	"context"
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// A runner is a Python thread that executes one line at a time, with separate standard streams.
type runner struct {
	table    *tasks.Table
	socket   *os.File
	terminal *pty.Terminal // nil if the session has no terminal
	pumps    []*pty.Pump   // for the terminal, or for stdout and stderr
	progress chan message  // "started", then "done" or "exit"

	run            atomic.Pointer[tasks.Run] // nil when idle
	isReadingInput atomic.Bool
}

// newRunner returns a runner and the files to send to Python: stdin, stdout, stderr and a socket.
// The caller must call closeFiles after sending them.
func newRunner(table *tasks.Table, stdin *os.File) (r *runner, files []*os.File, closeFiles func(), err error) {
	r = &runner{table: table, progress: make(chan message, 2)}
	var socket *os.File
	r.socket, socket, err = proc.OpenSocketPair()
	if err != nil {
		return nil, nil, nil, err
	}
	ownedFiles := []*os.File{socket}
	if table.IsInteractive() {
		files, err = r.openTerminal()
	} else {
		files, err = r.openPipes()
		ownedFiles = append(ownedFiles, files...)
		files = append([]*os.File{stdin}, files...)
	}
	if err != nil {
		proc.CloseFiles(append(ownedFiles, r.socket)...)
		return nil, nil, nil, err
	}
	return r, append(files, socket), func() { proc.CloseFiles(ownedFiles...) }, nil
}

// openTerminal opens the runner's pty, and returns Python's stdin, stdout and stderr.
func (r *runner) openTerminal() ([]*os.File, error) {
	terminal, err := r.table.Options.Terminals.Open(r.table.UnownedOutput)
	if err != nil {
		return nil, err
	}
	r.terminal = terminal
	r.pumps = []*pty.Pump{terminal.Output}
	output, isRedirected := r.table.Options.Stdout.(*os.File)
	if !isRedirected {
		output = terminal.Slave
	}
	return []*os.File{terminal.Slave, output, terminal.Slave}, nil
}

// openPipes returns the write ends of new pipes for Python's stdout and stderr.
func (r *runner) openPipes() (outputs []*os.File, err error) {
	for _, sink := range []io.Writer{r.table.Options.Stdout, r.table.Options.Stderr} {
		output, pump, err := pty.OpenPipe(sink)
		if err != nil {
			return outputs, err
		}
		outputs = append(outputs, output)
		r.pumps = append(r.pumps, pump)
	}
	return outputs, nil
}

// redirectOutput sends subsequent output to run, or to the session's output if run is nil.
func (r *runner) redirectOutput(run *tasks.Run) {
	sinks := []io.Writer{r.table.Options.Stdout, r.table.Options.Stderr}
	switch {
	case run != nil && r.terminal != nil:
		sinks[0] = run.Task.Log
	case run != nil:
		sinks = []io.Writer{run.Out, run.Out.Stderr()}
	case r.terminal != nil:
		sinks[0] = r.table.UnownedOutput
	}
	for i, pump := range r.pumps {
		pump.Redirect(sinks[i])
	}
}

// release makes the runner available to another line.
func (r *runner) release() {
	r.redirectOutput(nil)
	r.run.Store(nil)
}

// handleMessages processes the messages from the runner's socket until it closes.
func (r *runner) handleMessages(in *interpreter) {
	receiveMessages(r.socket, func(receivedMessage message) {
		switch receivedMessage.Kind {
		case "add":
			in.python.Toolbar.Add(receivedMessage.Name, in, newWidgetRenderer(in.control, receivedMessage.Name))
		case "remove":
			in.python.Toolbar.Remove(receivedMessage.Name)
		case "reading":
			r.isReadingInput.Store(receivedMessage.IsReading)
		case "listening":
			in.portOwners.Store(receivedMessage.Port, r.run.Load())
		case "child":
			r.trackProcess(receivedMessage.Pid)
		case "interrupting":
			r.interruptSubprocesses()
		case "threads":
			r.table.Events.Noticef("Python threads still running: %s; /new terminates them", receivedMessage.Name)
		default:
			r.progress <- receivedMessage
		}
	})
}

// trackProcess adds the process tree of pid to the current run.
func (r *runner) trackProcess(pid int) {
	run := r.run.Load()
	child, found := proc.Lookup(pid)
	if run != nil && found {
		run.Processes.Add(proc.Selector{Leader: child.ID})
	}
}

// interruptSubprocesses sends SIGINT to the current run's subprocesses, unless a kill is terminating them.
func (r *runner) interruptSubprocesses() {
	run := r.run.Load()
	if run != nil && !chanutil.IsClosed(run.Killed()) {
		signalSubprocesses(run, syscall.SIGINT)
	}
}

// signalSubprocesses sends sig to the processes that run has started, excluding the interpreter.
func signalSubprocesses(run *tasks.Run, sig syscall.Signal) {
	if selectors := run.Processes.Selectors(); len(selectors) > 0 {
		proc.Signal(selectors, sig)
	}
}

// newWidgetRenderer returns a function that renders the widget called name. It has no timeout:
// a Python thread cannot be killed, so abandoned calls would accumulate.
func newWidgetRenderer(control *controlClient, name string) func() ([][2]string, error) {
	return func() (pairs [][2]string, err error) {
		err = control.sendQuery(context.Background(), query{Kind: "widget", Text: name}, &pairs)
		return pairs, err
	}
}

func (r *runner) close() {
	r.redirectOutput(nil)
	proc.CloseFiles(r.socket)
	if r.terminal != nil {
		r.terminal.Close()
	}
}
