package history

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Replica is a copy of bash's list, for saving it and for initializing a new bash while
// the previous one is busy or has terminated. The history file cannot serve instead: other shells
// change it, which would renumber the entries. A Replica is safe for concurrent use.
type Replica struct {
	// IsSavePending is set from a Save until bash has been notified of it. Meanwhile,
	// bash reports saved lines as unsaved, so SetUnsavedLines ignores it.
	IsSavePending atomic.Bool

	savePath atomic.Pointer[string] // nil until bash has started
	isShared atomic.Bool            // user code has reread the history file

	mu            sync.Mutex
	origin        origin
	baseText      string   // the history list as of the last origin event
	appendedLines []string // the lines typed since then, saved or not
	unsavedLines  []string // the lines that are not yet in the history file
	hasTypedLine  bool     // the list is known to contain a line of this session
}

// An origin is the last event, other than a typed line, that changed the list.
type origin int

const (
	originStartup origin = iota
	originEdit
	originReload // the history file is the most accurate copy of the list
)

// Reset records that a new bash has loaded the file at path, followed by UnsavedEntries.
func (r *Replica) Reset(path string) {
	base := readRegularFile(path)
	r.isShared.Store(false)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.origin = originStartup
	r.baseText = base
	r.appendedLines = slices.Clone(r.unsavedLines)
	r.hasTypedLine = false
}

// SavedText returns the part of the list that precedes UnsavedEntries, in the format of
// a history file. ok is false if a new bash should read the history file instead.
func (r *Replica) SavedText() (text string, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.origin == originReload {
		return "", false
	}
	lines := append([]string{strings.TrimSuffix(r.baseText, "\n")}, r.trimUnsavedLines(splitEntries(r.appendedLines))...)
	return strings.TrimLeft(strings.Join(lines, "\n")+"\n", "\n"), true
}

// UnsavedEntries returns the entries that the history file lacks, without timestamps.
func (r *Replica) UnsavedEntries() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return filterEntries(r.unsavedLines)
}

// SetUnsavedLines replaces the unsaved lines, unless lines differs only in its timestamps,
// which a restored bash does not have.
func (r *Replica) SetUnsavedLines(lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.IsSavePending.Load() && !slices.Equal(filterEntries(lines), filterEntries(splitEntries(r.unsavedLines))) {
		r.unsavedLines = lines
	}
}

// TakeUnsavedLines returns the unsaved lines and marks them as saved.
func (r *Replica) TakeUnsavedLines() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	unsavedLines := r.unsavedLines
	r.unsavedLines = nil
	return unsavedLines
}

// MarkReloaded records that bash has reread the history file: all of it if isComplete is
// set, and otherwise only its new lines, which does not undo an edit.
func (r *Replica) MarkReloaded(isComplete bool) {
	r.isShared.Store(true)
	r.mu.Lock()
	defer r.mu.Unlock()
	if isComplete || r.origin != originEdit {
		r.origin = originReload
	}
	r.hasTypedLine = r.hasTypedLine && !isComplete
}

// FileSize returns the size of the file that Save appends to, or 0 if there is none.
func (r *Replica) FileSize() int64 { return readFileVersion(r.getSavePath()).size }

func (r *Replica) addStatements(statements []string, hasTimestamps bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, statement := range statements {
		lines := []string{statement}
		if hasTimestamps {
			lines = []string{fmt.Sprint("#", time.Now().Unix()), statement}
		}
		r.unsavedLines = append(r.unsavedLines, lines...)
		r.appendedLines = append(r.appendedLines, lines...)
		r.hasTypedLine = true
	}
}

// setList replaces the copy by list, which ends with the unsaved lines.
func (r *Replica) setList(list []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.origin = originEdit
	r.baseText = strings.Join(r.trimUnsavedLines(list), "\n")
	r.appendedLines = slices.Clone(r.unsavedLines)
	r.hasTypedLine = r.hasTypedLine && len(list) > 0
}

// trimUnsavedLines removes one element from the end of lines for each unsaved line, and returns the
// rest. r.mu must be held.
func (r *Replica) trimUnsavedLines(lines []string) []string {
	return lines[:max(len(lines)-len(splitEntries(r.unsavedLines)), 0)]
}

func (r *Replica) discardTypedLines() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsavedLines = nil
	r.appendedLines = nil
}

func (r *Replica) countUnsavedLines() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.unsavedLines)
}

func (r *Replica) containsTypedLine() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hasTypedLine
}

// getSavePath returns "" if bash has not started or would save nothing.
func (r *Replica) getSavePath() string {
	if path := r.savePath.Load(); path != nil {
		return *path
	}
	return ""
}

// isSavingDisabled reports whether bash has started and would save nothing.
func (r *Replica) isSavingDisabled() bool { return r.savePath.Load() != nil && r.getSavePath() == "" }
