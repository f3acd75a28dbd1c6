package commands

import (
	"context"
	"errors"

	"cortex/tasks"
)

var fgCommand = &Command{
	Name: "fg", Operands: "[N]", Summary: "foreground a task; /bg resumes a stopped one",
	Description: "Shows the last screen of the task's output, and forwards keyboard input to it. Ctrl-B returns to the prompt.",
	Example:     "fg web",
	Scope:       Slash, MaxArgs: 1, TaskFilter: tasks.IsActive, Run: attachTask,
}

var bgCommand = &Command{
	Name: "bg", Operands: "[N]",
	Description: "Resumes a stopped task in the background.",
	Example:     "bg 2",
	Scope:       Slash, MaxArgs: 1, TaskFilter: tasks.IsActive, Run: resumeTask,
}

// attachTask implements /fg. As a function it works only in a script, since at the prompt the
// calling line has the terminal.
func attachTask(ctx context.Context, invocation *Invocation) error {
	table := invocation.Session.Table
	task, err := findActiveTask(table, invocation.firstArg())
	switch {
	case err != nil || invocation.caller == nil:
		invocation.outcome.Attach = task
		return err
	case table.IsInteractive():
		return errors.New("/fg needs a separate line and literal arguments; within a line, use fg %N")
	}
	task.Attach()
	return waitCondition{task: task}.wait(ctx)
}

// resumeTask implements /bg.
func resumeTask(_ context.Context, invocation *Invocation) error {
	task, err := findActiveTask(invocation.Session.Table, invocation.firstArg())
	if err != nil {
		return err
	}
	task.Continue()
	return invocation.printLines(FormatHeadline(task, task.Info(), "running"))
}
