package jobs

import (
	"testing"
	"testing/synctest"

	"cortex/tasks"
)

// A fakeParent reports the statuses that a test sends, and records the calls from Job.Wait.
type fakeParent struct {
	statuses    chan Status
	syncedState tasks.State
	isReleased  bool
}

func (p *fakeParent) Release() { p.isReleased = true }

func (p *fakeParent) WaitForStatus(state tasks.State, cancel <-chan struct{}) Status {
	p.syncedState = state
	select {
	case <-cancel:
		return Status{}
	case status := <-p.statuses:
		return status
	}
}

// startFakeJob starts a background task for entry, and kills it when the test ends.
func startFakeJob(t *testing.T, table *tasks.Table, entry Entry) (*tasks.Task, *fakeParent) {
	parent := &fakeParent{statuses: make(chan Status)}
	job := NewJob(parent)
	spec := tasks.Spec{Mode: tasks.Shell, Text: entry.Command, Background: true}
	task := table.Start(spec, func(*tasks.Run) (int, error) { return job.Wait(), nil })
	job.Bind(task.Run(), entry)
	t.Cleanup(func() {
		task.Kill()
		<-task.Run().Done()
	})
	return task, parent
}

func newTestTable() *tasks.Table { return tasks.NewTable(tasks.Options{DisableWatchdog: true}) }

func TestJobAppliesStatusToTask(t *testing.T) {
	for name, test := range map[string]struct {
		statuses       []Status
		expectedState  tasks.State
		expectedStatus int
	}{
		"unchanged":           {[]Status{{}}, tasks.Background, 0},
		"stopped":             {[]Status{{Kind: Stopped}}, tasks.Stopped, 0},
		"continued":           {[]Status{{Kind: Stopped}, {Kind: Continued}}, tasks.Background, 0},
		"exited":              {[]Status{{Kind: Exited}}, tasks.Done, 0},
		"exited when stopped": {[]Status{{Kind: Stopped}, {Kind: Exited, ExitCode: 3}}, tasks.Failed, 3},
		"parent exited":       {[]Status{{Kind: ParentExited}}, tasks.Killed, 137},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				task, parent := startFakeJob(t, newTestTable(), Entry{})
				for _, status := range test.statuses {
					parent.statuses <- status
				}
				synctest.Wait()
				info := task.Info()
				if info.State != test.expectedState || info.Status != test.expectedStatus {
					t.Errorf("state %v, status %d; expected %v, %d", info.State, info.Status, test.expectedState, test.expectedStatus)
				}
				if parent.isReleased != info.State.HasEnded() {
					t.Errorf("isReleased = %v in state %v, expected %v", parent.isReleased, info.State, info.State.HasEnded())
				}
			})
		})
	}
}

func TestJobPassesEachStateToParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task, parent := startFakeJob(t, newTestTable(), Entry{})
		for _, step := range []struct {
			action   func()
			expected tasks.State
		}{
			{func() { parent.statuses <- Status{Kind: Stopped} }, tasks.Stopped},
			{task.Continue, tasks.Background},
			{task.Attach, tasks.Foreground},
		} {
			step.action()
			synctest.Wait()
			if parent.syncedState != step.expected {
				t.Errorf("WaitForStatus received state %d, expected %d", parent.syncedState, step.expected)
			}
		}
	})
}
