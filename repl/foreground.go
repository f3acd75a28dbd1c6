package repl

import (
	"bytes"
	"slices"
	"time"

	"cortex/repl/keys"
	"cortex/repl/screen"
	"cortex/tasks"
)

// A foreground is the stack of tasks that are attached to the terminal. It writes their output to the
// screen.
type foreground struct {
	table          *tasks.Table
	positions      *logPositions
	unownedPrinter *unownedPrinter
	screen         *screen.Screen
	keys           *keys.Reader
	ticker         *ticker

	stack               []*foregroundTask // the top task receives the keys; the others are blocked in `fg`
	paused              bool              // there is no terminal, or it is stalled
	tasksToReplay       []*foregroundTask // released while paused
	unacknowledgedTasks unacknowledgedBuffer[*foregroundTask]
}

// topTask returns the task at the top of the stack, or nil if the stack is empty.
func (f *foreground) topTask() *foregroundTask {
	if len(f.stack) == 0 {
		return nil
	}
	return f.stack[len(f.stack)-1]
}

// hasUserTask reports whether any task on the stack is not internal.
func (f *foreground) hasUserTask() bool {
	return slices.ContainsFunc(f.stack, func(entry *foregroundTask) bool { return !entry.task.Spec.Kind.IsInternal() })
}

// pushTask displays the pending output of the top task, and then pushes task onto the stack.
func (f *foreground) pushTask(task *tasks.Task) *foregroundTask {
	entry := &foregroundTask{task: task, run: task.Run(), position: f.positions.getPosition(task.Log), attachedAt: time.Now()}
	if outerTask := f.topTask(); outerTask != nil {
		f.showOutput(outerTask)
	}
	f.stack = append(f.stack, entry)
	f.ticker.scheduleTickWithin(runningPollInterval)
	return entry
}

// pushStartedTask pushes task, which has just started, onto the stack. If forwardsAllKeys is set, the
// task also receives the background key.
func (f *foreground) pushStartedTask(task *tasks.Task, forwardsAllKeys bool) {
	entry := f.pushTask(task)
	entry.forwardsAllKeys = forwardsAllKeys
	f.screen.BeginProgram(entry.position.program)
	if f.paused {
		f.assignNumber(entry)
		return
	}
	viewer, end := task.Log.OpenViewer()
	entry.viewer = viewer
	var initialOutput bytes.Buffer
	_, _ = task.Log.Copy(&initialOutput, 0, end) // Buffer.Write returns no error
	f.writeOutput(entry, initialOutput.Bytes(), end)
}

// attachTask moves task from the background to the foreground, and replays up to one screen of
// missed output. released, unless it is nil, is closed when the task is released.
func (f *foreground) attachTask(task *tasks.Task, released chan struct{}) {
	var typeAhead []byte
	if outerTask := f.topTask(); outerTask != nil {
		typeAhead = outerTask.run.Keyboard.DrainUnreadInput()
	}
	entry := f.pushTask(task)
	entry.position.parsedOffset = max(entry.position.parsedOffset, entry.run.LogStart)
	entry.released = released
	if !f.paused {
		isWaitingForReply := entry.isWaitingForTerminalReply() // before the SIGWINCH of a redraw wakes the program
		queries := f.replayOutput(entry, maxAttachBytes, f.screen.Rows-1)
		if isWaitingForReply {
			f.writeOutput(entry, queries, entry.position.displayedOffset)
		}
	}
	task.Attach()
	entry.run.Keyboard.SendKeys(typeAhead)
}

// writeOutput displays output, which ends at offset end of entry's log.
func (f *foreground) writeOutput(entry *foregroundTask, output []byte, end int64) {
	if len(output) > 0 {
		if entry.lastDisplayTime.IsZero() && entry.task.Log != f.table.UnownedOutput {
			f.unownedPrinter.flushOutput() // the output of PROMPT_COMMAND precedes the task's
			f.screen.BeginProgram(entry.position.program)
		}
		entry.lastDisplayTime = time.Now()
	}
	f.screen.WriteOutput(output)
	entry.position.displayedOffset = end
	entry.position.parsedOffset = end
}

// showOutput displays entry's new output, unless the foreground is paused.
func (f *foreground) showOutput(entry *foregroundTask) {
	if entry.viewer != nil {
		output, end := entry.viewer.Drain()
		f.writeOutput(entry, output, end)
	}
}

// releaseTask pops and returns the top task, after it displays the task's remaining output and
// returns the task's unread input to the key reader.
func (f *foreground) releaseTask() *foregroundTask {
	entry := f.topTask()
	f.stack = f.stack[:len(f.stack)-1]
	if entry.viewer == nil {
		f.tasksToReplay = append(f.tasksToReplay, entry)
	} else {
		output, end := entry.viewer.Close()
		f.writeOutput(entry, output, end)
		if !entry.task.Spec.Kind.IsInternal() {
			f.unacknowledgedTasks.recordItems(1, entry)
		}
	}
	f.screen.EndProgram()
	typeAhead := append(entry.typeAhead, entry.run.Keyboard.DrainTypeAhead()...)
	if info := entry.task.Info(); info.State.HasEnded() && !info.Exited && len(entry.typeAhead) == 0 {
		f.keys.UnreadInput(typeAhead)
	} else {
		f.keys.UnreadInputAsText(typeAhead) // typeAhead was meant to run after the task's exit, so it is not executed
	}
	if entry.released != nil {
		close(entry.released)
	}
	if outerTask := f.topTask(); outerTask != nil {
		f.screen.BeginProgram(outerTask.position.program)
	}
	f.positions.deleteUnusedPosition(entry.task.Log)
	return entry
}

// printInlineNotice prints line within the output of the top task.
func (f *foreground) printInlineNotice(line string) {
	if f.paused {
		f.screen.PrintText(line)
	} else {
		f.screen.WriteOutput([]byte("\r\n" + line + "\r\n"))
	}
}

// resizeTerminals applies the current window size to the pty of each task on the stack.
func (f *foreground) resizeTerminals() {
	for _, entry := range f.stack {
		entry.run.SyncTerminal()
	}
}
