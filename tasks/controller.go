package tasks

import (
	"slices"
	"syscall"
	"time"

	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// A Controller connects a run to its executor: a shell on a pty, a Python
// interpreter, or a goroutine. Its methods must return promptly.
type Controller interface {
	// Terminal returns the pty that receives the run's keys, or nil.
	Terminal() *pty.Terminal
	// ProcessSelector selects the run's processes. The zero Selector matches none.
	ProcessSelector() proc.Selector
	// HasJobControl reports whether a shell makes each command the terminal's
	// foreground process group, and continues the commands that have stopped.
	HasJobControl() bool
	// DeliverSignal interrupts, suspends or continues run, for SIGINT, SIGTSTP or SIGCONT.
	// Once the run has stopped, its job or its controller calls Run.MarkStopped.
	DeliverSignal(run *Run, sig syscall.Signal)
	// IsWaitingForInput reports whether the run is known to be blocked on input.
	IsWaitingForInput() bool
	// FindSharedPorts returns the run's ports in a process that also serves other runs.
	FindSharedPorts(proc.Listeners) []int
}

// A SignalController controls in-process work and its subprocesses with signals. It is
// the initial Controller of every run.
type SignalController struct {
	Selector proc.Selector
}

// Terminal returns nil.
func (SignalController) Terminal() *pty.Terminal { return nil }

// ProcessSelector returns c.Selector.
func (c SignalController) ProcessSelector() proc.Selector { return c.Selector }

// HasJobControl returns false.
func (SignalController) HasJobControl() bool { return false }

// IsWaitingForInput returns false.
func (SignalController) IsWaitingForInput() bool { return false }

// FindSharedPorts returns nil.
func (SignalController) FindSharedPorts(proc.Listeners) []int { return nil }

// DeliverSignal signals the run's processes, unless the run is already finishing.
func (SignalController) DeliverSignal(run *Run, sig syscall.Signal) {
	switch {
	case run.Task.Info().State == Finishing:
	case sig == syscall.SIGINT:
		run.Commands.waitForStarts()
		signalRunProcesses(run, sig, run.Processes.Selectors()) // the job terminates its child tasks, in order
	case sig == syscall.SIGTSTP:
		run.Commands.startLock.Lock()
		defer run.Commands.startLock.Unlock()
		run.Signal(syscall.SIGSTOP) // the kernel discards SIGTSTP for an orphaned process group
		for _, child := range run.listChildRuns() {
			if len(child.Processes.Selectors()) > 0 { // a child without selectors is blocked in lockStart, or has ended
				child.MarkStopped()
			}
		}
		run.MarkStopped()
	default:
		run.Signal(sig)
		run.Commands.continueChildren()
	}
}

// UnstartedJob is the ShellController.JobGroup of a job that the shell has not forked yet.
const UnstartedJob = -1

// commandStartTimeout limits how long a signal that the shell has received remains pending for
// its next command, since a trap may let the line continue.
const commandStartTimeout = 5 * time.Second

// A ShellController controls a command of a shell with job control, by writing
// control characters to the shell's pty.
type ShellController struct {
	SignalController
	Pty *pty.Terminal
	// JobGroup is the process group of the run's job, UnstartedJob, or 0 if the run is a line.
	JobGroup int
	// AbortsOnInterrupt is set if the shell runs no trap or hook after a SIGINT, so that any
	// command that it starts afterwards has missed that signal.
	AbortsOnInterrupt bool
	// KeySent, if not nil, is notified after Ctrl-C or Ctrl-Z has been written to Pty.
	KeySent chan<- struct{}
}

// Terminal returns c.Pty.
func (c ShellController) Terminal() *pty.Terminal { return c.Pty }

// HasJobControl returns true.
func (ShellController) HasJobControl() bool { return true }

// DeliverSignal writes the control character for sig. If no command is ready to receive it,
// sig remains pending until one is. The shell itself sends SIGCONT.
func (c ShellController) DeliverSignal(run *Run, sig syscall.Signal) {
	if sig == syscall.SIGCONT {
		return
	}
	_, stateChanged := run.Task.Watch()
	group := c.Pty.ForegroundGroup()
	if c.isJobInBackground(group) {
		go c.sendPendingSignal(run, sig, stateChanged, nil)
		return
	}
	mustAbort := sig == syscall.SIGINT && c.AbortsOnInterrupt
	mayMissSignal := !c.isCommandReady(group, sig) && (mustAbort || !c.isShellBlocked()) || c.Pty.ForegroundGroup() != group
	if c.Pty.Input.SendControlCharacter(sig) && mayMissSignal {
		go c.sendPendingSignal(run, sig, stateChanged, time.After(commandStartTimeout))
	}
	chanutil.TrySend(c.KeySent, struct{}{})
}

// isJobInBackground reports whether c controls a job, and the foreground process group, group,
// is that of the shell or of another of its children.
func (c ShellController) isJobInBackground(group int) bool {
	if c.JobGroup == 0 || c.JobGroup == group {
		return false
	}
	leader, _ := proc.Lookup(group)
	return group == c.Selector.Leader.Pid || leader.Parent == c.Selector.Leader.Pid || !proc.GroupExists(group)
}

// isCommandReady reports whether group is a command that would receive sig. A command has the
// shell's signal handlers until its exec, and the SIGCONT of fg discards a pending SIGTSTP.
func (c ShellController) isCommandReady(group int, sig syscall.Signal) bool {
	leader, _ := proc.Lookup(group)
	awaitsSigcont := sig == syscall.SIGTSTP && leader.IsStopped()
	return group != c.Selector.Leader.Pid && !leader.IsStarting() && !awaitsSigcont && proc.GroupExists(group)
}

// isShellBlocked reports whether the shell is the foreground process group and is blocked in a
// builtin, such as read. bash 5.3 also blocks until a new child has made itself the foreground process
// group.
func (c ShellController) isShellBlocked() bool {
	isSleeping := func() bool {
		shell, _ := c.Selector.Leader.Inspect()
		return !shell.IsRunnable && c.Pty.ForegroundGroup() == shell.Pid
	}
	return isSleeping() &&
		!slices.ContainsFunc(proc.ReadTable().SelectMembers([]proc.Selector{c.Selector}), proc.Process.IsStarting) &&
		isSleeping()
}

// sendPendingSignal sends sig to the run's command once that is ready. It returns early on
// cancel, on timeout, which may be nil, or if the run releases c.Pty.
func (c ShellController) sendPendingSignal(run *Run, sig syscall.Signal, cancel <-chan struct{}, timeout <-chan time.Time) {
	for {
		select {
		case <-cancel:
			return
		case <-timeout:
			return
		case <-time.After(25 * time.Millisecond):
		}
		current, isShell := run.Keyboard.getController().(ShellController)
		if !isShell || current.Pty != c.Pty {
			return
		}
		group := c.Pty.ForegroundGroup()
		if group == c.Selector.Leader.Pid && current.JobGroup == 0 && sig == syscall.SIGINT && c.AbortsOnInterrupt {
			// If SIGINT aborts a line during a fork, bash takes the terminal back but waits for the child.
			// A line that continues may instead be in the wait builtin, for a job that must not be signalled.
			group = proc.FindAwaitedChild(group).Group
		}
		if !current.isJobInBackground(group) && current.isCommandReady(group, sig) {
			current.Selector.Group = group
			proc.Signal([]proc.Selector{current.Selector}, sig)
			return
		}
	}
}
