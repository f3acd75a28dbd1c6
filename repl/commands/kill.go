package commands

import (
	"context"
	"errors"

	"cortex/tasks"
)

var killCommand = &Command{
	Name: "kill", Operands: "N... | all", Summary: "terminate tasks and their child processes",
	Description: "Sends SIGTERM to every process of each task, and SIGKILL after the grace period or on a second kill. " +
		"For a task that has failed, it dismisses the row. all omits the tasks that outlive cortex.",
	Example: "kill web :8080",
	Scope:   Slash | SessionSubcommand, MaxArgs: unlimitedArgs,
	TaskFilter: tasks.HasRow, Run: killTasks,
}

// killTasks implements /kill. If any argument is invalid, it kills no task. An ended task is
// valid only if it has failed, or some of its processes have survived.
func killTasks(_ context.Context, invocation *Invocation) error {
	table := invocation.Session.Table
	if len(invocation.Args) == 0 {
		return errors.New("/kill needs task numbers or names, or all; /tasks lists them")
	}
	namedTasks, err := table.FindAll(invocation.Args, func(tasks.Info) bool { return false })
	if err != nil {
		return err
	}
	for _, task := range namedTasks { // a task that "all" selects may end at any time without an error
		if info := task.Info(); info.State.HasEnded() && info.State != tasks.Failed && len(info.Survivors) == 0 {
			return newEndedError(info)
		}
	}
	targets, err := table.FindAll(invocation.Args, func(info tasks.Info) bool {
		return tasks.IsActive(info) && !info.SurvivesExit || tasks.HasUnseenFailure(info)
	})
	switch {
	case err != nil:
		return err
	case len(targets) == 0 && table.ActiveCount() > 0:
		return invocation.printLines("only tasks that outlive cortex run, which all omits; /kill N kills one of them")
	case len(targets) == 0:
		return invocation.printLines("no tasks")
	}
	for _, task := range targets {
		previousInfo := task.Info()
		task.Kill()
		label := "" // the events of these two cases have no notice
		if previousInfo.IsChild && tasks.IsActive(previousInfo) {
			label = tasks.Stopping.String()
		} else if task.Info().State == tasks.Failed {
			task.Acknowledge()
			label = "dismissed"
		}
		if label != "" && table.IsInteractive() {
			table.Events.Publish(tasks.Event{Kind: tasks.Notice, Text: FormatHeadline(task, previousInfo, label)})
		}
	}
	return nil
}
