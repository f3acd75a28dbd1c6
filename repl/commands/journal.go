package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cortex/tasks/journal"
)

// searchJournal implements /journal.
func searchJournal(ctx context.Context, invocation *Invocation) error {
	if invocation.Session.Journal == nil {
		return errors.New("the journal is off; set enabled = true under [journal]")
	}
	maxRows := 1000
	if invocation.Text == "" {
		maxRows = 20
	}
	invocation.getExecContext(ctx) // bash's history rules decide which earlier lines are recorded
	var rows [][]string
	for record := range invocation.Session.Journal.Backward(journal.EncodeText(invocation.Text)) {
		if len(rows) == maxRows || ctx.Err() != nil {
			break
		}
		isMatch := strings.Contains(record.Text, invocation.Text) && !strings.HasPrefix(record.Text, "/journal")
		if !isMatch || record.Event == journal.EventStart {
			continue
		}
		result := record.Event
		if record.Status != nil {
			result = fmt.Sprint("exit ", *record.Status)
		}
		rows = append(rows, []string{record.Time.Local().Format(time.DateTime), record.Mode, result, record.Dir, record.Text})
	}
	slices.Reverse(rows)
	return invocation.printTable(rows...)
}
