package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

var taskRowRows = []row{
	{"Task rows: key echo, then Enter, beside 5 silent tasks", compareRowSettings},
	{"Task rows: key echo and Enter while 20 tasks flood", measureRowsUnderFlood},
	{"Task rows: from output to the row", measureRowLatency},
	{"Task rows: idle with 5 silent tasks", measureIdleRows},
}

// startWithTasks starts cortex with statusSettings under [status], and runs line taskCount times.
func startWithTasks(statusSettings string, taskCount int, line string) *terminal {
	writeFile("rows.toml", "[status]\n"+statusSettings+"\n")
	t := startAndWaitForPrompt("cortex", "--config", "rows.toml")
	for range taskCount {
		t.timeLine(line, "started", promptMarker)
	}
	return t
}

// compareRowSettings times key echo and Enter beside 5 silent tasks, alternately with rows and without.
func compareRowSettings() {
	const line = "/bin/sh -c 'echo GET /health 200 2ms; exec sleep 600' &"
	withRows := startWithTasks("", 5, line)
	defer withRows.close()
	withoutRows := startWithTasks("task_rows = 0", 5, line)
	defer withoutRows.close()
	for _, measureOnce := range []func(*terminal) time.Duration{timeKeyEcho, timeEnterToPrompt} {
		compareSubjects(200,
			subject{"cortex, 5 rows", func() time.Duration { return measureOnce(withRows) }},
			subject{"cortex, task_rows = 0", func() time.Duration { return measureOnce(withoutRows) }})
	}
}

// measureRowsUnderFlood times key echo and Enter while 20 tasks print continuously, with rows and then without.
func measureRowsUnderFlood() {
	for _, setting := range []string{"task_rows = 5", "task_rows = 0"} {
		t := startWithTasks(setting, 20, "yes a line of output &")
		time.Sleep(4 * time.Second)
		printDuration("key echo, "+setting, measureMedian(301, func() time.Duration { return timeKeyEcho(t) }))
		printDuration("Enter, "+setting, measureMedian(101, func() time.Duration { return timeEnterToPrompt(t) }))
		t.timeLine("/kill all", "m0 tasks")
		t.close()
	}
}

func measureRowLatency() {
	path := filepath.Join(homeDirectory, "rows.fifo")
	panicOnError(syscall.Mkfifo(path, 0o600))
	fifo, err := os.OpenFile(path, os.O_RDWR, 0)
	panicOnError(err)
	defer func() { _ = fifo.Close() }()
	t := startWithTasks("", 1, "cat rows.fifo &")
	defer t.close()
	var maxDuration time.Duration
	lineNumber := 0
	printDuration("median", measureMedian(101, func() time.Duration {
		lineNumber++
		time.Sleep(time.Duration(lineNumber%50) * time.Millisecond) // covers every phase of the refresh interval
		line := fmt.Sprintf("line-%d.", lineNumber)
		startTime := time.Now()
		_, err := fmt.Fprintln(fifo, line)
		panicOnError(err)
		t.waitForMarkers(line)
		maxDuration = max(maxDuration, time.Since(startTime))
		return time.Since(startTime)
	}))
	printDuration("maximum", maxDuration)
}

func measureIdleRows() {
	const line = "/bin/sleep 600 &"
	t := startWithTasks("", 5, line)
	time.Sleep(5 * time.Second) // ports are sampled more often after a start
	measureResourceUsage(t)
	t.close()

	t = startWithTasks(`widgets = ["mode", "tasks", "cwd"]`, 5, line) // the load widget would change
	defer t.close()
	t.drainOutput(500 * time.Millisecond)
	t.readOutput(5 * time.Second)
	fmt.Printf("  %d bytes written to the terminal in 5 s\n", len(t.pendingOutput))
}
