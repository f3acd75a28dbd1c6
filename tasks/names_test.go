package tasks

import (
	"slices"
	"strings"
	"sync"
	"testing"
)

func waitForKill(run *Run) (int, error) {
	<-run.Killed()
	return 0, nil
}

func startNamedTask(t *testing.T, table *Table, name string) *Task {
	t.Helper()
	task, err := table.StartNamed(name, Spec{Background: true}, waitForKill)
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func TestValidateName(t *testing.T) {
	for _, name := range []string{"w", "Web", "api-2_b", "all2"} {
		if err := ValidateName(name); err != nil {
			t.Errorf("ValidateName(%q) = %v, expected nil", name, err)
		}
	}
	for _, name := range []string{"", "all", "1", "2web", "-a", "_a", "a b", "a.b", "%a", ":a", "é", "a\n", "a\x1b[2J"} {
		if err := ValidateName(name); err == nil || !strings.Contains(err.Error(), "starts with a letter") {
			t.Errorf("%q: got %v, expected the naming rule", name, err)
		}
	}
}

func TestFindAllResolvesSpecifiers(t *testing.T) {
	table := newTestTable()
	defer table.KillAll()
	startNamedTask(t, table, "web")
	table.Start(Spec{Background: true}, waitForKill)
	startNamedTask(t, table, "api").Kill()
	isRunning := func(info Info) bool { return info.State.IsRunning() }
	for specs, expected := range map[string][]int{
		"api %web 2": {3, 1, 2}, "web 1 %1": {1}, "all": {1, 2}, "api all web": {3, 1, 2},
		"web db": nil, "%": nil, "0": nil, "%all": nil, "WEB": nil,
	} {
		found, err := table.FindAll(strings.Fields(specs), isRunning)
		var actual []int
		for _, task := range found {
			actual = append(actual, task.Info().Number)
		}
		if !slices.Equal(actual, expected) || (err != nil) != (expected == nil) {
			t.Errorf("%q: got %v and error %v, expected %v", specs, actual, err, expected)
		}
	}
}

func TestConcurrentClaimsAndRestartLeaveOneOwnerOfAName(t *testing.T) {
	for range 200 {
		table := newTestTable()
		endedTask := startNamedTask(t, table, "web")
		endedTask.Kill()
		waitForState(t, endedTask, Killed)
		unnamedTask := table.Start(Spec{Background: true}, waitForKill)
		errs := make([]error, 3)
		var claims sync.WaitGroup
		claims.Go(func() { errs[0] = <-endedTask.Restart() })
		claims.Go(func() { errs[1] = unnamedTask.SetName("web") })
		claims.Go(func() { _, errs[2] = table.StartNamed("web", Spec{Background: true}, waitForKill) })
		claims.Wait()
		owners := table.List(func(info Info) bool { return info.Name == "web" })
		if len(owners) != 1 || errs[0] != nil || errs[1] == nil && errs[2] == nil {
			t.Fatalf("got %d owners and errors %v, expected 1 owner, a restart and at most 1 claim", len(owners), errs)
		}
		table.KillAll()
	}
}

func TestRestartAllKillsEveryTaskBeforeAnyHasEnded(t *testing.T) {
	table := newTestTable()
	defer table.KillAll()
	canEnd := make(chan struct{})
	job := func(run *Run) (int, error) {
		<-run.Killed()
		<-canEnd
		return 0, nil
	}
	targets := []*Task{table.Start(Spec{Background: true}, job), table.Start(Spec{Background: true}, job)}
	result := RestartAll(targets, nil)
	for _, task := range targets {
		waitForState(t, task, Stopping)
	}
	close(canEnd)
	if err := <-result; err != nil || table.ActiveCount() != 2 {
		t.Errorf("got error %v and %d active tasks, expected 2", err, table.ActiveCount())
	}
}
