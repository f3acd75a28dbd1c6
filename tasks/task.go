package tasks

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"cortex/tasks/outputlog"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
)

// A Task is a line that is running or has run. It is safe for concurrent use.
type Task struct {
	ID   string // identifies its records in the journal
	Spec Spec
	Log  *outputlog.Log

	table         *Table
	job           Job
	restartCheck  atomic.Pointer[func() error]
	number, state atomic.Int64 // copies from info, which its children read without mu
	children      []*Task      // guarded by Registry.mu

	mu           sync.Mutex
	info         Info
	run          *Run          // the latest run
	resolveEnv   EnvFunc       // Run.ResolveEnv of later runs
	stateChanged chan struct{} // closed and replaced on each transition
}

// Name returns the mode and the start of the text, as in "sh:make".
func (t *Task) Name() string { return t.Spec.FormatCommand(30) }

// FormatCommand returns s.Excerpt(runeCount) with the mode as a prefix. A child task gets no prefix,
// since its text is not a line of that mode.
func (s Spec) FormatCommand(runeCount int) string {
	if s.Parent != nil {
		return s.Excerpt(runeCount)
	}
	return s.Mode + ":" + s.Excerpt(runeCount)
}

// Excerpt returns at most runeCount runes from the start of the text, as one sanitized line.
func (s Spec) Excerpt(runeCount int) string {
	text := cmp.Or(s.Label, s.Text)
	runes := []rune(text[:min(len(text), 4*runeCount)])
	return sanitize.EscapeLine(string(runes[:min(len(runes), runeCount)]))
}

// Run returns the latest run.
func (t *Task) Run() *Run {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.run
}

// Info returns a snapshot of the task's mutable state.
func (t *Task) Info() Info {
	info, _ := t.Watch()
	return info
}

// Watch returns the task's Info, and a channel that closes on the next transition.
func (t *Task) Watch() (Info, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.getInfoLocked(), t.stateChanged
}

// WaitUntil returns the first Info that satisfies match, or false if ctx is done first.
func (t *Task) WaitUntil(ctx context.Context, match func(Info) bool) (Info, bool) {
	for {
		info, stateChanged := t.Watch()
		if match(info) {
			return info, true
		}
		select {
		case <-stateChanged:
		case <-ctx.Done():
			return info, false
		}
	}
}

// Update calls modify under the task's lock. It must not change State or Number.
func (t *Task) Update(modify func(*Info)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	modify(&t.info)
}

// Acknowledge removes the row of a task that has failed. It has no effect on an active task.
func (t *Task) Acknowledge() {
	t.Update(func(info *Info) { info.Acknowledged = info.State.HasEnded() })
	t.table.Events.Publish(Event{Kind: Changed})
}

func (t *Task) getInfoLocked() Info {
	info := t.info
	if parent := t.Spec.Parent; parent != nil {
		info.IsChild = true
		info.ParentNumber = int(parent.number.Load())
		info.ParentState = State(parent.state.Load())
	}
	if !info.State.HasEnded() {
		info.Elapsed = time.Since(t.run.Started)
	}
	return info
}

// applyAction applies a, and reports whether the current state allows it.
func (t *Task) applyAction(a action) (isAllowed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.applyActionLocked(a)
}

func (t *Task) applyActionLocked(a action) (isAllowed bool) {
	previousState := t.info.State
	nextState, isAllowed := transitions[previousState][a]
	if !isAllowed {
		return false
	}
	t.info.State = nextState
	t.info.Waiting = false
	t.table.recordState(t)
	if kind, hasEvent := eventsByAction[a]; hasEvent {
		t.table.Events.Publish(Event{Kind: kind, Task: t, Info: t.getInfoLocked(), PreviousState: previousState})
	}
	t.notifyWatchers()
	return true
}

// notifyWatchers closes the channel that Watch has returned. It requires t.mu.
func (t *Task) notifyWatchers() {
	close(t.stateChanged)
	t.stateChanged = make(chan struct{})
}

// Detach sends the task to the background. It returns false if the task is already
// finishing, so a race between Ctrl-B and the job's end has exactly one outcome.
func (t *Task) Detach() (isDetached bool, err error) {
	if t.Info().Number == 0 && t.Spec.Parent == nil && t.table.ActiveCount() >= MaxRunning {
		return false, ErrTooManyTasks
	}
	isDetached = t.applyAction(detach)
	if isDetached {
		t.Run().Keyboard.reclaimUnreadInput()
	}
	return isDetached, nil
}

// Attach brings the task to the foreground, and continues it if it is stopped.
func (t *Task) Attach() { continueTask(t, attach) }

// Continue resumes a stopped task in the background.
func (t *Task) Continue() { continueTask(t, resume) }

// continueTask sends SIGCONT before it applies a, so that a stopped process of a running
// task always means a new stop.
func continueTask(t *Task, a action) {
	if run := t.Run(); t.Info().State == Stopped {
		run.Keyboard.getController().DeliverSignal(run, syscall.SIGCONT)
	}
	t.applyAction(a)
}

// Kill starts to terminate the task with SIGTERM. A second call sends SIGKILL, and a call
// after the task has ended terminates Info.Survivors and cancels Info.HasScheduledRestart.
func (t *Task) Kill() { t.killMatchingProcesses(proc.MatchAll) }

func (t *Task) killMatchingProcesses(filter proc.Filter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	survivors := t.info.Survivors
	switch {
	case t.info.State == Stopping:
		t.run.Processes.forceKill()
		return
	case t.info.State.HasEnded() && len(survivors) == 0 && !t.info.HasScheduledRestart:
		return
	case t.info.State.HasEnded():
		t.startRun(func(run *Run) (int, error) {
			for _, p := range survivors {
				run.Processes.Add(proc.Selector{Leader: p.ID})
			}
			run.TerminateProcesses()
			return 0, nil
		})
	}
	t.info.HasScheduledRestart = false
	t.applyActionLocked(kill)
	t.run.Processes.beginKill(filter)
	t.run.cancel()
	close(t.run.killed)
}

// startRun calls job on a new goroutine, and ends the task when it returns. It requires t.mu.
func (t *Task) startRun(job Job) {
	run := newRun(t, t.run)
	t.run = run
	go func() {
		status := run.executeJob(job, t.table.orphans.trackRun)
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.info.State == Stopping {
			status = statusTerminated
			if run.Processes.GracePeriod().Err() != nil {
				status = statusKilled
			}
		}
		t.info.Status = status
		t.info.Elapsed = time.Since(run.Started)
		t.applyActionLocked(selectExitAction(status, t.Spec.Parent != nil))
		run.Processes.forceKill() // releases the grace period's timer
		run.cancel()
		close(run.done)
	}()
}
