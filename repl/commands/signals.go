package commands

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// TerminationSignals are the signals on which cortex exits without confirmation.
var TerminationSignals = []os.Signal{syscall.SIGHUP, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGABRT}

// An InterruptListener receives SIGINT through successive signal.NotifyContext contexts.
type InterruptListener struct {
	ctx  context.Context
	stop context.CancelFunc
}

// Done returns a channel that closes on the first SIGINT after Rearm.
func (l *InterruptListener) Done() <-chan struct{} { return l.ctx.Done() }

// Rearm must be called before the first Done and after each signal. It registers the
// next context before it stops the previous one, so SIGINT never has its default action.
func (l *InterruptListener) Rearm() {
	stopPrevious := l.stop
	l.ctx, l.stop = signal.NotifyContext(context.Background(), os.Interrupt)
	if stopPrevious != nil {
		stopPrevious()
	}
}
