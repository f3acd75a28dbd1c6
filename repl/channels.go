package repl

import (
	"bytes"
	"fmt"
	"slices"

	"cortex/tasks"
	"cortex/tasks/sanitize"
	"cortex/widgets/styled"
)

// debugChannel shows task events. Every other channel is named after a mode.
const debugChannel = "debug"

// A channelPrinter prints, as notices, the output of background tasks whose mode's channel is enabled.
type channelPrinter struct {
	enabledChannels []string // channel names
	table           *tasks.Table
	positions       *logPositions
	notifier        *notifier
	ticker          *ticker
}

func (p *channelPrinter) isChannelEnabled(name string) bool {
	return slices.Contains(p.enabledChannels, name)
}

// setEnabledChannels replaces the enabled channels with names. A newly enabled channel skips earlier output.
func (p *channelPrinter) setEnabledChannels(names []string) {
	for _, task := range p.table.List(tasks.IsActive) {
		if slices.Contains(names, task.Spec.Mode) && !p.isChannelEnabled(task.Spec.Mode) {
			p.positions.getPosition(task.Log).displayedOffset = task.Log.Size()
		}
	}
	p.enabledChannels = names
	p.ticker.scheduleTickWithin(channelPollInterval)
}

// schedulePoll schedules a tick if task's channel is enabled.
func (p *channelPrinter) schedulePoll(task *tasks.Task) {
	if p.isChannelEnabled(task.Spec.Mode) {
		p.ticker.scheduleTickWithin(channelPollInterval)
	}
}

// pollOutput prints the new output of each active task on an enabled channel.
func (p *channelPrinter) pollOutput() {
	for _, task := range p.table.List(tasks.IsActive) {
		p.printOutput(task, false)
		p.schedulePoll(task)
	}
}

// printOutput prints task's new lines if its channel is enabled. An incomplete last line
// is deferred unless hasEnded is set.
func (p *channelPrinter) printOutput(task *tasks.Task, hasEnded bool) {
	info := task.Info()
	if !p.isChannelEnabled(task.Spec.Mode) || info.State.IsForeground() || info.Number == 0 {
		return
	}
	position := p.positions.getPosition(task.Log)
	output, end := task.Log.Tail(position.displayedOffset, maxChannelBytes)
	isTruncated := end-position.displayedOffset > maxChannelBytes
	if !hasEnded && !isTruncated {
		output, end = trimIncompleteLine(output, end)
	}
	position.displayedOffset = end
	label := fmt.Sprintf("[%d] ", info.Number)
	lines := sanitize.RenderLines(output)
	if isTruncated || len(lines) > maxChannelLines {
		lines = takeLastItems(lines, floodChannelLines)
		p.notifier.addLines(styled.Dim.FormatLine(fmt.Sprintf("%s… /logs %d has the omitted lines", label, info.Number)))
	}
	for _, line := range lines {
		p.notifier.addLines(append(styled.Dim.FormatLine(label), styled.Span{Text: line}))
	}
}

// trimIncompleteLine truncates output, which ends at log offset end, after its last newline,
// and returns it with its new end offset.
func trimIncompleteLine(output []byte, end int64) ([]byte, int64) {
	length := bytes.LastIndexByte(output, '\n') + 1
	return output[:length], end - int64(len(output)-length)
}
