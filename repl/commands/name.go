package commands

import (
	"context"
	"errors"

	"cortex/tasks"
)

var nameCommand = &Command{
	Name: "name", Operands: "N NAME", Summary: "name a task, to use instead of its number",
	Description: "Names task N, replacing any name that it has. NAME has ASCII letters, digits, - and _, starts with a letter, " +
		"and is not all. It must be unique among active tasks, but the name of an ended task can be reassigned.",
	Example: "name 1 web",
	Scope:   Slash | SessionSubcommand, MaxArgs: 2, TaskFilter: tasks.MatchAll, Run: nameTask,
}

// nameTask implements /name.
func nameTask(_ context.Context, invocation *Invocation) error {
	if len(invocation.Args) < 2 || invocation.Args[0] == "" {
		return invocation.Command.newUsageError(errors.New("a task and a name are required"))
	}
	task, err := invocation.Session.Table.Find(invocation.Args[0])
	if err != nil {
		return err
	}
	return task.SetName(invocation.Args[1])
}
