package commands

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
)

var startCommand = &Command{
	Name: "start", Operands: "COMMAND [ARG...]", Summary: "start a task, and print its number",
	Description: "Starts COMMAND as a background task, with the caller's directory and environment, and prints its number. " +
		"--name NAME names the task, and must precede COMMAND.",
	Example: "start --name web npm run dev",
	Scope:   SessionSubcommand, MaxArgs: unlimitedArgs, DefineFlags: defineStartFlags, Run: startTask,
}

func defineStartFlags(flags *pflag.FlagSet) {
	flags.SetInterspersed(false) // later flags belong to COMMAND
	flags.String("name", "", "NAME")
}

// startTask implements cortex start.
func startTask(_ context.Context, invocation *Invocation) error {
	caller := *invocation.caller
	table := invocation.Session.Table
	if len(invocation.Args) == 0 {
		return invocation.Command.newUsageError(errors.New("COMMAND is missing"))
	}
	if _, err := os.Stat(caller.Dir); err != nil {
		return errNoDirectory
	}
	if _, err := proc.LookPath(invocation.Args[0], caller.Env, caller.Dir); err != nil {
		return fmt.Errorf("%w; for a line of bash, use cortex start bash -c 'LINE'", err)
	}
	if table.ActiveCount() >= tasks.MaxRunning {
		return tasks.ErrTooManyTasks
	}
	text := syntax.QuoteAll(invocation.Args)
	spec := tasks.Spec{Mode: tasks.Shell, Text: text, Dir: caller.Dir, ExecContext: caller.Resolve, Background: true}
	job := invocation.Session.Shell.NewExternalJob(text, caller)
	if !invocation.Flags.Changed("name") {
		return invocation.printLines(fmt.Sprint(table.Start(spec, job).Info().Number))
	}
	name, _ := invocation.Flags.GetString("name")
	task, err := table.StartNamed(name, spec, job)
	if err != nil {
		return err
	}
	return invocation.printLines(fmt.Sprint(task.Info().Number))
}
