package script

import (
	"context"
	"fmt"
	"os"
	"strings"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/shell/syntax"
)

// An initialState is the shell state in which a job was forked.
type initialState struct {
	directory   string
	definitions string   // commands that set the umask, variables and functions
	options     string   // commands that set the aliases and options
	args        []string // $0, $1 and so on
}

// runInNewShell restarts the job in a separate bash, and returns its exit status. That bash
// reads the initial state as a script, so an assignment to a read-only variable, such as
// UID, aborts only one line.
func (j *scriptJob) runInNewShell(run *tasks.Run) (int, error) {
	const template = "BASH_ARGV0=%s\nexec 47>&2 2>/dev/null; shopt -s extglob\n" +
		"%sexport %s=%s\n{ %s builtin eval -- %s </dev/null 2>&%s 47>&-; }\n"
	finish := run.Commands.SuperviseProcesses()
	defer finish()
	gracePeriodCtx, cancel := context.WithTimeout(run.Context(), run.Table.Options.GracePeriod)
	defer cancel()
	proc.Terminate(gracePeriodCtx, []proc.Selector{j.newOrphanSelector()}, proc.MatchAll) // an orphan may still listen on its port
	stderr := "47"
	if j.output.isMerged {
		stderr = "1"
	}
	definitions := j.state.definitions
	if run.ResolveEnv != nil {
		initialEnv := snapshot.FormatExportedVariables(snapshot.SplitVariables(definitions))
		definitions += snapshot.FormatExportCommands(initialEnv, run.ResolveEnv())
	}
	script := fmt.Sprintf(template, syntax.Quote(j.state.args[0]), definitions, proc.MarkerName, run.Marker,
		j.state.options, syntax.Quote(run.Task.Spec.Text), stderr)
	command := tasks.Command{
		Args:        append([]string{j.tracker.bashPath, "-s", "--"}, j.state.args[1:]...),
		ExecContext: tasks.ExecContext{Dir: j.state.directory, Env: snapshot.FilterNonVariables(os.Environ())},
		Stdin:       strings.NewReader(script), Stdout: run.Out, Stderr: run.Out.Stderr(), UsePty: j.output.isTerminal,
	}
	if command.UsePty {
		command.Stdout = sanitize.NewColorWriter(run.Out)
	}
	return run.Commands.ExecCommand(command)
}
