package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"cortex/tasks/proc"
)

// listWatchdogs returns the running --guard processes, including pty holders.
func listWatchdogs(f *fixture) []proc.Process {
	return slices.DeleteFunc(f.listDescendants(),
		func(p proc.Process) bool { return proc.ReadCommandLine(p.Pid) != "cortex "+proc.WatchdogFlag })
}

// killWatchdogs sends SIGKILL to count watchdogs, and waits for their replacements.
func killWatchdogs(f *fixture, count int) {
	f.t.Helper()
	waitForWatchdogs := func() {
		f.requireNoError(f.WaitForCondition(fmt.Sprintf("%d watchdogs", count), func() bool { return len(listWatchdogs(f)) == count }))
	}
	waitForWatchdogs()
	for _, p := range listWatchdogs(f) {
		f.requireNoError(p.Signal(syscall.SIGKILL))
		f.waitForProcessExit("the watchdog", p.ID)
	}
	waitForWatchdogs()
}

// waitForFileGrowth waits until the process that appends to file has appended at least 3 more bytes.
func waitForFileGrowth(f *fixture, file string) {
	f.t.Helper()
	size := len(f.readFile(file))
	f.requireNoError(f.WaitForCondition(file+" to grow", func() bool { return len(f.readFile(file)) > size+2 }))
}

// printLoopCommand exits as soon as a write to its terminal fails.
const printLoopCommand = `sh -c 'echo $$ >printer; while echo tick; do sleep 0.05; echo >>ticks; done'`

func TestReplacementWatchdogHasSameState(t *testing.T) {
	t.Parallel()
	const hangupIgnoringJobFormat = `sh -c 'trap "" HUP; trap "sleep 0.2; echo >$0.saved; exit" TERM; echo $$ >$0; while :; do sleep 0.05; done' %s >/dev/tty &`
	f := newFixture(t, nil).startCortex()
	session := f.findSession()
	f.runLine(fmt.Sprintf(hangupIgnoringJobFormat, "before"))
	taskBeforeReplacement := f.waitForPidFile("before")
	f.runLine(printLoopCommand + " &")
	f.waitForPidFile("printer")
	f.runLine("disown")
	killWatchdogs(f, 2) // the session's watchdog, and the holder of the disowned task's pty
	killWatchdogs(f, 2)
	f.runLine(fmt.Sprintf(hangupIgnoringJobFormat, "after"))
	taskAfterReplacement := f.waitForPidFile("after")

	f.requireNoError(session.Signal(syscall.SIGKILL))
	for name, id := range map[string]proc.ID{"before": taskBeforeReplacement, "after": taskAfterReplacement} {
		f.waitForProcessExit(name, id)
		if f.readFile(name+".saved") == "" {
			t.Errorf("task %q was killed without a grace period", name)
		}
	}
	waitForFileGrowth(f, "ticks")
}

func TestStoppedWatchdogIsContinued(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{configFile: shortGracePeriodConfig}).startCortex()
	session := f.findSession()
	f.runLine(`sh -c 'trap "" HUP TERM; echo $$ >task; while :; do sleep 1; done' &`)
	task := f.waitForPidFile("task")
	watchdog := listWatchdogs(f)[0]
	t.Cleanup(func() { _ = watchdog.Signal(syscall.SIGCONT) })
	f.requireNoError(watchdog.Signal(syscall.SIGSTOP))
	f.runLine("true")
	f.requireNoError(f.WaitForCondition("the watchdog to continue", func() bool { return !watchdog.IsStopped() }))
	f.requireNoError(session.Signal(syscall.SIGKILL))
	f.waitForProcessExit("the task", task)
}

func TestOrphanKeepsItsTerminalAfterAnImmediateExit(t *testing.T) {
	for name, requestExit := range map[string]func(*fixture){
		"Ctrl-D":  func(f *fixture) { f.PressKeys("ctrl-d") },
		"hang-up": terminationMethods["hang-up"],
		"SIGTERM": terminationMethods["SIGTERM"],
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, nil).startCortex()
			session := f.findSession()
			f.runLine("(" + printLoopCommand + " &)")
			f.waitForPidFile("printer")
			requestExit(f)
			f.waitForProcessExit("the session", session)
			waitForFileGrowth(f, "ticks")
		})
	}
}
