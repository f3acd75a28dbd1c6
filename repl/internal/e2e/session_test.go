package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// findSession returns the session process, and fails the test unless there is exactly one.
func (f *fixture) findSession() proc.ID {
	f.t.Helper()
	sessions := ptytest.ListSessions(f.home)
	if len(sessions) != 1 {
		f.t.Fatalf("found %d sessions, expected 1", len(sessions))
	}
	return sessions[0]
}

// runSubcommand runs cortex with args outside the session, and returns its output. It fails the test
// on a nonzero exit status.
func (f *fixture) runSubcommand(args ...string) string {
	f.t.Helper()
	output, err := f.newCommand(append([]string{"cortex"}, args...)...).CombinedOutput()
	if err != nil {
		f.t.Fatalf("cortex %q: %v\n%s", args, err, output)
	}
	return string(output)
}

// startOnNewTerminal runs command on a new terminal, and returns the previous terminal.
func (f *fixture) startOnNewTerminal(command ...string) (previousTerminal *ptytest.Terminal) {
	f.t.Helper()
	previousTerminal = f.Terminal
	if previousTerminal != nil {
		f.t.Cleanup(previousTerminal.Close)
	}
	var err error
	f.Terminal, err = ptytest.Start(f.newCommand(command...))
	f.requireNoError(err)
	return previousTerminal
}

func (f *fixture) expectExitStatus(terminal *ptytest.Terminal, expected int) {
	f.t.Helper()
	status, err := terminal.WaitForExit()
	if err != nil || status != expected {
		f.t.Fatalf("exit status %d, expected %d (error %v):\n%s", status, expected, err, terminal.ScreenText())
	}
}

func (f *fixture) detachSession() {
	f.t.Helper()
	f.SendText("/detach\r")
	f.expectExitStatus(f.Terminal, 0)
}

// It is not parallel, since its load would starve other tests.
func TestStalledLogReaderDoesNotBlockOthers(t *testing.T) {
	f := newFixture(t, nil).startCortex()
	f.runLine("{ echo ready; until [ -e go ]; do sleep 0.02; done; seq 100000; } &")
	startFollower := func(stdout *os.File) *exec.Cmd {
		cmd := f.newCommand("cortex", "logs", "-f", "1")
		cmd.Stdout = stdout
		f.requireNoError(cmd.Start())
		t.Cleanup(func() { _ = cmd.Process.Kill() })
		proc.CloseFiles(stdout)
		return cmd
	}
	pipeReader, pipeWriter, err := os.Pipe()
	f.requireNoError(err)
	defer proc.CloseFiles(pipeReader)
	stalledReader := startFollower(pipeWriter)
	readers := map[string]*exec.Cmd{}
	for n := range 49 {
		name := fmt.Sprint("reader", n)
		file, err := os.Create(filepath.Join(f.home, name))
		f.requireNoError(err)
		readers[name] = startFollower(file)
	}
	for name := range readers {
		f.requireNoError(f.WaitForCondition(name, func() bool { return f.readFile(name) == "ready\n" }))
	}
	f.runLine("touch go")
	f.expectScreen(`^\[1\] done`)
	numbers, _ := f.newCommand("seq", "100000").Output()
	expected := "ready\n" + string(numbers)
	for name, reader := range readers {
		if err := reader.Wait(); err != nil || f.readFile(name) != expected {
			t.Errorf("%s received %d bytes, expected %d (error %v)", name, len(f.readFile(name)), len(expected), err)
		}
	}
	f.runLine("echo a''live")
	f.expectScreen("^alive$")
	var stalledOutput bytes.Buffer
	_, _ = stalledOutput.ReadFrom(pipeReader)
	if err := stalledReader.Wait(); err != nil || stalledOutput.String() != expected {
		t.Errorf("the stalled reader received %d bytes, expected %d (error %v)", stalledOutput.Len(), len(expected), err)
	}
}

func TestDetachedSessionHasNoWakeups(t *testing.T) {
	if !ptytest.HasProcFS() {
		t.Skip("requires /proc to count context switches")
	}
	t.Parallel()
	f := newFixture(t, map[string]string{configFile: "[status]\nrefresh_secs = 0.1\n"}).startCortex()
	f.runLine("/widget add clock date +%s%N")
	f.expectScreen(`\d{19}`)
	f.detachSession()
	statusPattern := fmt.Sprintf("/proc/%d/task/*/status", f.findSession().Pid)
	readContextSwitches := func() (counts string) {
		files, _ := filepath.Glob(statusPattern)
		for _, file := range files {
			status, _ := os.ReadFile(file)
			counts += fmt.Sprint(findSubmatches(string(status), `ctxt_switches:\s*(\d+)`))
		}
		return counts
	}
	f.requireNoError(f.WaitForCondition("one second without a context switch", func() bool {
		initialCounts := readContextSwitches()
		time.Sleep(1100 * time.Millisecond)
		return initialCounts != "" && readContextSwitches() == initialCounts
	}))
}

func TestSessionSurvivesBinaryReplacement(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	f.requireNoError(f.newCommand("cp", binDirectory+"/cortex", "old").Run())
	f.startCortex("./old")
	f.detachSession()
	f.requireNoError(os.Remove(f.home + "/old"))
	f.requireNoError(os.Symlink(binDirectory+"/cortex", f.home+"/old"))
	f.startOnNewTerminal("cortex", "attach")
	f.requireNoError(f.WaitForCondition("the prompt", f.IsAtPrompt))
	f.runLine("nohup sh -c 'echo $$ >kept; exec sleep 100' &") // cortex re-executes its binary to keep the pty open
	nohupProcess := f.waitForPidFile("kept")
	f.requireNoError(f.WaitForCondition("the nohup task to be marked as outliving cortex",
		func() bool { return strings.Contains(f.runSubcommand("tasks"), "outlives") }))
	f.PressKeys("ctrl-d")
	f.expectExitStatus(f.Terminal, 0)
	if !nohupProcess.IsAlive() {
		t.Error("the nohup task has exited, expected it to survive")
	}
}

func TestSocketPermissionErrorIsReported(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "strace")
	f := newFixture(t, nil).startCortex()
	if f.newCommand("strace", "-o", os.DevNull, "true").Run() != nil {
		t.Skip("ptrace is not permitted")
	}
	for _, syscallName := range []string{"socket", "connect"} {
		output, err := f.newCommand("strace", "-f", "-o", os.DevNull, "-e", "inject="+syscallName+":error=EPERM", "cortex",
			"tasks").CombinedOutput()
		if err == nil || !strings.Contains(string(output), "may not use Unix sockets") {
			t.Errorf("with EPERM from %s: output %q and error %v, expected the socket permission error", syscallName, output, err)
		}
	}
}

func TestLowDescriptorLimitIsReported(t *testing.T) {
	for _, limit := range []string{"12", "24", "32", "40", "48", "56"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, nil)
			f.startOnNewTerminal("bash", "-c", "ulimit -n "+limit+"; exec cortex")
			f.requireNoError(f.WaitForCondition("a prompt or an exit",
				func() bool { return f.IsAtPrompt() || chanutil.IsClosed(f.Exited) }))
			if !chanutil.IsClosed(f.Exited) {
				f.runLine("/bin/echo w''orks")
				f.requireNoError(f.Cmd.Process.Signal(syscall.SIGTERM))
				f.expectExitStatus(f.Terminal, 143)
			}
			resultPattern := regexp.MustCompile(`works|cortex: .*ulimit -n`)
			f.requireNoError(f.WaitForCondition("a result or an error",
				func() bool { return resultPattern.MatchString(f.RawOutput()) && f.IsRestored() }))
		})
	}
}

func TestSocketExistsBeforeFirstPrompt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{".bashrc": "cortex tasks >from-rc 2>&1"})
	master, slave, err := pty.OpenPair()
	f.requireNoError(err)
	defer proc.CloseFiles(master, slave)
	client := f.newCommand("cortex")
	client.Stdin = slave
	client.Stdout = slave
	f.requireNoError(client.Start())
	defer func() {
		_ = client.Process.Signal(syscall.SIGTERM)
		_ = client.Wait()
	}()
	_ = master.SetReadDeadline(time.Now().Add(ptytest.WaitTimeout)) // unsupported for a blocking descriptor
	_, err = master.Read(make([]byte, 1))
	f.requireNoError(err)
	f.findSession()
	f.requireNoError(ptytest.WaitUntil(func() error {
		if output := f.readFile("from-rc"); output != "no tasks\n" {
			return fmt.Errorf("cortex tasks in .bashrc printed %q", output)
		}
		return nil
	}))
}
