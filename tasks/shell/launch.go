package shell

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/shell/jobs"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A jobLaunch starts a statement that ends in &. The job gets a separate shell and pty, so
// the interactive shell keeps its descriptors and its $$.
type jobLaunch struct {
	shell        *Shell
	text         string
	isRestart    bool
	debugTrapRan bool          // the DEBUG trap has run in the interactive worker
	stateReady   chan struct{} // closed once initialState and directory are set
	initialState shellState
	directory    string
	started      chan struct{} // closed once pid is set, or the launch has failed
	pid          int
}

func newJobLaunch(s *Shell, text string) *jobLaunch {
	return &jobLaunch{shell: s, text: text, stateReady: make(chan struct{}), started: make(chan struct{})}
}

// newCompletedLaunch returns a jobLaunch for the running job with pid, which a line has forked itself.
func newCompletedLaunch(pid int) *jobLaunch {
	l := &jobLaunch{pid: pid, started: make(chan struct{})}
	close(l.started)
	return l
}

// waitForPid blocks until the job has started. It returns 0 if the launch failed.
func (l *jobLaunch) waitForPid() int {
	<-l.started
	return l.pid
}

// setInitialState unblocks the launch, and returns state with $? and $! updated for the job.
func (l *jobLaunch) setInitialState(state shellState) shellState {
	l.initialState = state
	state.snapshot.Retain()
	l.initialState.descriptors = copyDescriptors(state.worker, state.descriptors)
	if state.snapshot != nil {
		if l.isRestart { // a build may have recreated the directory
			l.directory = state.snapshot.Directory.ResolvePathOrName(state.worker.Pid())
		} else {
			l.directory = state.snapshot.Directory.ResolvePath(state.worker.Pid())
		}
		if !state.snapshot.AnalyzeEffects(l.text).ReferencesJobs {
			l.initialState.lastJob = nil // otherwise each launch would retain all earlier ones
		}
	}
	close(l.stateReady)
	if len(state.lastResult.PipeStatus) == 0 { // a job does not change PIPESTATUS
		state.lastResult.PipeStatus = []string{strconv.Itoa(state.lastResult.Status)}
	}
	state.lastResult.Status = 0
	state.lastJob = l
	return state
}

// restartJob runs text as a job that starts in state, and returns its exit status.
func restartJob(s *Shell, text string, state shellState, run *tasks.Run) (int, error) {
	l := newJobLaunch(s, text)
	l.isRestart = true
	state.descriptors = nil // the saved descriptors are closed; the job inherits those of state.worker
	l.setInitialState(state)
	return l.startAndWait(run)
}

// checkDirectory returns an error if the state's working directory no longer exists.
func (state shellState) checkDirectory() error {
	return tasks.CheckDirectory(state.snapshot.Directory.ResolvePathOrName(state.worker.Pid()))
}

// runJob implements tasks.Job.
func (l *jobLaunch) runJob(run *tasks.Run) (int, error) {
	if !run.IsFirst {
		<-l.stateReady
		return restartJob(l.shell, l.text, l.initialState, run)
	}
	return l.startAndWait(run)
}

func (l *jobLaunch) startAndWait(run *tasks.Run) (int, error) {
	job, err := l.startJob(run)
	if job == nil {
		close(l.started)
		return 1, err
	}
	l.pid = job.Pid
	close(l.started)
	return job.Wait(), nil
}

// startJob starts a simple program under /bin/sh, and any other text in a worker. It returns
// nil, nil if the task is killed first.
func (l *jobLaunch) startJob(run *tasks.Run) (*jobs.Job, error) {
	select {
	case <-l.stateReady:
		defer l.initialState.descriptors.Close()
	case <-run.Killed():
		go func() {
			<-l.stateReady
			l.initialState.descriptors.Close()
		}()
		return nil, nil
	}
	snapshot := l.initialState.snapshot
	if snapshot == nil {
		return nil, errors.Join(l.initialState.err, fmt.Errorf("no shell state is available to start %s", run.Task.Name()))
	}
	run.Task.SetRestartCheck(l.initialState.checkDirectory)
	program, isProgram := snapshot.ResolveProgram(l.text, l.directory)
	program = snapshot.AddEnvironment(program)
	envCommands := l.formatEnvCommands(run)
	if isProgram && envCommands == "" && l.initialState.descriptors.IsEmpty() && snapshot.CanRunWithoutBash(program, l.shell.pool.baseline.Load()) {
		if job, err := jobs.StartProgram(run, program, l.initialState.termios); err == nil { // on failure, bash retries and reports the error
			return job, nil
		}
	}
	return l.startInWorker(run, envCommands)
}

// formatEnvCommands returns the commands that update the initial state's exported variables for run.
func (l *jobLaunch) formatEnvCommands(run *tasks.Run) string {
	initial := l.initialState.snapshot
	if run.ResolveEnv != nil {
		return snapshot.FormatExportCommands(initial.ExecContext(l.initialState.worker.Pid()).Env, run.ResolveEnv())
	}
	return l.shell.clients.Load().computeChangesSince(initial.CreatedAt, initial.Value).formatCommands()
}

// startInWorker restores the initial state into a worker, runs envCommands and starts the job there.
func (l *jobLaunch) startInWorker(run *tasks.Run, envCommands string) (*jobs.Job, error) {
	state, _ := l.shell.pool.restoreWorker(l.initialState, l.directory)
	go l.shell.pool.prepareWorker(l.shell.pool.target.Load())
	if state.err != nil {
		state.worker.Close()
		return nil, state.err
	}
	notifyJobDescriptors(run, l.initialState.descriptors.ListMissing(state.snapshot.Descriptors))
	effects := state.snapshot.AnalyzeEffects(l.text)
	if effects.HasShellPidAlias {
		run.Table.Events.Noticef("in a job, $$ in an alias is not the interactive shell's pid; use a function")
	}
	statement := syntax.FormatBackgroundJob(syntax.ReplaceShellPid(l.text, l.initialState.worker.Pid()))
	statement, prelude := state.prepareText(run.Table, statement, effects)
	prelude += envCommands + l.formatJobPrelude(effects)
	if effects.History.Accesses {
		setHistory, cleanup := l.shell.history.formatRestoreCommand()
		defer cleanup()
		prelude += setHistory + "; "
	}
	prelude += "__cx_add_history_entry " + syntax.Quote(l.text+" &") + "; " // bash-preexec reads the line from the history
	if !effects.StartsJob && !effects.EvaluatesCode {
		prelude += "__cx_is_task=without-jobs; " // only a process substitution can then set $!
	}
	return superviseJobLine(run, state.worker, worker.Line{Text: statement, Prelude: prelude, PreviousResult: state.lastResult})
}

// formatJobPrelude returns the commands that make the job's worker act as a subshell of the
// interactive shell: the functions that it may call expand $$ to its pid, and a DEBUG trap that
// has already run for the job does not run again.
func (l *jobLaunch) formatJobPrelude(effects syntax.Effects) string {
	var commands strings.Builder
	names, skippedNames := l.initialState.snapshot.ListFunctionsToRewrite(effects, "$")
	jobs.ReportStalePids(l.shell.options.Table, skippedNames...)
	for _, name := range names {
		definition := syntax.RewriteJobReferences(l.initialState.snapshot.Functions().Redefinition(name))
		if newDefinition := syntax.ReplaceShellPid(definition, l.initialState.worker.Pid()); newDefinition != definition {
			commands.WriteString("__cx_define_function " + syntax.Quote("function "+newDefinition) + "; ")
		}
	}
	if l.debugTrapRan {
		commands.WriteString(`__cx_= \builtin trap - DEBUG; `)
	}
	return commands.String()
}

// superviseJobLine takes ownership of w and runs jobLine, which must start exactly one job.
// It returns nil, nil if the task is killed first.
func superviseJobLine(run *tasks.Run, w *worker.Worker, jobLine worker.Line) (*jobs.Job, error) {
	w.DisableExitTrap()
	w.Terminal.Output.Redirect(run.Task.Log)
	selector := w.NewSelector()
	// SetController also registers the selector with the watchdog. That must precede the fork, in case
	// cortex exits during it.
	run.SetController(tasks.ShellController{Pty: w.Terminal, Selector: selector, JobGroup: tasks.UnstartedJob})
	if syntax.UsesNohup(run.Task.Spec.Text) {
		jobs.ExemptFromShutdown(run, false)
	}
	line := newWorkerLine(run, w, selector)
	line.Text = jobLine.Text
	line.Prelude = "__cx_is_task=1; " + jobLine.Prelude
	line.PreviousResult = jobLine.PreviousResult
	line.OnStart = nil
	line.OnBuiltinCall = jobs.NewCallHandler(run)
	line.KeepsCallHandler = true
	report := w.Run(line)
	if report.Outcome != worker.Finished || report.LastBackgroundPid == 0 || chanutil.IsClosed(run.Killed()) {
		line.KillProcesses()
		w.Close()
		if chanutil.IsClosed(run.Killed()) {
			return nil, nil
		}
		return nil, fmt.Errorf("bash could not start the job %s", run.Task.Name())
	}
	entry := jobs.Entry{Pid: report.LastBackgroundPid} // a job that has already exited is not listed
	if entries := jobs.ParseListing(report.Jobs); len(entries) > 0 {
		entry = entries[0]
	}
	w.CloseDescriptors()
	supervisor := jobs.NewSupervisor(w)
	member := supervisor.AddJob(entry)
	member.BindRun(run, selector)
	supervisor.Start()
	return member.Job, nil
}

// NewExternalJob returns a job that runs text for another process, in execContext and with
// none of the interactive shell's state.
func (s *Shell) NewExternalJob(text string, execContext tasks.ExecContext) tasks.Job {
	resolveInitialEnv := TrackClientChanges(s, execContext.Env)
	return func(run *tasks.Run) (int, error) {
		run.Task.SetRestartCheck(func() error { return tasks.CheckDirectory(execContext.Dir) })
		env := resolveInitialEnv()
		if run.ResolveEnv != nil {
			env = run.ExecContext().Env
		}
		w, err := worker.Start(worker.Options{Table: s.options.Table, Bash: s.options.Bash, Env: env, Dir: execContext.Dir})
		if err != nil {
			return 1, err
		}
		prelude := fmt.Sprintf(`__cx_= \builtin umask %04o; `, execContext.Umask)
		job, err := superviseJobLine(run, w, worker.Line{Text: syntax.FormatBackgroundJob(text), Prelude: prelude})
		if job == nil {
			return 1, err
		}
		return job.Wait(), nil
	}
}
