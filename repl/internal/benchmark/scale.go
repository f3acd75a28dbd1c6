package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cortex/tasks/proc"
)

var scaleRows = []row{
	{"No tasks", func() {
		t := startAndWaitForPrompt("cortex")
		defer t.close()
		measureResourceUsage(t)
	}},
	{"1,000 sleeping tasks", measureThousandTasks},
	{"Floods", measureHighVolumeOutput},
	{"A paste", newScalingMeasurement(100_000, "%d bytes", measurePaste)},
	{"Completion", newScalingMeasurement(10_000, "%d files", measureCompletion)},
	{"History and journal", newScalingMeasurement(10_000, "%d lines", measureHistory)},
	{"Piped Python lines", newScalingMeasurement(1000, "%d lines", func(label string, count int) {
		cmd := newCommand("cortex", "--mode", "py")
		cmd.Stdin = strings.NewReader(repeatTemplate(count, "x = #N\n"))
		printDuration(label, timeCommand(cmd))
	})},
	{"Script jobs mixed with Python lines", newScalingMeasurement(100, "%d jobs", func(label string, count int) {
		cmd := newCommand("cortex")
		cmd.Stdin = strings.NewReader(repeatTemplate(count, "sleep 1000 &\n/py x = #N\n") + "exit 0\n")
		printDuration(label, timeCommand(cmd))
	})},
	{"A typed loop of external commands", newScalingMeasurement(1000, "%d rounds", func(label string, count int) {
		var c comparison
		for _, args := range defaultShellCommands[:2] {
			t := startAndWaitForPrompt(args...)
			c.printResult(label+", "+args[0],
				t.timeLine(fmt.Sprintf("for i in {1..%d}; do /bin/true; done; /bin/cat small", count), "contents", promptMarker))
			t.close()
		}
	})},
}

// newScalingMeasurement returns a function that calls measure with baseSize and with 10*baseSize.
func newScalingMeasurement(baseSize int, format string, measure func(label string, size int)) func() {
	return func() {
		for _, size := range []int{baseSize, 10 * baseSize} {
			measure(fmt.Sprintf(format, size), size)
		}
	}
}

// sumProcField sums the number after field, such as "Pss:", over the files that match pattern.
func sumProcField(pattern, field string) (sum int) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if match := regexp.MustCompile(`(?m)^` + field + `\s*(\d+)`).FindSubmatch(text); match != nil {
			value, _ := strconv.Atoi(string(match[1]))
			sum += value
		}
	}
	return sum
}

// findSessionPid returns the pid of the session that the client on t has started.
func findSessionPid(t *terminal) int {
	client, _ := proc.Lookup(t.cmd.Process.Pid)
	return proc.ReadTable().SelectMembers([]proc.Selector{{Leader: client.ID}})[1].Pid
}

// measureCPUPercent returns the CPU usage of pid while action runs, as a percentage of one core.
func measureCPUPercent(pid int, action func()) (percent float64) {
	readCPUTime := func() int { return sumProcField(fmt.Sprintf("/proc/%d/task/*/schedstat", pid), "") }
	initialCPUTime := readCPUTime()
	startTime := time.Now()
	action()
	return 100 * float64(readCPUTime()-initialCPUTime) / float64(time.Since(startTime))
}

// measureResourceUsage prints the memory and idle CPU usage of the session on t. Without /proc, both are
// zero.
func measureResourceUsage(t *terminal) {
	const windowSeconds = 10
	procDirectory := fmt.Sprint("/proc/", findSessionPid(t))
	readCounters := func() (nanoseconds, contextSwitchCount int) {
		return sumProcField(procDirectory+"/task/*/schedstat", ""), sumProcField(procDirectory+"/task/*/status",
			"voluntary_ctxt_switches:")
	}
	cpuTimeBefore, initialContextSwitchCount := readCounters()
	for startTime := time.Now(); time.Since(startTime) < windowSeconds*time.Second; {
		t.drainOutput(100 * time.Millisecond)
	}
	cpuTimeAfter, contextSwitchCount := readCounters()
	totalPSS := 0
	client, _ := proc.Lookup(t.cmd.Process.Pid)
	for _, p := range proc.ReadTable().SelectMembers([]proc.Selector{{Leader: client.ID}}) {
		if p.Name != "sleep" {
			totalPSS += sumProcField(fmt.Sprintf("/proc/%d/smaps_rollup", p.Pid), "Pss:")
		}
	}
	fmt.Printf("  resident %.1f MB; with the client, shells and watchdog %.1f MB (PSS); idle CPU %.2f%%; %d thread wake-ups a second\n",
		float64(sumProcField(procDirectory+"/status", "VmRSS:"))/1000, float64(totalPSS)/1000,
		float64(cpuTimeAfter-cpuTimeBefore)/1e7/windowSeconds, (contextSwitchCount-initialContextSwitchCount)/windowSeconds)
	printDuration("key echo", measureMedian(101, func() time.Duration { return timeKeyEcho(t) }))
}

func measureThousandTasks() {
	t := startAndWaitForPrompt("cortex")
	defer t.close()
	for range 1000 {
		t.timeKeys("/bin/sleep 600 &\r", "started", promptMarker)
	}
	t.timeKeys("/bin/cat small\r", "contents", promptMarker)
	time.Sleep(5 * time.Second) // ports are sampled more often after a start
	measureResourceUsage(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0") // cortex skips the port scan if there is no listening socket
	panicOnError(err)
	defer func() { _ = listener.Close() }()
	printDuration("/tasks", measureMedian(5, func() time.Duration { return t.timeLine("/tasks", "[1000]", promptMarker) }))
	printDuration("cortex tasks", measureMedian(5, func() time.Duration { return timeCommand(newCommand("cortex", "tasks")) }))
	printDuration("menu", t.timeKeys("\x03", "Running Tasks"))
	printDuration("kill all", t.timeKeys("\x03", "killed 1000 tasks", "m0 tasks"))
}

func measureHighVolumeOutput() {
	t := startAndWaitForPrompt("cortex")
	defer t.close()
	for _, taskCount := range []int{1, 19} {
		for range taskCount {
			t.timeLine("yes a line of output &", "started", promptMarker)
		}
		time.Sleep(4 * time.Second)
		printDuration(fmt.Sprintf("key echo, %d more flooding", taskCount),
			measureMedian(101, func() time.Duration { return timeKeyEcho(t) }))
	}
	t.timeLine("/kill all", "m0 tasks")
	t.timeLine("head -c 1000000000 /dev/zero &", "done")
	fmt.Printf("  peak resident, after one line of 1 GB too: %.1f MB\n",
		float64(sumProcField(fmt.Sprintf("/proc/%d/status", findSessionPid(t)), "VmHWM:"))/1000)
	printDuration("/logs of 64 MiB, piped", t.timeLine("/logs 21 | cat small - | wc -c; cat small", "contents"))
	printDuration("/logs of 64 MiB, shown", t.timeLine("/logs 21", "\x1b]133;D"))
}

func measurePaste(label string, byteCount int) {
	t := startAndWaitForPrompt("cortex")
	defer t.close()
	printDuration(label, t.timeKeys("\x1b[200~"+repeatTemplate(byteCount/10,
		"echo #N;;\n")[:byteCount-7]+"THE-END\x1b[201~", "THE-END"))
	printDuration("  key echo after it", measureMedian(31, func() time.Duration { return timeKeyEcho(t) }))
}

func measureCompletion(label string, fileCount int) {
	for i := range fileCount {
		writeFile(fmt.Sprintf("files%d/file-%d.txt", fileCount, i), "")
	}
	fmt.Println(" ", label)
	compareShells(defaultShellCommands[:2], 5, func(t *terminal) time.Duration {
		return timeCompletion(t, fmt.Sprintf("cat files%d/f", fileCount), "ile-")
	})
}

func measureHistory(label string, lineCount int) {
	const commonFields = `{"v":1,"time":"2020-01-01T00:00:00Z","mode":"sh","dir":"/home/project","text":"echo entry-#N.",`
	writeFile(".local/state/cortex/journal.jsonl",
		repeatTemplate(lineCount, commonFields+`"event":"line"}`+"\n"+commonFields+`"event":"start"}`+"\n"+commonFields+`"event":"end","status":0}`+"\n"))
	writeFile("history", repeatTemplate(lineCount, "echo entry-#N.\n"))
	writeFile("history.rc", "PS1='sh> ' HISTFILE=~/history HISTSIZE=-1 HISTFILESIZE=-1\n")
	fmt.Println(" ", label, "- Ctrl-R to the oldest, then key echo after a prefix of all")
	shellCommands := [][]string{{"cortex"}, {"bash", "--rcfile", "history.rc"}}
	compareShells(shellCommands, 20, func(t *terminal) time.Duration {
		t.sendKeys("\x12")
		t.drainOutput(20 * time.Millisecond)
		defer t.timeKeys("\x07", promptMarker)
		return t.timeKeys("entry-0.", "echo ", "entry-0.")
	})
	compareShells(shellCommands, 100, func(t *terminal) time.Duration {
		t.timeKeys("\x15echo entry-", "-")
		t.drainOutput(5 * time.Millisecond)
		return t.timeKeys("Z", "Z")
	})
	t := startAndWaitForPrompt("cortex")
	defer t.close()
	printDuration("Up", t.timeKeys("\x1b[A", "entry-"))
	printDuration("/journal TEXT", t.timeLine("\x15/journal entry-0.", "echo entry-0."))
	writeFile(".local/state/cortex/journal.jsonl", "")
}
