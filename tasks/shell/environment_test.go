package shell

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"cortex/tasks/proc"
)

func TestReadEnvironmentDuringBashStartup(t *testing.T) {
	env := []string{"BASH_FUNC_slow%%=() { " + strings.Repeat(":; ", 20_000) + "}"}
	for n := range 2000 {
		env = append(env, fmt.Sprintf("empty%d=", n), fmt.Sprintf("full%d=a=b", n))
	}
	bash := exec.Command("bash", "-c", "exit")
	bash.Env = env
	if err := bash.Start(); err != nil {
		t.Fatal(err)
	}
	process, _ := proc.Lookup(bash.Process.Pid)
	t.Cleanup(func() {
		_ = bash.Process.Kill() // it may have ended
		_ = bash.Wait()
	})
	for process.IsAlive() {
		_ = process.Signal(syscall.SIGSTOP) // it may have exited
		for process.IsAlive() && !process.IsStopped() {
			time.Sleep(100 * time.Microsecond)
		}
		if actual := readEnvironment(process.Pid); process.IsStopped() && !slices.Equal(actual, env) {
			t.Fatalf("read %d entries, expected the %d that it started with", len(actual), len(env))
		}
		_ = process.Signal(syscall.SIGCONT)
		time.Sleep(200 * time.Microsecond)
	}
}
