package main

import (
	"os"
	"strings"
	"time"
)

// bashRows measure the features that depend on the user's ~/.bashrc.
var bashRows = []row{
	{"Enter to a key's echo, with a prompt that takes 40 ms",
		wrapWithRC("PROMPT_COMMAND='sleep 0.04'; PS1='sh> '", func(shellCommands [][]string) {
			compareShells(shellCommands, 30, func(t *terminal) time.Duration {
				t.drainOutput(80 * time.Millisecond)
				duration := t.timeLine("/bin/cat small", "contents", promptMarker) + t.timeKeys("Z", "Z")
				t.sendKeys("\x7f")
				return duration
			})
		})},
	{"Tab, with a lived-in rc file", wrapWithRC(buildTypicalRC(), func(shellCommands [][]string) {
		compareShells(shellCommands, 40, func(t *terminal) time.Duration { return timeCompletion(t, "git chec", "kout") })
		compareShells(shellCommands, 40, func(t *terminal) time.Duration { return timeCompletion(t, "cat sma", "ll") })
	})},
	{"Enter to next prompt, with a lived-in rc file",
		wrapWithRC(buildTypicalRC(), func(shellCommands [][]string) { compareShells(shellCommands, 60, timeEnterToPrompt) })},
	{"Ten lines typed ahead, with a lived-in rc file", wrapWithRC(buildTypicalRC(), func(shellCommands [][]string) {
		compareShells(shellCommands, 20, func(t *terminal) time.Duration {
			t.drainOutput(50 * time.Millisecond)
			return t.timeKeys(strings.Repeat("/bin/true\r", 9)+"/bin/cat small\r", "contents", promptMarker)
		})
	})},
	{"Ctrl-B, or bash's Ctrl-Z, to the next command's output, with a lived-in rc file",
		wrapWithRC(buildTypicalRC(), func(shellCommands [][]string) {
			compareShells(shellCommands, 20,
				func(t *terminal) time.Duration { return timeDetach(t, "/bin/sleep 100", 60*time.Millisecond) })
		})},
	{"A job's start, with a 10 MB variable",
		wrapWithRC("PS1='sh> '; large=$(head -c 10000000 /dev/zero | tr '\\0' x)", func(shellCommands [][]string) {
			compareShells(shellCommands, 20, func(t *terminal) time.Duration {
				t.drainOutput(300 * time.Millisecond)
				return t.timeLine("/bin/cp small copy &") + timeFileCreation("copy")
			})
		})},
}

const functionTemplate = "function_#N() { if [ -n \"$1\" ]; then echo \"this is function number #N\"; else return 1; fi; }\n"

// buildTypicalRC returns an rc file that sources $CORTEX_BENCHMARK_RC, or, if that is unset, defines
// bash-completion, 1,000 functions and a PROMPT_COMMAND.
func buildTypicalRC() string {
	if file := os.Getenv("CORTEX_BENCHMARK_RC"); file != "" {
		return ". " + file + "\nPROMPT_COMMAND+=$'\\nPS1=\"sh> \"'"
	}
	return ". /usr/share/bash-completion/bash_completion\nPROMPT_COMMAND='status=$?' PS1='\\w sh> '\n" +
		repeatTemplate(1000, functionTemplate)
}

// wrapWithRC returns a function that calls measure for cortex and bash, with rc as ~/.bashrc.
func wrapWithRC(rc string, measure func(shellCommands [][]string)) func() {
	return func() {
		writeFile(".bashrc", rc+"\n")
		defer writeFile(".bashrc", "")
		measure([][]string{{"cortex"}, {"bash"}})
	}
}

func timeCompletion(t *terminal, inputText, completion string) time.Duration {
	t.sendKeys("\x15" + inputText)
	t.drainOutput(20 * time.Millisecond)
	return t.timeKeys("\t", completion)
}

// timeFileCreation returns the time until the file name exists, and removes the file.
func timeFileCreation(name string) time.Duration {
	startTime := time.Now()
	for os.Remove(homeDirectory+"/"+name) != nil && time.Since(startTime) < 20*time.Second {
		time.Sleep(20 * time.Microsecond)
	}
	return time.Since(startTime)
}
