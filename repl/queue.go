package repl

import (
	"fmt"
	"strings"
	"time"

	"cortex/repl/commands"
	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/journal"
	"cortex/tasks/session"
	"cortex/tasks/shell"
	"cortex/widgets"
)

// statusNotFound is the exit status of an unknown command.
const statusNotFound = 127

// A lineResult is the exit status and run time of an input.
type lineResult struct {
	status   int
	duration time.Duration
}

// getLineResult returns the result in info, or the zero result if the task has not ended.
func getLineResult(info tasks.Info) lineResult {
	if !info.State.HasEnded() {
		return lineResult{}
	}
	return lineResult{status: info.Status, duration: info.Elapsed}
}

// An inputQueue executes the inputs of an entered text in order.
type inputQueue struct {
	executor *commands.Executor
	detach   func() error // implements /detach
	session  *session.Session
	widgets  *widgets.Set
	screen   *screen.Screen

	pendingInputs []commands.Input
	entry         *journal.Entry // for the source text of pendingInputs; nil if that is not recorded
	currentInput  commands.Input
	pendingExit   *exitAction // runs before any pending input
	lineCount     int         // the number of texts entered so far
	lastResult    lineResult
}

// enqueueInputs queues inputs, and adds their source text to mode's history unless it starts with a space.
func (q *inputQueue) enqueueInputs(mode, text string, inputs []commands.Input) {
	if len(inputs) == 0 {
		q.session.Shell.RefreshPrompt()
		return
	}
	q.lineCount++
	q.pendingInputs = inputs
	q.entry = nil
	if !strings.HasPrefix(text, " ") {
		directory := q.session.Shell.View().Dir
		q.entry = q.session.AddHistory(mode, strings.TrimRight(text, "\n"), directory, listHistorySegments(inputs))
	}
}

// listHistorySegments returns the inputs that belong in bash's history.
func listHistorySegments(inputs []commands.Input) (segments []shell.HistorySegment) {
	for _, input := range inputs {
		isBash := input.IsBash() && !input.RequestsExit
		if isBash || input.SourceMode == tasks.Shell {
			segments = append(segments, shell.HistorySegment{Text: input.Source, IsBash: isBash})
		}
	}
	return segments
}

// requestExit makes the next runNextInput return an exitAction with status.
func (q *inputQueue) requestExit(status int) { q.pendingExit = &exitAction{status} }

// failInput discards the pending inputs, sets $? to status and refreshes the prompt, as bash
// does for text that it does not run.
func (q *inputQueue) failInput(status int) {
	if q.lastResult.status == status { // SetStatus refreshes only after a change
		q.session.Shell.RefreshPrompt()
	}
	q.session.Shell.SetStatus(status)
	q.lastResult = lineResult{status: status}
	q.pendingInputs = nil
}

func (q *inputQueue) hasNextInput() bool { return q.pendingExit != nil || len(q.pendingInputs) > 0 }

// runNextInput starts the next input. hasNextInput must be true, and the foreground must be empty.
func (q *inputQueue) runNextInput() action {
	if exit := q.pendingExit; exit != nil {
		q.pendingExit = nil
		q.pendingInputs = nil
		return exit
	}
	q.currentInput = q.pendingInputs[0]
	q.pendingInputs = q.pendingInputs[1:]
	if q.currentInput.Incomplete {
		return setTextAction{text: q.currentInput.Source}
	}
	if q.currentInput.SwitchesMode {
		q.finishInput(lineResult{})
		return switchModeAction{q.currentInput.Mode}
	}
	if err := commands.CheckTypo(q.currentInput); err != nil && !q.currentInput.IsBash() { // bash may have such a function
		q.screen.PrintText(commands.FormatError(err))
		q.finishInput(lineResult{status: statusNotFound})
		return nil
	}
	outcome, err := q.executor.Execute(commands.Request{
		Input: q.currentInput, Dir: q.session.Shell.View().Dir, Entry: q.entry, Width: q.screen.Cols, Detach: q.detach,
	})
	switch {
	case err != nil:
		q.screen.PrintText(commands.FormatError(err))
		q.finishInput(lineResult{status: 1})
	case outcome.Attach != nil:
		return attachAction{outcome.Attach}
	case outcome.Started != nil && !outcome.Started.Spec.Background:
		return foregroundAction{outcome.Started, q.currentInput.ForwardsAllKeys}
	default:
		q.finishInput(lineResult{})
	}
	return nil
}

// finishTask finishes the current input when its task releases the terminal. If Ctrl-C
// ended the task, or it exited the shell, the pending inputs are discarded.
func (q *inputQueue) finishTask(task *tasks.Task, wasInterrupted bool) {
	info := task.Info()
	switch {
	case task.Spec.Kind == tasks.KindShellHook: // an rc file that read the terminal is not an input
		q.screen.MarkCommandEnd(0)
		return
	case wasInterrupted && info.State.HasEnded():
		q.abortPaste("Ctrl-C")
	case info.Exited && q.pendingExit == nil:
		q.abortPaste("an exit")
	}
	if err := commands.CheckTypo(q.currentInput); err != nil && info.Status == statusNotFound {
		q.screen.PrintText(commands.FormatError(err))
	}
	q.finishInput(getLineResult(info))
}

// finishInput reports result to the status line and the terminal, and sets $? unless bash ran the
// input. In py mode, a failure discards the pending inputs.
func (q *inputQueue) finishInput(result lineResult) {
	if result.status != 0 && q.currentInput.SourceMode == tasks.Python {
		q.abortPaste("its first failure")
	}
	ranInOtherMode := q.currentInput.SourceMode == tasks.Shell && q.currentInput.Mode != tasks.Shell // such as /py or /run
	if ranInOtherMode || q.currentInput.Command != nil {
		q.session.Shell.SetStatus(result.status)
	}
	q.lastResult = result
	q.screen.MarkCommandEnd(result.status)
	q.widgets.RefreshSources()
}

// abortPaste discards the pending inputs, if there are any, with a message that names cause.
func (q *inputQueue) abortPaste(cause string) {
	if len(q.pendingInputs) > 0 {
		partCount := widgets.FormatCount(len(q.pendingInputs), "part")
		q.screen.PrintText(fmt.Sprintf("cortex: the paste stops at %s, with %s still to run; Up brings it back", cause, partCount))
		q.pendingInputs = nil
	}
}
