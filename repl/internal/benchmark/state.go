package main

import (
	"fmt"
	"time"

	"cortex/tasks/proc"
)

// stateRows measure how the cost of preserving bash's state depends on the size of that state.
var stateRows = []row{
	{"A typed-ahead line, with 0 variables and functions", wrapWithRC(buildStateRC(0, 0), measureTypedAheadLine)},
	{"A typed-ahead line, with 1,000 variables and functions", wrapWithRC(buildStateRC(1000, 1000), measureTypedAheadLine)},
	{"A typed-ahead line, with 10,000 variables and functions", wrapWithRC(buildStateRC(10_000, 10_000), measureTypedAheadLine)},
	{"Ctrl-B, or bash's Ctrl-Z, after one second, to the next command's output, with 1,000 functions",
		wrapWithRC(buildStateRC(0, 1000), func(shellCommands [][]string) {
			for _, line := range []string{"/bin/sleep 100", "x=$RANDOM; /bin/sleep 100"} {
				fmt.Println(" ", line)
				compareShells(shellCommands, 10, func(t *terminal) time.Duration { return timeDetach(t, line, time.Second) })
			}
		})},
	{"Checkpoint processes while idle", wrapWithRC(buildStateRC(0, 0), measureCheckpointCount)},
}

// buildStateRC returns an rc file that defines variableCount variables and functionCount functions.
func buildStateRC(variableCount, functionCount int) string {
	return "PS1='sh> '\n" + repeatTemplate(variableCount, "variable_#N='value number #N'\n") +
		repeatTemplate(functionCount, functionTemplate)
}

// measureTypedAheadLine prints the time per line for lineCount lines that are sent in one write. Each
// line assigns a variable, and the last one also prints it.
func measureTypedAheadLine(shellCommands [][]string) {
	const lineCount = 20
	keys := repeatTemplate(lineCount-1, "x=#N\r") + "x=last; echo $x-line\r"
	compareShells(shellCommands, 20, func(t *terminal) time.Duration {
		t.drainOutput(100 * time.Millisecond)
		return t.timeKeys(keys, "last-line", promptMarker) / lineCount
	})
}

// timeDetach runs line for runDuration, and returns the time from Ctrl-B, or Ctrl-Z in bash, to the
// output of the next command. It then kills the job.
func timeDetach(t *terminal, line string, runDuration time.Duration) time.Duration {
	key := "\x1a"
	if t.cmd.Args[0] == "cortex" {
		key = "\x02"
	}
	defer t.timeLine("kill -9 %%; /bin/cat small", "contents", promptMarker)
	t.timeLine(line)
	time.Sleep(runDuration)
	t.drainOutput(0)
	return t.timeKeys(key, promptMarker) + t.timeKeys("/bin/cat small\r", "contents")
}

// measureCheckpointCount prints the number of subshells in each idle shell's process tree, after
// increasing numbers of lines. A checkpoint is a subshell: a forked bash that has not called exec.
// An idle cortex has read and killed its checkpoint, so only the peak shows that they are counted.
func measureCheckpointCount(shellCommands [][]string) {
	for _, args := range shellCommands {
		t := startAndWaitForPrompt(args...)
		root, _ := proc.Lookup(t.cmd.Process.Pid)
		peakCount := 0
		for _, lineCount := range []int{0, 10, 1000} {
			for range lineCount {
				t.timeKeys("x=$RANDOM; /bin/cat small\r", "contents", promptMarker)
				peakCount = max(peakCount, countSubshells(root.ID))
			}
			t.drainOutput(time.Second)
			fmt.Printf("  %-34s %10d\n", fmt.Sprintf("%s, after %d more lines", args[0], lineCount), countSubshells(root.ID))
		}
		fmt.Printf("  %-34s %10d\n", args[0]+", peak between lines", peakCount)
		t.close()
	}
}

func countSubshells(root proc.ID) (count int) {
	for _, p := range proc.ReadTable().SelectMembers([]proc.Selector{{Leader: root}}) {
		if p.IsForkOnly && p.Name == "bash" {
			count++
		}
	}
	return count
}
