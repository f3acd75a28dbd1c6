package pty

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/chanutil"
)

// relayInterval is how long keys stay unread in one terminal before they move to the other.
const relayInterval = 10 * time.Millisecond

// A relay makes a terminal and the secondary of its foreground job behave as one device. A
// program may set modes on either, as curses does on stdout, and read either, as less reads stderr.
type relay struct {
	mu                 sync.Mutex
	secondariesByGroup map[int]*Terminal
	activeSecondary    *Terminal // the argument of the running relayKeys, guarded by Input.mu
	// While isApplied is set, appliedTermios has replaced originalTermios on the primary.
	isApplied                       bool
	appliedTermios, originalTermios unix.Termios
}

// RelayInput forwards the input of t to secondary, and copies the input modes of secondary to t,
// whenever pid is in the foreground process group of t.
func (t *Terminal) RelayInput(secondary *Terminal, pid int) {
	group, err := unix.Getpgid(pid)
	if err != nil {
		return
	}
	t.relay.mu.Lock()
	defer t.relay.mu.Unlock()
	maps.DeleteFunc(t.relay.secondariesByGroup, func(_ int, other *Terminal) bool { return chanutil.IsClosed(other.Output.Done) })
	t.relay.secondariesByGroup[group] = secondary
}

// syncInputModes copies the modes that the foreground job has set on its secondary to t, and
// reverts t once they no longer apply. It returns that secondary, or nil.
func (t *Terminal) syncInputModes() *Terminal {
	r := &t.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.secondariesByGroup) == 0 {
		return nil
	}
	secondary := r.secondariesByGroup[t.ForegroundGroup()]
	currentTermios := *t.Termios()
	if !r.isApplied || currentTermios != r.appliedTermios {
		r.originalTermios = currentTermios
	}
	termios := r.originalTermios
	r.isApplied = secondary != nil && secondary.Settings() != Cooked
	if r.isApplied {
		modes := secondary.Termios()
		termios.Iflag = modes.Iflag
		termios.Lflag = modes.Lflag &^ unix.EXTPROC
		termios.Cc = modes.Cc
	}
	if termios != currentTermios {
		t.SetTermios(&termios)
	}
	r.appliedTermios = termios
	return secondary
}

// startKeyRelay runs relayKeys if the foreground job has a secondary. It requires in.mu.
func (in *Input) startKeyRelay() {
	t := in.terminal
	if secondary := t.syncInputModes(); secondary != nil && t.relay.activeSecondary != secondary {
		t.relay.activeSecondary = secondary
		go in.relayKeys(secondary)
	}
}

// relayKeys moves unread keys back and forth between the primary terminal and secondary, until the job
// leaves the foreground. It alternates because a program that blocks in select cannot be detected, so
// the terminal that it reads is unknown.
func (in *Input) relayKeys(secondary *Terminal) {
	t := in.terminal
	for isForeground := true; isForeground; {
		time.Sleep(relayInterval)
		in.mu.Lock()
		isForeground = t.syncInputModes() == secondary
		keys := secondary.Input.readPendingKeys()
		canAlternate := t.Termios().Lflag&(unix.ICANON|unix.ECHO) == 0 // t would echo keys again
		if len(keys) > 0 {
			in.queue = append(append(keys, in.readPendingKeys()...), in.queue...)
			WithDescriptor(t.Master, in.writeQueue)
		} else if isForeground && (canAlternate || secondary.Input.IsBeingRead()) {
			secondary.Input.SendKeys(in.readPendingKeys())
		}
		if !isForeground && t.relay.activeSecondary == secondary {
			t.relay.activeSecondary = nil
		}
		in.mu.Unlock()
	}
}
