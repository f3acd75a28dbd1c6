package repl

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"cortex/repl/config"
	"cortex/repl/remote"
	"cortex/tasks"
)

func enableKeepOnHangup(c *config.Config) { c.OnHangup = "keep" }

func TestBackgroundOutputIsHiddenUntilFg(t *testing.T) {
	f := newFixture(t, nil)
	f.sendKeys("one\r")
	f.expectOutput("ran one.")
	f.sendKeys("\x02")
	f.expectOutput("[1] backgrounded: graph:one")
	f.taskOutput <- "background output"
	f.sendKeys("typed")
	f.expectOutput("typed")
	if strings.Contains(f.readOutput(), "background output") {
		t.Errorf("the terminal output is %q, expected no background output before /fg", f.readOutput())
	}
	f.sendKeys("\x15/fg\r")
	f.expectOutput("background output")
	f.sendKeys("\x03")
	f.expectOutput("exit 130")
	if occurrenceCount := strings.Count(f.readOutput(), "ran one."); occurrenceCount != 2 {
		t.Errorf("the first line was shown %d times, expected 2: at the start and by /fg", occurrenceCount)
	}
}

func TestCtrlDWarnsOnceAndThenKillsTasks(t *testing.T) {
	f := newFixture(t, nil)
	f.sendKeys("one &\r\x04")
	f.expectOutput("1 task would be killed")
	f.sendKeys("\x04")
	f.expectExitStatus(0)
	if state := f.session.Table.List(tasks.MatchAll)[0].Info().State; state != tasks.Killed {
		t.Errorf("the task state is %v, expected Killed", state)
	}
}

func TestSlowBackgroundTaskRingsBell(t *testing.T) {
	for _, test := range []struct {
		duration          time.Duration
		enabled, expected bool
	}{{11 * time.Second, true, true}, {9 * time.Second, true, false}, {11 * time.Second, false, false}} {
		f := newFixture(t, func(c *config.Config) { c.Bell = test.enabled })
		f.sendKeys("one &\r")
		f.expectOutput("[1] started")
		task := f.session.Table.List(tasks.MatchAll)[0]
		f.session.Table.Events.Publish(tasks.Event{
			Kind: tasks.Ended, Task: task, PreviousState: tasks.Background,
			Info: tasks.Info{Number: 1, State: tasks.Done, Elapsed: test.duration},
		})
		f.expectOutput("[1] done")
		if hasBell := strings.Contains(f.readOutput(), "s)\r\n\a"); hasBell != test.expected {
			t.Errorf("case %+v: the output is %q, expected hasBell=%t", test, f.readOutput(), test.expected)
		}
	}
}

func TestStalledTerminalDoesNotBlockPersistentSession(t *testing.T) {
	f := newFixture(t, enableKeepOnHangup)
	f.sendKeys("one\r")
	f.expectOutput("ran one.")
	f.runWithLock(func() { f.stallDuration = stallTimeout + time.Second })
	f.waitUntil("the command to get a number", func() bool { return f.session.Table.ActiveCount() == 1 })
	for range 100 { // more output than a viewer buffers
		f.taskOutput <- strings.Repeat("x", 4000)
	}
	f.taskOutput <- "last"
	f.taskOutput <- ""
	f.runWithLock(func() { f.stallDuration = 0 })
	f.drained <- struct{}{}
	f.expectOutput("last")
	if lineCount := strings.Count(f.readOutput(), strings.Repeat("x", 4000)); lineCount != 100 {
		t.Errorf("the output has %d of the task's lines, expected 100", lineCount)
	}
}

func TestOutputReachesExactlyOneTerminal(t *testing.T) {
	f := newFixture(t, enableKeepOnHangup)
	f.sendKeys("one\r")
	f.expectOutput("ran one.")
	f.messages <- remote.Message{Client: f.fakeTerminal, Signal: syscall.SIGHUP}
	f.expectExitStatus(129)
	f.taskOutput <- "background output"
	previousTerminal := f.fakeTerminal
	f.attachTerminal()
	f.expectOutput("background output")

	f.messages <- remote.Message{Client: previousTerminal, Signal: syscall.SIGTERM} // a previous client is ignored
	f.sendKeys("\x02")
	f.expectOutput("[1] backgrounded")
	if strings.Contains(f.readOutput(), "ran one.") || strings.Contains(previousTerminal.readOutput(), "background output") {
		t.Errorf("the previous terminal received %q and the current one %q, expected \"background output\" absent from the first and \"ran one.\" absent from the second", previousTerminal.readOutput(), f.readOutput())
	}
}

func TestTaskMenuKillsOnlySelectedTask(t *testing.T) {
	f := newFixture(t, nil)
	f.sendKeys("one &\rtwo &\r\x03")
	f.expectOutput("Running Tasks")
	f.sendKeys("2\r")
	f.expectOutput("[2] killed")
	if activeTasks := f.session.Table.List(tasks.IsActive); len(activeTasks) != 1 || activeTasks[0].Info().Number != 1 {
		t.Errorf("%d tasks are active, expected only task 1", len(activeTasks))
	}
}

// Presses in one read have the same arrival time, however long the loop takes to handle the first.
func TestDoubleCtrlCWindowAppliesToArrivalTimes(t *testing.T) {
	f := newFixture(t, func(c *config.Config) { c.KillAllWindow = time.Nanosecond })
	f.sendKeys("one &\rtwo &\r\x03\x03")
	f.expectOutput("killed 2 tasks")
}

func TestExitConfirmationAppliesToArrivalTimes(t *testing.T) {
	f := newFixture(t, func(c *config.Config) {
		c.RequireDoubleCtrlC = true
		c.ConfirmTimeout = time.Nanosecond
	})
	f.sendKeys("\x03\x03")
	f.expectExitStatus(0)
}
