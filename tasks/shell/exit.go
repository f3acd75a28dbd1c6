package shell

import (
	"context"
	"syscall"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/shell/jobs"
	"cortex/tasks/shell/worker"
)

// HangUp sends SIGHUP to the interactive shell, which runs its EXIT trap.
func (s *Shell) HangUp() { s.View().worker.HangUp() }

// WaitForStartup waits for a running rc file or hook, so that its bash can still run the
// EXIT trap. It interrupts that code after timeout, or on a value from skipRequests.
func (s *Shell) WaitForStartup(timeout time.Duration, skipRequests <-chan struct{}) {
	idle := make(chan struct{})
	s.requests <- func(*dispatcher) { close(idle) }
	noticeTimer := time.After(waitNoticeDelay)
	deadline := time.After(timeout)
	for {
		select {
		case <-idle:
			return
		case <-noticeTimer:
			if notice, ok := s.hooks.formatWaitNotice(); ok {
				s.options.Table.Events.Noticef("%s", notice)
			}
		case <-skipRequests:
			s.hooks.interruptTask()
			return
		case <-deadline:
			s.hooks.interruptTask()
			return
		}
	}
}

// Close exits bash with status, running ~/.bash_logout and the user's EXIT trap, and closes the idle
// worker. It kills bash when ctx is done, unless those exit handlers are attached to the terminal.
func (s *Shell) Close(ctx context.Context, status int) {
	defer proc.KillInternalProcesses() // a checkpoint that is serializing would exit late
	s.pool.close()
	started := make(chan struct{})
	finished := make(chan struct{})
	s.requests <- func(d *dispatcher) {
		defer close(finished)
		close(started)
		state := d.state
		d.state.worker = nil
		if state.worker.IsAlive() && state.snapshot != nil && !state.exitTrapRan && ctx.Err() == nil {
			runExitTask(ctx, s, state, status)
		}
		state.worker.Close()
	}
	select {
	case <-started:
		<-finished
	case <-ctx.Done():
		s.View().worker.Kill()
	}
}

// runExitTask exits state.worker with status in an internal task, and waits for the task.
func runExitTask(ctx context.Context, s *Shell, state shellState, status int) {
	table := s.options.Table
	spec := tasks.Spec{Mode: tasks.Shell, Text: "exit", Kind: tasks.KindShellHook, Log: table.UnownedOutput}
	task := table.Start(spec, func(run *tasks.Run) (int, error) {
		ctx, cancel := context.WithCancel(ctx)
		selector := state.worker.NewSelector()
		newWorkerLine(run, state.worker, proc.Selector{}).OnStart()
		watcherDone := chanutil.RunAsync(func() {
			if attachOnInputRequest(ctx, run, state.worker) {
				select {
				case <-run.Killed():
				case <-state.worker.Process.Exited:
				}
			}
			abortExit(state.worker, selector)
		})
		exitWorker(s.history, state, status, jobs.NewCallHandler(run))
		cancel()
		<-watcherDone
		run.BeginFinish()
		return 0, nil
	})
	<-task.Run().Done()
}

// abortExit kills w if it is still running, and terminates its foreground command.
func abortExit(w *worker.Worker, selector proc.Selector) {
	if w.IsAlive() {
		selector.Group = w.Terminal.ForegroundGroup()
		w.Kill()
		proc.Signal([]proc.Selector{selector}, syscall.SIGTERM)
	}
}

// exitWorker exits state.worker with status, and reports to h how its exit handlers change the
// history. If the EXIT trap is aborted, a changed file size shows that it has saved the list.
func exitWorker(h historyAdapter, state shellState, status int, onBuiltinCall func(worker.BuiltinCall)) {
	replica := &h.store.Replica
	fileSize := replica.FileSize()
	trapFinished := state.worker.Exit(status, func() {
		h.syncExitState(state.worker)
		fileSize = replica.FileSize()
	}, onBuiltinCall)
	if !trapFinished && replica.FileSize() != fileSize &&
		state.snapshot.AnalyzeEffects(state.snapshot.Traps.ExitCommand()).History.Accesses {
		replica.TakeUnsavedLines()
	}
}
