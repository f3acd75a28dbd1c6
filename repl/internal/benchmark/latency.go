package main

import (
	"os"
	"path/filepath"
	"time"
)

// promptMarker occurs in the prompt of every measured shell, and in no command.
const promptMarker = "sh>"

var defaultShellCommands = [][]string{
	{"cortex"},
	{"bash", "--rcfile", "bash.rc"},
	{"fish", "--no-config", "-C", "function fish_prompt; echo -n 'sh> '; end; function fish_greeting; end"},
	{"nu", "--config", "config.nu"},
}

// configureReferenceShells writes a minimal prompt configuration for each of the other shells.
func configureReferenceShells() {
	writeFile("bash.rc", "PS1='sh> '\n")
	writeFile("config.nu", `$env.config.show_banner = false; $env.PROMPT_COMMAND = "sh>"; $env.PROMPT_COMMAND_RIGHT = ""; $env.PROMPT_INDICATOR = " "`)
	writeFile(".config/nushell/env.nu", "")
	writeFile("small", "contents\n")
	// If these directories are missing, fish indexes the manual pages in the background.
	for _, directory := range []string{".cache/fish/generated_completions", ".local/share/fish/generated_completions"} {
		panicOnError(os.MkdirAll(filepath.Join(homeDirectory, directory), 0o700))
	}
}

func startAndWaitForPrompt(args ...string) *terminal {
	t := openTerminal(newCommand(args...))
	t.waitForMarkers(promptMarker)
	t.drainOutput(200 * time.Millisecond)
	return t
}

// newShellComparison returns a function that calls measureOnce roundCount times for each shell.
func newShellComparison(roundCount int, measureOnce func(*terminal) time.Duration) func() {
	return func() { compareShells(defaultShellCommands, roundCount, measureOnce) }
}

func compareShells(shellCommands [][]string, roundCount int, measureOnce func(*terminal) time.Duration) {
	var subjects []subject
	for _, args := range shellCommands {
		if isInstalled(args[0]) {
			t := startAndWaitForPrompt(args...)
			defer t.close()
			subjects = append(subjects, subject{args[0], func() time.Duration { return measureOnce(t) }})
		}
	}
	compareSubjects(roundCount, subjects...)
}

var latencyRows = []row{
	{"Start to prompt", newStartupComparison("", promptMarker)},
	{"Start to the first command's output", newStartupComparison("/bin/cat small\r", "contents")},
	{"Key echo", newShellComparison(300, timeKeyEcho)},
	{"Enter to next prompt", newShellComparison(150, timeEnterToPrompt)},
	{"Ctrl-C to prompt", newShellComparison(40, timeInterrupt)},
	{"A Python line", measurePythonLine},
	{"An agent's first word", measureAgentLatency},
}

// newStartupComparison returns a function that times each shell from its start to its first prompt or,
// if keys is not empty, until marker appears after keys are typed.
func newStartupComparison(keys, marker string) func() {
	return func() {
		var subjects []subject
		for _, args := range defaultShellCommands {
			subjects = append(subjects, subject{args[0], func() time.Duration {
				time.Sleep(30 * time.Millisecond)
				startTime := time.Now()
				t := openTerminal(newCommand(args...))
				defer t.close()
				t.waitForMarkers(promptMarker)
				if keys != "" {
					t.timeKeys(keys, marker)
				}
				return time.Since(startTime)
			}})
		}
		compareSubjects(40, subjects...)
	}
}

func timeKeyEcho(t *terminal) time.Duration {
	t.echoCount++
	key := []string{"Z", "Q"}[t.echoCount%2] // a key that replaces the same key within one frame is not drawn
	duration := t.timeKeys(key, key)
	t.drainOutput(2 * time.Millisecond)
	t.sendKeys("\x7f")
	t.readOutput(time.Second)
	t.drainOutput(2 * time.Millisecond)
	return duration
}

func timeEnterToPrompt(t *terminal) time.Duration {
	return t.timeLine("/bin/cat small", "contents", promptMarker)
}

func timeInterrupt(t *terminal) time.Duration {
	t.timeLine("/bin/sleep 100")
	t.drainOutput(60 * time.Millisecond)
	return t.timeKeys("\x03", promptMarker)
}

func measurePythonLine() {
	if !isInstalled("python3") {
		return
	}
	const line = "sum(n * n for n in range(20))"
	const value = "2470"
	idleTerminal := openTerminal(newCommand("cortex", "--mode", "py"))
	busyTerminal := openTerminal(newCommand("cortex", "--mode", "py"))
	pythonTerminal := openTerminal(newCommand("python3", "-i"))
	for _, t := range []*terminal{idleTerminal, busyTerminal, pythonTerminal} {
		defer t.close()
		t.waitForMarkers(">")
	}
	busyTerminal.timeLine("import time; time.sleep(600) &", "started")
	compareSubjects(150,
		subject{"cortex", func() time.Duration { return idleTerminal.timeLine(line, value, "py>") }},
		subject{"cortex, beside a sleeping task", func() time.Duration { return busyTerminal.timeLine(line, value, "py>") }},
		subject{"python3 -i", func() time.Duration { return pythonTerminal.timeLine(line, value, ">>>") }})
}

func measureAgentLatency() {
	writeFile("agent.toml", "[ask]\nagent = 'plain'\ncommand = ['/bin/cat', 'small']\n")
	t := startAndWaitForPrompt("cortex", "--config", "agent.toml")
	defer t.close()
	compareSubjects(100,
		subject{"cortex", func() time.Duration { return t.timeLine("/ask why", "contents") }},
		subject{"/bin/cat alone", func() time.Duration {
			time.Sleep(10 * time.Millisecond) // the same delay as in timeLine
			return timeCommand(newCommand("/bin/cat", "small"))
		}})
}
