package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

var throughputRows = []row{
	{"Foreground output, 50 MB", measureForegroundOutput},
	{"200 background tasks, each", measureBackgroundTasks},
	{"1,000 piped external commands", newScriptComparison(repeatTemplate(1000, "/bin/true #N\n"))},
	{"20,000 piped builtins", newScriptComparison(repeatTemplate(20_000, "x=#N; echo $x\n"))},
	{"A graph of 1,000 steps", measureGraph},
}

func timeCommand(cmd *exec.Cmd) time.Duration {
	startTime := time.Now()
	panicOnError(cmd.Run())
	return time.Since(startTime)
}

var tmuxCommand = []string{"tmux", "-S", "tmux.sock", "-f", "/dev/null"}

// startTmux runs bash in a private tmux server. stopServer terminates the server.
func startTmux() (t *terminal, stopServer func()) {
	t = startAndWaitForPrompt(append(tmuxCommand, "new-session", "bash --rcfile bash.rc")...)
	return t, func() {
		panicOnError(newCommand(append(tmuxCommand, "kill-server")...).Run())
		t.close()
	}
}

func measureForegroundOutput() {
	writeFile("large", repeatTemplate(720_000,
		"#N: a line of the kind that a build or a server prints, more or less\n")[:50_000_000]+"\nTHE-END\n")
	var c comparison
	measureTerminal := func(name string, t *terminal) {
		c.printResult(name, measureMedian(3, func() time.Duration {
			t.timeLine("clear") // otherwise tmux may redraw the previous end marker
			t.drainOutput(100 * time.Millisecond)
			return t.timeLine("/bin/cat large", "THE-END")
		}))
	}
	for _, args := range defaultShellCommands[:2] {
		t := startAndWaitForPrompt(args...)
		measureTerminal(args[0], t)
		t.close()
	}
	if isInstalled("tmux") {
		t, stopTmux := startTmux()
		defer stopTmux()
		measureTerminal("tmux", t)
	}
}

// measureBackgroundTasks submits each line as soon as the prompt appears. The time includes one final
// foreground line, which cortex runs only after all the tasks have started.
func measureBackgroundTasks() {
	const taskCount = 200
	var c comparison
	measureProgram := func(name, line string, t *terminal) {
		startTime := time.Now()
		for range taskCount {
			t.timeKeys(line+"\r", "\n", promptMarker)
		}
		t.timeKeys("/bin/cat small\r", "contents", promptMarker)
		c.printResult(name, time.Since(startTime)/taskCount)
	}
	for _, testCase := range []struct{ program, setUp, line, tearDown string }{
		{"cortex", ":", "/bin/sleep 60 &", ":"},
		{"bash", ":", "/bin/sleep 60 &", "kill $(jobs -p)"},
		{"tmux", "tmux -S tasks.sock -f /dev/null new-session -d", "tmux -S tasks.sock new-window -d /bin/sleep 60",
			"tmux -S tasks.sock kill-server"},
		{"tsp", "export TS_SOCKET=$HOME/ts.sock; tsp -S 200", "tsp /bin/sleep 3", "sleep 4; tsp -K"},
		{"pueue", "pueued & sleep 1; pueue parallel 200", "pueue add /bin/sleep 60", "pueue kill; pueue shutdown"},
	} {
		if isInstalled(testCase.program) {
			shell := defaultShellCommands[1] // the other programs run as commands in bash
			if testCase.program == "cortex" {
				shell = defaultShellCommands[0]
			}
			t := startAndWaitForPrompt(shell...)
			t.timeLine(testCase.setUp+"; /bin/cat small", "contents", promptMarker)
			measureProgram(testCase.program, testCase.line, t)
			t.timeLine(testCase.tearDown+"; /bin/cat small", "contents", promptMarker)
			t.close()
			time.Sleep(time.Second)
		}
	}
}

func newScriptComparison(script string) func() {
	return func() {
		writeFile("script", script)
		var pipeComparison, fileComparison comparison
		for _, shell := range []string{"cortex", "bash"} {
			pipeComparison.printResult("cat script | "+shell, measureMedian(9, func() time.Duration {
				cmd := newCommand(shell)
				cmd.Stdin = strings.NewReader(script)
				return timeCommand(cmd)
			}))
		}
		for _, shell := range []string{"cortex", "bash"} {
			fileComparison.printResult(shell+" < script", measureMedian(9, func() time.Duration {
				file, err := os.Open(filepath.Join(homeDirectory, "script"))
				panicOnError(err)
				defer func() { _ = file.Close() }()
				cmd := newCommand(shell)
				cmd.Stdin = file
				return timeCommand(cmd)
			}))
		}
	}
}

// measureGraph times a binary tree of steps, in which step i depends on step (i-1)/2.
func measureGraph() {
	var graph, makefile strings.Builder
	makefile.WriteString("SHELL := " + findExecutable("bash") + "\nall:" + repeatTemplate(1000, " s#N") + "\n")
	for i := range 1000 {
		var dependencyList, prerequisite string
		if i > 0 {
			prerequisite = fmt.Sprintf("s%d", (i-1)/2)
			dependencyList = "'" + prerequisite + "'"
		}
		fmt.Fprintf(&graph, "[steps.s%d]\nrun = 'true; true'\nneeds = [%s]\n", i, dependencyList)
		fmt.Fprintf(&makefile, "s%d: %s\n\t@true; true\n", i, prerequisite)
	}
	writeFile("graph.toml", graph.String())
	writeFile("Makefile", makefile.String())
	var c comparison
	c.printResult("cortex", measureMedian(5,
		func() time.Duration { return timeCommand(newCommand("cortex", "-c", "/load graph.toml\n/run")) }))
	if isInstalled("make") {
		c.printResult("make -j8", measureMedian(5, func() time.Duration { return timeCommand(newCommand("make", "-j8")) }))
	}
}

func findExecutable(program string) string {
	path, err := exec.LookPath(program)
	panicOnError(err)
	return path
}
