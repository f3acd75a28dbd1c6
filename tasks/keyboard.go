package tasks

import (
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// typeAheadDelay is how long a new run's keys are buffered. If its command exits within
// that time, the keys are type-ahead for the prompt, and its pty must not echo them.
const typeAheadDelay = 50 * time.Millisecond

// keyboardTarget holds the operations that a Keyboard needs from its run.
type keyboardTarget struct {
	startedAt    time.Time
	isForeground func() bool
	hasProcesses func() bool
	cancel       func()
	onInterrupt  func()
	deliver      func(Controller, syscall.Signal)
}

// A Keyboard routes keys to a run's controller, and buffers them until it has a terminal.
type Keyboard struct {
	target keyboardTarget

	mu            sync.Mutex
	controller    Controller
	lastTerminal  *pty.Terminal  // still set after Release
	slave         *os.File       // keeps the pty open from the first key until Release
	pendingKeys   []byte         // not yet sent, or reclaimed unread
	isDelayed     bool           // typeAheadDelay applies to pendingKeys
	pendingSignal syscall.Signal // requested before the command had started
	lastInterrupt interruptRecord
	suspendedAt   time.Time
	question      *Question
}

// An interruptRecord describes a Ctrl-C that was delivered as a signal.
type interruptRecord struct {
	time  time.Time
	group int // the foreground process group, or 0 without job control
}

func (k *Keyboard) getController() Controller {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.controller
}

// Terminal returns the run's terminal, or nil.
func (k *Keyboard) Terminal() *pty.Terminal { return k.getController().Terminal() }

func (k *Keyboard) setController(controller Controller) {
	k.mu.Lock()
	k.controller = controller
	if terminal := controller.Terminal(); terminal != nil {
		k.lastTerminal = terminal
	}
	k.mu.Unlock()
	k.flushPendingInput()
}

// flushPendingInput delivers the signal and keys that arrived before the command started.
func (k *Keyboard) flushPendingInput() {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.pendingSignal == syscall.SIGTSTP:
		go k.Suspend()
	case k.pendingSignal == syscall.SIGINT && k.usesControlCharacters():
		k.sendControlCharacter(syscall.SIGINT)
	}
	k.pendingSignal = 0
	k.flushKeys()
}

// SendKeys passes keys to the run, but not before typeAheadDelay has elapsed.
func (k *Keyboard) SendKeys(keys []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pendingKeys = append(k.pendingKeys, keys...)
	delay := typeAheadDelay - time.Since(k.target.startedAt)
	if delay > 0 && !k.isDelayed {
		k.isDelayed = true
		time.AfterFunc(delay, func() {
			k.mu.Lock()
			defer k.mu.Unlock()
			k.isDelayed = false
			k.flushKeys()
		})
	}
	k.flushKeys()
}

// flushKeys writes pendingKeys to the terminal of a foreground run. It requires k.mu.
func (k *Keyboard) flushKeys() {
	terminal := k.controller.Terminal()
	if terminal != nil && len(k.pendingKeys) > 0 && !k.isDelayed && k.target.isForeground() && k.retainTerminal(terminal) {
		terminal.Input.SendKeys(k.pendingKeys)
		k.pendingKeys = nil
	}
}

// retainTerminal keeps terminal open until Release, and reports whether it was still open.
// Its owner may close it first, which would discard the unread input. It requires k.mu.
func (k *Keyboard) retainTerminal(terminal *pty.Terminal) (isOpen bool) {
	if k.slave != nil {
		return true
	}
	pty.WithDescriptor(terminal.Slave, func(fd int) {
		isOpen = true
		if duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err == nil { // on error, only unread input is lost
			k.slave = os.NewFile(uintptr(duplicate), "pty")
		}
	})
	return isOpen
}

// reclaimUnreadInput moves the keys that a running command has not read to pendingKeys.
func (k *Keyboard) reclaimUnreadInput() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if terminal := k.controller.Terminal(); terminal != nil {
		k.pendingKeys = append(terminal.Input.DrainUnreadKeys(true), k.pendingKeys...)
		terminal.ResumeOutput()
	}
}

// Release disconnects the terminal of a command that has exited, and reclaims its
// unread keys. It reports whether the terminal had received any keys.
func (k *Keyboard) Release() (hadKeys bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer proc.CloseFiles(k.slave)
	k.slave = nil
	terminal := k.controller.Terminal()
	if terminal == nil {
		return false
	}
	hadKeys = terminal.Input.HasReceivedKeys()
	k.pendingKeys = append(terminal.Input.DrainUnreadKeys(false), k.pendingKeys...)
	k.controller = SignalController{}
	return hadKeys
}

// DrainUnreadInput removes and returns the keys that a running command has not read.
func (k *Keyboard) DrainUnreadInput() []byte {
	k.reclaimUnreadInput()
	return k.DrainTypeAhead()
}

// DrainTypeAhead removes and returns the keys that were buffered or reclaimed.
func (k *Keyboard) DrainTypeAhead() []byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	keys := k.pendingKeys
	k.pendingKeys = nil
	return keys
}

// WasInterrupted reports whether Ctrl-C has been delivered to the run as a signal.
func (k *Keyboard) WasInterrupted() bool { return !k.InterruptedAt().IsZero() }

// InterruptedAt returns the time of the last Ctrl-C that was a signal, or the zero time.
func (k *Keyboard) InterruptedAt() time.Time {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lastInterrupt.time
}

// Interrupt delivers Ctrl-C. Without job control it also cancels the run's context.
func (k *Keyboard) Interrupt() {
	k.mu.Lock()
	controller := k.controller
	isCharacter := k.usesControlCharacters()
	isSignal := controller.Terminal().Settings().Signals
	if isSignal {
		k.lastInterrupt.time = time.Now()
	}
	if isCharacter {
		k.sendControlCharacter(syscall.SIGINT)
	} else {
		k.pendingKeys = nil
		k.pendingSignal = syscall.SIGINT
		k.target.cancel()
	}
	k.mu.Unlock()
	if isSignal {
		k.target.onInterrupt()
	}
	if !isCharacter {
		k.target.deliver(controller, syscall.SIGINT)
	}
}

// Suspend delivers Ctrl-Z, or defers it until the run has a process to stop.
func (k *Keyboard) Suspend() {
	if k.Terminal().Settings().Signals {
		k.reclaimUnreadInput() // the terminal discards unread input when it sends SIGTSTP
	}
	k.mu.Lock()
	k.suspendedAt = time.Now()
	switch controller := k.controller; {
	case k.usesControlCharacters():
		k.sendControlCharacter(syscall.SIGTSTP)
	case controller.Terminal() == nil && !k.target.hasProcesses():
		k.pendingSignal = syscall.SIGTSTP
	default:
		defer k.target.deliver(controller, syscall.SIGTSTP) // after the unlock, since it may block
	}
	k.mu.Unlock()
}

// SuspendedAt returns the time of the last Ctrl-Z, or the zero time.
func (k *Keyboard) SuspendedAt() time.Time {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.suspendedAt
}

// usesControlCharacters reports whether Ctrl-C and Ctrl-Z are written to the terminal. Without job
// control they are not, since the terminal's signals would also reach processes of earlier lines. It
// requires k.mu.
func (k *Keyboard) usesControlCharacters() bool {
	return k.controller.HasJobControl() || !k.controller.Terminal().Settings().Signals
}

// sendControlCharacter writes the character for sig to the terminal. It requires k.mu,
// so that the character cannot reach the next command after Release.
func (k *Keyboard) sendControlCharacter(sig syscall.Signal) {
	terminal := k.controller.Terminal()
	k.isDelayed = false
	if !terminal.Settings().Signals {
		k.flushKeys() // the program reads it as an ordinary key, in order
	}
	if sig == syscall.SIGINT {
		k.pendingKeys = nil
		k.lastInterrupt.group = terminal.ForegroundGroup()
	}
	if k.controller.HasJobControl() {
		k.target.deliver(k.controller, sig)
	} else {
		terminal.Input.SendControlCharacter(sig)
	}
}
