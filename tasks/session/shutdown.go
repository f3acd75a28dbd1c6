package session

import (
	"context"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
)

// saveTimeout limits the wait for the last write to the journal.
const saveTimeout = time.Second

// Shutdown kills the tasks that do not outlive cortex, exits bash with status, closes Python,
// and calls SaveRecords. The returned channel closes when it has finished.
func (s *Session) Shutdown(status int) <-chan struct{} {
	return chanutil.RunAsync(func() {
		s.Table.KillAll()
		s.waitForKilledTasks()
		if s.Shell != nil {
			s.Shell.WaitForStartup(s.exitGracePeriod(), s.gracePeriodSkips)
		}
		s.closeInterpreters(status)
		s.SaveRecords()
		if s.onShutdown != nil {
			s.onShutdown()
		}
	})
}

// SkipGracePeriod ends the current wait of Shutdown.
func (s *Session) SkipGracePeriod() { chanutil.TrySend(s.gracePeriodSkips, struct{}{}) }

// exitGracePeriod returns the timeout for the user's exit handlers, at least one second.
func (s *Session) exitGracePeriod() time.Duration {
	return max(s.Table.Options.GracePeriod, time.Second)
}

func (s *Session) waitForKilledTasks() {
	for _, t := range s.Table.ListLiveTasks() {
		for t.Info().State == tasks.Stopping {
			select {
			case <-t.Run().Done():
			case <-s.gracePeriodSkips:
				s.Table.SkipGracePeriod()
			}
		}
	}
}

// closeInterpreters closes bash, with status, and Python concurrently, and waits for both.
func (s *Session) closeInterpreters(status int) {
	ctx, cancel := context.WithTimeout(context.Background(), s.exitGracePeriod())
	defer cancel()
	interpreters := []struct {
		name   string
		closed <-chan struct{}
	}{
		{"the shell", chanutil.RunAsync(func() {
			if s.Shell != nil {
				s.Shell.Close(ctx, status)
			}
		})},
		{"Python", chanutil.RunAsync(func() { s.Python.Close(ctx.Done()) })},
	}
	noticeTimer := time.After(time.Second)
	for _, interpreter := range interpreters {
		for !chanutil.IsClosed(interpreter.closed) {
			select {
			case <-interpreter.closed:
			case <-noticeTimer:
				s.Table.Events.Noticef("waiting for %s to exit; Ctrl-C skips the grace period", interpreter.name)
			case <-s.gracePeriodSkips:
				cancel()
			}
		}
	}
}

// SaveRecords writes the journal and the history, and sends SIGHUP to the shell. After a signal,
// it replaces Shutdown, since the watchdog terminates the tasks.
func (s *Session) SaveRecords() {
	s.Table.Watchdog.BeginShutdown()
	if s.Shell != nil {
		s.Shell.SaveHistory()
		defer s.Shell.HangUp()
	}
	s.recorder.flushEvents()
	select {
	case <-chanutil.RunAsync(s.Journal.Flush):
	case <-time.After(saveTimeout):
		const notice = "the last journal records may be lost: the write took over %v; check the journal's file system"
		s.Table.Events.Noticef(notice, saveTimeout)
	}
}
