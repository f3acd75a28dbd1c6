package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/proc"
)

// binDirectory contains the cortex binary under test.
var binDirectory string

func TestMain(m *testing.M) {
	if os.Args[0] == "./count" {
		printSequence()
	}
	os.Exit(ptytest.RunTests(m, &binDirectory))
}

// A fixture is a temporary home directory and, after startCortex, a terminal that runs cortex.
type fixture struct {
	*ptytest.Terminal
	t    *testing.T
	home string
}

// newFixture creates a home directory that contains files, by relative path. Cleanup terminates
// its sessions and reports data races. It skips the test under -short.
func newFixture(t *testing.T, files map[string]string) *fixture {
	t.Helper()
	ptytest.SkipIfShort(t)
	home, err := filepath.EvalSymlinks(t.TempDir())
	f := &fixture{t: t, home: home}
	f.requireNoError(err)
	f.writeFile(".tmp/.keep", "")
	f.requireNoError(ptytest.RecordFirstStart(home))
	for name, text := range files {
		f.writeFile(name, text)
	}
	t.Cleanup(func() {
		if f.Terminal != nil {
			f.Close()
		}
		if err := ptytest.TerminateSessions(f.home); err != nil {
			t.Error(err)
		}
		if reports := ptytest.ReadRaceReports(f.home); reports != "" {
			t.Error(reports)
		}
	})
	return f
}

const configFile = ".config/cortex/config.toml"

func (f *fixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) writeFile(name, text string) {
	path := filepath.Join(f.home, name)
	f.requireNoError(os.MkdirAll(filepath.Dir(path), 0o700))
	f.requireNoError(os.WriteFile(path, []byte(text), 0o600))
}

// writeProgram writes an executable file. It holds ForkLock, because a child that another test forks
// would inherit the descriptor and cause ETXTBSY.
func (f *fixture) writeProgram(name string, content []byte) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	f.requireNoError(os.WriteFile(filepath.Join(f.home, name), content, 0o755))
}

func (f *fixture) readFile(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.home, name)) // a missing file reads as empty
	return string(text)
}

func (f *fixture) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("env", args...)
	cmd.Env = ptytest.BuildEnvironment(binDirectory, f.home)
	cmd.Dir = f.home
	return cmd
}

// startCortex runs command, by default cortex, on a terminal and waits until it is ready for a line.
func (f *fixture) startCortex(command ...string) *fixture {
	f.t.Helper()
	if command == nil {
		command = []string{"cortex"}
	}
	f.requireNoError(ptytest.DisableTaskRows(filepath.Join(f.home, configFile)))
	var err error
	f.Terminal, err = ptytest.Start(f.newCommand(command...))
	f.requireNoError(err)
	f.requireNoError(ptytest.WaitForStartup(f.Terminal))
	return f
}

func (f *fixture) runLine(line string) {
	f.t.Helper()
	f.requireNoError(f.RunLine(line))
}

func (f *fixture) expectScreen(pattern string) {
	f.t.Helper()
	f.requireNoError(f.WaitForScreen(pattern))
}

func (f *fixture) finishLine(keys ...string) {
	f.t.Helper()
	f.requireNoError(f.FinishLine(func() { f.PressKeys(keys...) }))
}

// waitForPidFile waits until file contains a pid, and returns that process. Cleanup kills it.
func (f *fixture) waitForPidFile(file string) proc.ID {
	f.t.Helper()
	f.requireNoError(f.WaitForCondition("a pid in "+file, func() bool { return strings.HasSuffix(f.readFile(file), "\n") }))
	pid, _ := strconv.Atoi(strings.TrimSpace(f.readFile(file)))
	p, isRunning := proc.Lookup(pid)
	if !isRunning {
		f.t.Fatalf("process %d of pid file %s has already exited:\n%s", pid, file, f.ScreenText())
	}
	f.t.Cleanup(func() { _ = p.Signal(syscall.SIGKILL) })
	return p.ID
}

// listDescendants returns the process tree of the terminal's program, without zombies.
func (f *fixture) listDescendants() []proc.Process {
	cortex, _ := proc.Lookup(f.Cmd.Process.Pid)
	return proc.ReadTable().SelectMembers([]proc.Selector{{Leader: cortex.ID}})
}

func (f *fixture) waitForProcessExit(description string, id proc.ID) {
	f.t.Helper()
	f.requireNoError(f.WaitForCondition("the exit of "+description, func() bool { return !id.IsAlive() }))
}

// requirePrograms skips the test under -short, or if one of programs is not on PATH.
func requirePrograms(t *testing.T, programs ...string) {
	t.Helper()
	ptytest.SkipIfShort(t)
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
}
