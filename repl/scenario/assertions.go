package scenario

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
)

func expectPrompt(call invocation) error { return ptytest.WaitForPrompt(call.Terminal) }

func expectIdle(call invocation) error { return ptytest.WaitForIdle(call.Terminal) }

func expectMainScreen(call invocation) error {
	return call.WaitForCondition("the main screen", call.IsMainScreen)
}

func expectRestoredTerminal(call invocation) error {
	return call.WaitForCondition("a restored terminal", call.IsRestored)
}

func expectScreen(call invocation) error { return waitForMatch(call, call.ScreenText, call.args) }

func expectOutput(call invocation) error { return waitForMatch(call, call.RawOutput, call.args) }

func expectFile(call invocation) error {
	return waitForMatch(call, func() string { return readOptionalFile(call, call.args[0]) }, call.args[1:])
}

// readOptionalFile returns the contents of the file name, or "" if it does not exist yet.
func readOptionalFile(call invocation, name string) string {
	text, _ := os.ReadFile(call.script.MkAbs(name))
	return string(text)
}

// waitForMatch waits until the result of readText matches args, which are [-count=N] REGEXP.
// If call is negated, it waits until there is no match.
func waitForMatch(call invocation, readText func() string, args []string) error {
	pattern := regexp.MustCompile("(?m)" + args[len(args)-1])
	expectedCount, hasCount := strings.CutPrefix(args[0], "-count=")
	return call.WaitForCondition(fmt.Sprintf("%q (negated: %v)", args, call.isNegated), func() bool {
		if hasCount {
			return strconv.Itoa(len(pattern.FindAllString(readText(), -1))) == expectedCount
		}
		return pattern.MatchString(readText()) != call.isNegated
	})
}

// expectCursor waits until the cursor's row has the given text and, optionally, column.
func expectCursor(call invocation) error {
	return call.WaitForCondition(fmt.Sprintf("the cursor at %q", call.args), func() bool {
		row, column := call.Cursor()
		return row == call.args[0] && (len(call.args) == 1 || strconv.Itoa(column) == call.args[1])
	})
}

// expectRunning waits until the process of each pid file is running or, if negated, has exited.
func expectRunning(call invocation) error {
	for _, pidFile := range call.args {
		if err := waitForProcessState(call, pidFile, !call.isNegated); err != nil {
			return err
		}
	}
	return nil
}

// waitForProcessState waits until pidFile contains a pid for which IsRunning equals shouldRun.
// It records the process in call.processes.
func waitForProcessState(call invocation, pidFile string, shouldRun bool) error {
	err := ptytest.WaitUntil(func() error {
		pid, err := strconv.Atoi(strings.TrimSpace(readOptionalFile(call, pidFile)))
		if err != nil {
			return fmt.Errorf("pid file %s contains no pid", pidFile)
		}
		if process, found := proc.Lookup(pid); found && call.processes[pidFile].Pid != pid {
			call.processes[pidFile] = process.ID
		}
		if ptytest.IsRunning(pid) != shouldRun {
			return fmt.Errorf("process %d of pid file %s: running is %v, expected %v", pid, pidFile, !shouldRun, shouldRun)
		}
		return nil
	})
	if err != nil && call.Terminal != nil {
		return fmt.Errorf("%w; screen:\n%s", err, call.ScreenText())
	}
	return err
}

// expectExit waits for the program to exit with the given status. If negated, it checks that the
// program has not exited.
func expectExit(call invocation) error {
	if call.isNegated {
		if chanutil.IsClosed(call.Exited) {
			return fmt.Errorf("the program has exited; screen:\n%s", call.ScreenText())
		}
		return nil
	}
	status, err := call.WaitForExit()
	if err == nil && strconv.Itoa(status) != call.args[0] {
		return fmt.Errorf("exit status %d, expected %s; screen:\n%s", status, call.args[0], call.ScreenText())
	}
	return err
}
