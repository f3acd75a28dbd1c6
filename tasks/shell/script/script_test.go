package script

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"cortex/tasks"
	"cortex/tasks/environ"
	"cortex/tasks/shell/syntax"
)

// newTestScript returns a script that runs the bash on PATH, and its task table.
func newTestScript(t *testing.T, isInputComplete bool) (*Script, *tasks.Table) {
	t.Setenv("BASH_ENV", "")
	table := tasks.NewTable(tasks.Options{DisableWatchdog: true, Stdout: os.Stdout, Stderr: os.Stderr})
	bash := syntax.Bash(func() (string, error) { return exec.LookPath("bash") })
	s, err := New(Options{Table: table, Bash: bash, Stdin: os.Stdin, IsInputComplete: isInputComplete})
	if err != nil {
		t.Fatal(err)
	}
	return s, table
}

// startScript closes the input of s and starts bash, which is killed when the test ends.
func startScript(t *testing.T, s *Script) {
	s.Input.Close()
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Terminate(syscall.SIGKILL, 0) })
}

func receiveCall(t *testing.T, s *Script) Call {
	select {
	case call := <-s.Calls:
		return call
	case <-s.Process.Exited:
		t.Fatalf("bash exited with status %d before the call", s.Process.Status)
		return Call{}
	}
}

func TestReachedEOF(t *testing.T) {
	for _, isInputComplete := range []bool{false, true} {
		for text, expected := range map[string]bool{"false\n": true, "exit 0\n": false} {
			s, _ := newTestScript(t, isInputComplete)
			s.Input.WriteLines(text)
			startScript(t, s)
			<-s.Process.Exited
			if actual := s.ReachedEOF(); actual != expected {
				t.Errorf("ReachedEOF for %q with IsInputComplete=%v = %v, expected %v", text, isInputComplete, actual, expected)
			}
		}
	}
}

func TestCallExchangesEnvironmentAndStatus(t *testing.T) {
	s, _ := newTestScript(t, true)
	s.Input.WriteLines("export NAME='a b'\n")
	s.Input.WriteCall(true)
	startScript(t, s)
	call := receiveCall(t, s)
	if environ.Get(call.ExecContext.Env, "NAME") != "a b" {
		t.Errorf("NAME in the call's environment = %q, expected \"a b\"", environ.Get(call.ExecContext.Env, "NAME"))
	}
	call.Return(5)
	<-s.Process.Exited
	if s.Process.Status != 5 {
		t.Errorf("exit status = %d, expected 5", s.Process.Status)
	}
}

func TestJobsBecomeTasksWithExitStatus(t *testing.T) {
	s, table := newTestScript(t, true)
	s.Input.EnableCallbacks()
	s.Input.WriteLines("(exit 3) &\nwait $!\n")
	s.Input.WriteCall(true)
	startScript(t, s)
	receiveCall(t, s)
	task, err := table.Find("1")
	if err != nil {
		t.Fatal(err)
	}
	if task.Spec.Text != "(exit 3)" || task.Info().Status != 3 || task.Spec.NoRestartReason != "" {
		t.Errorf("task 1: spec %+v, status %d; expected a restartable task with status 3", task.Spec, task.Info().Status)
	}
}

func TestInstrumentJobPreservesLineCount(t *testing.T) {
	const text = "cat <<E &\nbody\nE\n{\n  a\n} &\n"
	actual := syntax.ReplaceBackgroundStatements(text, instrumentJob)
	if strings.Count(actual, "__cx_begin_job") != 2 || strings.Count(actual, "\n") != strings.Count(text, "\n") {
		t.Errorf("instrumented text = %q, expected two jobs and the line count of %q", actual, text)
	}
}
