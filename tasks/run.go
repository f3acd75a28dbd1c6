package tasks

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"cortex/tasks/chanutil"
	"cortex/tasks/environ"
	"cortex/tasks/proc"
)

// An EnvFunc returns an environment, updated with the variables changed by clients that have attached
// since it was read.
type EnvFunc func() []string

// A Run is one execution of a task.
type Run struct {
	Task     *Task
	Table    *Table
	Marker   string // the value of proc.MarkerName in its processes
	Started  time.Time
	LogStart int64 // the offset of its output in the task's log
	IsFirst  bool  // false after a restart
	// ResolveEnv, if not nil, replaces the exported variables that the task first had.
	ResolveEnv EnvFunc
	// FailedChild is the first child task whose failure has failed the run, or nil.
	FailedChild atomic.Pointer[Task]

	Out       *Output
	Keyboard  *Keyboard
	Processes *ProcessSet
	Commands  *CommandRunner

	execContext func() ExecContext
	ctx         context.Context
	cancel      context.CancelFunc
	killed      chan struct{}
	done        chan struct{}
}

// SyncTerminal applies the size and settings of the user's terminal to the run's, and records the size in its log.
func (r *Run) SyncTerminal() {
	r.Task.Log.SetTerminalSize(r.Table.Options.Terminals.Size())
	r.Keyboard.Terminal().SyncWithTemplate()
}

// newRun returns a run of t that follows previousRun, which is nil for the first. It requires t.mu.
func newRun(t *Task, previousRun *Run) *Run {
	r := &Run{
		Task: t, Table: t.table, Marker: t.table.newMarker(), Started: time.Now(), LogStart: t.Log.Size(),
		IsFirst: previousRun == nil, ResolveEnv: t.resolveEnv, killed: make(chan struct{}), done: make(chan struct{}),
	}
	t.Log.SetTerminalSize(t.table.Options.Terminals.Size())
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.Out = newOutput(t.Log, &t.table.Options, func() State { return t.Info().State })
	r.Commands = &CommandRunner{run: r}
	r.Processes = newProcessSet(t.table.forceKillCtx, r.Marker, t.table.Options.GracePeriod, func(s proc.Selector) func() {
		if t.Info().SurvivesExit {
			return func() {}
		}
		return t.table.Watchdog.Watch(s)
	})
	r.Keyboard = &Keyboard{controller: SignalController{}, target: keyboardTarget{
		startedAt:    r.Started,
		isForeground: func() bool { return t.Info().State == Foreground },
		hasProcesses: func() bool { return len(r.ListSelectors()) > 0 },
		cancel:       r.cancel,
		onInterrupt:  func() { publishRunEvent(r, Cancelled, "") },
		deliver:      func(c Controller, sig syscall.Signal) { c.DeliverSignal(r, sig) },
	}}
	var previousContext func() ExecContext
	if previousRun != nil {
		previousContext = previousRun.execContext
	}
	r.execContext = sync.OnceValue(func() ExecContext {
		current := t.Spec.ExecContext(r.ctx.Done())
		if previousContext == nil {
			return current
		}
		original := previousContext()
		original.Env = current.Env
		if r.ResolveEnv != nil {
			original.Env = environ.Set(r.ResolveEnv(), "PWD", original.Dir)
		}
		return original
	})
	return r
}

// ExecContext blocks until earlier lines finish, then returns the context of the task's first run. Its
// environment is the result of ResolveEnv if that is set, and otherwise includes the variables changed
// by clients that have attached since.
func (r *Run) ExecContext() ExecContext { return r.execContext() }

// Context is cancelled when the task is killed, or interrupted without job control.
func (r *Run) Context() context.Context { return r.ctx }

// Killed returns a channel that closes when the user kills the task.
func (r *Run) Killed() <-chan struct{} { return r.killed }

// Done returns a channel that closes when the run has ended and its output is in the log.
func (r *Run) Done() <-chan struct{} { return r.done }

// SetController replaces the run's controller and its process selectors.
func (r *Run) SetController(controller Controller) {
	r.Processes.replaceSelectors(controller.ProcessSelector())
	r.Keyboard.setController(controller)
}

// BeginFinish makes Detach fail from now on, for a job that is about to return. It
// reports whether the task has been in the foreground throughout.
func (r *Run) BeginFinish() (stayedInForeground bool) {
	r.Task.applyAction(finish)
	return !r.Task.Info().WasDetached
}

// MarkStopped records that the run's processes have stopped.
func (r *Run) MarkStopped() { r.Task.applyAction(suspend) }

// MarkStoppedIfDetached records a stop of task, unless task has been attached since that stop.
func MarkStoppedIfDetached(task *Task) { task.applyAction(suspendDetached) }

// Signal sends sig to all of the run's processes. That includes an interpreter that is
// executing the task's code, but not a shell with job control.
func (r *Run) Signal(sig syscall.Signal) { signalRunProcesses(r, sig, r.ListSelectors()) }

func signalRunProcesses(r *Run, sig syscall.Signal, selectors []proc.Selector) {
	publishRunEvent(r, Signalled, sig.String())
	controller := r.Keyboard.getController()
	if selector := controller.ProcessSelector(); selector.Kind == proc.SelectChildren && !controller.HasJobControl() {
		_ = selector.Leader.Signal(sig) // fails if the leader has already exited
	}
	if len(selectors) > 0 {
		proc.Signal(selectors, sig)
	}
}

// TerminateProcesses terminates the run's processes and waits for them to exit. It sets
// Info.Survivors to those that it skipped or could not terminate.
func (r *Run) TerminateProcesses() {
	r.Commands.waitForStarts()
	survivors := r.Processes.terminateProcesses(r.Processes.Selectors())
	for _, child := range r.listChildRuns() {
		for _, survivor := range child.Task.Info().Survivors {
			if survivor.IsAlive() && !slices.ContainsFunc(survivors, func(p proc.Process) bool { return p.ID == survivor.ID }) {
				survivors = append(survivors, survivor)
			}
		}
	}

	info := r.Task.Info()
	pid := info.Pid
	if terminal := r.Keyboard.Terminal(); pid == 0 && terminal != nil {
		pid = terminal.ForegroundGroup()
	}
	for _, previousSurvivor := range info.Survivors { // its terminal may have closed since
		if proc.IsHidden(previousSurvivor.Pid) {
			pid = previousSurvivor.Pid
		}
	}
	if proc.RemainsHidden(pid) { // /proc may omit another user's processes
		survivors = append(survivors, proc.Process{Pid: pid, Name: proc.HiddenName})
	}
	r.Task.Update(func(info *Info) { info.Survivors = survivors })
}

// KeepAfterExit lets the run continue after cortex exits, for nohup and disown.
func (r *Run) KeepAfterExit() error {
	controller := r.Keyboard.getController()
	if r.Task.Info().SurvivesExit {
		return nil
	}
	if !controller.HasJobControl() {
		return errors.New("it is not a shell command")
	}
	if err := r.Table.Watchdog.HoldTerminal(controller.Terminal()); err != nil {
		return err
	}
	r.Task.Update(func(info *Info) { info.SurvivesExit = true })
	r.Table.Watchdog.ReleaseLeader(controller.ProcessSelector().Leader) // its exit would send SIGHUP to the command
	r.Processes.releaseWatchdog()
	return nil
}

func publishRunEvent(r *Run, kind EventKind, text string) {
	info := r.Task.Info()
	r.Table.Events.Publish(Event{Kind: kind, Task: r.Task, Info: info, PreviousState: info.State, Text: text})
}

// executeJob calls job, passes the processes that remain to onExit unless the run was
// killed, and returns the exit status.
func (r *Run) executeJob(job Job, onExit func(endedRun)) int {
	status, err := job(r)
	if err == nil {
		err = r.Out.Err()
	}
	if err != nil {
		r.Out.Noticef("cortex: %v", err)
		status = max(status, 1)
	}
	r.Keyboard.Release()
	r.Processes.Seal()
	if !chanutil.IsClosed(r.killed) {
		r.Keyboard.mu.Lock()
		runRecord := endedRun{task: r.Task, status: status, terminal: r.Keyboard.lastTerminal, interrupt: r.Keyboard.lastInterrupt}
		r.Keyboard.mu.Unlock()
		runRecord.selectors = r.Processes.Selectors()
		onExit(runRecord)
	}
	r.Processes.replaceSelectors(proc.Selector{})
	return status
}
