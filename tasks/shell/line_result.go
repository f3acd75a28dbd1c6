package shell

import (
	"cmp"
	"slices"
	"strings"
	"syscall"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/outputlog"
	"cortex/tasks/shell/jobs"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// finishWithWorker completes a line whose worker can run more lines. If jobs remain in
// the worker, a supervisor takes ownership of it.
func (l *line) finishWithWorker(run *tasks.Run, report worker.Report, inForeground bool) (status int) {
	w := l.initialState.worker
	receivedKeys := run.Keyboard.Release()
	run.Processes.Seal()
	w.Terminal.ResetIO()
	interrupted := run.Keyboard.WasInterrupted()
	if interrupted && report.Result.Status == 1 && len(report.Result.PipeStatus) == 0 { // bash 3.2 reports 1
		report.Result.Status = tasks.StatusInterrupted
	}
	state := l.initialState
	state.lastJob = cmp.Or(l.lastJob.Load(), state.lastJob)
	state.applyReport(report)
	if report.Outcome == worker.Aborted {
		l.trailingJobs = nil
	} else if message := jobs.FindSignalMessage(report.Jobs, state.lastResult.Status); message != "" {
		run.Out.Noticef("%s", message)
	}

	remainingJobs := jobs.ParseListing(report.Jobs)
	release := workerRelease{state: &state, workerRetained: len(remainingJobs) > 0}
	release.hooksRan = report.RanHooks || l.binding != nil
	if release.workerRetained {
		l.initialState.snapshot.Retain() // for a restart
	}
	mayBindKeys := l.effects.ChangesBindings || l.effects.EvaluatesCode
	if release.workerRetained || len(l.trailingJobs) > 0 || mayBindKeys || l.binding != nil || l.effects.History.Accesses {
		// The state is needed before the next prompt is shown.
		w.Sync()
		if !release.workerRetained {
			l.runDebugTrapForTrailingJobs(run, state.lastResult)
		}
		l.binding.readBuffer(&state, l.initialState.lastResult)
		state.updateSnapshot(mayBindKeys)
		if inForeground {
			l.syncHistory()
		}
	} else {
		release.snapshotStale = !l.preservesState
		release.interruptPending = receivedKeys || interrupted || report.Outcome == worker.Aborted
	}
	if inForeground {
		reportSkippedLines(run, l.text, report)
		run.Table.Options.Terminals.CopySettings(w.Terminal)
		l.shell.updateView(func(v *View) {
			v.Dir = report.Dir
			v.VirtualEnv = report.VirtualEnv
			v.Snapshot = state.snapshot
		})
	}

	var suspendedJob *jobs.Member
	if release.workerRetained {
		if inForeground { // otherwise detach has released the worker
			state.descriptors = w.CopyDescriptors()
		}
		w.CloseDescriptors()
		suspendedJob = l.superviseJobs(run, remainingJobs, state.lastBackgroundPid)
	}
	release.launches = l.startTrailingJobs(run, &state)
	status = state.lastResult.Status
	if l.binding != nil { // readBuffer has restored $?
		status = report.Result.Status
	}
	switch {
	case release.workerRetained:
	case inForeground:
		w.Terminal.Output.Redirect(run.Table.UnownedOutput)
	default:
		w.Close()
	}
	if !inForeground {
		state.snapshot.Discard()
	}
	l.releaseWorker(release)
	if suspendedJob != nil {
		return suspendedJob.Wait()
	}
	return status
}

// superviseJobs creates a task for each job in entries. Those without a jobs.Output share a log.
// A job that Ctrl-Z has suspended continues as run instead, and is returned.
func (l *line) superviseJobs(run *tasks.Run, entries []jobs.Entry, lastBackgroundPid int) (suspendedJob *jobs.Member) {
	w := l.initialState.worker
	w.DisableExitTrap()
	suspendedGroup := 0
	sharedLog := outputlog.New()
	sharingCount := 0
	for _, job := range entries {
		stopSignal := syscall.Signal(job.StopStatus - 128)
		wasInBackground := job.Pid == lastBackgroundPid || stopSignal == syscall.SIGTTIN || stopSignal == syscall.SIGTTOU
		if job.Stopped && !wasInBackground {
			suspendedGroup = job.Group
			sharedLog = run.Task.Log
		}
		if output := l.jobOutputs.Lookup(job.Pid); output != nil && job.Group != suspendedGroup {
			output.StopForwarding()
		} else {
			sharingCount++
		}
	}
	if sharingCount > 0 {
		w.Terminal.Output.Redirect(sharedLog)
	}
	sharesLog := sharingCount > 1 || run.Task.Log.Size() > run.LogStart // a job may have written to run's log
	var separateRuns []*tasks.Run
	supervisor := jobs.NewSupervisor(w)
	lineSelector := run.Processes.Selectors()[0]
	for _, job := range entries {
		member := supervisor.AddJob(job)
		selector := l.selector
		selector.Group = job.Group
		jobRun := run
		if job.Group == suspendedGroup {
			suspendedJob = member
			if len(entries) == 1 {
				selector.Group = 0
			}
		} else {
			spec := newJobSpec(run, syntax.RestoreLastJobPid(job.Command))
			output := l.jobOutputs.Lookup(job.Pid)
			if output == nil {
				spec.Log = sharedLog
				spec.SharesLog = sharesLog
			}
			jobRun = l.startJobTask(spec, member).Run()
			if output != nil {
				member.SetOutput(output, jobRun.Task.Log)
				separateRuns = append(separateRuns, jobRun)
			}
			lineSelector.ExcludedGroups = append(lineSelector.ExcludedGroups, job.Group)
		}
		member.BindRun(jobRun, selector)
		if unlisted, disowned := l.disownedGroups[job.Group]; disowned || syntax.UsesNohup(job.Command) {
			jobs.ExemptFromShutdown(jobRun, unlisted)
		}
		if job.Group == suspendedGroup && syntax.HasLoopOrAndOr(l.text) {
			run.Out.Noticef("\ncortex: as in bash, the rest of the line does not wait for: %s", job.Command)
		}
	}
	w.Terminal.Output.Redirect(newTerminalRouter(sharedLog, sharingCount > 0, separateRuns))
	if suspendedJob != nil {
		run.MarkStopped()
	} else {
		run.SetController(tasks.SignalController{Selector: lineSelector})
	}
	supervisor.Start()
	return suspendedJob
}

// newTerminalRouter returns the sink for a supervised worker's terminal. For the jobs of
// separateRuns, that carries only the echo of input and writes to /dev/tty. Those go to the run in
// the foreground, or else to sharedLog if isShared is set, or else to every run.
func newTerminalRouter(sharedLog *outputlog.Log, isShared bool, separateRuns []*tasks.Run) tasks.WriterFunc {
	return func(chunk []byte) (int, error) {
		runs := slices.DeleteFunc(slices.Clone(separateRuns), func(run *tasks.Run) bool { return chanutil.IsClosed(run.Done()) })
		if index := slices.IndexFunc(runs, func(run *tasks.Run) bool { return run.Task.Info().State.IsForeground() }); index >= 0 {
			runs = runs[index : index+1]
		} else if isShared {
			runs = nil
		}
		for _, run := range runs {
			_, _ = run.Task.Log.Write(chunk) // Log.Write returns no error
		}
		return sharedLog.Write(chunk)
	}
}

// startJobTask starts a task that waits for member. It is restartable only if it is a
// top-level statement of the line, since checkpoints precede only those.
func (l *line) startJobTask(spec tasks.Spec, member *jobs.Member) *tasks.Task {
	state := l.initialState
	state.snapshot = l.checkpoints.snapshotsByJob[spec.Text]
	state.snapshot.Retain()
	if state.snapshot == nil {
		spec.NoRestartReason = "it started within a command line, at a point for which no shell state was saved; run the command again"
	}
	return l.shell.options.Table.Start(spec, func(run *tasks.Run) (int, error) {
		if !run.IsFirst {
			return restartJob(l.shell, spec.Text, state, run)
		}
		return member.Wait(), nil
	})
}

// isTerminatingOnSignal reports whether a catchable signal, and not exit, has started the EXIT trap in
// which the worker is blocked. Only exit unwinds the line's driver, which restores BASH_COMMAND.
func (l *line) isTerminatingOnSignal() bool {
	command := strings.Join(l.initialState.queryWorker(`__cx_send_output printf %s "${__cx_exit_command-}"`), "")
	isUnwound := strings.Contains(command, "$__cx_driver") || strings.Contains(command, `"$__cx_text"`)
	return command != "" && !isUnwound && !syntax.AnalyzeEffects(command, nil).ExitsShell
}

// finishWithoutWorker completes a line whose worker has terminated, has called exec or is exiting.
func (l *line) finishWithoutWorker(run *tasks.Run, report worker.Report, inForeground bool) (status int) {
	w := l.initialState.worker
	status = report.Result.Status
	run.Keyboard.Release()
	run.Processes.Seal()
	run.Task.Update(func(info *tasks.Info) { info.Exited = inForeground && !report.Replaced })
	state := l.initialState
	state.lastResult = worker.Result{Status: status}
	if inForeground && report.Outcome == worker.Exiting {
		l.syncHistory()
		l.shell.history.syncExitState(w)
		// bash also exits when a command fails under `set -e`, and when exec fails.
		mayHaveFailed := report.ErrExit && status != 0 || (status == 126 || status == 127) && l.effects.ReplacesShell
		mayHaveCalledExit := l.effects.ExitsShell || !mayHaveFailed
		if mayHaveCalledExit && l.isTerminatingOnSignal() {
			status = w.ResumeFatalSignal()
			state.lastResult.Status = status
		} else if mayHaveCalledExit {
			w.Terminal.Output.Redirect(run.Table.UnownedOutput)
			state.exiting = true
			l.releaseWorker(workerRelease{state: &state})
			requestExit(run, status)
			return status
		}
		state.snapshot = l.checkpoints.detachState().snapshot
	} else if inForeground && l.effects.History.Discards { // bash cannot be queried, as after `kill -9 $$`
		l.shell.options.History.Discard()
	}

	exitedNormally := report.Outcome == worker.Terminated && !w.Process.Killed
	// A line that sets an EXIT trap and then exits has removed the trap's wrapper.
	mayHaveExited := l.effects.ExitsShell && l.effects.SetsTrap || l.effects.EvaluatesCode
	exited := inForeground && exitedNormally && !report.Replaced && mayHaveExited
	if exited || inForeground && (report.Replaced || exitedNormally && l.effects.ReplacesShell) {
		l.shell.options.History.Replica.TakeUnsavedLines() // exit and exec save the history
	}
	w.Close()
	switch {
	case l.restartOptions != nil:
		status = 0
	case exited:
		state.exitTrapRan = true
		requestExit(run, status)
	case run.Task.Info().State == tasks.Stopping:
		run.TerminateProcesses() // a child may have been forked as the worker was stopped
	case inForeground && report.Outcome == worker.NotStarted:
		run.Out.Noticef("cortex: %s; the line did not run", formatTerminationNotice(status))
	case inForeground:
		run.Out.Noticef("cortex: %s", formatTerminationNotice(status))
	}
	l.releaseWorker(workerRelease{state: &state, workerRetained: true, restartOptions: l.restartOptions})
	return status
}
