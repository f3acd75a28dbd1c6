// Package repl is cortex's interactive front end. One goroutine, the loop, owns the screen
// and blocks only in the two selects of this file. The loop's components never call it: they
// return an action, which it applies.
package repl

import (
	"cmp"
	"context"
	"os"
	"syscall"
	"time"

	"cortex/repl/commands"
	"cortex/repl/config"
	"cortex/repl/keys"
	"cortex/repl/remote"
	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/session"
)

// A loop dispatches keys, signals, events and client messages to its components.
type loop struct {
	config  config.Config
	session *session.Session
	screen  *screen.Screen
	// isUserShell is set if cortex is the login shell or $SHELL, so that an exit closes the terminal.
	isUserShell bool

	keys       *keys.Reader
	ticker     *ticker
	async      asyncQueue
	messages   <-chan remote.Message
	signals    chan os.Signal
	sigint     commands.InterruptListener
	interrupts interruptState

	prompt         *prompt
	rows           *taskRows
	statusLine     *statusLine
	inputs         *inputQueue
	bindings       *bindingRunner
	foreground     *foreground
	hint           *backgroundHint
	notifier       *notifier
	reporter       *eventReporter
	channels       *channelPrinter
	unownedPrinter *unownedPrinter
	connection     *clientConnection
	shutdown       *shutdownController
}

// run returns when the session has shut down.
func (l *loop) run() {
	for !l.shutdown.finished {
		switch {
		case l.handleEvents(): // first, so that their notices appear above the next prompt
		case l.foreground.topTask() != nil:
			l.waitForTask(l.foreground.topTask())
		case l.shutdown.started:
			l.waitForPromptEvent()
		case l.inputs.hasNextInput():
			l.connection.syncSize() // Enter can arrive before SIGWINCH
			l.applyAction(l.inputs.runNextInput())
		case l.prompt.hasExpiredKeys():
			l.applyAction(l.prompt.processExpiredKeys())
		default:
			l.waitForPromptEvent()
		}
	}
}

// waitForPromptEvent draws the prompt, then waits for one input and handles it.
func (l *loop) waitForPromptEvent() {
	l.drawPrompt()
	select {
	case <-l.keys.Ready():
		l.handlePromptKey()
	case <-l.sigint.Done():
		l.sigint.Rearm()
		l.handleInterrupt(time.Now())
	case <-l.session.Events.Ready():
	case <-l.unownedPrinter.outputChannel():
		l.unownedPrinter.schedulePoll()
	case <-l.ticker.tickChannel():
		l.handleTick()
	case resume := <-l.async:
		l.applyAction(resume())
	case <-l.connection.drainedChannel():
		l.connection.clearStall()
	case message := <-l.messages:
		l.applyAction(l.connection.handleMessage(message))
	case sig := <-l.signals:
		l.shutdown.exitOnSignal(sig.(syscall.Signal))
	}
}

// waitForTask waits for one input while currentTask is in the foreground, and handles it.
func (l *loop) waitForTask(currentTask *foregroundTask) {
	l.screen.Flush()
	select {
	case <-currentTask.run.Done():
		l.interrupts = l.interrupts.recordCommandEnd(time.Since(currentTask.attachedAt), time.Now())
		l.releaseForeground()
	case <-l.sigint.Done():
		l.sigint.Rearm()
		l.handleInterrupt(time.Now())
	case <-l.keys.Ready():
		l.handleTaskKey(currentTask)
	case <-currentTask.outputChannel(l.connection.isBusy()):
		l.foreground.showOutput(currentTask)
		l.hint.show(currentTask)
	case <-l.session.Events.Ready():
	case <-l.ticker.tickChannel():
		l.handleTick()
	case resume := <-l.async:
		l.applyAction(resume())
	case <-l.connection.drainedChannel():
		l.connection.clearStall()
	case message := <-l.messages:
		l.applyAction(l.connection.handleMessage(message))
	case sig := <-l.signals:
		l.shutdown.exitOnSignal(sig.(syscall.Signal))
	}
}

// applyAction executes next, which may be nil.
func (l *loop) applyAction(next action) {
	if next != nil {
		next.apply(l)
	}
}

// getPressTime returns when key arrived, so that a busy loop does not change the interval between
// two presses. A key that was returned to the reader counts as pressed now.
func getPressTime(key keys.Key) time.Time { return cmp.Or(key.ArrivalTime, time.Now()) }

// handleInterrupt handles a Ctrl-C that arrived at pressedAt, as a key or as SIGINT.
func (l *loop) handleInterrupt(pressedAt time.Time) {
	currentTask := l.foreground.topTask()
	var selectedAction interruptAction
	selectedAction, l.interrupts = l.interrupts.selectInterruptAction(l.buildInterruptContext(pressedAt), &l.config, pressedAt)
	switch selectedAction {
	case interruptTask:
		currentTask.run.Keyboard.Interrupt()
	case interruptAndOfferKill:
		currentTask.run.Keyboard.Interrupt()
		currentTask.scheduleKillOffer()
	case clearLine:
		l.prompt.clear()
		if l.prompt.mode == tasks.Shell {
			l.inputs.failInput(tasks.StatusInterrupted)
		}
	case openTaskMenu:
		l.openTaskMenu(nil)
	case killAllTasks:
		l.prompt.closeOverlay()
		l.reporter.killAllTasks()
	case closeMenu:
		l.prompt.closeOverlay()
	case exitSession:
		l.shutdown.startShutdown(0)
	case skipGracePeriod:
		l.session.SkipGracePeriod()
	case ignorePress, askConfirmation: // drawPrompt shows a pending confirmation
	}
}

// buildInterruptContext collects the state on which the meaning of a Ctrl-C at pressedAt depends.
func (l *loop) buildInterruptContext(pressedAt time.Time) interruptContext {
	if currentTask := l.foreground.topTask(); currentTask != nil {
		return interruptContext{taskRunning: true, rawInput: currentTask.readsCtrlCAsKey()}
	}
	if l.shutdown.started {
		return interruptContext{shuttingDown: true}
	}
	if !pressedAt.Before(l.interrupts.ignoreUntil) {
		l.session.Table.AdoptOrphans() // this press may exit, so orphans must count as tasks
	}
	_, taskMenuOpen := l.prompt.overlay.(*taskMenu)
	_, channelMenuOpen := l.prompt.overlay.(*channelMenu)
	return interruptContext{
		taskMenuOpen:    taskMenuOpen,
		channelMenuOpen: channelMenuOpen,
		hasText:         l.prompt.hasContent(),
		hasTasks:        l.session.Table.ActiveCount() > 0,
		exitLosesState:  l.isUserShell || l.session.Python.HasVariables(),
	}
}

// openTaskMenu opens the menu if any task has a row. preselectedTask may be nil.
func (l *loop) openTaskMenu(preselectedTask *tasks.Task) {
	if listedTasks := l.session.Table.ListWithChildren(tasks.HasRow); len(listedTasks) > 0 {
		l.prompt.openOverlay(newTaskMenu(listedTasks, preselectedTask, l.keys, l.ticker, l.async))
	}
}

// handlePromptKey reads one key while no task is in the foreground.
func (l *loop) handlePromptKey() {
	l.acknowledgeOutput()
	key, ok := l.keys.TryReadKey(false)
	switch {
	case !ok || !key.IsUserInput():
	case key.Name == keys.CtrlC:
		l.handleInterrupt(getPressTime(key))
	case l.shutdown.started:
	case key.Name == keys.CtrlD && l.prompt.acceptsEOF():
		l.waitForJobs(func() { l.handleEOF(getPressTime(key)) })
	default:
		l.interrupts = interruptState{}
		l.applyAction(l.prompt.handleKey(key))
	}
}

// waitForJobs calls callback on the loop once it is known which tasks an exit would kill.
// Keys are buffered until then, and Ctrl-C cancels the call.
func (l *loop) waitForJobs(callback func()) {
	l.prompt.startRequest(0, func(ctx context.Context) continuation {
		l.shutdown.waitForJobs(ctx)
		return func() action {
			callback()
			return nil
		}
	})
}

// handleEOF exits on a Ctrl-D that arrived at pressedAt, after any confirmation that is required.
func (l *loop) handleEOF(pressedAt time.Time) {
	selectedAction := exitSession
	if l.shutdown.countTasksToKill() == 0 { // otherwise confirmExit asks
		mustConfirm := l.config.RequireDoubleCtrlC || l.session.Shell.View().IgnoresEOF()
		selectedAction, l.interrupts = l.interrupts.requestExit("Ctrl+D", mustConfirm, &l.config, pressedAt)
	}
	if selectedAction == exitSession {
		l.shutdown.confirmExit(l.inputs.lastResult.status, l.inputs.lineCount, l.inputs.lineCount)
	}
}

// handleTaskKey reads one key while currentTask is in the foreground.
func (l *loop) handleTaskKey(currentTask *foregroundTask) {
	l.acknowledgeOutput()
	key, ok := l.keys.TryReadKey(true)
	isBackgroundKey := key.Name == keys.Name(l.config.BackgroundKey)
	switch {
	case !ok:
	case key.Name == keys.OversizedPaste:
		l.notifier.addError(commands.ErrStatementTooLong)
	case key.Name == keys.CtrlC:
		l.handleInterrupt(getPressTime(key))
	case isBackgroundKey && currentTask.task.Spec.Kind == tasks.KindCommand:
		currentTask.cancelCommand()
	case isBackgroundKey && !currentTask.receivesAllKeys() && !currentTask.position.program.IsFullScreen():
		l.moveTaskToBackground()
	case key.Name == keys.CtrlZ:
		currentTask.suspend()
	default:
		l.interrupts = interruptState{}
		currentTask.forwardKey(key)
	}
}

// acknowledgeOutput records that the terminal is connected, so that earlier output has reached it.
func (l *loop) acknowledgeOutput() {
	l.notifier.unacknowledgedLines.acknowledgeItems()
	l.foreground.unacknowledgedTasks.acknowledgeItems()
}

// moveTaskToBackground detaches the foreground task, and reports whether it did.
func (l *loop) moveTaskToBackground() bool {
	detached, err := l.foreground.topTask().task.Detach()
	if err != nil {
		l.foreground.printInlineNotice(commands.FormatError(err))
	}
	if detached {
		l.releaseForeground()
	}
	return detached
}

// releaseForeground pops the top task from the foreground stack. If the stack is then empty, it
// finishes the input or key binding that started the task.
func (l *loop) releaseForeground() {
	releasedTask := l.foreground.releaseTask()
	switch {
	case l.foreground.topTask() != nil:
	case l.bindings.isRunning():
		l.applyAction(l.bindings.finishBinding(getLineResult(releasedTask.task.Info()).status))
	default:
		l.notifier.reportModeReset(releasedTask)
		l.inputs.finishTask(releasedTask.task, releasedTask.run.Keyboard.WasInterrupted())
	}
}

// handleEvents handles all queued task events, and reports whether there were any.
func (l *loop) handleEvents() bool {
	events := l.session.Events.Drain()
	for _, event := range events {
		switch currentTask := l.foreground.topTask(); {
		case event.Kind == tasks.AttachRequested:
			l.foreground.attachTask(event.Task, event.Detached)
		case event.Kind == tasks.ExitRequested:
			l.inputs.requestExit(event.Info.Status)
		case currentTask != nil && currentTask.task == event.Task && currentTask.isDetached():
			l.releaseForeground()
		}
		if event.Kind == tasks.Ended && event.PreviousState.IsForeground() && event.Info.Label() != "" {
			event.Task.Acknowledge() // the user has seen any failure
		}
		l.reporter.reportEvent(event)
		l.rows.invalidate()
	}
	return len(events) > 0
}

// handleTick does all polling. Each component schedules the next tick that it needs.
func (l *loop) handleTick() {
	l.ticker.acknowledgeTick()
	if l.connection.terminal == nil { // the next attach schedules a tick
		return
	}
	if l.connection.hasStallTimedOut() && !l.shutdown.started && l.connection.shouldKeepSession() {
		l.connection.markTerminalStalled()
	}
	currentTask := l.foreground.topTask()
	if currentTask == nil {
		l.unownedPrinter.pollOutput()
		l.channels.pollOutput()
		if l.statusLine.pollWidgets() {
			l.rows.invalidate() // a change of Info.Progress has no event
		}
		l.prompt.pollSuggestionAndMenu()
		return
	}
	l.ticker.scheduleTickWithin(runningPollInterval)
	switch {
	case !currentTask.takeKillOffer():
		l.hint.show(currentTask)
	case currentTask.task.Spec.Kind.IsInternal(): // an internal task cannot run in the background
		currentTask.task.Kill()
	case l.moveTaskToBackground():
		l.inputs.abortPaste("Ctrl-C")
		l.openTaskMenu(currentTask.task)
	}
}

// drawPrompt prints the queued notices and draws the prompt. While keys are queued, which
// would change the frame again, it neither draws nor flushes.
func (l *loop) drawPrompt() {
	if l.connection.isWritable() {
		l.notifier.flushNotices()
		if !l.shutdown.started && !l.keys.IsReady() {
			frame := l.prompt.buildFrame()
			viState := l.prompt.editor.ViState()
			if len(frame.FooterLines) == 0 && !l.screen.Dumb { // a menu or a completion list replaces the rows
				frame.FooterLines = append(frame.FooterLines, l.rows.render(l.screen.Cols, l.screen.Rows)...)
			}
			status := l.statusLine.render(l.prompt.mode, viState, l.rows.countTasks(), l.inputs.lastResult, l.interrupts.confirmation)
			frame.FooterLines = append(frame.FooterLines, status...)
			l.screen.DrawFrame(frame)
		}
	}
	if !l.keys.IsReady() {
		l.screen.Flush()
	}
}
