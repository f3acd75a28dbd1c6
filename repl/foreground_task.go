package repl

import (
	"time"

	"cortex/repl/keys"
	"cortex/tasks"
	"cortex/tasks/outputlog"
	"cortex/tasks/proc"
)

// A foregroundTask is one run of a task while it is in the foreground.
type foregroundTask struct {
	task            *tasks.Task
	run             *tasks.Run
	position        *logPosition
	viewer          *outputlog.Viewer // nil while the foreground is paused
	forwardsAllKeys bool              // set for !command and key bindings
	released        chan struct{}     // closed on release; may be nil

	answerParser    answerParser
	typeAhead       []byte // the input that cancelCommand drained
	attachedAt      time.Time
	lastDisplayTime time.Time // when its output was last displayed
	killOfferAt     time.Time // zero unless a kill offer is scheduled
}

// outputChannel returns a channel that is ready when there is new output, or nil if terminalBusy is set.
func (t *foregroundTask) outputChannel(terminalBusy bool) <-chan struct{} {
	if t.viewer == nil || terminalBusy {
		return nil
	}
	return t.viewer.Ready()
}

// isDetached reports whether the task has moved to the background or stopped.
func (t *foregroundTask) isDetached() bool {
	state := t.task.Info().State
	return state == tasks.Background || state == tasks.Stopped
}

// receivesAllKeys reports whether the background key is forwarded too, as it is to
// !command, to internal tasks and to a nested cortex.
func (t *foregroundTask) receivesAllKeys() bool {
	if t.forwardsAllKeys || t.task.Spec.Kind.IsInternal() {
		return true
	}
	terminal := t.run.Keyboard.Terminal()
	if !terminal.Settings().NonCanonical {
		return false
	}
	leader, _ := proc.Lookup(terminal.ForegroundGroup())
	return leader.Name == "cortex"
}

// readsCtrlCAsKey reports whether Ctrl-C is ordinary input to the task, in which case repeated presses
// do not open the task menu.
func (t *foregroundTask) readsCtrlCAsKey() bool {
	return t.forwardsAllKeys && !t.task.Spec.Kind.IsInternal() || t.run.Keyboard.Terminal().HasRawReader()
}

// isWaitingForTerminalReply reports whether the program may be blocked on a terminal query.
// An internal task, such as an rc file, is attached as soon as it waits, so it may also be polling.
func (t *foregroundTask) isWaitingForTerminalReply() bool {
	terminal := t.run.Keyboard.Terminal()
	if terminal == nil {
		return false
	}
	return t.task.Spec.Kind.IsInternal() || terminal.Settings().NonCanonical && terminal.Input.IsBeingRead()
}

// suspend handles Ctrl-Z, which internal tasks ignore.
func (t *foregroundTask) suspend() {
	if !t.task.Spec.Kind.IsInternal() {
		t.run.Keyboard.Suspend()
	}
}

// cancelCommand interrupts a slash command, and preserves the type-ahead that an interrupt would discard.
func (t *foregroundTask) cancelCommand() {
	t.typeAhead = append(t.typeAhead, t.run.Keyboard.DrainUnreadInput()...)
	t.run.Keyboard.Interrupt()
}

// forwardKey sends key to the task. While a yes/no question is pending, a key that
// arrived before the question was displayed is discarded.
func (t *foregroundTask) forwardKey(key keys.Key) {
	question := t.run.Keyboard.Question()
	switch {
	case question == nil:
		t.answerParser.recordTyping(key)
		t.run.Keyboard.SendKeys(key.Raw)
	case t.position.displayedOffset < question.End || !key.ArrivalTime.After(t.lastDisplayTime):
		t.answerParser.recordTyping(key)
	default:
		t.run.Keyboard.SendKeys(t.answerParser.parseKey(key, question.Answer))
	}
}

// scheduleKillOffer schedules opening the task menu, from which the user can kill the task.
// takeKillOffer returns true only after a delay, during which the last Ctrl-C can still end the task.
func (t *foregroundTask) scheduleKillOffer() {
	if t.killOfferAt.IsZero() {
		t.killOfferAt = time.Now().Add(runningPollInterval)
	}
}

// takeKillOffer reports whether the delay of a scheduled kill offer has expired, and if so clears it.
func (t *foregroundTask) takeKillOffer() bool {
	hasExpired := !t.killOfferAt.IsZero() && time.Now().After(t.killOfferAt)
	if hasExpired {
		t.killOfferAt = time.Time{}
	}
	return hasExpired
}
