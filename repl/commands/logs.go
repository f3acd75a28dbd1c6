package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/outputlog"
	"cortex/tasks/sanitize"
	"cortex/tasks/shell/script"
	"cortex/widgets/styled"
)

var logsCommand = &Command{
	Name: "logs", Operands: "[N...|all|%%]", Summary: "print or follow logs",
	Description: "Prints what tasks have written, as the terminal showed it, with a label on each line if there are several. " +
		"-n prints only the last LINES lines of each, and -f follows them until they end or Ctrl-C. " +
		"all means the active tasks and the failed ones that have a row, and %% the last foreground command.",
	Example: "logs -f -n 20 web api",
	Scope:   Slash | SessionSubcommand, MaxArgs: unlimitedArgs, TaskFilter: tasks.MatchAll, MayBlock: true, Run: printLogs,
	DefineFlags: func(flags *pflag.FlagSet) {
		flags.BoolP("f", "f", false, "")
		flags.StringP("n", "n", "", "LINES")
	},
}

// redrawTimeout is how long /logs -f withholds text that the program may still replace.
// Test runners redraw their frame at least once a second.
const redrawTimeout = 1500 * time.Millisecond

// printLogs implements /logs.
func printLogs(ctx context.Context, invocation *Invocation) error {
	lineCount, err := parseLineCount(invocation)
	if err != nil {
		return err
	}
	selectedTasks, err := findLogTasks(invocation)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	printer := &logPrinter{ctx: ctx, out: invocation.Stdout, width: invocation.Width}
	follow, _ := invocation.Flags.GetBool("f")
	var readers []*logReader
	for i, label := range formatLogLabels(invocation, selectedTasks) {
		defer selectedTasks[i].Acknowledge()
		reader := newLogReader(selectedTasks[i], &logStream{printer: printer, label: label}, lineCount, invocation.UseColor)
		if err := reader.printAvailableOutput(!follow); err != nil {
			return err
		}
		if follow {
			readers = append(readers, reader)
		}
	}
	var group sync.WaitGroup
	for _, reader := range readers {
		group.Go(func() {
			if err := reader.followOutput(ctx); err != nil {
				cancel(err)
			}
		})
	}
	group.Wait()
	return context.Cause(ctx)
}

// parseLineCount returns the value of -n, or -1 if it is not given.
func parseLineCount(invocation *Invocation) (int, error) {
	flag := invocation.Flags.Lookup("n")
	if !flag.Changed {
		return -1, nil
	}
	lineCount, err := strconv.Atoi(flag.Value.String())
	if err != nil || lineCount < 0 {
		return 0, invocation.Command.newUsageError(fmt.Errorf("-n takes a number of lines, not %q", flag.Value))
	}
	return lineCount, nil
}

// findLogTasks returns the tasks that the arguments of /logs select.
func findLogTasks(invocation *Invocation) ([]*tasks.Task, error) {
	table := invocation.Session.Table
	selectedTasks := make([]*tasks.Task, 1)
	var err error
	switch {
	case len(invocation.Args) == 0:
		selectedTasks[0], err = findRecentTask(table, "")
	case !slices.Contains(invocation.Args, "%%"):
		selectedTasks, err = table.FindAll(invocation.Args, tasks.HasRow)
	case len(invocation.Args) == 1:
		selectedTasks[0], err = invocation.findLastTask()
	default:
		err = invocation.Command.newUsageError(errors.New("%% cannot be combined with other tasks"))
	}
	switch {
	case err != nil:
		return nil, err
	case len(selectedTasks) == 0:
		return nil, errors.New("no task is active or has failed; /tasks lists those that have ended")
	}
	for _, task := range selectedTasks {
		if task.Spec.SharesLog && !table.IsInteractive() {
			return nil, fmt.Errorf("task %s has no log: %s", task.Info().Specifier(), script.UntrackedReason)
		}
	}
	return selectedTasks, nil
}

// formatLogLabels returns the prefix for the lines of each of selectedTasks, which is empty if one task is specified.
func formatLogLabels(invocation *Invocation, selectedTasks []*tasks.Task) []string {
	labels := make([]string, len(selectedTasks))
	if len(labels) == 1 && !slices.Contains(invocation.Args, "all") {
		return labels
	}
	width := 0
	for i, task := range selectedTasks {
		labels[i] = task.Info().Specifier()
		width = max(width, styled.MeasureWidth(labels[i]))
	}
	styles := []styled.Style{styled.Mode, styled.Venv, styled.Success, styled.Warning, styled.Directory}
	for i, name := range labels {
		label := "[" + name + "]"
		if invocation.UseColor {
			label = styles[i%len(styles)].Render(label)
		}
		labels[i] = label + strings.Repeat(" ", width-styled.MeasureWidth(name)+1)
	}
	return labels
}

// A logReader renders the log of task to stream.
type logReader struct {
	task     *tasks.Task
	stream   *logStream
	filter   *outputlog.LineFilter
	renderer *sanitize.Renderer

	offset, end int64  // the log range that printAvailableOutput renders next
	partialLine string // the incomplete line that printAvailableOutput has withheld
}

// newLogReader returns a reader that starts at the last lineCount lines, or at the first line if that is negative.
func newLogReader(task *tasks.Task, stream *logStream, lineCount int, useColor bool) *logReader {
	r := &logReader{task: task, stream: stream, filter: &outputlog.LineFilter{Out: stream}, end: task.Log.Size()}
	r.renderer = sanitize.NewRenderer(r.filter, useColor)
	if lineCount >= 0 {
		r.offset, r.filter.SkipCount = task.Log.FindLastLines(r.end, lineCount)
	}
	return r
}

// printAvailableOutput prints the output up to r.end. Unless isFinal is set, it withholds
// the last frame and an incomplete line.
func (r *logReader) printAvailableOutput(isFinal bool) (err error) {
	if r.offset, err = r.task.Log.Render(r.renderer, r.offset, r.end); err != nil {
		return err
	}
	if !isFinal {
		r.partialLine, err = r.renderer.Flush(redrawTimeout)
		return err
	}
	if err := r.renderer.Close(); err != nil {
		return err
	}
	return r.stream.endLabelledLine()
}

// followOutput prints output as it arrives, until the task has finished or ctx is done. An incomplete
// line is previewed at once on a terminal, where it can be replaced, and otherwise after redrawTimeout.
func (r *logReader) followOutput(ctx context.Context) error {
	finished := chanutil.RunAsync(func() { r.task.WaitUntil(ctx, tasks.IsFinished) })
	for isIdle := false; ctx.Err() == nil; {
		isFinal := chanutil.IsClosed(finished)
		r.end = r.task.Log.Size()
		if err := r.printAvailableOutput(isFinal); err != nil || isFinal {
			return err
		}
		if (isIdle || r.stream.printer.width > 0) && r.filter.SkipCount == 0 {
			if err := r.stream.previewLine(r.partialLine); err != nil {
				return err
			}
		}
		var timeout <-chan time.Time
		if !isIdle {
			timeout = time.After(redrawTimeout)
		}
		isIdle = false
		select {
		case <-r.task.Log.NotifyAfter(r.offset):
		case <-finished:
		case <-timeout:
			isIdle = true
		}
	}
	return ctx.Err()
}
