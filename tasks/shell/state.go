package shell

import (
	"context"
	"fmt"

	"golang.org/x/sys/unix"

	"cortex/tasks"
	"cortex/tasks/shell/jobs"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A shellState is the interactive worker between two lines, and the state needed to replace it.
type shellState struct {
	worker            *worker.Worker // nil if none could be started
	exiting           bool           // worker is blocked in its EXIT trap and accepts no lines
	exitTrapRan       bool           // the last line has run the user's EXIT trap in the previous worker
	hooksReadOnly     bool           // PROMPT_COMMAND is read-only, so worker cannot run lines
	snapshot          *snapshot.Snapshot
	descriptors       *worker.Descriptors // set only while being passed to a new worker; the receiver closes them
	termios           *unix.Termios
	lastResult        worker.Result
	lastJob           *jobLaunch // the job that $! refers to
	lastBackgroundPid int        // the value of $! inside worker
	err               error      // if not nil, the next line fails with this error
}

// setStatus sets $? and clears PIPESTATUS.
func (state *shellState) setStatus(status int) {
	state.lastResult.Status = status
	state.lastResult.PipeStatus = nil
}

// applyReport updates everything but the snapshot from report.
func (state *shellState) applyReport(report worker.Report) {
	state.lastResult = report.Result
	state.termios = state.worker.Terminal.Termios()
	state.exitTrapRan = false
	state.hooksReadOnly = report.HooksReadOnly
	if report.LastBackgroundPid != state.lastBackgroundPid {
		state.lastBackgroundPid = report.LastBackgroundPid
		state.lastJob = newCompletedLaunch(report.LastBackgroundPid)
	}
}

// queryWorker is the snapshot.QueryFunc of a worker that is between two lines.
func (state shellState) queryWorker(commands string) []string {
	fields, _ := state.worker.Query(context.Background(), commands)
	return fields
}

// updateSnapshot replaces and discards state.snapshot, unless the worker has exited. Listing key
// bindings is slow, so it needs includeBindings.
func (state *shellState) updateSnapshot(includeBindings bool) {
	if newSnapshot := state.takeSnapshot(state.queryWorker, includeBindings); newSnapshot != nil {
		state.snapshot.Discard()
		state.snapshot = newSnapshot
	}
}

// takeSnapshot returns a snapshot of state.worker, or nil if query fails.
func (state shellState) takeSnapshot(query snapshot.QueryFunc, includeBindings bool) *snapshot.Snapshot {
	newSnapshot := snapshot.Take(snapshot.Source{
		Query:    query,
		Pid:      state.worker.Pid(),
		Tty:      state.worker.Terminal.Slave.Name(),
		Previous: state.snapshot,
		ListDescriptors: func() string {
			state.worker.RecordDescriptors()
			return state.worker.FormatOpenDescriptors()
		},
	})
	if newSnapshot == nil {
		return nil
	}
	if includeBindings {
		newSnapshot.Bindings = snapshot.ListBindings(query)
	}
	return newSnapshot
}

// prepareText adapts text, which has effects, to a worker that has not run the previous
// pipeline or started the jobs in table. prelude must run before preparedText.
func (state shellState) prepareText(table *tasks.Table, text string, effects syntax.Effects) (preparedText, prelude string) {
	if effects.ReadsPipeStatus || effects.StartsJob && syntax.CanRedirectJobs(text) { // a job leaves PIPESTATUS to the next line
		text = state.lastResult.FormatPipeStatusCommand() + text
	}
	if state.lastJob != nil {
		prelude = fmt.Sprintf("__cx_last_job=([%d]=%d); ", state.lastBackgroundPid, state.lastJob.waitForPid())
	}
	if !effects.ReferencesJobs && !effects.HasComputedCommand {
		return text, prelude
	}
	markCommands := func(text string) string { return text }
	if state.mayRunDebugTrap(effects) {
		markCommands = syntax.MarkRewrittenCommands
	}
	// Without tasks, every job belongs to this worker, so functions work unchanged.
	if state.lastJob != nil || table.ActiveCount() > 0 || effects.PipesJobs {
		names, skippedNames := state.snapshot.ListFunctionsToRewrite(effects, "!")
		if state.lastJob != nil {
			jobs.ReportStalePids(table, skippedNames...)
		}
		for _, name := range names {
			functions := state.snapshot.Functions()
			definition := functions.Redefinition(name)
			if newDefinition := syntax.RewriteFunction(markCommands(definition)); newDefinition != definition {
				prelude += functions.FormatSourceAssignments()
				prelude += "__cx_define_function " + syntax.Quote("function "+newDefinition) + "; "
			}
		}
	}
	if state.lastJob != nil && syntax.CallsOwnFunction(text) {
		return syntax.RewriteFunction(markCommands(text)), prelude
	}
	return syntax.RewriteJobReferences(syntax.RewriteSourceCommands(markCommands(text))), prelude
}
