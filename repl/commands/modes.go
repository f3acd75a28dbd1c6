package commands

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cortex/tasks"
	"cortex/tasks/graph"
	"cortex/widgets"
)

// resetInterpreter implements /new. Outside py and ask, it resets whichever ran last.
func resetInterpreter(_ context.Context, invocation *Invocation) error {
	session := invocation.Session
	if invocation.sourceMode == tasks.Python || invocation.sourceMode != tasks.Ask && session.LastInterpreter() == tasks.Python {
		if err := session.Python.Restart(); err != nil {
			return err
		}
		return invocation.printLines("Python restarts with the next line")
	}
	rows := [][]string{{"the next question starts a new conversation"}}
	if hint := session.Agent.ResumeHint(); hint != "" {
		rows = append(rows, []string{hint})
	}
	session.Agent.ResetConversation()
	return invocation.printTable(rows...)
}

// loadGraph implements /load.
func loadGraph(ctx context.Context, invocation *Invocation) error {
	if len(invocation.Args) != 1 {
		return errors.New("use /load FILE, and quote a name that has spaces")
	}
	steps, err := invocation.Session.Graph.Load(graph.ResolvePath(invocation.getExecContext(ctx).Dir, invocation.Args[0]))
	if err != nil {
		return fmt.Errorf("%w; nothing was loaded", err)
	}
	return invocation.printTable(steps...)
}

// printTrace implements /trace.
func printTrace(_ context.Context, invocation *Invocation) error {
	var rows [][]string
	for _, step := range invocation.Session.Graph.Trace() {
		var status, duration string
		if step.Status != nil {
			status = fmt.Sprint("exit ", *step.Status)
		}
		if step.Seconds > 0 {
			duration = widgets.FormatDuration(time.Duration(step.Seconds * float64(time.Second)))
		}
		rows = append(rows, []string{step.Step, step.State, status, duration})
	}
	if rows == nil {
		return errors.New("no graph has run; /load FILE, then /run")
	}
	return invocation.printTable(rows...)
}

// retryGraph implements /retry.
func retryGraph(_ context.Context, invocation *Invocation) error {
	if invocation.Text != "" && invocation.Text != "&" {
		return invocation.Command.newUsageError(fmt.Errorf("unexpected argument %q: the last run's input is reused", invocation.Text))
	}
	if invocation.caller != nil {
		return errors.New("/retry needs a separate line; to pipe or redirect its output, run /retry & and then /logs -f")
	}
	spec, job, err := invocation.Session.Graph.Retry()
	if err != nil {
		return err
	}
	spec.ExecContext = invocation.Session.CaptureExecContext()
	spec.Background = invocation.Text == "&"
	task := invocation.Session.Table.Start(spec, job)
	if !spec.Background {
		invocation.Session.SetLastTask(task)
		invocation.outcome.Started = task
	}
	return nil
}
