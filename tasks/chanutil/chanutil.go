// Package chanutil provides non-blocking operations on notification channels.
package chanutil

import "time"

// AlreadyClosed is a closed channel, for an event that has already occurred.
var AlreadyClosed = func() <-chan struct{} {
	ch := make(chan struct{})
	close(ch)
	return ch
}()

// RunAsync calls f on a new goroutine, and closes the returned channel when f returns.
func RunAsync(f func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	return done
}

// TrySend sends value on ch, or discards it if the send would block.
func TrySend[T any](ch chan<- T, value T) {
	select {
	case ch <- value:
	default:
	}
}

// IsClosed reports whether ch is closed, without blocking.
func IsClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// CloseAfter returns a channel that closes when timeout has elapsed.
func CloseAfter(timeout time.Duration) <-chan struct{} {
	expired := make(chan struct{})
	time.AfterFunc(timeout, func() { close(expired) })
	return expired
}
