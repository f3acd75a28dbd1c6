package repl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"cortex/repl/commands"
	"cortex/tasks"
	"cortex/widgets"
	"cortex/widgets/styled"
)

// rowRefreshInterval is the minimum interval between two reads of a row's latest line.
const rowRefreshInterval = 50 * time.Millisecond

// taskRows renders the task rows between the prompt and the status line. It caches them between
// events, so that the cost of a keystroke does not grow with the number of tasks.
type taskRows struct {
	maxRowCount int // the task_rows setting
	table       *tasks.Table
	async       asyncQueue

	isListCurrent bool
	entries       []rowEntry                // in display order
	counts        map[widgets.Condition]int // the number of entries; a service counts only if it is waiting or has failed
	outputs       map[*tasks.Run]*rowOutput // the latest output of each visible row

	lines         []styled.Line // nil if they must be rendered again
	width, height int           // the terminal size for which lines was rendered
}

// A rowEntry is a task that has a row, which may be omitted for lack of space.
type rowEntry struct {
	task      *tasks.Task
	condition widgets.Condition
}

func (e rowEntry) isChild() bool { return e.task.Spec.Parent != nil }

// getRoot returns the parent of e's task, or that task if it has none.
func (e rowEntry) getRoot() *tasks.Task { return cmp.Or(e.task.Spec.Parent, e.task) }

// A rowOutput is the latest line of a visible row.
type rowOutput struct {
	line        string
	logSize     int64              // the size of the log when line was read
	cancelWatch context.CancelFunc // nil unless a goroutine waits for more output
}

func newTaskRows(maxRowCount int, table *tasks.Table, async asyncQueue) *taskRows {
	return &taskRows{maxRowCount: maxRowCount, table: table, async: async, outputs: map[*tasks.Run]*rowOutput{}}
}

// invalidate must be called after each task event.
func (r *taskRows) invalidate() { r.isListCurrent = false }

// countTasks returns the number of tasks in each condition, including those without a visible row.
func (r *taskRows) countTasks() map[widgets.Condition]int {
	r.updateEntries()
	return r.counts
}

func (r *taskRows) updateEntries() {
	if r.isListCurrent {
		return
	}
	r.isListCurrent = true
	r.lines = nil
	r.entries = r.entries[:0]
	r.counts = map[widgets.Condition]int{}
	groupConditions := map[*tasks.Task]widgets.Condition{}                                // the most urgent of a numbered task and its children
	hasRow := func(info tasks.Info) bool { return tasks.HasRow(info) || info.Restarting } // also between two runs
	for _, task := range r.table.ListWithChildren(hasRow) {
		entry := rowEntry{task, classifyTask(task.Info())}
		r.entries = append(r.entries, entry)
		if !entry.isChild() || entry.condition <= widgets.Failed {
			r.counts[entry.condition]++
		}
		if condition, exists := groupConditions[entry.getRoot()]; !exists || entry.condition < condition {
			groupConditions[entry.getRoot()] = entry.condition
		}
	}
	slices.SortStableFunc(r.entries, func(a, b rowEntry) int {
		return cmp.Compare(groupConditions[a.getRoot()], groupConditions[b.getRoot()])
	})
}

// selectEntries returns the rowCount most urgent of entries, in their order. Among those of one
// condition, numbered tasks come first, so that the services of a large graph do not hide them.
func selectEntries(entries []rowEntry, rowCount int) []rowEntry {
	getRank := func(entry rowEntry) int {
		if entry.isChild() {
			return 2*int(entry.condition) + 1
		}
		return 2 * int(entry.condition)
	}
	visibleEntries := slices.SortedStableFunc(slices.Values(entries), func(a, b rowEntry) int { return getRank(a) - getRank(b) })[:rowCount]
	return slices.DeleteFunc(slices.Clone(entries), func(entry rowEntry) bool { return !slices.Contains(visibleEntries, entry) })
}

func classifyTask(info tasks.Info) widgets.Condition {
	switch {
	case info.Waiting:
		return widgets.Waiting
	case tasks.HasUnseenFailure(info) && !info.Restarting:
		return widgets.Failed
	case info.State == tasks.Stopped:
		return widgets.Stopped
	case info.IsChild && tasks.IsFinished(info):
		return widgets.Exited
	}
	return widgets.Running
}

// render returns the rows for a terminal of width by height cells. With the line that counts
// the omitted tasks, they occupy at most a third of height.
func (r *taskRows) render(width, height int) []styled.Line {
	r.updateEntries()
	maxLineCount := height / 3
	if r.maxRowCount == 0 || maxLineCount == 0 {
		return nil
	}
	if r.lines != nil && width == r.width && height == r.height {
		return r.lines
	}
	rowCount := len(r.entries)
	if rowCount > min(r.maxRowCount, maxLineCount) {
		rowCount = min(r.maxRowCount, maxLineCount-1)
	}
	hiddenOutputs := maps.Clone(r.outputs)
	var rows []widgets.TaskRow
	for _, entry := range selectEntries(r.entries, rowCount) {
		run := entry.task.Run()
		delete(hiddenOutputs, run)
		rows = append(rows, buildRow(entry, r.watchOutput(run), width))
	}
	for run, output := range hiddenOutputs {
		if output.cancelWatch != nil {
			output.cancelWatch()
		}
		delete(r.outputs, run)
	}
	r.width = width
	r.height = height
	r.lines = widgets.RenderTaskRows(rows, len(r.entries)-rowCount, width-1)
	return r.lines
}

// buildRow returns the content of entry's row, for a terminal of width cells.
func buildRow(entry rowEntry, latestLine string, width int) widgets.TaskRow {
	info := entry.task.Info()
	row := widgets.TaskRow{
		Label: fmt.Sprintf("[%d]", info.Number), Name: cmp.Or(info.Name, entry.task.Spec.Excerpt(width)),
		Condition: entry.condition, State: commands.FormatState(info), Output: latestLine,
	}
	if info.IsChild {
		row.Label = ""
		row.Name = info.Label()
	}
	if info.Restarting {
		row.State = "restarting"
	} else if tasks.IsActive(info) {
		row.Ports = info.Ports
	}
	return row
}

// watchOutput returns the latest line of run, and schedules one re-render for when run next writes
// output. While the rows are not rendered, as during a foreground command, output therefore causes no
// further work.
func (r *taskRows) watchOutput(run *tasks.Run) string {
	output := r.outputs[run]
	if output == nil {
		output = readRowOutput(run)
		r.outputs[run] = output
	}
	if output.cancelWatch != nil {
		return output.line
	}
	ctx, cancel := context.WithCancel(context.Background())
	output.cancelWatch = cancel
	go func() {
		select {
		case <-ctx.Done():
			return
		case <-run.Task.Log.NotifyAfter(output.logSize):
		}
		time.Sleep(time.Until(time.Now().Truncate(rowRefreshInterval).Add(rowRefreshInterval))) // all rows update together
		nextOutput := readRowOutput(run)
		r.async <- func() action {
			if ctx.Err() == nil {
				r.outputs[run] = nextOutput
				r.lines = nil
			}
			cancel()
			return nil
		}
	}()
	return output.line
}

func readRowOutput(run *tasks.Run) *rowOutput {
	logSize := run.Task.Log.Size() // before the read, so that no later output is missed
	return &rowOutput{logSize: logSize, line: commands.ReadLatestLine(run.Task)}
}
