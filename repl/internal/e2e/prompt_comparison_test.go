package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v3/process"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
)

// A promptCase is a sequence of steps that runs in `bash -i` and in cortex, each with a separate home
// directory. After the terminals are closed, the files, the shell state and the surviving processes
// must be equal. To compare a value, append it to ~/log in a step.
type promptCase struct {
	name           string
	rc             string // ~/.bashrc
	files          map[string]string
	steps          []step
	minBashVersion int // major*100 + minor of the oldest bash that runs the case correctly
	maxBashVersion int // of the newest one, or 0
	requiresProcFS bool
}

// A step is one user action or one wait.
type step struct {
	name    string
	execute func(*shellFixture)
}

// A shellFixture runs a promptCase in bash or in cortex.
type shellFixture struct {
	*fixture
	isBash           bool
	blockingCommands map[string]proc.ID
	observations     map[string]string // the values to compare, by name
	expected         map[string]string // the observations of bash; nil if isBash
}

// runLines submits each of texts, and waits for the next prompt after each.
func runLines(texts ...string) step {
	return step{strings.Join(texts, "\n"), func(f *shellFixture) {
		for _, text := range texts {
			f.runLine(text)
		}
	}}
}

// finishWithKeys sends input, which must complete one line, and waits for the next prompt.
func finishWithKeys(input string) step {
	return step{fmt.Sprintf("finish with keys %q", input),
		func(f *shellFixture) { f.requireNoError(f.FinishLine(func() { f.SendText(input) })) }}
}

// typeText sends input without waiting.
func typeText(input string) step {
	return step{fmt.Sprintf("type %q", input), func(f *shellFixture) { f.SendText(input) }}
}

// expectScreen waits until the screen matches pattern.
func expectScreen(pattern string) step {
	return step{"expect screen " + pattern, func(f *shellFixture) { f.expectScreen(pattern) }}
}

// expectFile waits until the contents of file match pattern.
func expectFile(file, pattern string) step {
	expected := regexp.MustCompile("(?m)" + pattern)
	return step{"expect file " + pattern, func(f *shellFixture) {
		f.requireNoError(f.WaitForCondition(pattern+" in "+file, func() bool { return expected.MatchString(f.readFile(file)) }))
	}}
}

// blockingCommandScript implements `hold NAME [STATUS [drain]]`, a blocking command: it blocks on a FIFO,
// acknowledges each "ping", writes to its terminal on "print", and exits with STATUS on any other
// message. With drain, it first waits for EOF on stdin, so the writer has exited when it has started.
const blockingCommandScript = `#!/bin/sh
at=$HOME/.blocking/$1
mkfifo "$at.in" && exec 3<>"$at.in"
[ "$3" != drain ] || cat
echo $$ >"$at"
while read -r word <&3; do
	case $word in
	ping) echo >>"$at.out" ;;
	print) echo "output of $1" >/dev/tty ;;
	*) break ;;
	esac
done
exit "${2:-0}"
`

var blockingCommandPattern = regexp.MustCompile(`hold (\w+)`)

// expectStarted waits until the blocking command name has started.
func expectStarted(name string) step {
	return step{"expect started " + name, func(f *shellFixture) { f.blockingCommands[name] = f.waitForPidFile(".blocking/" + name) }}
}

func (f *shellFixture) waitForBlockingCommands(line string) {
	for _, match := range blockingCommandPattern.FindAllStringSubmatch(line, -1) {
		expectStarted(match[1]).execute(f)
	}
}

// startJob runs line, which starts blocking commands in the background, and waits until they have started.
func startJob(line string) step {
	return step{line, func(f *shellFixture) {
		f.runLine(line)
		f.waitForBlockingCommands(line)
	}}
}

// runAndPressKey submits line, waits for its blocking commands to start, presses key and waits for the prompt.
// With Ctrl-B, the first top-level command of line must be the one that blocks.
func runAndPressKey(line, key string) step {
	if key == "ctrl-b" {
		return runAndDetach("", line)
	}
	return step{line + "  <" + key + ">", func(f *shellFixture) { f.interruptLine(line, key) }}
}

// runAndDetach submits prefix+remainder, and presses Ctrl-B while the first command of remainder blocks.
// prefix is empty or ends in a list operator. bash has no Ctrl-B, so it runs the documented equivalent:
// prefix in the foreground, and remainder as a background job.
func runAndDetach(prefix, remainder string) step {
	return step{prefix + remainder + "  <ctrl-b>", func(f *shellFixture) {
		if f.isBash {
			startJob(prefix + "{ ( " + remainder + " ) & :; }").execute(f)
		} else {
			f.interruptLine(prefix+remainder, "ctrl-b")
		}
	}}
}

func (f *shellFixture) interruptLine(line, key string) {
	f.SendText(line + "\r")
	f.waitForBlockingCommands(line)
	f.requireNoError(ptytest.WaitForIdle(f.Terminal)) // an earlier signal would not interrupt a builtin such as wait
	f.finishLine(key)
}

// releaseBlockingCommand makes the blocking command name exit as soon as it is not stopped.
func releaseBlockingCommand(name string) step {
	return step{"release " + name, func(f *shellFixture) { f.sendToBlockingCommand(name, "end") }}
}

// releaseDuringBuiltin applies builtin, which is fg or wait, to the running blocking command name, and makes the
// blocking command exit once that cannot change the result. Neither builtin finds a job that has ended too early.
func releaseDuringBuiltin(builtin, name string) step {
	markerFile := ".blocking/" + name + ".marker"
	line := "echo >~/" + markerFile + "; " + builtin + " " + formatJobSpec(name)
	return step{line + "  <release>", func(f *shellFixture) {
		f.requireNoError(f.FinishLine(func() {
			f.SendText(line + "\r")
			expectFile(markerFile, `\n`).execute(f)
			if f.isBash {
				f.waitUntilBashSleeps()
			} else if builtin == "fg" { // cortex displays the output of a task only in the foreground
				f.sendToBlockingCommand(name, "print")
				f.expectScreen("output of " + name)
			}
			f.sendToBlockingCommand(name, "end")
		}))
	}}
}

// releaseDuringLine submits line, and makes the blocking command name exit once the shell is blocked in line.
func releaseDuringLine(line, name string) step {
	return step{line + "  <release " + name + ">", func(f *shellFixture) {
		f.requireNoError(f.FinishLine(func() {
			f.SendText(line + "\r")
			f.expectScreen(regexp.QuoteMeta(line))
			expectStarted(name).execute(f)
			f.requireNoError(ptytest.WaitForIdle(f.Terminal))
			f.sendToBlockingCommand(name, "end")
		}))
	}}
}

// expectRunning waits until the blocking command name acknowledges a ping.
func expectRunning(name string) step {
	return step{"expect running " + name, func(f *shellFixture) {
		f.requireNoError(f.WaitForCondition(name+" to be running", func() bool { return f.probeBlockingCommandState(name) == "running" }))
	}}
}

// expectExited waits until the blocking command name has exited.
func expectExited(name string) step {
	return step{"expect exited " + name, func(f *shellFixture) { f.waitForProcessExit(name, f.blockingCommands[name]) }}
}

// exitShell submits line, waits for the shell to exit and records the exit status.
func exitShell(line string) step {
	return step{line, func(f *shellFixture) {
		f.SendText(line + "\r")
		status, err := f.WaitForExit()
		f.requireNoError(err)
		f.observations["exit status"] = fmt.Sprint(status)
	}}
}

// hangUpStep closes the terminal. bash receives SIGHUP first, because it does not signal its jobs
// if it reads EOF before the signal. bash must be blocked in a system call: readline does not handle
// a signal that is delivered immediately before it reads a key.
var hangUpStep = step{"hang up", func(w *shellFixture) {
	if w.isBash {
		w.waitUntilBashSleeps()
		w.requireNoError(w.Cmd.Process.Signal(syscall.SIGHUP))
		_, err := w.WaitForExit()
		w.requireNoError(err)
	}
	w.HangUp()
	_, err := w.WaitForExit()
	w.requireNoError(err)
}}

func (f *shellFixture) waitUntilBashSleeps() {
	f.requireNoError(f.WaitForCondition("bash to block in a system call", func() bool {
		status, _ := (&process.Process{Pid: int32(f.Cmd.Process.Pid)}).Status() // proc has no run state in the portable build
		return !slices.Contains(status, process.Running) && !slices.Contains(status, process.Blocked)
	}))
}

func (f *shellFixture) sendToBlockingCommand(name, message string) {
	fifo, err := os.OpenFile(filepath.Join(f.home, ".blocking", name+".in"), os.O_RDWR|syscall.O_NONBLOCK, 0)
	f.requireNoError(err)
	defer proc.CloseFiles(fifo)
	_, err = fifo.WriteString(message + "\n")
	f.requireNoError(err)
}

// probeBlockingCommandState returns "ended", "running" or "stopped" for the blocking command name. "running" requires a
// reply to a ping, which a process with a fatal signal pending cannot send.
func (f *shellFixture) probeBlockingCommandState(name string) (state string) {
	replyFile := ".blocking/" + name + ".out"
	previousReplies := f.readFile(replyFile)
	f.sendToBlockingCommand(name, "ping")
	f.requireNoError(f.WaitForCondition("the state of "+name, func() bool {
		p, _ := proc.Lookup(f.blockingCommands[name].Pid)
		switch {
		case !f.blockingCommands[name].IsAlive():
			state = "ended"
		case f.readFile(replyFile) != previousReplies:
			state = "running"
		case p.IsStopped() && !chanutil.IsClosed(f.Exited):
			state = "stopped"
		}
		return state != ""
	}))
	return state
}

func (f *shellFixture) recordBlockingCommandStates(phase string) {
	for name := range f.blockingCommands {
		key := "hold " + name + " " + phase
		if f.expected[key] == "ended" { // the watchdog kills it after cortex has exited
			expectExited(name).execute(f)
		}
		f.observations[key] = f.probeBlockingCommandState(name)
	}
}

// dumpStateCommand writes the shell state to ~/state. It includes only the variables and functions whose
// names are one lowercase letter and optional digits.
const dumpStateCommand = `{ echo "status $?"; set +eux; declare -p $(compgen -v | grep -x '[a-z][0-9]*') OLDPWD; ` +
	`declare -f $(compgen -A function | grep -x '[a-z][0-9]*') :; alias; dirs -l; umask; ulimit -Sn; echo "$@"; ` +
	`shopt -p; set +o; trap -p ERR INT USR1 USR2; } >|~/state 2>/dev/null`

// promptMarksRC makes bash print the same OSC 133 prompt marks as cortex.
const promptMarksRC = `PS1='\[\e]133;D\a\e]133;A\a\]$ '`

// runInShell runs the steps and returns the observations: in bash if expected is nil, otherwise in
// cortex.
func (c promptCase) runInShell(t *testing.T, expected map[string]string) map[string]string {
	t.Helper()
	isBash := expected == nil
	f := &shellFixture{fixture: newFixture(t, c.files), isBash: isBash, expected: expected,
		blockingCommands: map[string]proc.ID{}, observations: map[string]string{}}
	f.writeFile(".bashrc", "PATH=$PATH:~/.blocking; shopt -s checkwinsize\n"+c.rc+"\n. ~/.blocking/rc\n")
	f.writeFile(".blocking/rc", "")
	f.writeProgram(".blocking/hold", []byte(blockingCommandScript))
	if isBash {
		f.writeFile(".blocking/rc", promptMarksRC)
		f.startCortex("bash", "-i")
	} else {
		f.startCortex()
	}
	for _, s := range c.steps {
		s.execute(f)
	}
	if !chanutil.IsClosed(f.Exited) {
		f.runLine(dumpStateCommand)
		f.runLine(": hold on") // waits for the PROMPT_COMMAND of the previous line
		f.recordBlockingCommandStates("at the last prompt")
		hangUpStep.execute(f)
	}
	if expected["exit-trap"] != "" { // after SIGHUP, cortex exits without waiting for the EXIT trap
		expectFile("exit-trap", `\n`).execute(f)
	}
	f.recordBlockingCommandStates("after the shell has exited")
	f.recordFiles()
	return f.observations
}

// blockingCommandLinePattern matches the history entries that are not compared, because bash runs a different
// line instead of Ctrl-B.
var blockingCommandLinePattern = regexp.MustCompile(`(?m)^.*hold .*\n`)

func (f *shellFixture) recordFiles() {
	f.requireNoError(fs.WalkDir(os.DirFS(f.home), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".blocking", ".tmp", ".local", ".cache"}, name):
			return fs.SkipDir
		case entry.Type().IsRegular():
			info, err := entry.Info()
			f.requireNoError(err)
			f.observations[name] = info.Mode().String() + "\n" + strings.ReplaceAll(f.readFile(name), f.home, "~")
		}
		return nil
	}))
	f.observations[".bash_history"] = blockingCommandLinePattern.ReplaceAllString(f.observations[".bash_history"], "")
}

func (c promptCase) compareShells(t *testing.T) {
	t.Parallel()
	if c.maxBashVersion != 0 && readBashVersion(t) > c.maxBashVersion {
		t.Skipf("requires bash version %d or older", c.maxBashVersion)
	}
	if readBashVersion(t) < max(c.minBashVersion, 404) {
		t.Skipf("requires bash version %d", max(c.minBashVersion, 404))
	}
	if c.requiresProcFS && !ptytest.HasProcFS() {
		t.Skip("requires /proc")
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("~/.bashrc: %s\nsteps:\n%s", c.rc, c.formatSteps())
		}
	})
	expected := c.runInShell(t, nil)
	actual := c.runInShell(t, expected)
	allObservations := maps.Clone(expected)
	maps.Copy(allObservations, actual)
	for _, name := range slices.Sorted(maps.Keys(allObservations)) {
		if expected[name] != actual[name] {
			t.Errorf("%s differs:\n%s", name, formatFirstDifference(expected[name], actual[name]))
		}
	}
}

func (c promptCase) formatSteps() string {
	var names []string
	for _, s := range c.steps {
		names = append(names, s.name)
	}
	return strings.Join(names, "\n")
}

// formatFirstDifference formats up to 8 lines of each text, from the first line that differs.
func formatFirstDifference(bashText, cortexText string) string {
	expected := strings.Split(bashText, "\n")
	actual := strings.Split(cortexText, "\n")
	index := 0
	for index < min(len(expected), len(actual)) && expected[index] == actual[index] {
		index++
	}
	return fmt.Sprintf("line %d\nbash:   %q\ncortex: %q", index, expected[index:min(index+8, len(expected))],
		actual[index:min(index+8, len(actual))])
}

func readBashVersion(t *testing.T) (version int) {
	t.Helper()
	f := newFixture(t, nil)
	output, err := f.newCommand("bash", "-c", "echo $((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))").Output()
	f.requireNoError(err)
	_, err = fmt.Sscan(string(output), &version)
	f.requireNoError(err)
	return version
}
