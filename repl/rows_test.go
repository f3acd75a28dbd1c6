package repl

import (
	"slices"
	"strings"
	"testing"

	"cortex/tasks"
)

func TestRowsGroupChildrenAndKeepTheMostUrgent(t *testing.T) {
	table := tasks.NewTable(tasks.Options{DisableWatchdog: true})
	waitForTestEnd := func(*tasks.Run) (int, error) {
		<-t.Context().Done()
		return 0, nil
	}
	table.Start(tasks.Spec{Text: "make", Background: true}, waitForTestEnd)
	parent := table.Start(tasks.Spec{Text: "stack", Background: true}, waitForTestEnd)
	table.StartChild(parent, "db", tasks.Spec{}, waitForTestEnd)
	<-table.StartChild(parent, "css", tasks.Spec{}, func(*tasks.Run) (int, error) { return 0, nil }).Run().Done()
	<-table.StartChild(parent, "web", tasks.Spec{}, func(*tasks.Run) (int, error) { return 3, nil }).Run().Done()

	const failedRow = "2.web failed (exit 3)"
	for maxRowCount, expected := range map[int][]string{
		5: {"[2] stack running", "2.db running", "2.css done", failedRow, "[1] make running"},
		4: {"[2] stack running", "2.css done", failedRow, "[1] make running", "+1 more"},
		2: {"2.css done", failedRow, "+3 more"},
		1: {failedRow, "+4 more"},
	} {
		var actual []string
		for _, line := range newTaskRows(maxRowCount, table, nil).render(80, 24) {
			actual = append(actual, strings.Join(strings.Fields(line.String()), " "))
		}
		if !slices.Equal(actual, expected) {
			t.Errorf("task_rows = %d: got %q, expected %q", maxRowCount, actual, expected)
		}
	}
}
