package repl

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"cortex/repl/commands"
	"cortex/repl/screen"
	"cortex/tasks/outputlog"
	"cortex/tasks/sanitize"
)

// pauseOutput lets the tasks continue without a terminal. The last unwrittenBytes of output
// never reached the terminal, and are replayed by resumeOutput.
func (f *foreground) pauseOutput(unwrittenBytes int) {
	f.paused = true
	for _, entry := range f.stack {
		if entry.viewer != nil {
			entry.viewer.Close()
			entry.viewer = nil
		}
	}
	if entry := f.topTask(); entry != nil {
		entry.position.displayedOffset = max(entry.position.displayedOffset-int64(unwrittenBytes), entry.run.LogStart)
	}
}

// resumeOutput replays the output since pauseOutput, and displays new output again.
func (f *foreground) resumeOutput() {
	f.paused = false
	for _, entry := range f.tasksToReplay {
		f.replayOutputWithHeadline(entry)
		entry.viewer.Close()
		f.screen.EndProgram()
	}
	f.tasksToReplay = nil
	for _, entry := range f.stack {
		f.replayOutputWithHeadline(entry)
	}
}

// retainUnacknowledgedOutput keeps, for the next terminal, output that a lost connection accepted
// but may not have delivered.
func (f *foreground) retainUnacknowledgedOutput() {
	for _, entry := range f.unacknowledgedTasks.drainItems() {
		f.tasksToReplay = slices.Insert(f.tasksToReplay, 0, entry)
		f.assignNumber(entry)
		f.rewindOneScreen(entry)
	}
	f.assignNumber(f.topTask())
}

// assignNumber gives entry's task a number, so that its log is retained for /logs. entry may be nil.
func (f *foreground) assignNumber(entry *foregroundTask) {
	if entry != nil && !entry.task.Spec.Kind.IsInternal() {
		f.table.AssignNumber(entry.task)
	}
}

// rewindOneScreen marks the last screen of entry's output as not shown. entry may be nil.
func (f *foreground) rewindOneScreen(entry *foregroundTask) {
	if entry == nil {
		return
	}
	tail, end := entry.task.Log.Tail(entry.run.LogStart, estimateScreenBytes(f.screen))
	lines := takeLastItems(bytes.SplitAfter(tail, []byte("\n")), max(f.screen.Rows-3, 1))
	entry.position.displayedOffset = min(entry.position.displayedOffset, end-int64(len(slices.Concat(lines...))))
}

// replayOutputWithHeadline replays up to maxReplayBytes of entry's output. If the task has a number,
// a headline that refers to /logs comes first.
func (f *foreground) replayOutputWithHeadline(entry *foregroundTask) {
	f.screen.EndProgram()
	if entry.task.Log.Size()-entry.position.displayedOffset > maxReplayBytes {
		f.assignNumber(entry)
	}
	if info := entry.task.Info(); info.Label() != "" {
		headline := commands.FormatHeadline(entry.task, info, commands.FormatState(info))
		f.screen.PrintText(sanitize.EscapeControls(fmt.Sprintf("%s; /logs %s has all output", headline, info.Label())))
	}
	f.replayOutput(entry, maxReplayBytes, math.MaxInt)
}

// replayOutput opens entry's viewer, and displays at most maxBytes and maxRows of the output that
// has not been shown. A full-screen program redraws instead. The terminal queries at the end of
// the output are returned and not sent, because a late reply would arrive as input.
func (f *foreground) replayOutput(entry *foregroundTask, maxBytes int64, maxRows int) (queries []byte) {
	log := entry.task.Log
	program := entry.position.program
	viewer, end := log.OpenViewer()
	entry.viewer = viewer
	f.screen.EndProgram()                                      // before program's modes change
	_, _ = log.Copy(program, entry.position.parsedOffset, end) // the writers in this function return no error
	queries = program.TakeQueries()
	f.screen.BeginProgram(program)
	start := findReplayStart(log, max(min(entry.position.displayedOffset, end), end-maxBytes), end, f.screen.Cols)
	if question := entry.run.Keyboard.Question(); question != nil { // a permission request is shown in full
		start = min(start, question.Start)
		maxRows = math.MaxInt
	}
	var missedOutput bytes.Buffer
	if !program.IsFullScreen() {
		renderer := sanitize.NewRenderer(&missedOutput, true)
		_, _ = log.Render(renderer, start, end)
		_ = renderer.Close()
	}
	output := bytes.Join(takeLastItems(bytes.Split(missedOutput.Bytes(), []byte("\n")), maxRows), []byte("\r\n"))
	f.writeOutput(entry, output, end)
	terminal := entry.run.Keyboard.Terminal()
	entry.run.SyncTerminal()
	if program.NeedsRedraw() || terminal.Settings().NonCanonical {
		entry.run.RequestRedraw()
	}
	return queries
}

// findReplayStart aligns offset, in a log of size end, to a row boundary within width bytes. An
// incomplete row is replayed from its start, since it may be a prompt. A row of which only the newline
// is undisplayed is skipped.
func findReplayStart(log *outputlog.Log, offset, end int64, width int) int64 {
	var precedingBytes, followingBytes bytes.Buffer
	_, _ = log.Copy(&precedingBytes, max(offset-int64(width), 0), offset) // Buffer.Write returns no error
	_, _ = log.Copy(&followingBytes, offset, min(offset+2, end))
	row := precedingBytes.Bytes()[bytes.LastIndexByte(precedingBytes.Bytes(), '\n')+1:]
	rest, _, hasNewline := bytes.Cut(followingBytes.Bytes(), []byte("\n"))
	switch {
	case len(row) == 0 || bytes.HasSuffix(row, []byte("^C")):
		return offset
	case hasNewline && len(bytes.Trim(rest, "\r")) == 0:
		return offset + int64(len(rest)) + 1
	}
	return offset - int64(len(row))
}

// estimateScreenBytes returns the size of one screen of output, at 4 bytes per cell.
func estimateScreenBytes(s *screen.Screen) int64 { return int64(4 * s.Rows * s.Cols) }

// takeLastItems returns the last count items, or all of them if there are fewer.
func takeLastItems[T any](items []T, count int) []T { return items[max(len(items)-count, 0):] }
