//go:build linux

package proc

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestProcessDetailsAreCompleteAndIgnoreHostProc(t *testing.T) {
	t.Setenv("HOST_PROC", t.TempDir())
	cmd := exec.Command("sh", "-c", "echo; read line", strings.Repeat("x", 1000))
	cmd.Env = []string{"A=1", "B=two words"}
	cmd.Dir, _ = filepath.EvalSymlinks(t.TempDir())
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = stdout.Read(make([]byte, 1)) // blocks until the exec is complete
	pid := cmd.Process.Pid
	expected := strings.Join(cmd.Args, " ")
	if actual := ReadCommandLine(pid); actual != expected {
		t.Errorf("CommandLine: got %q, expected %q", actual, expected)
	}
	if actual := ReadEnvironment(pid); !slices.Equal(actual, cmd.Env) {
		t.Errorf("Environment: got %q, expected %q", actual, cmd.Env)
	}
	if actual := ReadDirectory(pid); actual != cmd.Dir {
		t.Errorf("Directory: got %q, expected %q", actual, cmd.Dir)
	}
	_ = stdin.Close()
	_ = cmd.Wait() // read fails at EOF
	if ReadCommandLine(pid) != "" || ReadEnvironment(pid) != nil || ReadDirectory(pid) != "" {
		t.Errorf("pid %d has details after its exit", pid)
	}
}
