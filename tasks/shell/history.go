package shell

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"cortex/tasks/shell/history"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A HistorySegment is part of a typed text.
type HistorySegment struct {
	Text string
	// IsBash is set if bash runs Text. bash's history rules also apply to the other segments, but those
	// are not stored in bash's history list.
	IsBash bool
}

// AddHistory submits segments, the parts of line, to bash's history rules, and resolves
// line with the result.
func (s *Shell) AddHistory(line *history.Line, segments []HistorySegment) {
	s.requests <- func(d *dispatcher) {
		filterResult := history.FilterResult{IsAccepted: true}
		if d.ensureWorker() != nil {
			filterResult = submitSegments(d.state, segments)
		}
		s.options.History.Resolve(line, filterResult)
	}
}

// submitSegments adds the statements of segments to the history list of state.worker, and reports
// which of them bash has accepted.
func submitSegments(state shellState, segments []HistorySegment) history.FilterResult {
	filterResult := history.FilterResult{IsAccepted: true, HasTimestamps: state.snapshot.IsSet("HISTTIMEFORMAT")}
	previousStatement := "" // the last submitted statement
	for _, segment := range segments {
		var statements []string
		for _, statement := range syntax.SplitHistoryEntries(segment.Text, state.snapshot.HasOption("lithist")) {
			// If a paste disables the history and enables it again, bash adds the rest itself.
			if syntax.AnalyzeEffects(previousStatement, nil).History.Disables {
				filterResult.IsAccepted = false
				break
			}
			statements = append(statements, statement)
			previousStatement = statement
		}
		// lastEntries has the output of `history 1` before and after each statement.
		lastEntries, _ := state.worker.Query(context.Background(), "__cx_add_history_entries "+syntax.QuoteAll(statements))
		var numbersToDelete []string
		for i, statement := range statements {
			switch {
			case len(lastEntries) <= len(statements) || lastEntries[i+1] == lastEntries[i]:
				filterResult.IsAccepted = false
			case segment.IsBash:
				filterResult.Statements = append(filterResult.Statements, statement)
			default:
				numbersToDelete = append(numbersToDelete, strings.TrimSuffix(strings.Fields(lastEntries[i+1])[0], "*"))
			}
		}
		for _, number := range slices.Backward(numbersToDelete) {
			state.worker.Query(context.Background(), `__cx_= \builtin history -d `+number)
		}
	}
	return filterResult
}

// SaveHistory appends the unsaved lines to the history file. It does not use bash, so it
// also works after SIGHUP.
func (s *Shell) SaveHistory() {
	if err := s.options.History.Save(); err != nil {
		s.options.Table.Events.Noticef("the history was not saved: %v", err)
	}
}

// FlushHistory is SaveHistory for a session that continues: bash also marks the lines as saved.
func (s *Shell) FlushHistory() {
	isPending := &s.options.History.Replica.IsSavePending
	isPending.Store(true)
	s.SaveHistory()
	s.requests <- func(d *dispatcher) {
		defer isPending.Store(false)
		s.SaveHistory()
		if w := d.state.worker; w.IsAlive() {
			w.Query(context.Background(), worker.MarkHistorySaved)
		}
	}
}

// A historyAdapter transfers the history list between workers and store.
type historyAdapter struct{ store *history.History }

// loadFile initializes the history list of w, which has read its rc files, from $HISTFILE and the
// unsaved entries.
func (h historyAdapter) loadFile(w *worker.Worker) {
	commands := h.formatSetCommand("") + `; __cx_send_output printf %s "${HISTFILE-}"`
	path, _ := w.Query(context.Background(), commands)
	h.store.Replica.Reset(strings.Join(path, ""))
}

// formatRestoreCommand returns the command that loads the current history list into a new worker. Call
// cleanup after the command has run.
func (h historyAdapter) formatRestoreCommand() (command string, cleanup func()) {
	path := ""
	if text, ok := h.store.Replica.SavedText(); ok {
		path = writeTemporaryFile(text)
	}
	return h.formatSetCommand(path), func() { _ = os.Remove(path) } // path may be empty
}

// formatSetCommand returns the command that replaces a worker's list by the file at path,
// or $HISTFILE if path is empty, followed by the unsaved entries.
func (h historyAdapter) formatSetCommand(path string) string {
	return "__cx_set_history " + syntax.QuoteAll(append([]string{path}, h.store.Replica.UnsavedEntries()...))
}

// writeTemporaryFile returns the path of a mode 0600 file that contains text, or "" on failure.
func writeTemporaryFile(text string) (path string) {
	file, err := os.CreateTemp("", "cortex-history-")
	if err != nil {
		return ""
	}
	_, err = file.WriteString(text)
	if errors.Join(err, file.Close()) != nil {
		_ = os.Remove(file.Name())
		return ""
	}
	return file.Name()
}

// watchEdits detects changes to the history list of w. Call it before w runs the code that effects
// describes, and call sync afterwards to report the changes to h.store. If isHook is set, only
// `history -d` counts as an edit.
func (h historyAdapter) watchEdits(w *worker.Worker, effects syntax.HistoryEffects, isHook bool) (sync func()) {
	if !effects.Accesses {
		return func() {}
	}
	mayEdit := effects.Deletes || effects.Edits && !isHook
	var stateBefore history.State
	if mayEdit {
		stateBefore, _ = queryHistory(w)
	}
	return func() {
		if !mayEdit {
			h.syncUnsavedLines(w, isHook)
		} else if stateAfter, ok := queryHistory(w); ok {
			h.store.ApplyEdit(stateBefore, stateAfter, effects)
		}
		if effects.Reloads || effects.ReadsNew {
			h.store.Replica.MarkReloaded(effects.Reloads)
		}
	}
}

// syncUnsavedLines reads w's unsaved lines, after code that may have written the history file.
func (h historyAdapter) syncUnsavedLines(w *worker.Worker, isHook bool) {
	if !isHook {
		w.Query(context.Background(), "__cx_delete_epilogue_entry")
	}
	if fields, ok := w.Query(context.Background(), "__cx_send_unsaved_history"); ok {
		h.store.Replica.SetUnsavedLines(history.SplitLines(strings.Join(fields, "")))
	}
}

// syncExitState reads the history of w, which is blocked in its EXIT trap.
func (h historyAdapter) syncExitState(w *worker.Worker) {
	if state, ok := queryHistory(w); ok {
		h.store.ApplyExit(state)
	}
}

func queryHistory(w *worker.Worker) (state history.State, ok bool) {
	fields, _ := w.Query(context.Background(), "__cx_send_history")
	if len(fields) != 5 {
		return state, false
	}
	return history.State{
		SavePath:     history.ResolveSavePath(fields[0], fields[1], fields[2]),
		UnsavedLines: history.SplitLines(fields[3]),
		List:         history.SplitLines(fields[4]),
	}, true
}
