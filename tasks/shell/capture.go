package shell

import (
	"bytes"
	"context"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/outputlog"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// An outputCapture buffers the output of user code that runs while the user types: a
// completion function, or a command substitution in PS1.
type outputCapture struct {
	table         *tasks.Table
	state         shellState
	output        *outputlog.Log
	printedOutput []byte // shown above the prompt by close
	wasAttached   bool
}

// startCapture redirects the output of state.worker until close is called.
func startCapture(table *tasks.Table, state shellState) *outputCapture {
	c := &outputCapture{table: table, state: state, output: outputlog.New()}
	state.worker.Terminal.SyncWithTemplate()
	state.worker.Terminal.Output.Redirect(c.output)
	return c
}

// runQuery calls query and returns its output. If query reads from the terminal, as fzf does, runQuery
// attaches the user's terminal to it and returns no output.
func (c *outputCapture) runQuery(ctx context.Context, query func(context.Context)) (output []byte) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	terminal := c.state.worker.Terminal
	start := c.output.Size()
	selector := c.state.worker.NewSelector()
	queryDone := make(chan struct{})
	watcherDone := chanutil.RunAsync(func() {
		readsInput := func() bool { return terminal.Settings() != pty.Cooked || terminal.Input.IsBeingRead() }
		if pollUntil(queryDone, 20*time.Millisecond, readsInput) {
			c.attachTerminal(selector, start, queryDone, cancel)
		}
	})
	query(ctx)
	terminal.Output.Flush()
	close(queryDone)
	<-watcherDone
	if !c.wasAttached {
		output, _ = c.output.Tail(start, c.output.Size())
	}
	return output
}

// attachTerminal shows the output from offset start and forwards keys, until queryDone
// closes. Ctrl-C or a kill calls cancelQuery.
func (c *outputCapture) attachTerminal(selector proc.Selector, start int64, queryDone <-chan struct{}, cancelQuery func()) {
	spec := tasks.Spec{Mode: tasks.Shell, Text: "the prompt", Kind: tasks.KindShellHook}
	task := c.table.Start(spec, func(run *tasks.Run) (int, error) {
		request := newWorkerLine(run, c.state.worker, selector)
		request.OnStart()
		c.table.Events.Publish(tasks.Event{Kind: tasks.AttachRequested, Task: run.Task})
		go func() {
			defer cancelQuery()
			for !run.Keyboard.WasInterrupted() {
				select {
				case <-request.Interrupted:
				case <-request.Killed:
					return
				case <-queryDone:
					return
				}
			}
		}()

		err := c.output.Follow(context.Background(), run.Task.Log, start, queryDone)
		_, _ = run.Task.Log.Write([]byte("\r\x1b[K")) // erases the prompt row; Log.Write returns no error
		return 0, err
	})
	<-task.Run().Done()
	c.wasAttached = true
}

// close restores the terminal, and shows the complete lines of c.printedOutput.
func (c *outputCapture) close() {
	terminal := c.state.worker.Terminal
	terminal.SetTermios(c.state.termios)
	terminal.Output.Redirect(c.table.UnownedOutput)
	if lines := c.printedOutput[:bytes.LastIndexByte(c.printedOutput, '\n')+1]; len(lines) > 0 {
		_, _ = c.table.UnownedOutput.Write(lines) // Log.Write returns no error
	}
	c.output.Discard()
}
