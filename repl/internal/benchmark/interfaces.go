package main

import (
	"fmt"
	"strings"
	"time"
)

var interfaceRows = []row{
	{"Task commands through each interface", newScalingMeasurement(10, "%d tasks", measureTaskCommands)},
}

// commandEndMarker is what cortex prints at a terminal after a successful command.
const commandEndMarker = "\x1b]133;D;0"

// measureTaskCommands times each task command through each interface, beside taskCount tasks whose
// logs have 100 lines for each task.
func measureTaskCommands(label string, taskCount int) {
	promptTerminal := startAndWaitForPrompt("cortex")
	defer promptTerminal.close()
	scriptTerminal := openTerminal(newCommand("sh", "-c", "cat | cortex"))
	defer scriptTerminal.close()
	timeScriptLine := func(line string) time.Duration {
		return scriptTerminal.timeKeys(line+"\necho status-$?\n", "status-0")
	}
	timeScriptLine("/tasks") // a job has a log only after the first command of cortex
	writeFile("server", fmt.Sprintf("#!/bin/sh\nseq %d; echo ready; exec sleep 600\n", 100*taskCount))
	for number := 1; number <= taskCount; number++ {
		for _, line := range []string{"./server &", fmt.Sprintf("/wait %d --text ready", number)} {
			promptTerminal.timeLine(line, commandEndMarker)
			timeScriptLine(line)
		}
	}
	scriptTerminal.drainOutput(100 * time.Millisecond)

	fmt.Printf("  %-22s%12s%12s%12s%12s%14s\n", label, "typed", "pasted", "after &&", "piped", "command line")
	for _, command := range []string{"tasks", "logs -n 20 1", "logs 1", "logs -n 20 all", "name 1 web", "wait 1 --text ready", "restart 1"} {
		measureInMilliseconds := func(measureOnce func() time.Duration) float64 {
			return measureMedian(15, measureOnce).Seconds() * 1000
		}
		timePromptLine := func(line string) float64 {
			return measureInMilliseconds(func() time.Duration { return promptTerminal.timeLine(line, commandEndMarker) })
		}
		fmt.Printf("  %-22s%12.1f%12.1f%12.1f%12.1f%14.1f\n", command,
			timePromptLine("/"+command),
			timePromptLine("\x1b[200~/"+command+"\x1b[201~"),
			timePromptLine("true && /"+command),
			measureInMilliseconds(func() time.Duration { return timeScriptLine("/" + command) }),
			measureInMilliseconds(func() time.Duration { return timeCommand(newCommand(strings.Fields("cortex " + command)...)) }))
	}
}
