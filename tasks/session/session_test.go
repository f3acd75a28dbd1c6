package session

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cortex/tasks"
)

// fakeMode prints its text and directory. "refuse" fails in Prepare, and "hang" ignores SIGTERM.
type fakeMode struct{}

func (fakeMode) ParseStatement(text string) tasks.Statement { return tasks.ParseSingleLine(text) }

func (fakeMode) Prepare(spec tasks.Spec) (tasks.Job, error) {
	if spec.Text == "refuse" {
		return nil, errors.New("refused")
	}
	return func(run *tasks.Run) (int, error) {
		if spec.Text == "hang" {
			<-run.Processes.Forced()
		}
		_, err := fmt.Fprintln(run.Out, spec.Text, "in", run.ExecContext().Dir)
		return 0, err
	}, nil
}

func newSession(t *testing.T, path string) *Session {
	s := New(Options{Tasks: tasks.Options{GracePeriod: time.Hour, DisableWatchdog: true},
		Journal: path, ExecContext: tasks.ExecContext{Dir: "/srv"}.Resolve})
	s.Modes[tasks.Graph] = fakeMode{}
	t.Cleanup(s.SaveRecords)
	return s
}

func submitLine(t *testing.T, s *Session, text string) *tasks.Task {
	t.Helper()
	statement := s.ParseStatement(tasks.Graph, text)
	task, err := s.Submit(tasks.Spec{Mode: tasks.Graph, Text: statement.Text, Background: statement.Background,
		Entry: s.AddHistory(tasks.Graph, text, "/srv", nil)})
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func TestSubmitRunsAndRecordsTask(t *testing.T) {
	s := newSession(t, filepath.Join(t.TempDir(), "journal"))
	task := submitLine(t, s, "hello &")
	var output strings.Builder
	if err := task.Log.Follow(t.Context(), &output, 0, task.Run().Done()); err != nil || output.String() != "hello in /srv\r\n" {
		t.Errorf("Follow wrote %q and returned %v, expected %q and nil", output.String(), err, "hello in /srv\r\n")
	}
	if _, err := s.Submit(tasks.Spec{Mode: tasks.Graph, Text: "refuse", Background: true}); err == nil || len(s.Table.List(tasks.MatchAll)) != 1 {
		t.Errorf("Submit of a rejected line returned %v and the table has %d tasks, expected an error and 1 task", err, len(s.Table.List(tasks.MatchAll)))
	}
	s.SaveRecords()
	var records []string
	for record := range s.Journal.Backward() {
		records = append(records, record.Event+" "+record.Text+" "+record.State)
	}
	if expected := []string{"end hello done", "start hello ", "line hello & "}; !slices.Equal(records, expected) {
		t.Errorf("journal records = %q, expected %q", records, expected)
	}
}

func TestShutdownWaitsUntilGracePeriodIsSkipped(t *testing.T) {
	s := newSession(t, "")
	task := submitLine(t, s, "hang &")
	done := s.Shutdown(0)
	task.WaitUntil(t.Context(), func(info tasks.Info) bool { return info.State == tasks.Stopping })
	select {
	case <-done:
		t.Error("Shutdown finished before the task was killed")
	case <-time.After(20 * time.Millisecond):
	}
	s.SkipGracePeriod()
	<-done
	if state := task.Info().State; state != tasks.Killed {
		t.Errorf("task state after SkipGracePeriod = %v, expected %v", state, tasks.Killed)
	}
}
