package repl

import (
	"fmt"
	"slices"
	"strings"

	"cortex/repl/commands"
	"cortex/tasks"
	"cortex/widgets"
	"cortex/widgets/styled"
)

// An eventReporter turns task events into notices.
type eventReporter struct {
	bellEnabled bool
	table       *tasks.Table
	positions   *logPositions
	notifier    *notifier
	channels    *channelPrinter

	bulkKilledTasks map[*tasks.Task]bool // counted in the notice of killAllTasks, and not reported individually
}

// reportEvent queues the notices for event. Events of internal tasks have none.
func (r *eventReporter) reportEvent(event tasks.Event) {
	task := event.Task
	if task != nil && task.Spec.Kind.IsInternal() || event.Kind == tasks.AttachRequested {
		return
	}
	if task != nil {
		r.channels.schedulePoll(task)
		if r.channels.isChannelEnabled(debugChannel) {
			r.notifier.addLines(styled.Dim.FormatLine(formatDebugEvent(event)))
		}
	}
	if event.Kind == tasks.Ended && !event.PreviousState.IsForeground() {
		r.channels.printOutput(task, true)
		r.positions.deleteUnusedPosition(task.Log)
		if r.bellEnabled && event.Info.Elapsed > bellDuration && !r.bulkKilledTasks[task] && !commands.IsRoutineChildEvent(event) {
			r.notifier.addBell()
		}
	}
	if !r.bulkKilledTasks[task] || len(event.Info.Survivors) > 0 {
		r.notifier.addLines(commands.FormatEvent(event, noticeContextLines)...)
	}
	if event.Kind == tasks.Ended {
		delete(r.bulkKilledTasks, task)
	}
}

// killAllTasks kills the active tasks, and reports them in one notice. It skips stopped tasks,
// which are often editors with unsaved work, and tasks that survive an exit.
func (r *eventReporter) killAllTasks() {
	var skippedNotices []styled.Line
	killedCount := 0
	for _, task := range r.table.List(tasks.IsActive) {
		if info := task.Info(); info.State == tasks.Stopped || info.SurvivesExit {
			headline := commands.FormatHeadline(task, info, commands.FormatState(info))
			skippedNotices = append(skippedNotices, styled.NewPlainLine(headline+" was not killed"))
			continue
		}
		killedCount++
		r.bulkKilledTasks[task] = true
		task.Kill()
	}
	r.notifier.addText("killed " + widgets.FormatCount(killedCount, "task"))
	r.notifier.addLines(skippedNotices...)
}

// formatDebugEvent returns the debug channel's line for event, whose Task must be set.
func formatDebugEvent(event tasks.Event) string {
	fields := []string{"debug:", event.Task.Name(), string(event.Kind), event.Text}
	if event.Kind == tasks.Ended {
		elapsed := widgets.FormatDuration(event.Info.Elapsed)
		fields = append(fields, fmt.Sprintf("with exit %d after %s", event.Info.Status, elapsed))
	}
	if label := event.Info.Label(); label != "" {
		fields = append(fields, "(task "+label+")")
	}
	return strings.Join(slices.DeleteFunc(fields, func(field string) bool { return field == "" }), " ")
}
