package ptytest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"cortex/tasks/environ"
	"cortex/tasks/proc"
)

const (
	// idleSampleCount is the number of consecutive samples without a runnable thread that count as
	// idle. One is not enough, since a sample does not read all threads at the same instant.
	idleSampleCount    = 3
	idleSampleInterval = 5 * time.Millisecond
	// signalKeyDelay is the minimum delay before Ctrl-C or Ctrl-Z if cortex does not read /proc.
	signalKeyDelay = 50 * time.Millisecond
	// signalKeyTimeout limits the wait for idle processes before those keys, since a busy loop is never idle.
	signalKeyTimeout = 2 * time.Second
)

// WaitForIdle waits until every thread of the terminal's program, of the sessions in its home
// directory and of their descendants is blocked. It does not wait for their timers.
func WaitForIdle(t *Terminal) error { return waitForIdle(t, WaitTimeout) }

// WaitForStartup waits for the first prompt, and then until bash is blocked. The prompt precedes the
// rc files, and a line that waits a second for them gets a notice in its output.
func WaitForStartup(t *Terminal) error {
	if err := WaitForPrompt(t); err != nil || !hasThreadStates() {
		return err
	}
	return WaitForIdle(t)
}

// hasThreadStates reports whether /proc lists threads. macOS has no /proc.
func hasThreadStates() bool {
	_, err := os.Stat("/proc/self/task")
	return err == nil
}

func waitForIdle(t *Terminal, timeout time.Duration) error {
	if !hasThreadStates() {
		time.Sleep(500 * time.Millisecond)
		return nil
	}
	deadline := time.Now().Add(timeout)
	for remainingCount := idleSampleCount; remainingCount > 0; remainingCount-- {
		time.Sleep(idleSampleInterval)
		process, isFound := findRunnableProcess(t)
		if isFound && time.Now().After(deadline) {
			return fmt.Errorf("process %v is still runnable after %v; screen:\n%s", process, timeout, t.ScreenText())
		}
		if isFound {
			remainingCount = idleSampleCount + 1
		}
	}
	return nil
}

// findRunnableProcess returns a process that has a thread in state R (runnable) or D (disk I/O).
func findRunnableProcess(t *Terminal) (runnableProcess proc.Process, isFound bool) {
	selectors := []proc.Selector{{Leader: t.program}}
	for _, session := range ListSessions(environ.Get(t.Cmd.Env, "HOME")) {
		selectors = append(selectors, proc.Selector{Leader: session})
	}
	for _, process := range proc.ReadTable().SelectMembers(selectors) {
		paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", process.Pid)) // the pattern is valid
		for _, path := range paths {
			stat, _ := os.ReadFile(path) // empty if the thread has exited
			fields := stat[bytes.LastIndexByte(stat, ')')+1:]
			if bytes.HasPrefix(fields, []byte(" R")) || bytes.HasPrefix(fields, []byte(" D")) {
				return process, true
			}
		}
	}
	return proc.Process{}, false
}

// waitForCommandStart precedes Ctrl-C and Ctrl-Z if cortex does not read /proc, where it cannot
// signal a command between its fork and its exec.
func waitForCommandStart(t *Terminal) {
	time.Sleep(signalKeyDelay)
	_ = waitForIdle(t, signalKeyTimeout) // a process that is still runnable is in a busy loop
}
