package script

import (
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
)

// listDependents returns the script's processes that do not outlive cortex.
func (t *JobTracker) listDependents() []proc.Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return proc.FindTerminalDependents(t.selector)
}

// excludeFromAdoption keeps AdoptOrphans from finding pidText, an internal subshell that is exiting.
func excludeFromAdoption(pidText string) {
	pid, _ := strconv.Atoi(pidText) // pidText is empty in bash 3.2
	if process, found := proc.Lookup(pid); found {
		proc.MarkInternal(process.ID)
	}
}

// AdoptOrphans creates tasks for the processes that remain after bash has exited, except those
// under nohup or disown. It reports whether there are any.
func (t *JobTracker) AdoptOrphans() (found bool) {
	if syscall.Kill(-t.bash.Pid, 0) == syscall.ESRCH {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.unwatch()
		return false
	}
	if len(t.listDependents()) == 0 {
		return false
	}
	// A fork of bash keeps the channel open until it calls exec, and the program may be nohup.
	select {
	case <-t.channelClosed:
	case <-time.After(50 * time.Millisecond):
	}
	time.Sleep(10 * time.Millisecond)
	roots := proc.FilterRoots(t.listDependents())
	for _, root := range roots {
		if job := t.findJob(root.Pid); job != nil {
			job.setSurvivesExit(false) // the process has not yet executed nohup, even if its command has one
		} else {
			t.adoptJob(newScriptJob(t, proc.ReadCommandLine(root.Pid), nil, nil), root.Pid)
		}
	}
	return len(roots) > 0
}

// WaitUntilQuiescent blocks until the script's processes have exited or are idle, a timeout
// expires or cancel closes. A kill would truncate the output of a filter, as in
// `exec > >(tee log)`, so the timeout restarts while one consumes input or is blocked on output.
func (t *JobTracker) WaitUntilQuiescent(cancel <-chan struct{}) {
	const (
		pollInterval = 20 * time.Millisecond
		idleTimeout  = 100 * time.Millisecond
		totalTimeout = 2 * time.Second
	)
	lastActivityTime := time.Now()
	deadline := lastActivityTime.Add(totalTimeout)
	previousBacklog := 0
	for time.Since(lastActivityTime) < idleTimeout && time.Now().Before(deadline) {
		if syscall.Kill(-t.bash.Pid, 0) != nil || chanutil.IsClosed(cancel) {
			return
		}
		time.Sleep(pollInterval)
		backlog := 0
		hasFilter := false
		for _, process := range t.listDependents() {
			unreadBytes, isWriterClosed := proc.InspectStdinPipe(process.Pid)
			if isWriterClosed {
				backlog += unreadBytes
				hasFilter = true
			}
			if isWriterClosed || process.IsRunnable {
				lastActivityTime = time.Now()
			}
		}
		isOutputBlocked := proc.PollDescriptor(1, unix.POLLOUT) == 0 || proc.PollDescriptor(2, unix.POLLOUT) == 0
		if hasFilter && (backlog != previousBacklog || isOutputBlocked) {
			deadline = time.Now().Add(totalTimeout)
		}
		previousBacklog = backlog
	}
}

// DetachOutput lets the processes that outlive cortex continue to write. Call it just before exit.
func (t *JobTracker) DetachOutput() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.streams {
		s.transferToCat()
	}
}
