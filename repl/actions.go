package repl

import (
	"syscall"

	"cortex/repl/commands"
	"cortex/tasks"
	"cortex/tasks/shell"
)

// An action is returned by a component when the next step belongs to another component.
// nil means that there is no next step.
type action interface{ apply(*loop) }

// A continuation runs on the loop when asynchronous work has finished.
type continuation func() action

// An asyncQueue delivers continuations from other goroutines to the loop.
type asyncQueue chan continuation

// assignAsync calls compute on a new goroutine, and assigns its result to *target on the loop.
func assignAsync[T any](queue asyncQueue, target *T, compute func() T) {
	go func() {
		result := compute()
		queue <- func() action {
			*target = result
			return nil
		}
	}()
}

// submitAction queues inputs, which were parsed from text as it was entered in mode.
type submitAction struct {
	mode, text string
	inputs     []commands.Input
}

func (a submitAction) apply(l *loop) { l.inputs.enqueueInputs(a.mode, a.text, a.inputs) }

// syntaxErrorAction adds the text of submission to the history, and fails it without running it.
type syntaxErrorAction struct{ submission submitAction }

func (a syntaxErrorAction) apply(l *loop) {
	const syntaxErrorStatus = 2
	a.submission.apply(l)
	l.inputs.failInput(syntaxErrorStatus)
	l.screen.MarkCommandEnd(syntaxErrorStatus)
}

// switchModeAction changes the prompt's mode.
type switchModeAction struct{ mode string }

func (a switchModeAction) apply(l *loop) { l.prompt.switchMode(a.mode) }

// setTextAction replaces the prompt's text, and then acts as Enter if accept is set.
type setTextAction struct {
	text   string
	accept bool
}

func (a setTextAction) apply(l *loop) {
	l.prompt.editor.SetText(a.text)
	if a.accept {
		l.applyAction(l.prompt.acceptLine())
	}
}

// setBufferAction replaces the prompt's text and cursor with the result of a key binding.
type setBufferAction struct{ buffer shell.Buffer }

func (a setBufferAction) apply(l *loop) {
	l.prompt.editor.SetTextAndCursor(a.buffer.Line, a.buffer.Cursor)
}

// runBindingAction runs a key binding on buffer: the shell command, or $EDITOR if opensEditor is set.
type runBindingAction struct {
	command     string
	opensEditor bool
	mode        string
	buffer      shell.Buffer
}

func (a runBindingAction) apply(l *loop) {
	l.connection.syncSize()
	if a.opensEditor {
		l.applyAction(l.bindings.startEditor(a.mode, a.buffer))
	} else {
		l.applyAction(l.bindings.startCommand(a.command, a.buffer))
	}
}

// showErrorAction prints err above the next prompt.
type showErrorAction struct{ err error }

func (a showErrorAction) apply(l *loop) { l.notifier.addError(a.err) }

// openChannelMenuAction opens the menu of Ctrl-O.
type openChannelMenuAction struct{}

func (openChannelMenuAction) apply(l *loop) {
	l.prompt.openOverlay(newChannelMenu(l.channels.enabledChannels, l.keys))
}

// setChannelsAction enables the channels in names, and disables the others.
type setChannelsAction struct{ names []string }

func (a setChannelsAction) apply(l *loop) { l.channels.setEnabledChannels(a.names) }

// foregroundAction makes a task that has just started the foreground task.
type foregroundAction struct {
	task            *tasks.Task
	forwardsAllKeys bool
}

func (a foregroundAction) apply(l *loop) { l.foreground.pushStartedTask(a.task, a.forwardsAllKeys) }

// attachAction moves a background task to the foreground, and shows its last screen of output first.
type attachAction struct{ task *tasks.Task }

func (a attachAction) apply(l *loop) {
	l.foreground.positions.getPosition(a.task.Log).displayedOffset = a.task.Run().LogStart
	l.foreground.attachTask(a.task, nil)
}

// reattachAction returns to the task that the task menu has interrupted, and repeats none of its output.
type reattachAction struct{ task *tasks.Task }

func (a reattachAction) apply(l *loop) { l.foreground.attachTask(a.task, nil) }

// exitAction is the exit command: it shuts down with status, after any confirmation.
type exitAction struct{ status int }

func (a exitAction) apply(l *loop) {
	l.waitForJobs(func() { l.shutdown.confirmExit(a.status, l.inputs.lineCount-1, l.inputs.lineCount) })
}

// signalAction exits because the client has received the signal.
type signalAction struct{ signal syscall.Signal }

func (a signalAction) apply(l *loop) { l.shutdown.exitOnSignal(a.signal) }

// hangupAction detaches the session from a terminal that has closed, or else exits.
type hangupAction struct{}

func (hangupAction) apply(l *loop) {
	if l.shutdown.started || !l.connection.shouldKeepSession() {
		l.shutdown.exitOnSignal(syscall.SIGHUP)
		return
	}
	l.connection.detachAfterHangup()
	l.notifier.requeueUnacknowledgedLines()
}

// clientAttachedAction resets the state that is specific to one terminal.
type clientAttachedAction struct {
	inTmux         bool
	replacesClient bool // another client was attached until now
}

func (a clientAttachedAction) apply(l *loop) {
	if a.replacesClient {
		l.notifier.requeueUnacknowledgedLines()
	}
	l.acknowledgeOutput()
	l.shutdown.resetConfirmation()
	l.hint.inTmux = a.inTmux
	l.ticker.scheduleTickWithin(0)
}
