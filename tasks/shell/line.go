package shell

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/shell/jobs"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A line is a text that runs in the interactive worker. It acquires the worker from the
// dispatcher and releases it once: when it finishes or moves to the background.
type line struct {
	shell    *Shell
	text     string
	binding  *Binding // set if a key has started the command
	acquired chan shellState
	released chan workerRelease // values after the first are ignored

	initialState   shellState     // the state when the worker was acquired
	effects        syntax.Effects // the effects of text without trailingJobs
	trailingJobs   []string       // start after the rest of text, each in another worker
	debugTrapRan   bool           // for trailingJobs, in the interactive worker
	syncHistory    func()         // see historyAdapter.watchEdits
	preservesState bool           // the snapshot remains valid
	checkpoints    *lineCheckpoints
	jobOutputs     *jobs.Outputs
	selector       proc.Selector
	disownedGroups map[int]bool              // see jobs.Builtins
	lastJob        atomic.Pointer[jobLaunch] // the task that the line has last started or resumed, for $!
	restartOptions *startOptions             // set after `exec bash`
}

// enqueueLine returns a line that is queued for the interactive worker. binding may be nil.
func enqueueLine(s *Shell, text string, binding *Binding) *line {
	l := &line{
		shell:          s,
		text:           text,
		binding:        binding,
		acquired:       make(chan shellState, 1),
		released:       make(chan workerRelease, 1),
		disownedGroups: map[int]bool{},
	}
	s.requests <- func(d *dispatcher) { d.serveLine(l) }
	return l
}

func (l *line) releaseWorker(release workerRelease) { chanutil.TrySend(l.released, release) }

// runJob is the line's tasks.Job.
func (l *line) runJob(run *tasks.Run) (int, error) {
	if !run.IsFirst {
		return restartJob(l.shell, l.text, l.initialState, run)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if !l.acquireWorker(run) {
		run.BeginFinish()
		l.releaseWorker(workerRelease{skipped: true})
		return tasks.StatusInterrupted, nil
	}
	if l.initialState.err != nil {
		run.BeginFinish()
		l.releaseWorker(workerRelease{snapshotStale: true})
		return 1, l.initialState.err
	}
	var text string
	text, l.trailingJobs = syntax.SplitJobs(l.text)
	l.initialState.snapshot.Prefetch(l.text, l.initialState.queryWorker)
	if status, ok := parseExitCommand(l.text, l.initialState.lastResult.Status); ok && !l.initialState.snapshot.IsOverridden("exit") {
		if run.BeginFinish() {
			requestExit(run, status)
		}
		l.releaseWorker(workerRelease{skipped: true})
		return status, nil
	}
	run.Task.SetRestartCheck(l.initialState.checkDirectory)
	l.checkpoints = &lineCheckpoints{initialState: l.initialState, pool: l.shell.pool}
	defer l.checkpoints.close()
	detach := l.watchForDetach(ctx, run)
	l.effects = l.initialState.snapshot.AnalyzeEffects(text)
	if l.effects.StartsJob && l.effects.CallsSlashCommand && l.binding == nil {
		text = l.delegateJobs(text)
	}
	reportStaleParameters(run, l.effects)
	reportUnparsableJobPid(run, l)
	l.syncHistory = l.shell.history.watchEdits(l.initialState.worker, l.effects.History, false)
	report := l.evaluateText(ctx, run, text)
	l.checkpoints.isAborted = report.Outcome == worker.Aborted
	l.checkpoints.cancelSnapshot()
	inForeground := run.BeginFinish()
	if run.Task.Info().Number != 0 {
		l.initialState.snapshot.Retain() // for a restart
	}
	if !inForeground {
		detach()
	}
	if report.Outcome > worker.Aborted {
		return l.finishWithoutWorker(run, report, inForeground), nil
	}
	return l.finishWithWorker(run, report, inForeground), nil
}

// acquireWorker waits for the interactive worker. It returns false if run is cancelled first.
func (l *line) acquireWorker(run *tasks.Run) bool {
	noticeTimer := time.After(waitNoticeDelay)
	for {
		select {
		case l.initialState = <-l.acquired:
			return run.Context().Err() == nil
		case <-noticeTimer:
			if notice, ok := l.shell.hooks.formatWaitNotice(); ok {
				run.Out.Noticef("cortex: %s", notice)
			}
		case <-run.Context().Done():
			if run.Keyboard.WasInterrupted() {
				l.shell.hooks.interruptTask()
			}
			return false
		}
	}
}

// parseExitCommand reports whether text is only "exit [N]", so that the exit can be
// confirmed before bash terminates. N defaults to lastStatus.
func parseExitCommand(text string, lastStatus int) (status int, ok bool) {
	words := strings.Fields(text[:min(len(text), 64)])
	if len(words) == 0 || len(words) > 2 || words[0] != "exit" {
		return 0, false
	}
	if len(words) == 1 {
		return lastStatus, true
	}
	status, err := strconv.Atoi(words[1])
	return status & 0xff, err == nil
}

// requestExit publishes ExitRequested with status.
func requestExit(run *tasks.Run, status int) {
	run.Table.Events.Publish(tasks.Event{Kind: tasks.ExitRequested, Info: tasks.Info{Status: status}})
}

// watchForDetach calls detach when run moves to the background, until ctx is done. detach
// returns the state from before the running command to the dispatcher, and is idempotent.
func (l *line) watchForDetach(ctx context.Context, run *tasks.Run) (detach func()) {
	detach = sync.OnceFunc(func() {
		state := l.checkpoints.detachState()
		reportMissingCheckpoints(run.Table, l.text)
		l.initialState.snapshot.Retain() // for a restart
		state.setStatus(0)
		state.lastJob = cmp.Or(l.lastJob.Load(), state.lastJob)
		state.descriptors = state.worker.CopyDescriptors()
		state.worker.DisableExitTrap()
		l.releaseWorker(workerRelease{state: &state, workerRetained: true})
	})
	go func() {
		run.Task.WaitUntil(ctx, func(info tasks.Info) bool { return info.State != tasks.Foreground })
		if info := run.Task.Info(); info.WasDetached && info.State != tasks.Stopped && ctx.Err() == nil {
			detach()
			l.applyNohup(run)
		}
	}()
	return detach
}

// applyNohup exempts run from shutdown if it has started, is detached and uses nohup.
func (l *line) applyNohup(run *tasks.Run) {
	if run.Task.Info().WasDetached && run.Keyboard.Terminal() != nil && syntax.UsesNohup(l.text) {
		jobs.ExemptFromShutdown(run, false)
	}
}

// newWorkerLine returns a worker.Line through which run controls the processes of selector in w.
func newWorkerLine(run *tasks.Run, w *worker.Worker, selector proc.Selector) worker.Line {
	return newControlledLine(run, tasks.ShellController{Pty: w.Terminal, Selector: selector})
}

// newControlledLine returns a worker.Line that makes controller the controller of run when it starts.
func newControlledLine(run *tasks.Run, controller tasks.ShellController) worker.Line {
	interrupted := make(chan struct{}, 1)
	controller.KeySent = interrupted
	return worker.Line{
		Marker:      run.Marker,
		Interrupted: interrupted,
		Killed:      run.Killed(),
		OnStart:     func() { run.SetController(controller) },
		KillProcesses: func() {
			run.Processes.Add(controller.Selector) // OnStart may not have run yet
			run.TerminateProcesses()
		},
	}
}

// evaluateText runs text in the worker and returns its report.
func (l *line) evaluateText(ctx context.Context, run *tasks.Run, text string) worker.Report {
	w := l.initialState.worker
	if l.effects.ReplacesShell {
		w.PrepareForExec(ctx)
	}
	l.selector = w.NewSelector()
	w.Terminal.Output.Redirect(filterJobNotices(run.Task.Log, w, l.selector))
	request := newControlledLine(run, tasks.ShellController{Pty: w.Terminal, Selector: l.selector, AbortsOnInterrupt: l.abortsOnInterrupt()})
	l.jobOutputs = jobs.NewOutputs(run, w.Terminal)
	defer l.jobOutputs.Finish()
	program, isProgram := l.initialState.snapshot.ResolveProgram(l.text, l.initialState.snapshot.Directory.Name)
	if isProgram && l.binding == nil {
		request.Text = text
		request.Program = program.Words
		l.preservesState = !program.NeedsSearch
	} else {
		if l.binding == nil {
			text = l.checkpoints.insertInto(text, l.effects)
		}
		request.Text, request.Prelude = l.initialState.prepareText(run.Table, text, l.effects)
		if l.effects.StartsJob && !l.effects.ReadsPipeStatus && !syntax.UsesNohup(l.text) {
			request.Text = l.jobOutputs.InstrumentJobs(request.Text)
		}
		if l.binding == nil {
			request.Prelude += l.initialState.formatDebugPausePrelude()
		}
		request.Prelude += l.binding.formatPrelude(l.initialState)
		request.PreviousResult = l.initialState.lastResult
		request.PrintsPS0 = l.binding == nil
		request.TopLevel = l.runsAtTopLevel()
		request.MaySetTrap = l.effects.SetsDebugTrap || l.effects.EvaluatesCode
	}
	builtins := &jobs.Builtins{Run: run, LineDone: ctx.Done(), DisownedGroups: l.disownedGroups}
	builtins.HasDebugTrap = l.initialState.mayRunDebugTrap(l.effects)
	builtins.OnResume = func(pid int) { l.lastJob.Store(newCompletedLaunch(pid)) }
	request.OnBuiltinCall = func(call worker.BuiltinCall) {
		if call.Args[0] == startJobCall {
			l.serveStartJobCall(call, builtins)
		} else if !l.checkpoints.handleCall(call) {
			l.jobOutputs.HandleCall(call, builtins.HandleCall)
		}
	}
	setController := request.OnStart
	connectTerminal := sync.OnceFunc(func() {
		setController()
		l.applyNohup(run)
	})
	request.OnStart = connectTerminal
	if l.effects.ReplacesShell && syntax.IsPlainExec(l.text) {
		request.OnStart = nil // a new shell would consume type-ahead before handleExec replaces it
	}
	request.OnExec = func() (mayContinue bool) {
		if mayContinue = l.handleExec(run); mayContinue {
			connectTerminal()
		}
		return mayContinue
	}
	return w.Run(request)
}

// abortsOnInterrupt reports whether bash is known to run neither a trap nor PROMPT_COMMAND
// when SIGINT reaches it during the line. See __cx_send_report for the latter.
func (l *line) abortsOnInterrupt() bool {
	s := l.initialState.snapshot
	mayTrap := l.effects.SetsTrap || l.effects.EvaluatesCode || s.Traps.HasSignalTrap()
	skipsHooks := s.Version() >= 500 && s.Value("__cx_saved_editing") != ""
	return !mayTrap && (skipsHooks || s.Hooks() == "")
}

// handleExec reports whether the program that has replaced bash may continue. A shell in the
// foreground may not: l.restartOptions is set to start a worker in its environment instead.
func (l *line) handleExec(run *tasks.Run) (mayContinue bool) {
	w := l.initialState.worker
	isShell, login := worker.ParseShellCommand(proc.ReadCommandLine(w.Pid()))
	if !isShell || run.Task.Info().WasDetached {
		return true
	}
	l.restartOptions = &startOptions{
		env:           readEnvironment(w.Pid()),
		directory:     cmp.Or(proc.ReadDirectory(w.Pid()), l.initialState.snapshot.Directory.Name),
		login:         login,
		limitCommands: l.initialState.snapshot.FormatLimitCommands(),
	}
	l.restartOptions.readProcessAttributes(l.initialState, l.text, l.effects)
	return false
}

// runsAtTopLevel returns the value for worker.Line.TopLevel: whether the line is known to be safe there,
// or is likely to be and depends on it. Before bash 5, the job builtins crash at top level.
func (l *line) runsAtTopLevel() bool {
	savedSnapshot := l.initialState.snapshot
	switch {
	case savedSnapshot.Version() < 500, l.effects.StartsJob, l.effects.ChangesBindings:
		return false
	case savedSnapshot.HasOption("autocd"), savedSnapshot.HasOption("cdspell"), l.effects.ReplacesShell, l.effects.ReadsHistoryNumber:
		return true
	case savedSnapshot.HasOption("verbose"): // bash would print more internal commands
		return false
	}
	return !l.effects.EvaluatesCode && !l.effects.HasComputedCommand && !l.effects.MaySetOption
}
