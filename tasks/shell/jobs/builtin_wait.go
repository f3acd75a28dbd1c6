package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// replyToWait sends no reply if the caller is killed during the wait, or its next command
// could start before the signal arrives. A wait that a trap begins after the kill receives one.
func (in *invocation) replyToWait(call worker.BuiltinCall) {
	killed := in.table.Run.Killed()
	wasAlreadyKilled := chanutil.IsClosed(killed)
	commands := in.runWait()
	if wasAlreadyKilled || !chanutil.IsClosed(killed) {
		call.Reply(commands)
	}
}

func (in *invocation) runWait() string {
	if in.hasFlag("n") {
		return in.waitForNextJob()
	}
	if len(in.specs) > 0 {
		return in.applyToSpecs(in.specs, in.waitForTask)
	}
	for _, task := range in.table.listEarlierTasks() {
		in.waitForTask(task)
	}
	if !slices.ContainsFunc(in.table.localJobs, in.table.isDisowned) {
		return worker.RunNativeBuiltin
	}
	var commands strings.Builder
	for _, entry := range slices.DeleteFunc(in.table.localJobs, in.table.isDisowned) {
		fmt.Fprintf(&commands, "\\command wait %d || :\n", entry.Pid)
	}
	return commands.String() + formatStatus(0)
}

// waitForNextJob implements `wait -n`, and its option -p VARIABLE.
func (in *invocation) waitForNextJob() string {
	var candidates []*tasks.Task
	if len(in.specs) == 0 && len(in.table.localJobs) == 0 {
		candidates = in.table.listEarlierTasks()
	}
	for _, spec := range in.specs {
		if task, _ := in.table.resolveSpec(in.name, spec); task != nil {
			candidates = append(candidates, task)
		}
	}
	if len(candidates) == 0 {
		return worker.RunNativeBuiltin
	}
	finishedTask, status := waitForAnyTask(in.table.LineDone, candidates...)
	variable := in.options[len(in.options)-1]
	if finishedTask == nil || strings.HasPrefix(variable, "-") {
		return formatStatus(status)
	}
	return fmt.Sprintf("builtin printf -v %s %d; %s", syntax.Quote(variable), finishedTask.Info().Pid, formatStatus(status))
}

// waitForTask blocks until task ends or stops, and returns a command that sets its status.
func (in *invocation) waitForTask(task *tasks.Task) string {
	_, status := waitForAnyTask(in.table.LineDone, task)
	in.table.awaitedTasks.Store(task, nil)
	return formatStatus(status)
}

// waitForAnyTask returns the first of candidates to end or stop, and its status. It returns
// nil and StatusInterrupted if cancel closes first.
func waitForAnyTask(cancel <-chan struct{}, candidates ...*tasks.Task) (*tasks.Task, int) {
	ctx, stopWaiting := context.WithCancel(context.Background())
	defer stopWaiting()
	type result struct {
		task   *tasks.Task
		status int
	}
	results := make(chan result, len(candidates))
	for _, task := range candidates {
		go func() {
			info, _ := task.WaitUntil(ctx, func(info tasks.Info) bool {
				return tasks.IsFinished(info) || info.State == tasks.Stopped
			})
			if info.State == tasks.Stopped {
				info.Status = cmp.Or(info.StopStatus, tasks.StatusStopped)
			}
			results <- result{task, info.Status} // discarded if ctx is done
		}()
	}
	select {
	case <-cancel:
		return nil, tasks.StatusInterrupted
	case firstResult := <-results:
		return firstResult.task, firstResult.status
	}
}
