package repl

import "time"

// A ticker is the single timer for all polling. It fires only when a component has scheduled
// a tick, so an idle session wakes only for the status line.
type ticker struct {
	timer    *time.Timer
	deadline time.Time // zero if no tick is scheduled
}

// newTicker returns a ticker whose first tick fires immediately.
func newTicker() *ticker { return &ticker{timer: time.NewTimer(0)} }

// tickChannel returns the channel on which ticks are delivered.
func (t *ticker) tickChannel() <-chan time.Time { return t.timer.C }

// acknowledgeTick must be called after each tick, before the next is scheduled.
func (t *ticker) acknowledgeTick() { t.deadline = time.Time{} }

// scheduleTickWithin ensures that a tick occurs no later than delay from now.
func (t *ticker) scheduleTickWithin(delay time.Duration) {
	if deadline := time.Now().Add(delay); t.deadline.IsZero() || deadline.Before(t.deadline) {
		t.deadline = deadline
		t.timer.Reset(delay)
	}
}

// advanceDeadline reports whether *deadline has passed, and if so sets it to interval from now.
// In either case it schedules a tick for *deadline.
func (t *ticker) advanceDeadline(deadline *time.Time, interval time.Duration) bool {
	now := time.Now()
	hasPassed := !now.Before(*deadline)
	if hasPassed {
		*deadline = now.Add(interval)
	}
	t.scheduleTickWithin(deadline.Sub(now))
	return hasPassed
}
