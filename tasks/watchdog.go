package tasks

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// A Watchdog tracks which processes are terminated when cortex exits, and which outlive it.
type Watchdog struct {
	process        func() *proc.Watchdog // nil under Options.DisableWatchdog
	isShuttingDown atomic.Bool

	mu            sync.Mutex
	leaders       map[proc.ID]func()
	heldTerminals map[*pty.Terminal]bool
}

func newWatchdog(start func() *proc.Watchdog) *Watchdog {
	return &Watchdog{process: sync.OnceValue(start), leaders: map[proc.ID]func(){}, heldTerminals: map[*pty.Terminal]bool{}}
}

// Watch schedules the processes of selector for termination when cortex exits, unless release
// is called first.
func (w *Watchdog) Watch(selector proc.Selector) (release func()) {
	stopWatching := w.process().Watch(selector)
	return func() {
		if !w.isShuttingDown.Load() {
			stopWatching()
		}
	}
}

// BeginShutdown disables all release functions. A line whose shell receives SIGHUP would
// otherwise end normally and release its command.
func (w *Watchdog) BeginShutdown() { w.isShuttingDown.Store(true) }

// WatchLeader calls Watch for the process leader, without its descendants.
func (w *Watchdog) WatchLeader(leader proc.ID) {
	release := w.Watch(proc.Selector{Leader: leader, Kind: proc.SelectLeader, IncludesNohup: true})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leaders[leader] = release
}

// ReleaseLeader undoes WatchLeader.
func (w *Watchdog) ReleaseLeader(leader proc.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if release, isWatched := w.leaders[leader]; isWatched {
		release()
		delete(w.leaders, leader)
	}
}

// HoldTerminal starts a process that keeps terminal open while any program uses it, so that
// cortex's exit does not hang it up. It does the same for the terminal's secondaries.
func (w *Watchdog) HoldTerminal(terminal *pty.Terminal) error {
	for _, secondary := range terminal.ListSecondaries() {
		if err := w.HoldTerminal(secondary); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.heldTerminals[terminal] {
		return nil
	}
	holder, err := proc.StartWatchdog(0, terminal.Master)
	if errors.Is(err, os.ErrClosed) { // no process uses terminal any more
		return nil
	}
	if err != nil {
		holder.Stop()
		return err
	}
	w.heldTerminals[terminal] = true
	go func() {
		<-terminal.Output.Done
		holder.Stop()
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.heldTerminals, terminal)
	}()

	return nil
}
