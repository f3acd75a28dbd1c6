package repl

import (
	"testing"
	"testing/synctest"
	"time"
)

// expectTick waits for and acknowledges a tick, which must take exactly expected on the synctest clock.
func expectTick(t *testing.T, ticker *ticker, expected time.Duration) {
	t.Helper()
	start := time.Now()
	<-ticker.tickChannel()
	ticker.acknowledgeTick()
	if actual := time.Since(start); actual != expected {
		t.Errorf("the tick fired after %v, expected %v", actual, expected)
	}
}

func TestTickerFiresOnceAtEarliestDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ticker := newTicker()
		expectTick(t, ticker, 0)
		for _, delay := range []time.Duration{3 * time.Second, time.Second, 2 * time.Second} {
			ticker.scheduleTickWithin(delay)
		}
		expectTick(t, ticker, time.Second)
		select {
		case <-ticker.tickChannel():
			t.Error("the ticker fired with no tick scheduled")
		case <-time.After(time.Hour):
		}
	})
}

func TestPeriodicDeadlineIsUnaffectedByOtherTicks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ticker := newTicker()
		var deadline time.Time
		if !ticker.advanceDeadline(&deadline, time.Second) {
			t.Error("a zero deadline has not passed")
		}
		ticker.scheduleTickWithin(300 * time.Millisecond)
		expectTick(t, ticker, 300*time.Millisecond)
		if ticker.advanceDeadline(&deadline, time.Second) {
			t.Error("a deadline of 1s has passed after 300ms")
		}
		expectTick(t, ticker, 700*time.Millisecond)
		if !ticker.advanceDeadline(&deadline, time.Second) {
			t.Error("a deadline of 1s has not passed after 1s")
		}
	})
}
