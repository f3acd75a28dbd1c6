package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"cortex/repl/commands"
	"cortex/repl/internal/ptytest"
)

// buildMemoryLimitedCommand returns a command that runs cortex with args under a memory ulimit, so
// that a test fails if cortex buffers input before it checks a size limit.
func buildMemoryLimitedCommand(args ...string) []string {
	limits := "ulimit -s 1024; ulimit -d 1048576; "
	if ptytest.HasRaceDetector() {
		limits = ""
	}
	return append([]string{"bash", "-c", limits + `exec cortex "$@"`, "bash"}, args...)
}

// pipeScript pipes script to cortex, and returns the combined output and the exit status.
func (f *fixture) pipeScript(script string, args ...string) (string, int) {
	cmd := f.newCommand(buildMemoryLimitedCommand(args...)...)
	cmd.Stdin = strings.NewReader(script)
	output, _ := cmd.CombinedOutput() // the exit status is returned
	return string(output), cmd.ProcessState.ExitCode()
}

// It is not parallel, since its load would starve other tests.
func TestTaskCountLimit(t *testing.T) {
	f := newFixture(t, nil).startCortex(buildMemoryLimitedCommand()...)
	f.runLine("for i in {1..999}; do sleep 900 & done")
	f.runLine("sleep 900 &")
	f.expectScreen("1000 tasks")
	f.runLine("sleep 100 &")
	f.expectScreen("1,000 tasks are running, which is the limit")
	f.ClearOutput()
	f.SendText("echo ready; read x; echo \"got $x\"\r")
	f.expectScreen("^ready$")
	f.PressKeys("ctrl-b")
	f.requireNoError(f.WaitForCondition("the task limit error", func() bool { return strings.Contains(f.RawOutput(), "the limit") }))
	f.finishLine("y", "enter")
	f.expectScreen("^got y$")
	f.PressKeys("ctrl-e", "ctrl-c", "ctrl-c") // any other key ends the interval after a slow command in which Ctrl-C is ignored
	f.expectScreen(`killed 1000 tasks\n(?s:.*)sh  0 tasks`)
}

// It is not parallel, since its load would starve other tests.
func TestStatementSizeLimit(t *testing.T) {
	if ptytest.HasRaceDetector() {
		t.Skip("exceeds the wait timeout under the race detector")
	}
	f := newFixture(t, nil).startCortex(buildMemoryLimitedCommand()...)
	f.SendText("kept\x1b[200~" + strings.Repeat("x", 3*commands.MaxStatementBytes) + "\x1b[201~")
	f.expectScreen("exceeds 16 MiB(?s:.*)^sh> kept$")
	f.SendText("\x15\x1b[200~" + strings.Repeat("x", commands.MaxStatementBytes-4) + "LAST\x1b[201~")
	f.expectScreen("LAST$")
	f.SendText("!\r")
	f.expectScreen("exceeds 16 MiB(?s:.*)T!$")

	for _, oversizedStatement := range []string{"echo " + strings.Repeat("x", 2*commands.MaxStatementBytes), "cat >written <<E\n" + strings.Repeat(strings.Repeat("x", 999)+"\n", 40_000) + "E"} {
		output, status := f.pipeScript("echo before\n" + oversizedStatement + "\necho after\n")
		if !strings.HasPrefix(output, "before\ncortex: the input exceeds 16 MiB") || strings.Contains(output, "after") || status != 2 || f.readFile("written") != "" {
			t.Errorf("pipeScript returned status %d and output %.200q, expected status 2 and the size error, with no later statement executed", status, output)
		}
	}
	unterminatedOutput, _ := f.newCommand(append([]string{"sh", "-c", `tr '\0' x </dev/zero | "$@"`, "sh"},
		buildMemoryLimitedCommand()...)...).CombinedOutput()
	if !strings.HasPrefix(string(unterminatedOutput), "cortex: the input exceeds 16 MiB") {
		t.Errorf("output for an unterminated line is %.200q, expected the size error", unterminatedOutput)
	}
	requirePrograms(t, "python3")
	if output, _ := f.pipeScript("/py len('" + strings.Repeat("x", commands.MaxStatementBytes-16) + "')\n"); output != fmt.Sprintln(commands.MaxStatementBytes-16) {
		t.Errorf("output for a statement just below the limit is %.200q, expected its length", output)
	}
}

// It is not parallel, since its load would starve other tests.
func TestSizeErrorFollowsPrecedingOutput(t *testing.T) {
	f := newFixture(t, map[string]string{
		"builtin":  "read -t 1 <>fifo; echo before\n",
		"command":  "sleep 0.3\necho before\n",
		"function": "f() {\n" + strings.Repeat(": "+strings.Repeat("x", 1000)+"\n", 100) + "}\necho before\n",
	})
	f.requireNoError(syscall.Mkfifo(f.home+"/fifo", 0o600))
	// The writer blocks until its first line has run, so cortex reads the remaining input in several chunks.
	const script = `{ echo '/tasks >/dev/null; : >fifo'; cat fifo "$1"; tr '\0' x </dev/zero; } | cortex`
	for _, prefixFile := range []string{"builtin", "command", "function"} {
		cmd := f.newCommand("sh", "-c", script, "sh", prefixFile)
		output, _ := cmd.CombinedOutput() // the exit status is checked below
		if !strings.HasPrefix(string(output), "before\ncortex: the input exceeds 16 MiB") || cmd.ProcessState.ExitCode() != 2 {
			t.Errorf("with prefix file %s: got %v and output %.200q, expected exit status 2 and the size error", prefixFile, cmd.ProcessState, output)
		}
	}
}

func TestGraphAndConfigFileLimits(t *testing.T) {
	t.Parallel()
	buildSteps := func(stepCount int) (text string) {
		for i := range stepCount {
			text += fmt.Sprintf("[steps.s%d]\nrun = 'true'\n", i)
		}
		return text
	}
	padToSize := func(text string, size int) string { return text + "#" + strings.Repeat("x", size-len(text)-1) }
	f := newFixture(t, map[string]string{
		"most.toml": padToSize(buildSteps(1000), 1<<20), "many.toml": buildSteps(1001), "keys.toml": buildSteps(6000),
		"large.toml": padToSize("", 1<<20+1), "config": padToSize("", 1<<20),
	})
	for _, test := range []struct{ script, config, expected string }{
		{"/load most.toml", "config", "s999"},
		{"/load many.toml", "config", "1001 steps, and 1,000 is the limit"},
		{"/load keys.toml", "config", "over 10,000 keys"},
		{"/load large.toml", "config", "larger than 1 MiB"},
		{"/load /dev/zero", "config", "larger than 1 MiB"},
		{"echo ran", "large.toml", "larger than 1 MiB"},
	} {
		if output, _ := f.pipeScript(test.script, "--config", test.config); !strings.Contains(output, test.expected) {
			t.Errorf("%s with %s: output %.200q, expected %q", test.script, test.config, output, test.expected)
		}
	}
}

// It is not parallel, since its load would starve other tests.
func TestLargeOutputHasBoundedLogAndMemory(t *testing.T) {
	f := newFixture(t, nil).startCortex()
	f.runLine("{ echo first; head -c 100000000 /dev/zero | tr '\\0' x; echo; echo last; } &")
	f.runLine("echo typing works")
	f.expectScreen("^typing works$")
	f.expectScreen(`^\[1\] done`)
	f.runLine("/logs 1 > log; echo \"size $(wc -c <log)\"; grep -av xxx log")
	f.expectScreen(`^size +671\d{5}\nfirst\n\[cortex: 31\.\d MiB of output is missing here\]\nlast$`)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", f.findSession().Pid))
	if peakMatch := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); peakMatch != nil && !ptytest.HasRaceDetector() {
		if peakKilobytes, _ := strconv.Atoi(string(peakMatch[1])); peakKilobytes > 50_000 {
			t.Errorf("peak resident memory is %d kB, expected at most 50,000", peakKilobytes)
		}
	}
}

// RLIMIT_FSIZE makes writes fail, as a full disk does.
func TestFullDiskIsNotFatal(t *testing.T) {
	t.Parallel()
	const existingRecord = `{"v":1,"time":"2020-01-01T00:00:00Z","event":"line","mode":"sh","dir":"/","text":"echo earlier"}` + "\n"
	const journalFile = ".local/state/cortex/journal.jsonl"
	f := newFixture(t, map[string]string{journalFile: existingRecord}).startCortex("bash", "-c", "ulimit -f 0; exec cortex")
	f.runLine("seq 100000 &")
	f.expectScreen(`^\[1\] done`)
	f.runLine("/logs 1 | sed -n '2p;$p'")
	f.expectScreen(`of output is missing here\]\n100000$`)
	f.expectScreen("the journal is not being saved")
	if actual := f.readFile(journalFile); actual != existingRecord {
		t.Errorf("the journal is %q, expected it to be unchanged", actual)
	}
}

func TestDescriptorExhaustionPreservesTasks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil).startCortex("bash", "-c", "ulimit -n 80; exec cortex")
	f.runLine("x=kept; sh -c 'echo $$ >first; exec sleep 100' &")
	firstTask := f.waitForPidFile("first")
	for range 20 {
		f.runLine("sleep 100 &")
	}
	f.expectScreen("too many open files: terminate some tasks")
	f.runLine("echo $x")
	f.expectScreen("^kept$")
	if !firstTask.IsAlive() {
		t.Error("the first task has exited, expected it to be running")
	}
	f.runLine("/kill all")
	f.waitForProcessExit("the first task", firstTask)
	f.expectScreen("sh  0 tasks")
	f.runLine("echo again >again &")
	f.requireNoError(f.WaitForCondition("a new task to run", func() bool { return f.readFile("again") != "" }))
}

func TestProcessExhaustionPreservesTasks(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "setpriv", "prlimit")
	if os.Getuid() != 0 {
		t.Skip("requires root to switch to an unused uid, because RLIMIT_NPROC counts all processes of a uid")
	}
	f := newFixture(t, nil)
	binary, err := os.ReadFile(binDirectory + "/cortex")
	f.requireNoError(err)
	f.writeProgram("cortex", binary)
	f.requireNoError(os.Chmod(f.home, 0o777))
	f.requireNoError(os.Chmod(filepath.Dir(f.home), 0o755))
	uid := fmt.Sprint(1_000_000 + os.Getpid())
	f.startCortex("PATH=/usr/bin:/bin", "setpriv", "--reuid", uid, "--regid", uid, "--clear-groups", "prlimit",
		"--nproc=70", "./cortex")
	f.runLine("sh -c 'echo $$ >first; exec sleep 100' &")
	firstTask := f.waitForPidFile("first")
	for range 40 {
		f.runLine("sleep 100 &")
	}
	f.runLine("/tasks")
	f.requireNoError(f.WaitForCondition("the process limit error",
		func() bool { return strings.Contains(f.RawOutput(), "too many processes") }))
	if !firstTask.IsAlive() {
		t.Error("the first task has exited, expected it to be running")
	}
	f.runLine("/kill all")
	f.waitForProcessExit("the first task", firstTask)
	f.runLine("/bin/echo a''gain")
	f.expectScreen("^again$")
}

func TestLargeBashrcStateSurvivesCtrlB(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "direnv")
	const completionPath = "/usr/share/bash-completion/bash_completion"
	if _, err := os.Stat(completionPath); err != nil {
		t.Skip(err)
	}
	f := newFixture(t, map[string]string{
		".bashrc":        "shopt -s histappend\n. " + completionPath + "\neval \"$(direnv hook bash)\"\n",
		"project/.envrc": "export FROM_DIRENV=yes\n",
	}).startCortex()
	const dumpCommand = "{ declare -f; complete -p | grep -v _minimal | sort; shopt -p; } >~/"
	f.runLine("direnv allow project; cd project")
	f.runLine(dumpCommand + "before")
	f.SendText("echo ready; sleep 100\r")
	f.expectScreen("^ready$")
	f.finishLine("ctrl-b")
	f.runLine(dumpCommand + "after; echo \"in: $FROM_DIRENV\"; cd")
	f.runLine(`echo "out: $FROM_DIRENV"`)
	f.expectScreen(`^in: yes$(?s:.*)^out:$`)
	if f.readFile("before") != f.readFile("after") || f.readFile("before") == "" {
		diff, _ := f.newCommand("diff", "before", "after").Output()
		t.Errorf("functions, completions or options differ:\n%.1000s", diff)
	}
}
