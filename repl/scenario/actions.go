package scenario

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/proc"
)

// startCortex starts cortex with call.args, which are environment assignments followed by flags,
// and waits until it is ready for a line.
func startCortex(call invocation) error {
	index := 0
	for index < len(call.args) && strings.Contains(call.args[index], "=") && call.args[index][0] != '-' {
		index++
	}
	call.args = slices.Concat(call.args[:index], []string{"cortex"}, call.args[index:])
	if err := startProgram(call); err != nil {
		return err
	}
	return ptytest.WaitForStartup(call.Terminal)
}

// startProgram closes the selected terminal, and runs env(1) with call.args on a new one.
func startProgram(call invocation) (err error) {
	if call.Terminal != nil {
		call.Close()
	}
	configPath := call.script.Getenv("WORK") + "/.config/cortex/config.toml"
	if index := slices.Index(call.args, "--config"); index >= 0 {
		configPath = call.script.MkAbs(call.args[index+1])
	}
	if err := ptytest.DisableTaskRows(configPath); err != nil {
		return err
	}
	cmd := exec.Command("env", call.args...)
	cmd.Env = call.env
	cmd.Dir = call.script.MkAbs(".")
	call.Terminal, err = ptytest.Start(cmd)
	return err
}

func runLine(call invocation) error { return call.RunLine(call.args[0]) }

// submitLine types a line at a prompt, and waits only until cortex starts it.
func submitLine(call invocation) error {
	if err := ptytest.WaitForPrompt(call.Terminal); err != nil {
		return err
	}
	countStartedLines := func() int { return strings.Count(call.RawOutput(), "\x1b]133;C") }
	initialCount := countStartedLines()
	call.SendText(call.args[0] + "\r")
	return call.WaitForCondition("the line to start", func() bool { return countStartedLines() > initialCount })
}

func finishLine(call invocation) error {
	return call.FinishLine(func() { call.PressKeys(call.args...) })
}

// typeText sends its argument, after it decodes Go's escape sequences and \e.
func typeText(call invocation) error {
	keys, err := strconv.Unquote(`"` + strings.NewReplacer(`"`, `\"`, `\e`, `\x1b`).Replace(call.args[0]) + `"`)
	call.SendText(keys)
	return err
}

func pressKeys(call invocation) error {
	call.PressKeys(call.args...)
	return nil
}

// pasteFile sends the contents of a file, without the final newline, as a bracketed paste.
func pasteFile(call invocation) error {
	text := strings.TrimSuffix(call.script.ReadFile(call.args[0]), "\n")
	call.SendText("\x1b[200~" + strings.ReplaceAll(text, "\n", "\r") + "\x1b[201~")
	return nil
}

func resizeTerminal(call invocation) error {
	var columnCount, rowCount int
	_, err := fmt.Sscanf(call.args[0], "%dx%d", &columnCount, &rowCount)
	call.Resize(columnCount, rowCount)
	return err
}

func closeTerminal(call invocation) error {
	call.HangUp()
	return nil
}

// selectTerminal makes the named terminal the target of subsequent commands.
func selectTerminal(call invocation) error {
	call.terminals[call.terminalName] = call.Terminal
	call.terminalName = call.args[0]
	call.Terminal = call.terminals[call.terminalName]
	return nil
}

func blockOutput(call invocation) error {
	call.SetOutputBlocked(call.args[0] == "on")
	return nil
}

// sendSignal signals the terminal's program, or the process of a pid file. After SIGSTOP it
// waits until the process has stopped.
func sendSignal(call invocation) error {
	signal := unix.SignalNum("SIG" + call.args[0])
	program, _ := proc.Lookup(call.Cmd.Process.Pid)
	target := program.ID
	if len(call.args) > 1 {
		pidFile := call.args[1]
		if err := waitForProcessState(call, pidFile, true); err != nil {
			return err
		}
		target = call.processes[pidFile]
	}
	if err := target.Signal(signal); err != nil || signal != syscall.SIGSTOP {
		return err
	}
	return call.WaitForCondition("the process to stop", target.IsStopped)
}

// saveSessionID stores the session ID in the variable and the file NAME, and the client's pid
// in the file NAME.client.
func saveSessionID(call invocation) error {
	name := call.args[0]
	if err := call.RunLine("/sh echo $CORTEX_SESSION >~/" + name); err != nil {
		return err
	}
	path := call.script.MkAbs(name)
	id := strings.TrimSpace(call.script.ReadFile(path))
	call.script.Setenv(name, id)
	pid, _ := strconv.Atoi(id)
	session, _ := proc.Lookup(pid)
	return os.WriteFile(path+".client", []byte(strconv.Itoa(session.Parent)), 0o600)
}

// saveScreenshot writes the screen as SVG to the path in an environment variable, if that is set.
func saveScreenshot(call invocation) error {
	if path := os.Getenv(call.args[0]); path != "" {
		return os.WriteFile(path, []byte(call.RenderSVG()), 0o644)
	}
	return nil
}

// sleepForDuration sleeps for call.args[0], so that a timeout in cortex expires, such as the one
// that resets the count of consecutive Ctrl-C presses.
func sleepForDuration(call invocation) error {
	duration, err := time.ParseDuration(call.args[0])
	time.Sleep(duration)
	return err
}
