package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"cortex/tasks"
	"cortex/tasks/graph"
)

var upCommand = &Command{
	Name: "up", Operands: "[FILE]", Summary: "run a Procfile or a graph in the background",
	Description: "Loads FILE, a Procfile or a TOML graph, and runs it as a background task whose services run until they are killed. " +
		"The default is Procfile.dev, else Procfile.",
	Example: "up Procfile.dev",
	Scope:   Slash | SessionSubcommand, MaxArgs: 1, MayBlock: true, Run: startStack,
}

// startStack implements /up. For a calling process, it prints the task's number.
func startStack(ctx context.Context, invocation *Invocation) error {
	execContext := invocation.getExecContext(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	path, err := findStackFile(execContext.Dir, invocation.Args)
	if err != nil {
		return err
	}
	table := invocation.Session.Table
	if table.ActiveCount() >= tasks.MaxRunning {
		return tasks.ErrTooManyTasks
	}
	task, err := invocation.Session.Graph.StartStack(table, path, execContext)
	if err != nil {
		return fmt.Errorf("%w; nothing was started", err)
	}
	if invocation.caller == nil {
		return nil
	}
	return invocation.printLines(fmt.Sprint(task.Info().Number))
}

// findStackFile returns the absolute path of args[0], or of the default Procfile in directory if args is empty.
func findStackFile(directory string, args []string) (string, error) {
	if len(args) > 0 {
		return graph.ResolvePath(directory, args[0]), nil
	}
	for _, name := range []string{"Procfile.dev", "Procfile"} {
		path := filepath.Join(directory, name)
		if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s has no Procfile.dev or Procfile; use /up FILE", directory)
}
