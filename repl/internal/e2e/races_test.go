package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
	"cortex/tasks/testseed"
)

var actionCount = flag.Int("actions", 250, "number of actions that TestRandomActions performs")

// readOutputLines returns the output since the last ClearOutput, without escape sequences.
func readOutputLines(f *fixture) []string { return sanitize.RenderLines([]byte(f.RawOutput())) }

// submitLine types line and returns as soon as cortex starts it. It polls faster than WaitUntil, so
// that the caller can race with a short command.
func (f *fixture) submitLine(line string) {
	f.t.Helper()
	f.ClearOutput()
	f.SendText(line + "\r")
	for deadline := time.Now().Add(time.Minute); !strings.Contains(f.RawOutput(), "\x1b]133;C"); time.Sleep(20 * time.Microsecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("line %q did not start:\n%s", line, f.ScreenText())
		}
	}
}

func hasLineFinished(f *fixture) bool {
	return strings.Contains(f.RawOutput(), "\x1b]133;D") && f.IsAtPrompt()
}

func waitForPrompt(f *fixture) {
	f.t.Helper()
	f.requireNoError(f.WaitForCondition("the prompt", func() bool { return hasLineFinished(f) }))
}

func TestCtrlBRacesCommandExit(t *testing.T) {
	t.Parallel()
	random := testseed.NewRand(t)
	f := newFixture(t, nil).startCortex()
	backgroundedCount := 0
	expectedValue := ""
	delay := 2 * time.Millisecond
	for iteration := range 300 {
		marker := fmt.Sprint("out", iteration)
		f.submitLine(fmt.Sprintf("x=%d; /bin/echo o''ut%[1]d", iteration))
		time.Sleep(time.Duration(random.Int64N(int64(2 * delay))))
		f.PressKeys("ctrl-b")
		waitForPrompt(f)
		markerCount := len(slices.DeleteFunc(readOutputLines(f), func(line string) bool { return line != marker }))
		// The delay converges on the command's duration, so that both outcomes remain probable.
		if strings.Contains(f.RawOutput(), "] backgrounded: ") {
			backgroundedCount++
			// Ctrl-B may also come before the assignment, but not after the output.
			if f.runLine("echo -n $x >x"); markerCount > 0 || f.readFile("x") == fmt.Sprint(iteration) {
				expectedValue = fmt.Sprint(iteration)
			}
			delay = delay * 11 / 10
			f.runLine(fmt.Sprintf("wait %%%d", backgroundedCount))
			f.runLine(fmt.Sprintf("/logs %d > log", backgroundedCount))
			if log := f.readFile("log"); log != marker+"\n" || markerCount > 1 {
				t.Fatalf("iteration %d: the log is %q and the marker appeared %d times on the screen, expected %q and at most once", iteration, log, markerCount, marker+"\n")
			}
		} else {
			expectedValue = fmt.Sprint(iteration)
			delay = max(delay*9/10, time.Microsecond)
			if markerCount != 1 {
				t.Fatalf("round %d: the output appeared %d times, expected once:\n%s", iteration, markerCount, f.ScreenText())
			}
		}
		if f.runLine("echo -n $x >x"); f.readFile("x") != expectedValue {
			t.Fatalf("round %d: x is %q, expected %q:\n%s", iteration, f.readFile("x"), expectedValue, f.ScreenText())
		}
	}
	if backgroundedCount < 30 || backgroundedCount > 270 {
		t.Errorf("%d of 300 commands were backgrounded, expected 30 to 270 to cover both outcomes", backgroundedCount)
	}
}

func TestCtrlCRacesCommandStart(t *testing.T) {
	t.Parallel()
	random := testseed.NewRand(t)
	f := newFixture(t, nil).startCortex()
	for iteration := range 200 {
		f.submitLine([]string{`: "; touch torn; "; sleep 100`, "sleep 100"}[iteration%2])
		time.Sleep(time.Duration(random.Int64N(int64(2 * time.Millisecond))))
		f.PressKeys("ctrl-c")
		waitForPrompt(f)
	}
	f.runLine("/tasks")
	f.expectScreen("^no tasks$")
	if _, err := os.Stat(f.home + "/torn"); err == nil {
		t.Error("Ctrl-C truncated a line, and its remainder ran")
	}
}

// printSequence prints consecutive numbers forever, so that lost or duplicated output is detectable.
// It is not a script, because a shell can miss a signal between two commands.
func printSequence() {
	for n := 1; ; n++ {
		fmt.Printf("n%d.\n", n)
		time.Sleep(10 * time.Millisecond)
	}
}

// A randomFixture performs random actions on tasks, and tracks which tasks must be running.
type randomFixture struct {
	*fixture
	*rand.Rand
	session                proc.ID
	initialDescriptorCount int
	lastTaskNumber         int
	runningTaskNumbers     []int
	actionLog              []string // for failure messages
}

func TestRandomActions(t *testing.T) {
	t.Parallel()
	random := testseed.NewRand(t)
	for remainingCount := *actionCount; remainingCount > 0; {
		f := &randomFixture{fixture: newFixture(t,
			map[string]string{configFile: "[tui]\non_hangup = 'keep'\n[status]\ntask_rows = 5\n"}).startCortex(), Rand: random}
		f.session = f.findSession()
		f.waitForIdleProcessCount()
		f.initialDescriptorCount = countFiles(f.formatFdDirectory())
		executable, _ := os.Executable()
		f.requireNoError(os.Symlink(executable, f.home+"/count"))
		batchSize := min(remainingCount, 50+random.IntN(150))
		remainingCount -= batchSize
		for range batchSize {
			f.performRandomAction()
		}
		f.checkLeaksAndExit()
	}
}

func (f *randomFixture) performRandomAction() {
	switch actionIndex := f.IntN(14); {
	case actionIndex == 10:
		f.changeTerminal(false)
	case actionIndex == 11:
		f.stopAndContinueClient()
	case actionIndex > 11:
		f.runRandomSubcommand()
	case actionIndex == 0:
		f.Resize(40+f.IntN(100), 10+f.IntN(30))
	case actionIndex == 1 && len(f.runningTaskNumbers) < 6:
		f.runLine("./count &")
		f.lastTaskNumber++
		f.runningTaskNumbers = append(f.runningTaskNumbers, f.lastTaskNumber)
	case actionIndex < 5 && len(f.runningTaskNumbers) < 6:
		f.submitLine("./count")
		f.interruptForegroundTask(0)
	case actionIndex < 8 && len(f.runningTaskNumbers) > 0:
		taskNumber := f.runningTaskNumbers[f.IntN(len(f.runningTaskNumbers))]
		f.submitLine(fmt.Sprint("/fg ", taskNumber))
		f.interruptForegroundTask(taskNumber)
	case len(f.runningTaskNumbers) > 0:
		taskNumber := f.runningTaskNumbers[f.IntN(len(f.runningTaskNumbers))]
		f.ClearOutput()
		if f.runLine(fmt.Sprint("/kill ", taskNumber)); strings.Contains(f.RawOutput(), "has ended") {
			f.runLine("/tasks > tasks")
			f.t.Fatalf("task %d exited before /kill:\n%s\n%s", taskNumber, f.readFile("tasks"), strings.Join(f.actionLog, "\n"))
		}
		f.requireNoError(f.WaitForCondition("the kill notice",
			func() bool { return strings.Contains(f.RawOutput(), fmt.Sprintf("[%d] killed", taskNumber)) }))
		f.checkFinishedTask(taskNumber)
	default:
		f.ClearOutput()
		f.runLine("echo a''nswer")
		if !slices.Contains(readOutputLines(f.fixture), "answer") {
			f.t.Fatalf("echo printed no output:\n%s", f.ScreenText())
		}
	}
}

func (f *randomFixture) interruptForegroundTask(taskNumber int) {
	if !ptytest.HasProcFS() { // without /proc, a key can be lost while bash forks
		f.requireNoError(f.WaitForCondition("output", func() bool { return sequencePattern.MatchString(f.readOutputWithoutRows()) }))
	}
	taskNumber = f.injectClientEvent(taskNumber)
	time.Sleep(time.Duration(f.Int64N(int64(15 * time.Millisecond))))
	key := []string{"ctrl-b", "ctrl-c", "ctrl-z"}[f.IntN(3)]
	f.PressKeys(key)
	f.actionLog = append(f.actionLog, fmt.Sprintf("%s to task %d, after %d", key, taskNumber, f.lastTaskNumber))
	if err := f.WaitForCondition("the prompt", func() bool { return hasLineFinished(f.fixture) }); err != nil {
		f.t.Fatalf("after %q, with %+v: %v", f.actionLog[max(len(f.actionLog)-8, 0):],
			proc.ReadTable().SelectMembers([]proc.Selector{{Leader: f.findSession()}}), err)
	}
	f.checkSequence(strings.Join(sanitize.RenderLines([]byte(f.readOutputWithoutRows())), "\n"), -1)
	switch {
	case key == "ctrl-c" && taskNumber != 0:
		f.checkFinishedTask(taskNumber)
	case key != "ctrl-c" && taskNumber == 0:
		f.lastTaskNumber++
		f.runningTaskNumbers = append(f.runningTaskNumbers, f.lastTaskNumber)
		if expected := fmt.Sprintf("[%d] ", f.lastTaskNumber); !strings.Contains(f.RawOutput(), expected) {
			f.t.Fatalf("the output after %s does not contain %q:\n%s", key, expected, f.ScreenText())
		}
	}
}

func (f *randomFixture) checkFinishedTask(taskNumber int) {
	f.runningTaskNumbers = slices.DeleteFunc(f.runningTaskNumbers, func(n int) bool { return n == taskNumber })
	f.runLine(fmt.Sprintf("/logs %d > log", taskNumber))
	f.checkSequence(f.readFile("log"), 1)
}

var sequencePattern = regexp.MustCompile(`n(\d+)\.`)

// readOutputWithoutRows returns the raw output without dim text, in which task rows repeat numbers.
func (f *randomFixture) readOutputWithoutRows() string {
	return regexp.MustCompile(`\x1b\[2m[^\x1b]*`).ReplaceAllString(f.RawOutput(), "")
}

// checkSequence checks that the numbers in text are consecutive, starting at expectedNumber
// unless that is negative.
func (f *randomFixture) checkSequence(text string, expectedNumber int) {
	for _, match := range sequencePattern.FindAllStringSubmatch(text, -1) {
		var actualNumber int
		if _, _ = fmt.Sscan(match[1], &actualNumber); expectedNumber >= 0 && actualNumber != expectedNumber {
			f.t.Fatalf("the sequence has %d, expected %d:\n%s", actualNumber, expectedNumber, text)
		}
		expectedNumber = actualNumber + 1
	}
}

func (f *randomFixture) listProcesses() []proc.Process {
	return proc.ReadTable().SelectMembers([]proc.Selector{{Leader: f.session}})
}

func (f *randomFixture) waitForIdleProcessCount() {
	isCheckpointOrCommand := func(p proc.Process) bool { return p.Pid != p.Session }
	f.requireNoError(f.WaitForCondition("only the session, its watchdog and two workers", func() bool {
		processes := f.listProcesses()
		return len(processes) == 4 && !slices.ContainsFunc(processes, isCheckpointOrCommand)
	}))
}

func (f *randomFixture) formatFdDirectory() string { return fmt.Sprintf("/proc/%d/fd", f.session.Pid) }

// checkLeaksAndExit checks that cortex leaks no process, descriptor or temporary file, and exits it.
func (f *randomFixture) checkLeaksAndExit() {
	f.runLine("/kill all")
	f.waitForIdleProcessCount()
	const lazyDescriptorCount = 3 // the journal, the spill file and /dev/null are opened on first use
	maxCount := f.initialDescriptorCount + lazyDescriptorCount
	if err := f.WaitForCondition("descriptors to be closed", func() bool { return countFiles(f.formatFdDirectory()) <= maxCount }); err != nil {
		listing, _ := f.newCommand("ls", "-l", f.formatFdDirectory()).Output() // the test fails in any case
		f.t.Fatalf("%v\nexpected at most %d descriptors:\n%s", err, maxCount, listing)
	}
	f.runLine("./count &")
	processes := f.listProcesses()
	f.PressKeys("ctrl-d", "ctrl-d")
	for _, p := range processes {
		f.waitForProcessExit(p.String(), p.ID)
	}
	f.requireNoError(f.WaitForCondition("a restored terminal, and no temporary files",
		func() bool { return f.IsRestored() && countFiles(f.home+"/.tmp") == 1 }))
	f.requireNoError(f.WaitForCondition("cortex to be reaped", func() bool { return chanutil.IsClosed(f.Exited) }))
}

func countFiles(directory string) int {
	entries, _ := os.ReadDir(directory) // macOS has no /proc
	return len(entries)
}
