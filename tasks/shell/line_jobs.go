package shell

import (
	"cmp"
	"fmt"
	"strconv"

	"cortex/tasks"
	"cortex/tasks/shell/jobs"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// startJobCall is the call with which a line has cortex start one of its jobs. Its arguments are
// the job's text, $? and $_.
const startJobCall = "__cx_start_job"

// delegateJobs returns text with a startJobCall in place of each job that a later slash command
// may refer to. A job that bash forks becomes a task only when its line ends.
func (l *line) delegateJobs(text string) string {
	return syntax.ReplaceJobsBeforeSlashCommands(text, l.initialState.snapshot.AnalyzeEffects, func(job string) string {
		return fmt.Sprintf(`__cx_run_job_builtin %s %s "$?" "$_";`, startJobCall, syntax.Quote(job))
	})
}

// serveStartJobCall starts the job of call in the state of the line's latest checkpoint, and
// replies once its pid is known.
func (l *line) serveStartJobCall(call worker.BuiltinCall, builtins *jobs.Builtins) {
	state := l.initialState
	state.snapshot = cmp.Or(l.checkpoints.latest, state.snapshot)
	state.lastJob = cmp.Or(l.lastJob.Load(), state.lastJob)
	status, _ := strconv.Atoi(call.Args[2]) // bash has expanded $?
	state.lastResult = worker.Result{Status: status, LastArgument: call.Args[3]}
	task := l.launchJob(builtins.Run, call.Args[1], &state)
	if task == nil {
		call.Reply("return 1")
		return
	}
	builtins.AddStartedTask(task)
	l.lastJob.Store(state.lastJob)
	go func() { call.Reply(jobs.FormatLastJobAssignment(state.lastJob.waitForPid())) }()
}

// startTrailingJobs starts a task for each of l.trailingJobs, and updates $? and $! in state.
func (l *line) startTrailingJobs(run *tasks.Run, state *shellState) (launches []*jobLaunch) {
	for _, text := range l.trailingJobs {
		if l.launchJob(run, text, state) == nil {
			break
		}
		launches = append(launches, state.lastJob)
	}
	return launches
}

// launchJob starts a task that runs text in state, and updates $? and $! in state. It returns nil
// if too many tasks are active.
func (l *line) launchJob(run *tasks.Run, text string, state *shellState) *tasks.Task {
	if run.Table.ActiveCount() >= tasks.MaxRunning {
		run.Out.Noticef("cortex: %v", tasks.ErrTooManyTasks)
		state.lastResult.Status = 1
		return nil
	}
	launch := newJobLaunch(l.shell, text)
	launch.debugTrapRan = l.debugTrapRan && state.formatDebugTrapCommands(text) != ""
	*state = launch.setInitialState(*state)
	return run.Table.Start(newJobSpec(run, text), launch.runJob)
}

// newJobSpec returns the spec of a background task that parent starts with text.
func newJobSpec(parent *tasks.Run, text string) tasks.Spec {
	spec := parent.Task.Spec
	spec.Text = text
	spec.Background = true
	spec.Kind = tasks.KindLine
	return spec
}
