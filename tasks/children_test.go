package tasks

import (
	"errors"
	"strings"
	"testing"
)

// startParent starts a task that has a child for each of names, and kills them when it is killed.
func startParent(t *testing.T, table *Table, spec Spec, names ...string) *Task {
	parent := table.Start(spec, func(run *Run) (int, error) {
		<-run.Killed()
		for _, child := range table.ListChildren(run.Task) {
			killAndWait(child)
		}
		return 0, nil
	})
	t.Cleanup(parent.Kill)
	for _, name := range names {
		table.StartChild(parent, name, Spec{}, waitForKill)
	}
	return parent
}

func killAndWait(task *Task) {
	task.Kill()
	<-task.Run().Done()
}

// assertSelection checks the labels that specs select, or the error message.
func assertSelection(t *testing.T, table *Table, specs, expected string) {
	t.Helper()
	found, err := table.FindAll(strings.Fields(specs), IsActive)
	var labels []string
	for _, task := range found {
		labels = append(labels, task.Info().Label())
	}
	actual := strings.Join(labels, " ")
	if err != nil {
		actual = err.Error()
	}
	if actual != expected {
		t.Errorf("%q: got %q, expected %q", specs, actual, expected)
	}
}

func TestFindResolvesChildren(t *testing.T) {
	table := newTestTable()
	first := startParent(t, table, Spec{Background: true}, "web", "db", "api", "2")
	second := startParent(t, table, Spec{Background: true}, "web")
	namedTask := startNamedTask(t, table, "api")
	for specs, expected := range map[string]string{
		"db %1.web 2.web 1.db": "1.db 1.web 2.web",
		"2 1.2":                "2 1.2",
		"db all":               "1 2 3",
		"db 1 2.web":           "1 2.web",
		"web":                  "ambiguous task name: web; use 1.web or 2.web",
		"api":                  "ambiguous task name: api; use 1.api or 3",
		"2.db":                 "there is no task 2.db; /tasks lists them",
		".db":                  "there is no task .db; /tasks lists them",
	} {
		assertSelection(t, table, specs, expected)
	}
	if table.ActiveCount() != 3 || table.LastNumber() != 3 {
		t.Errorf("ActiveCount is %d and LastNumber is %d, expected 3", table.ActiveCount(), table.LastNumber())
	}
	killAndWait(table.ListChildren(first)[0])
	if _, err := table.Find("web"); !errors.Is(err, ErrAmbiguousName) {
		t.Errorf("got %v for an ended child of an active parent, expected ErrAmbiguousName", err)
	}
	killAndWait(namedTask)
	killAndWait(second)
	assertSelection(t, table, "web api", "1.web 1.api")
	killAndWait(first)
	assertSelection(t, table, "web", "2.web")
}

func TestChildOfForegroundTaskGetsItsNumberLater(t *testing.T) {
	table := newTestTable()
	parent := startParent(t, table, Spec{}, "web")
	assertSelection(t, table, "web", "web")
	if _, err := parent.Detach(); err != nil {
		t.Fatal(err)
	}
	assertSelection(t, table, "web", "1.web")
}

func TestChildCannotBeRenamed(t *testing.T) {
	table := newTestTable()
	child := table.ListChildren(startParent(t, table, Spec{Background: true}, "web"))[0]
	if err := child.SetName("api"); err == nil || child.Info().Name != "web" {
		t.Errorf("SetName on a child returned %v and its name is %q, expected an error and \"web\"", err, child.Info().Name)
	}
}

func TestEvictionDiscardsLogsOfChildren(t *testing.T) {
	table := newTestTable()
	table.maxLogBytes = -1
	parent := startParent(t, table, Spec{Background: true}, "web")
	child := table.ListChildren(parent)[0]
	_, _ = child.Log.Write([]byte("first\n" + strings.Repeat("filler\n", 1<<19))) // only the tail survives Discard
	hasOutput := func() bool {
		var head strings.Builder
		_, _ = child.Log.Copy(&head, 0, 6)
		return head.String() == "first\n"
	}
	killAndWait(child)
	table.EvictEndedTasks()
	if !hasOutput() {
		t.Error("the log was discarded while the parent was active")
	}
	killAndWait(parent)
	table.EvictEndedTasks()
	if hasOutput() {
		t.Error("the log outlived that of the parent")
	}
}
