package commands

import (
	"errors"
	"fmt"
	"strings"

	"cortex/tasks"
	"cortex/tasks/graph"
	"cortex/tasks/sanitize"
	"cortex/widgets"
	"cortex/widgets/styled"
)

// FormatHeadline returns a line such as "[1] done: sh:make", in which "done" is label. The
// task's name, if it has one, precedes label.
func FormatHeadline(task *tasks.Task, info tasks.Info, label string) string {
	return fmt.Sprintf("%s %s: %s", formatIdentifier(info), label, task.Name()+formatEllipsis(task, 30))
}

// formatEllipsis returns "…" if the command of task has more than runeCount runes, and otherwise "".
func formatEllipsis(task *tasks.Task, runeCount int) string {
	if task.Spec.Excerpt(runeCount) == task.Spec.Excerpt(runeCount+1) {
		return ""
	}
	return "…"
}

// formatIdentifier returns the number and name of a task, as in "[1] web", or "[1.web]" for a child.
func formatIdentifier(info tasks.Info) string {
	if info.IsChild {
		return "[" + info.Label() + "]"
	}
	return strings.TrimSpace(fmt.Sprintf("[%d] %s", info.Number, info.Name))
}

// FormatState returns info.State for display, with the exit status or progress where relevant.
func FormatState(info tasks.Info) string {
	switch {
	case info.Waiting:
		return string(tasks.Waiting)
	case info.State == tasks.Failed:
		return fmt.Sprintf("failed (exit %d)", info.Status)
	case info.State.IsRunning() && info.SurvivesExit:
		return "running (outlives)"
	}
	return strings.TrimSpace(info.State.String() + " " + info.Progress)
}

// FormatEvent returns the notice for e, or nil if it needs none. The notice of a failure
// includes up to outputLines final lines of the task's output.
func FormatEvent(e tasks.Event, outputLines int) (lines []styled.Line) {
	task := e.Task
	info := e.Info
	switch {
	case e.Kind == tasks.Notice:
		for line := range strings.SplitSeq(e.Text, "\n") {
			lines = append(lines, styled.NewPlainLine(line))
		}
		return lines
	case task == nil || info.Label() == "":
		return nil
	case IsRoutineChildEvent(e) && e.Kind == tasks.Ended:
		return formatSurvivors(info)
	case IsRoutineChildEvent(e):
		return nil
	}
	switch e.Kind {
	case tasks.Adopted:
		return []styled.Line{styled.NewPlainLine(fmt.Sprintf("[%d] adopted: %s", info.Number, task.Spec.Excerpt(60)+formatEllipsis(task, 60)))}
	case tasks.Started, tasks.Restarted, tasks.Backgrounded, tasks.Suspended, tasks.Waiting:
		return []styled.Line{styled.NewPlainLine(FormatHeadline(task, info, string(e.Kind)))}
	case tasks.Ended:
		return append(formatEndEvent(e, outputLines), formatSurvivors(info)...)
	}
	return nil
}

// IsRoutineChildEvent reports whether e is an event of a child that needs no notice: its start, its end
// after a kill, or any event while its parent is in the foreground, is stopped or is being killed.
func IsRoutineChildEvent(e tasks.Event) bool {
	return e.Info.IsChild && (e.Kind == tasks.Started || e.PreviousState == tasks.Stopping || e.Info.ParentState != tasks.Background)
}

// formatEndEvent is FormatEvent for the end of a task. A foreground task has no notice, nor has
// one that a restart has killed.
func formatEndEvent(e tasks.Event, outputLines int) []styled.Line {
	if e.PreviousState.IsForeground() || e.Info.Restarting && e.Info.State == tasks.Killed {
		return nil
	}
	e.Info.Progress = ""
	headline := FormatHeadline(e.Task, e.Info, FormatState(e.Info)) + " (" + widgets.FormatDuration(e.Info.Elapsed) + ")"
	if e.Info.State != tasks.Failed {
		return []styled.Line{styled.NewPlainLine(headline)}
	}
	lines := []styled.Line{styled.Failure.FormatLine(headline)}
	for _, line := range readLastLines(e.Task, outputLines) {
		lines = append(lines, styled.NewPlainLine("    "+line))
	}
	return lines
}

// formatSurvivors returns a notice that lists info.Survivors, or nil if there are none.
func formatSurvivors(info tasks.Info) []styled.Line {
	if len(info.Survivors) == 0 {
		return nil
	}
	var names []string
	advice := fmt.Sprintf("/kill %s terminates those processes", info.Specifier())
	for _, process := range info.Survivors {
		names = append(names, sanitize.EscapeLine(process.String()))
		if process.Signal(0) != nil {
			advice = "cortex has no permission to signal those processes; use sudo kill"
		}
	}
	notice := fmt.Sprintf("%s left running: %s; %s", formatIdentifier(info), strings.Join(names, ", "), advice)
	return []styled.Line{styled.NewPlainLine(notice)}
}

// FormatError returns the message to print for err, with control characters escaped.
func FormatError(err error) string {
	if errors.Is(err, graph.ErrNotLoaded) {
		return err.Error()
	}
	return sanitize.EscapeControls("cortex: " + err.Error())
}

// FormatExitConfirmation returns the request to press key a second time.
func FormatExitConfirmation(key string) string { return "Press " + key + " again to confirm exit" }
