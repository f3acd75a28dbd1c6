package chanutil

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTrySendKeepsTheFirstValue(t *testing.T) {
	ch := make(chan int, 1)
	TrySend(ch, 1)
	TrySend(ch, 2)
	if value := <-ch; value != 1 || len(ch) != 0 {
		t.Errorf("received %d with %d queued, expected only 1", value, len(ch))
	}
}

func TestChannelsCloseOnCompletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expired := CloseAfter(time.Second)
		done := RunAsync(func() { <-expired })
		time.Sleep(time.Second - time.Nanosecond)
		synctest.Wait()
		if IsClosed(expired) || IsClosed(done) {
			t.Error("a channel closed before the timeout")
		}
		time.Sleep(time.Nanosecond)
		synctest.Wait()
		if !IsClosed(expired) || !IsClosed(done) {
			t.Error("a channel is open after the timeout")
		}
	})
}
