package commands

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"cortex/tasks"
	"cortex/tasks/outputlog"
	"cortex/widgets"
	"cortex/widgets/styled"
)

var tasksCommand = &Command{
	Name: "tasks", Summary: "list running and recently ended tasks",
	Description: "Lists the active tasks, then the last 20 that have ended, with state, resource usage, ports and latest line. " +
		"--json prints an array with one object for each task, and the services of a graph in its services field.",
	Example: "tasks --json | jq '.[].ports'",
	Scope:   Slash | SessionSubcommand, MayBlock: true, Run: listTasks,
	DefineFlags: func(flags *pflag.FlagSet) { flags.Bool("json", false, "") },
}

// A taskRow describes one task for /tasks.
type taskRow struct {
	Number  *int    `json:"number"` // null for a service
	Name    string  `json:"name"`   // empty if it has none
	State   string  `json:"state"`
	Status  *int    `json:"status"` // null until it has ended
	Command string  `json:"command"`
	Dir     string  `json:"dir"`
	Pid     *int    `json:"pid"` // null once it has ended
	Ports   []int   `json:"ports"`
	Seconds float64 `json:"seconds"`
	CPU     int     `json:"cpu"`    // in percent of one core
	Memory  uint64  `json:"memory"` // in bytes
	// Services are nested, so that the top-level array has only numbered tasks.
	Services []taskRow `json:"services,omitempty"`

	task *tasks.Task
	info tasks.Info
}

// newTaskRow returns the row for task, whose resource usage is usage.
func newTaskRow(task *tasks.Task, usage tasks.Usage) taskRow {
	info := task.Info()
	row := taskRow{
		Name: info.Name, State: info.State.String(), Command: cmp.Or(task.Spec.Label, task.Spec.Text), Dir: task.Spec.Dir,
		Ports: []int{}, Seconds: info.Elapsed.Round(time.Millisecond).Seconds(), task: task, info: info,
	}
	if !info.IsChild {
		row.Number = &info.Number
	}
	if info.State.HasEnded() {
		row.Status = &info.Status
		return row
	}
	if info.Waiting {
		row.State = "waiting"
	}
	if pid := cmp.Or(info.Pid, usage.Pid); pid != 0 {
		row.Pid = &pid
	}
	row.Ports = append(row.Ports, usage.Ports...)
	row.CPU = usage.CPU
	row.Memory = usage.Memory
	return row
}

// formatMetrics returns the fields for state, elapsed time, CPU and memory. The last two
// are empty if they were not measured.
func (r taskRow) formatMetrics() []string {
	var cpu, memory string
	if r.Memory > 0 {
		cpu = fmt.Sprintf("%d%%", r.CPU)
		memory = outputlog.FormatBytes(int64(r.Memory))
	}
	return []string{FormatState(r.info), widgets.FormatDuration(r.info.Elapsed), cpu, memory}
}

// listTasks implements /tasks.
func listTasks(_ context.Context, invocation *Invocation) error {
	const maxEndedTasks = 20
	var activeTasks, endedTasks []*tasks.Task
	table := invocation.Session.Table
	for _, task := range table.List(tasks.MatchAll) {
		if tasks.IsActive(task.Info()) {
			activeTasks = append(activeTasks, task)
		} else {
			endedTasks = append(endedTasks, task)
		}
	}
	listedTasks := slices.Concat(activeTasks, endedTasks[max(len(endedTasks)-maxEndedTasks, 0):])
	asJSON, _ := invocation.Flags.GetBool("json")
	if len(listedTasks) == 0 && !asJSON {
		return invocation.printLines("no tasks")
	}
	sampleInterval := 100 * time.Millisecond
	if invocation.caller != nil { // the calling process may be polling
		sampleInterval = 0
	}
	usage := tasks.MeasureUsage(table.ListWithChildren(tasks.IsActive), sampleInterval)
	rows := []taskRow{}
	for _, task := range listedTasks {
		row := newTaskRow(task, usage[task])
		for _, child := range table.ListChildren(task) {
			row.Services = append(row.Services, newTaskRow(child, usage[child]))
		}
		rows = append(rows, row)
	}
	if !asJSON {
		return invocation.printLines(formatTaskTable(flattenRows(rows), invocation.Width)...)
	}
	encoder := json.NewEncoder(invocation.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(rows)
}

// flattenRows returns rows with the services of each active graph below it, and each port in one row only.
func flattenRows(rows []taskRow) (flatRows []taskRow) {
	for _, row := range rows {
		for _, service := range row.Services {
			row.Ports = slices.DeleteFunc(row.Ports, func(port int) bool { return slices.Contains(service.Ports, port) })
		}
		flatRows = append(flatRows, row)
		if tasks.IsActive(row.info) {
			flatRows = append(flatRows, row.Services...)
		}
	}
	return flatRows
}

// The columns of formatTaskTable.
const (
	numberColumn = iota
	stateColumn
	timeColumn
	cpuColumn
	memoryColumn
	portsColumn
	nameColumn
	commandColumn
	outputColumn
)

// formatTaskTable lays out rows for a terminal of width cells, or as for a wide one if width is 0.
// It omits empty columns, and then the least useful ones until COMMAND and OUTPUT have enough cells.
func formatTaskTable(rows []taskRow, width int) []string {
	const (
		unlimitedWidth  = 320
		minCommandWidth = 12
		minOutputWidth  = 12
	)
	width = cmp.Or(width, unlimitedWidth) - 1
	table := [][]string{{"TASK", "STATE", "TIME", "CPU", "MEMORY", "PORTS", "NAME", "COMMAND", "OUTPUT"}}
	for _, row := range rows {
		fields := append([]string{"[" + row.info.Label() + "]"}, row.formatMetrics()...)
		fields[stateColumn] = widgets.AbbreviateState(fields[stateColumn], width)
		name := row.Name
		if row.info.IsChild { // a child's label includes its name
			name = ""
		}
		command := row.task.Spec.FormatCommand(width)
		if width < widgets.CompactWidth { // as in the task rows
			command = cmp.Or(name, row.task.Spec.Excerpt(width))
			name = ""
		}
		ports := widgets.FormatPorts(row.Ports, width/5)
		table = append(table, append(fields, ports, widgets.TruncateText(name, width/5), command, ReadLatestLine(row.task)))
	}
	widths := make([]int, outputColumn+1) // including columnGap; 0 for an omitted column
	for _, fields := range table[1:] {
		for column, field := range fields {
			if field != "" {
				widths[column] = max(widths[column], styled.MeasureWidth(field)+columnGap, len(table[0][column])+columnGap)
			}
		}
	}
	freeWidth := width
	for _, columnWidth := range widths[:commandColumn] {
		freeWidth -= columnWidth
	}
	outputWidth := min(widths[outputColumn], minOutputWidth)
	for _, column := range []int{memoryColumn, cpuColumn, timeColumn} {
		if freeWidth < min(widths[commandColumn], width/4)+outputWidth {
			freeWidth += widths[column]
			widths[column] = 0
		}
	}
	commandWidth := max(freeWidth-min(widths[outputColumn], max(freeWidth*2/5, outputWidth))-columnGap, minCommandWidth)
	if freeWidth < min(widths[commandColumn], commandWidth+columnGap)+len(table[0][outputColumn])+columnGap {
		widths[outputColumn] = 0
		commandWidth = max(freeWidth, 1)
	}
	for _, fields := range table {
		fields[commandColumn] = widgets.TruncateText(fields[commandColumn], commandWidth)
		for column := range fields {
			if widths[column] == 0 {
				fields[column] = ""
			}
		}
	}
	lines := FormatColumns(table)
	for i, line := range lines {
		lines[i] = widgets.TruncateText(line, width)
	}
	return lines
}
