// Package history owns the lines typed in a session. Up, Ctrl-R, the journal, the
// history file and a replacement bash all read them from one History.
//
// bash decides which lines its list accepts and how the history builtin modifies it.
// Package shell reports those results; this package never communicates with bash.
package history

import (
	"slices"
	"strings"
	"sync"
	"time"

	"cortex/tasks/journal"
	"cortex/tasks/shell/syntax"
)

// A History holds the typed lines of all modes. It is safe for concurrent use.
type History struct {
	// Replica is the copy of bash's list.
	Replica Replica

	journal  *journal.Journal
	openedAt time.Time

	mu    sync.Mutex
	lines []*Line // oldest first
	views map[string]*View
}

// A Line is one submitted text.
type Line struct {
	// Entry receives the journal records of the line's tasks.
	Entry *journal.Entry

	mode, text   string
	filterResult FilterResult // zero until Resolve
}

// A FilterResult is the result of submitting a Line to bash's history rules.
type FilterResult struct {
	IsAccepted    bool     // the rules have rejected no part of the line
	Statements    []string // the entries added to bash's list
	HasTimestamps bool     // HISTTIMEFORMAT is set
}

// A State is the result of querying bash's history. Its slices have one element for
// each line that a history file would have.
type State struct {
	SavePath     string // see ResolveSavePath
	UnsavedLines []string
	List         []string
}

// New returns an empty History that records to j, which may be nil.
func New(j *journal.Journal) *History {
	return &History{journal: j, openedAt: time.Now().Truncate(time.Millisecond), views: map[string]*View{}}
}

// Add appends text, typed in mode and directory. It is not written to the journal until
// Resolve or Entry.Commit is called.
func (h *History) Add(mode, directory, text string) *Line {
	line := &Line{Entry: h.journal.NewEntry(mode, directory, text), mode: mode, text: text}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = append(h.lines, line)
	h.updateViews()
	return line
}

// Resolve deletes line if filterResult rejects it. Otherwise it commits line to the journal,
// unless bash would save no history.
func (h *History) Resolve(line *Line, filterResult FilterResult) {
	h.mu.Lock()
	line.filterResult = filterResult
	h.mu.Unlock()
	h.Replica.addStatements(filterResult.Statements, filterResult.HasTimestamps)
	switch {
	case !filterResult.IsAccepted:
		h.deleteLines(func(other *Line) bool { return other == line })
	case h.Replica.isSavingDisabled():
		h.journal.Erase([]*journal.Entry{line.Entry})
	default:
		line.Entry.Commit()
	}
}

// ApplyEdit records that code with effects has changed bash's history from before to
// after, and deletes the lines that it has removed.
func (h *History) ApplyEdit(before, after State, effects syntax.HistoryEffects) {
	if effects.Reloads && after.SavePath != before.SavePath { // switching files deletes nothing
		h.Replica.SetUnsavedLines(after.UnsavedLines)
		h.SetSavePath(after.SavePath)
		return
	}
	h.applyState(before.List, after)
	if !slices.Equal(before.List, after.List) {
		h.Replica.setList(after.List)
	}
}

// ApplyExit records the state of a bash that is in its EXIT trap. Lines that it would
// not save are never saved, even if the user cancels the exit.
func (h *History) ApplyExit(state State) {
	h.applyState(nil, state)
	if state.SavePath == "" {
		h.Replica.TakeUnsavedLines()
	}
}

// applyState deletes all accepted lines if the list has been cleared, and otherwise those
// with a statement that occurs less often in state.List than in previousList.
func (h *History) applyState(previousList []string, state State) {
	removedCount := map[string]int{}
	for _, text := range previousList {
		removedCount[text]++
	}
	for _, text := range state.List {
		removedCount[text]--
	}
	isRemoved := func(statement string) bool {
		firstLine, _, _ := strings.Cut(statement, "\n")
		return removedCount[firstLine] > 0
	}
	isCleared := len(state.List) == 0 && (len(previousList) > 0 || h.Replica.containsTypedLine())
	h.deleteLines(func(line *Line) bool {
		return line.isAccepted() && (isCleared || slices.ContainsFunc(line.filterResult.Statements, isRemoved))
	})
	// bash before 5.1 reports no unsaved lines once the list has overflowed.
	if len(state.UnsavedLines) == 0 && h.Replica.countUnsavedLines() > len(state.List) {
		state.UnsavedLines = state.List
	}
	h.Replica.SetUnsavedLines(state.UnsavedLines)
	h.SetSavePath(state.SavePath)
}

// SetSavePath sets the file that Save appends to. If path is empty, the lines that bash has accepted
// are erased from the journal, but remain in each View.
func (h *History) SetSavePath(path string) {
	if path == "" && !h.Replica.isSavingDisabled() {
		h.eraseLines((*Line).isAccepted)
	}
	h.Replica.savePath.Store(&path)
}

// Discard deletes all lines that bash has accepted in this session.
func (h *History) Discard() {
	h.deleteLines((*Line).isAccepted)
	h.Replica.discardTypedLines()
}

// Save appends the unsaved lines to the history file, as bash does when it exits. It
// drops them if the journal is disabled.
func (h *History) Save() error {
	unsavedLines := h.Replica.TakeUnsavedLines()
	path := h.Replica.getSavePath()
	if h.journal == nil || len(unsavedLines) == 0 || path == "" {
		return nil
	}
	return appendLines(path, unsavedLines)
}

func (l *Line) isAccepted() bool { return l.filterResult.IsAccepted }

// deleteLines removes the matching lines from the views and from the journal.
func (h *History) deleteLines(matches func(*Line) bool) {
	h.eraseLines(matches)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = slices.DeleteFunc(h.lines, matches)
	h.updateViews()
}

// eraseLines removes the matching lines from the journal only.
func (h *History) eraseLines(matches func(*Line) bool) {
	var entries []*journal.Entry
	h.mu.Lock()
	for _, line := range h.lines {
		if matches(line) {
			entries = append(entries, line.Entry)
		}
	}
	h.mu.Unlock()
	h.journal.Erase(entries)
}
