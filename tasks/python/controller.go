package python

import (
	"slices"
	"syscall"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// A controller is the tasks.Controller of an execution. The interpreter is shared with
// other tasks, so the execution's goroutine handles the signals.
type controller struct {
	tasks.SignalController
	execution *execution
}

func newController(e *execution) controller {
	c := controller{execution: e}
	if e.isOnMainThread() { // other threads report their subprocesses individually
		c.Selector = proc.Selector{Kind: proc.SelectChildren, Leader: e.interpreter.child.ID, Since: proc.Now()}
	}
	return c
}

func (c controller) Terminal() *pty.Terminal { return c.execution.runner.terminal }
func (c controller) IsWaitingForInput() bool { return c.execution.runner.isReadingInput.Load() }

func (c controller) DeliverSignal(_ *tasks.Run, sig syscall.Signal) {
	chanutil.TrySend(c.execution.signals, sig)
}

// FindSharedPorts returns the ports that the line has opened. Unreported ports, which C code
// opens, belong to the main thread.
func (c controller) FindSharedPorts(listeners proc.Listeners) []int {
	e := c.execution
	ports := listeners.FindPorts([]proc.Process{{ID: e.interpreter.child.ID}})
	return slices.DeleteFunc(ports, func(port int) bool {
		owner, isKnown := e.interpreter.portOwners.Load(port)
		return owner != e.run && (isKnown || !e.isOnMainThread())
	})
}
