package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"cortex/tasks/proc"
)

// A pty's input queue is discarded when its last descriptor closes, which races
// with the read of the unread input. Each test repeats that race.
const typeAheadRepeatCount = 8

// sendTypeAhead types text once the foreground task has printed its pid, and returns
// when the echo shows that text is in the input queue of the task's pty.
func sendTypeAhead(f *fixture, text string) proc.ID {
	f.t.Helper()
	process := f.waitForPidFile("pid")
	f.writeFile("pid", "")
	f.expectScreen(fmt.Sprintf(`^pid %d$`, process.Pid))
	f.SendText(text + "\r")
	f.expectScreen(`^` + text + `$`)
	return process
}

func TestTypeAheadIsRestoredAfterInterpreterTermination(t *testing.T) {
	t.Parallel()
	const pythonPrefix = `import ctypes; from trigger import *; wait_for_trigger(); `
	const triggerModule = `import os, resource, time
def wait_for_trigger():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with open("pid", "w") as file:
        print(os.getpid(), file=file)
    print("pid", os.getpid())
    while not os.path.exists("proceed"):
        time.sleep(0.01)
    os.remove("proceed")
`
	const bashLine = `ulimit -c 0; echo $$ >pid; echo pid $$; until [ -e proceed ]; do sleep 0.01; done; rm proceed; ulimit -s 512; recurse() { recurse; }; recurse`
	for name, test := range map[string]struct {
		mode, backgroundLine, line string
		signal                     syscall.Signal
	}{
		"segmentation fault":   {mode: "py", line: pythonPrefix + "ctypes.string_at(0)"},
		"os._exit":             {mode: "py", line: pythonPrefix + "os._exit(0)"},
		"SIGKILL":              {mode: "py", line: pythonPrefix, signal: syscall.SIGKILL},
		"with background line": {mode: "py", line: pythonPrefix + "os._exit(3)", backgroundLine: "import time; time.sleep(100) &"},
		"bash SIGKILL":         {mode: "sh", line: bashLine, signal: syscall.SIGKILL},
		"bash stack overflow":  {mode: "sh", line: bashLine},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if test.mode == "py" {
				requirePrograms(t, "python3")
			}
			f := newFixture(t, map[string]string{"trigger.py": triggerModule}).startCortex("cortex", "--mode", test.mode)
			for index := range typeAheadRepeatCount {
				if test.backgroundLine != "" {
					f.runLine(test.backgroundLine)
				}
				text := fmt.Sprint("next_line_", index)
				f.SendText(test.line + "\r")
				process := sendTypeAhead(f, text)
				if test.signal != 0 {
					f.requireNoError(process.Signal(test.signal))
				} else {
					f.writeFile("proceed", "")
				}
				f.requireNoError(f.WaitForCondition(text+" in the editor", func() bool {
					row, column := f.Cursor()
					return strings.HasSuffix(strings.TrimSpace(row), "> "+text) && column == len(strings.TrimSpace(row))
				}))
				f.PressKeys("ctrl-u")
				f.requireNoError(f.WaitForCondition("an empty prompt", f.IsAtPrompt))
			}
		})
	}
}

func TestTypeAheadRunsAfterForegroundedJobExits(t *testing.T) {
	t.Parallel()
	const job = `until [ -e start ]; do sleep 0.01; done; rm start; echo $BASHPID >pid; echo pid $BASHPID; until [ -e stop ]; do sleep 0.01; done; rm stop`
	for name, line := range map[string]string{"program": "bash job &", "subshell": "(. ./job) &"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, map[string]string{"job": job}).startCortex()
			for index := range typeAheadRepeatCount {
				f.runLine(line)
				f.SendText("/fg\r")
				f.writeFile("start", "")
				sendTypeAhead(f, fmt.Sprint("echo next_line_", index))
				f.writeFile("stop", "")
				f.expectScreen(fmt.Sprintf(`^next_line_%d$`, index))
				f.requireNoError(f.WaitForCondition("an empty prompt", f.IsAtPrompt))
			}
		})
	}
}
