package commands

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"cortex/tasks"
	"cortex/tasks/shell"
)

var restartCommand = &Command{
	Name: "restart", Operands: "[N...|all]", Summary: "kill tasks and run their commands again",
	Description: "Kills each task, and runs its line again in the background with the same number and name; " +
		"all means the running tasks and the failed ones that have a row. " +
		"With --current-env, the tasks get the shell's exported variables as they are now.",
	Example: "restart --current-env web api",
	Scope:   Slash | SessionSubcommand, MaxArgs: unlimitedArgs, TaskFilter: tasks.MatchAll, MayBlock: true, Run: restartTasks,
	DefineFlags: func(flags *pflag.FlagSet) { flags.Bool("current-env", false, "") },
}

// restartTasks implements /restart. Cancelling ctx ends the wait, but not a restart that has begun.
func restartTasks(ctx context.Context, invocation *Invocation) error {
	var resolveEnv tasks.EnvFunc
	if usesCurrentEnv, _ := invocation.Flags.GetBool("current-env"); usesCurrentEnv {
		env := invocation.getExecContext(ctx).Env
		resolveEnv = func() []string { return env }
		if invocation.Session.Shell != nil {
			resolveEnv = shell.TrackClientChanges(invocation.Session.Shell, env)
		}
	}
	targets, err := findRestartTargets(invocation)
	switch {
	case err != nil || ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case len(targets) == 0:
		return invocation.printLines("no tasks")
	}
	select {
	case err := <-tasks.RestartAll(targets, resolveEnv):
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// findRestartTargets returns the tasks that invocation names. "all" omits the task that runs
// the command, which would restart itself forever, and tasks that can never be restarted.
func findRestartTargets(invocation *Invocation) ([]*tasks.Task, error) {
	table := invocation.Session.Table
	if len(invocation.Args) == 0 {
		task, err := findRecentTask(table, "")
		return []*tasks.Task{task}, err
	}
	isOmitted := map[int]bool{}
	for _, task := range table.List(tasks.HasRow) {
		isOmitted[task.Info().Number] = invocation.getCallerMarker() == task.Run().Marker || task.Spec.NoRestartReason != ""
	}
	return table.FindAll(invocation.Args, func(info tasks.Info) bool {
		return (info.State.IsRunning() || tasks.HasUnseenFailure(info)) && !isOmitted[info.Number]
	})
}
