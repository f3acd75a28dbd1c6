package commands

import (
	"fmt"
	"time"

	"cortex/tasks"
)

// findActiveTask is table.Find, but returns an error for a task that has ended.
func findActiveTask(table *tasks.Table, spec string) (*tasks.Task, error) {
	task, err := table.Find(spec)
	if err == nil && task.Info().State.HasEnded() {
		return nil, newEndedError(task.Info())
	}
	return task, err
}

func newEndedError(info tasks.Info) error {
	return fmt.Errorf("task %[1]s has ended; /logs %[1]s shows its output", info.Specifier())
}

// findRecentTask is table.Find for a command that also applies to an ended task.
// An empty spec selects the task that most recently started, failed or was killed,
// but a stopped task rather than a running one. Tasks that succeeded count only if
// all have ended. A service counts while its graph is active, except for its first start.
func findRecentTask(table *tasks.Table, spec string) (*tasks.Task, error) {
	fallbackTask, err := table.Find(spec)
	if err != nil || spec != "" {
		return fallbackTask, err
	}
	fallbackState := fallbackTask.Info().State
	isCandidate := func(info tasks.Info) bool {
		return (info.State != tasks.Done || fallbackState.HasEnded()) && (!info.IsChild || tasks.HasRow(info))
	}
	recentTask := fallbackTask
	for _, task := range table.ListWithChildren(isCandidate) {
		isInFirstRunOfService := task.Spec.Parent != nil && task.Run().IsFirst && tasks.IsActive(task.Info())
		if !isInFirstRunOfService && getLastEventTime(task).After(getLastEventTime(recentTask)) {
			recentTask = task
		}
	}
	if fallbackState == tasks.Stopped && !recentTask.Info().State.HasEnded() {
		return fallbackTask, nil
	}
	return recentTask, nil
}

// getLastEventTime returns when the latest run of task ended, or else when it started.
func getLastEventTime(task *tasks.Task) time.Time {
	if info := task.Info(); info.State.HasEnded() {
		return task.Run().Started.Add(info.Elapsed)
	}
	return task.Run().Started
}
