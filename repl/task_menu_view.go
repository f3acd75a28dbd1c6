package repl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"cortex/repl/commands"
	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/outputlog"
	"cortex/widgets"
	"cortex/widgets/styled"
)

// draw adds the list, the preview and the key help. Their heights depend only on the terminal's
// size and the number of tasks, so that no row moves while the menu is open.
func (m *taskMenu) draw(frame *screen.Frame, width, height int) {
	escapeHelp := "Esc closes"
	if m.preselectedTask != nil {
		escapeHelp = "Esc returns"
	}
	help := formatKeyHelp(width, "Space selects", "Enter kills", "l log", "f foreground", "r restart", escapeHelp)
	freeHeight := height - 3 - len(help) // the prompt, the title and the status line have one row each
	listHeight := min(len(m.tasks), max(freeHeight-freeHeight*2/5, 1))
	previewHeight := min(freeHeight-listHeight, max(height*2/5, 1))
	frame.FooterLines = slices.Concat(
		frame.FooterLines, m.list.renderLines(width, listHeight, m.formatRows), m.formatPreview(width, previewHeight), help,
	)
	m.ticker.scheduleTickWithin(previewPollInterval)
}

// formatRows returns the name, state and, if width allows, metrics of m.tasks[start:end] in columns.
func (m *taskMenu) formatRows(start, end, width int) (lines []styled.Line) {
	const (
		minNameWidth    = 10
		minMetricsWidth = 60 // the minimum width at which the metrics are shown
	)
	var names, states, metrics []styled.Line
	for _, task := range m.tasks[start:end] {
		info := task.Info()
		name := info.Name
		if info.IsChild {
			name = info.Label()
		}
		names = append(names, styled.NewPlainLine(cmp.Or(name, task.Spec.FormatCommand(max(width, 0)))))
		states = append(states, formatMenuState(info, width/4))
		if width >= minMetricsWidth {
			metrics = append(metrics, m.formatMetrics(task, info))
		}
	}
	stateWidth := measureMaxWidth(states)
	nameWidth := min(measureMaxWidth(names), max(width-stateWidth-measureMaxWidth(metrics), minNameWidth))
	for i, name := range names {
		details := states[i]
		if metrics != nil {
			details = append(fitLine(details, stateWidth), metrics[i]...)
		}
		lines = append(lines, append(fitLine(name, nameWidth), details...))
	}
	return lines
}

// formatMenuState returns a column gap, the state in info and, unless the task has ended, its ports.
func formatMenuState(info tasks.Info, maxPortsWidth int) styled.Line {
	var style styled.Style
	switch {
	case info.Waiting:
		style = styled.Attention
	case info.State == tasks.Failed:
		style = styled.Failure
	case info.State.IsRunning():
		style = styled.Success
	case tasks.IsActive(info):
		style = styled.Warning
	}
	line := styled.Line{{Text: "  "}, {Style: style, Text: commands.FormatState(info)}}
	if tasks.IsActive(info) && len(info.Ports) > 0 {
		line = append(line, styled.Span{Style: styled.Mode, Text: " " + widgets.FormatPorts(info.Ports, maxPortsWidth)})
	}
	return line
}

// formatMetrics returns the elapsed time, CPU and memory of task, in a fixed width. They change
// once per usagePollInterval, however often the menu is drawn.
func (m *taskMenu) formatMetrics(task *tasks.Task, info tasks.Info) styled.Line {
	var cpu, memory string
	if tasks.IsActive(info) {
		info.Elapsed = max(m.nextMeasurement.Add(-usagePollInterval).Sub(task.Run().Started), 0)
		if usage := m.usage[task]; usage.Memory > 0 {
			cpu = fmt.Sprintf("%d%%", usage.CPU)
			memory = outputlog.FormatBytes(int64(usage.Memory))
		}
	}
	return styled.Dim.FormatLine(fmt.Sprintf(" %8s %5s %10s", widgets.FormatDuration(info.Elapsed), cpu, memory))
}

// formatPreview returns height rows with the last non-blank lines of the highlighted task's
// log, or with m.keyError. If height allows, the first row has the task's command.
func (m *taskMenu) formatPreview(width, height int) (lines []styled.Line) {
	const (
		minHeightWithHeader = 4
		maxBlankLines       = 8
		border              = "│ "
	)
	task := m.tasks[m.list.cursor]
	if height >= minHeightWithHeader {
		lines = append(lines, styled.Dim.FormatLine("┌ "+task.Spec.FormatCommand(width)))
	}
	lineCount := max(height-len(lines), 0)
	var style styled.Style
	texts := task.Log.RenderLastLines(task.Run().LogStart, lineCount+maxBlankLines)
	texts = takeLastItems(slices.DeleteFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }), lineCount)
	switch {
	case m.keyError != nil:
		style = styled.Failure
		texts = strings.Split(ansi.Wrap(commands.FormatError(m.keyError), width-1-styled.MeasureWidth(border), ""), "\n")
	case len(texts) == 0:
		style = styled.Dim
		texts = []string{"(no output)"}
	}
	for _, text := range append(texts, make([]string, lineCount)...)[:lineCount] {
		lines = append(lines, styled.Line{{Style: styled.Dim, Text: border}, {Style: style, Text: text}})
	}
	return lines
}

// measureMaxWidth returns the width in cells of the widest of lines.
func measureMaxWidth(lines []styled.Line) (maxWidth int) {
	for _, line := range lines {
		maxWidth = max(maxWidth, line.Width())
	}
	return maxWidth
}

// fitLine truncates or pads line to width cells.
func fitLine(line styled.Line, width int) styled.Line {
	line, lineWidth := line.Truncate(width)
	return append(line, styled.Span{Text: strings.Repeat(" ", width-lineWidth)})
}
