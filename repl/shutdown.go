package repl

import (
	"context"
	"syscall"

	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/session"
	"cortex/widgets"
	"cortex/widgets/styled"
)

// A shutdownController confirms an exit request, terminates tasks and stores the exit status.
type shutdownController struct {
	session  *session.Session
	notifier *notifier
	screen   *screen.Screen
	async    asyncQueue

	started  bool
	finished bool
	status   int

	// The numbers of entered lines and of tasks to kill at the last warning of confirmExit.
	warnedLineCount int
	warnedTaskCount int
}

func (s *shutdownController) countTasksToKill() int {
	return len(s.session.Table.List(tasks.IsKilledOnExit))
}

// waitForJobs blocks until it is known which tasks survive an exit, ctx is cancelled or
// jobStartTimeout elapses. Any goroutine may call it.
func (s *shutdownController) waitForJobs(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, jobStartTimeout)
	defer cancel()
	s.session.Table.AdoptOrphans()
	if s.countTasksToKill() > 0 {
		select {
		case <-s.session.Shell.NotifyJobsStarted():
		case <-ctx.Done():
		}
	}
}

// confirmExit starts the shutdown with status, unless that would kill tasks: then it warns, and
// a request that directly follows the warning confirms it. linesBefore and linesAfter count the
// entered lines without and with this request; they are equal for Ctrl-D.
func (s *shutdownController) confirmExit(status, linesBefore, linesAfter int) {
	taskCount := s.countTasksToKill()
	if taskCount == 0 || taskCount <= s.warnedTaskCount && linesBefore == s.warnedLineCount {
		s.startShutdown(status)
		return
	}
	s.warnedLineCount = linesAfter
	s.warnedTaskCount = taskCount
	warning := widgets.FormatCount(taskCount, "task") + " would be killed; repeat Ctrl-D or exit to confirm"
	s.notifier.addLines(styled.Warning.FormatLine(warning))
}

// resetConfirmation makes the next confirmExit warn again.
func (s *shutdownController) resetConfirmation() { s.warnedTaskCount = 0 }

// startShutdown terminates the tasks and closes the session asynchronously, and then sets finished.
func (s *shutdownController) startShutdown(status int) {
	s.started = true
	s.status = status
	s.screen.EraseFrame()
	isTerminating := func(info tasks.Info) bool { return tasks.IsKilledOnExit(info) || info.State == tasks.Stopping }
	if taskCount := len(s.session.Table.List(isTerminating)); taskCount > 0 {
		s.notifier.addText("waiting for " + widgets.FormatCount(taskCount, "task") + " to stop; Ctrl-C skips the grace period")
	}
	if hint := s.session.Agent.ResumeHint(); hint != "" {
		s.notifier.addText(hint)
	}
	done := s.session.Shutdown(status)
	assignAsync(s.async, &s.finished, func() bool {
		<-done
		return true
	})
}

// exitOnSignal saves the session and finishes immediately with status 128+sig. The watchdog terminates the tasks.
func (s *shutdownController) exitOnSignal(sig syscall.Signal) {
	s.session.Table.AdoptOrphans() // orphans that survive the exit need a process to keep their pty open
	s.session.SaveRecords()
	s.started = true
	s.finished = true
	s.status = 128 + int(sig)
}
