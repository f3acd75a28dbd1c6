package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/proc"
)

// changeTerminal disconnects the client by a random method, and attaches from a terminal of a random
// size.
func (f *randomFixture) changeTerminal(hasForegroundTask bool) {
	method := []string{"detach", "hang up", "kill", "stop", "stall", "stay attached"}[f.IntN(6)]
	hasTasks := hasForegroundTask || len(f.runningTaskNumbers) > 0
	if method == "detach" && hasForegroundTask || !hasTasks && (method == "hang up" || method == "kill") {
		method = "stay attached"
	}
	f.actionLog = append(f.actionLog, method)
	switch method {
	case "detach":
		f.detachSession()
	case "hang up":
		f.HangUp()
	case "kill":
		f.requireNoError(f.Cmd.Process.Kill())
	case "stop":
		f.stopClient(syscall.SIGSTOP)
	case "stall":
		f.SetOutputBlocked(true)
	}
	if !hasForegroundTask && f.IntN(2) == 0 {
		f.runRandomSubcommand()
	}
	previousTerminal := f.Terminal
	var err error
	attachCommand := fmt.Sprintf("stty cols %d rows %d; exec cortex attach %d", 40+f.IntN(100), 10+f.IntN(30), f.findSession().Pid)
	f.Terminal, err = ptytest.Start(f.newCommand("sh", "-c", attachCommand))
	f.requireNoError(err)
	f.requireNoError(f.WaitForCondition("the session", func() bool {
		return f.IsAtPrompt() || strings.Contains(f.RawOutput(), "has all output") && hasForegroundTask
	}))

	previousTerminal.SetOutputBlocked(false)
	_ = previousTerminal.Cmd.Process.Signal(syscall.SIGCONT) // fails if the client has already exited
	_, err = previousTerminal.WaitForExit()
	f.requireNoError(err)
	if method != "hang up" {
		f.requireNoError(previousTerminal.WaitForCondition("the previous terminal to be restored after "+method, previousTerminal.IsRestored))
	}
	previousTerminal.Close()
	for _, task := range listTasksViaCLI(f.fixture) { // a disconnect gives the foreground command a task number
		f.lastTaskNumber = max(f.lastTaskNumber, task.Number)
	}
}

func (f *randomFixture) stopClient(sig syscall.Signal) {
	client, _ := proc.Lookup(f.Cmd.Process.Pid)
	f.requireNoError(client.Signal(sig))
	f.requireNoError(f.WaitForCondition("the client to stop", client.IsStopped))
}

func (f *randomFixture) stopAndContinueClient() {
	sig := []syscall.Signal{syscall.SIGTSTP, syscall.SIGSTOP}[f.IntN(2)]
	f.actionLog = append(f.actionLog, sig.String())
	f.stopClient(sig)
	if sig == syscall.SIGTSTP {
		f.requireNoError(f.WaitForCondition("a restored terminal", f.IsRestored))
	}
	countAttaches := func() int { return strings.Count(f.RawOutput(), "\x1b]7;") }
	initialCount := countAttaches()
	f.requireNoError(f.Cmd.Process.Signal(syscall.SIGCONT))
	f.requireNoError(f.WaitForCondition("the session", func() bool { return countAttaches() > initialCount }))
}

// injectClientEvent performs a random client action while the task taskNumber (0 if unnumbered) is
// in the foreground. It returns the task's number after the action.
func (f *randomFixture) injectClientEvent(taskNumber int) int {
	switch f.IntN(8) {
	case 0:
		f.stopAndContinueClient()
	case 1:
		f.checkRunningTasks()
	case 2, 3:
		f.changeTerminal(true)
		if taskNumber == 0 {
			taskNumber = f.lastTaskNumber
			f.runningTaskNumbers = append(f.runningTaskNumbers, taskNumber)
		}
	}
	return taskNumber
}

func (f *randomFixture) runRandomSubcommand() {
	switch actionIndex := f.IntN(4); {
	case actionIndex == 0 && len(f.runningTaskNumbers) < 6:
		var taskNumber int
		_, _ = fmt.Sscan(f.runSubcommand("start", "./count"), &taskNumber)
		if taskNumber <= f.lastTaskNumber {
			f.t.Fatalf("the new task number is %d, expected more than %d", taskNumber, f.lastTaskNumber)
		}
		f.lastTaskNumber = taskNumber
		f.runningTaskNumbers = append(f.runningTaskNumbers, taskNumber)
	case actionIndex == 1 && len(f.runningTaskNumbers) > 0:
		i := f.IntN(len(f.runningTaskNumbers))
		taskNumber := fmt.Sprint(f.runningTaskNumbers[i])
		f.runningTaskNumbers = slices.Delete(f.runningTaskNumbers, i, i+1)
		f.runSubcommand("kill", taskNumber)
		f.checkSequence(f.runSubcommand("logs", "-f", taskNumber), 1)
	case actionIndex == 2 && len(f.runningTaskNumbers) > 0:
		f.checkSequence(f.runSubcommand("logs", fmt.Sprint(f.runningTaskNumbers[f.IntN(len(f.runningTaskNumbers))])), 1)
	default:
		f.checkRunningTasks()
	}
}

// checkRunningTasks checks that cortex lists exactly f.runningTaskNumbers as active.
func (f *randomFixture) checkRunningTasks() {
	var actualTaskNumbers []int
	for _, task := range listTasksViaCLI(f.fixture) {
		if task.Status == nil {
			actualTaskNumbers = append(actualTaskNumbers, task.Number)
		}
	}
	if !slices.Equal(actualTaskNumbers, f.runningTaskNumbers) {
		f.t.Fatalf("running tasks are %v, expected %v after %q:\n%s%s", actualTaskNumbers, f.runningTaskNumbers,
			f.actionLog[max(len(f.actionLog)-8, 0):], f.runSubcommand("tasks"), f.ScreenText())
	}
}

func listTasksViaCLI(f *fixture) (tasks []listedTask) {
	f.requireNoError(json.Unmarshal([]byte(f.runSubcommand("tasks", "--json")), &tasks))
	return tasks
}
