package graph

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"cortex/tasks"
	"cortex/tasks/agent"
	"cortex/tasks/environ"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
	"cortex/tasks/shell/syntax"
)

// buildExecContext returns the context of task, which is the graph's or a service's, with the
// directory and the variables of s.
func (r *run) buildExecContext(task *tasks.Run, s *step) tasks.ExecContext {
	execContext := task.ExecContext()
	execContext.Env = environ.Set(execContext.Env, "INPUT", r.task.Task.Spec.Text)
	if s.directory != "" {
		execContext.Dir = s.directory
		execContext.Env = environ.Set(execContext.Env, "PWD", s.directory)
	}
	for _, entry := range s.env {
		name, value, _ := strings.Cut(entry, "=")
		execContext.Env = environ.Set(execContext.Env, name, value)
	}
	if s.isFromProcfile { // as in foreman
		execContext.Env = environ.Set(execContext.Env, "PORT", strconv.Itoa(r.basePort+s.portOffset))
		execContext.Env = environ.Set(execContext.Env, "PS", s.name+".1")
	}
	return execContext
}

// newCommand returns a command that runs script with bash, until ctx is done.
func (r *run) newCommand(ctx context.Context, script string, execContext tasks.ExecContext) tasks.Command {
	return tasks.Command{Args: []string{r.bash, "-c", script, "bash"}, ExecContext: execContext, Abort: ctx}
}

// executeStep runs s, which is not a service, until it exits or ctx is done.
func (r *run) executeStep(ctx context.Context, s *step) (status int) {
	stderr := newLabelWriter(s.name, r.task.Out.Stderr())
	defer stderr.Flush()
	display := newLabelWriter(s.name, r.task.Out)
	stdout := io.Writer(display)
	if len(s.dependents) > 0 {
		stdout = io.MultiWriter(display, r.outputs[s.name])
	}
	execContext := r.buildExecContext(r.task, s)
	var err error
	if s.question != "" {
		status, err = r.agent.AskOnce(agent.Question{
			Run: r.task, Text: s.question, Context: r.buildAgentContext(s),
			ExecContext: execContext, Stdout: stdout, Stderr: stderr,
		})
	} else {
		command := r.newCommand(ctx, s.command, execContext)
		command.Stdin = r.openStdin(s)
		command.Stdout = stdout
		command.Stderr = stderr
		if len(s.dependents) == 0 {
			r.attachTerminal(&command)
		}
		command.DrainOutput = true
		command.WaitForFilters = shouldWaitForFilters(s.command)
		status, err = r.task.Commands.ExecCommand(command)
	}
	display.Flush()
	if err := cmp.Or(err, r.outputs[s.name].err); err != nil {
		_, _ = fmt.Fprintf(stderr, "cortex: %s\n", sanitize.EscapeControls(err.Error())) // labelWriter.Write returns no error
		return max(status, 1)
	}
	return status
}

// attachTerminal makes the standard output of command a terminal, and disables the pagers that
// programs start on one.
func (r *run) attachTerminal(command *tasks.Command) {
	command.OpenStdout = r.task.Table.Options.Terminals.OpenOutput
	command.Stdout = r.filterEscapes(command.Stdout)
	command.Stderr = r.filterEscapes(command.Stderr) // many programs test only stdout before they use colors
	command.ExecContext.Env = disablePagers(command.ExecContext.Env)
}

// filterEscapes returns a writer that removes escape sequences, except colors for the screen.
func (r *run) filterEscapes(out io.Writer) io.Writer {
	if r.task.Table.Options.Stdout == nil {
		return sanitize.NewColorWriter(out)
	}
	return sanitize.NewWriter(out)
}

// disablePagers returns a copy of env in which PAGER and variables such as MANPAGER are "cat".
// It always sets GIT_PAGER, because git's core.pager overrides PAGER. LESS makes a direct
// call of less print its input and exit.
func disablePagers(env []string) []string {
	env = append(environ.Unset(env, "PAGER", "GIT_PAGER", "LESS"), "PAGER=cat", "GIT_PAGER=cat", "LESS=-FXr")
	for i, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); name == "MANPAGER" || strings.HasSuffix(name, "_PAGER") {
			env[i] = name + "=cat"
		}
	}
	return env
}

// shouldWaitForFilters reports whether a process that outlives script and appears to be an output
// filter is expected to exit. This must be inferred from script: on bash 5.3, the processes of `> >(filter)`
// and `echo input | server &` have the same attributes.
func shouldWaitForFilters(script string) bool {
	hasProcessSubstitution := strings.Contains(script, ">(")
	if !proc.CanInspectPipes {
		return hasProcessSubstitution && !syntax.MayStartJob(script)
	}
	return hasProcessSubstitution || !syntax.RedirectsJobInput(script)
}

// openStdin returns the concatenated output of s.dependencies, or nil if it is empty.
func (r *run) openStdin(s *step) io.Reader {
	var readers []io.Reader
	for _, dependency := range s.dependencies {
		if output := r.outputs[dependency.name]; output.size > 0 {
			readers = append(readers, output.newReader(0))
		}
	}
	if len(readers) == 0 {
		return nil
	}
	return io.MultiReader(readers...)
}

// buildAgentContext returns INPUT and the output of s.dependencies as data blocks for a prompt.
func (r *run) buildAgentContext(s *step) (blocks []string) {
	if input := r.task.Task.Spec.Text; input != "" {
		blocks = append(blocks, agent.FormatDataBlock("INPUT", input))
	}
	for _, dependency := range s.dependencies {
		if dependency.isService() {
			continue
		}
		output := r.outputs[dependency.name]
		label := "The output of step "
		if output.size > agent.MaxContextSize {
			label = fmt.Sprintf("The last %d KiB of the output of step ", agent.MaxContextSize>>10)
		}
		text, _ := io.ReadAll(output.newReader(max(output.size-agent.MaxContextSize, 0))) // a read error truncates it
		blocks = append(blocks, agent.FormatDataBlock(label+dependency.name, string(text)))
	}
	return blocks
}
