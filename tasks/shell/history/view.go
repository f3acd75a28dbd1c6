package history

import (
	"iter"
	"math"
	"slices"
	"strings"
	"sync"

	"cortex/tasks"
	"cortex/tasks/journal"
)

// A View is the history of one mode for Up and Ctrl-R: this session's lines, then the
// journal's, then in sh mode the history file's. Line 1 is the newest.
type View struct {
	history      *History
	journalLines *lineLoader

	// history.mu guards the remaining fields.
	sessionLines []string // newest first, without consecutive duplicates
	filePath     string
	fileVersion  fileVersion // the version of the file when fileLines started to load
	fileLines    *lineLoader // nil without a file
}

// GetView returns the view of mode. The first call starts loading its older lines.
func (h *History) GetView(mode string) *View {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.views[mode] == nil {
		h.views[mode] = &View{history: h, journalLines: startLoader(h.readJournalLines(mode))}
		h.updateViews()
	}
	return h.views[mode]
}

// SetFile sets the history file that the sh view reads. path may be empty.
func (h *History) SetFile(path string) {
	view := h.GetView(tasks.Shell)
	h.mu.Lock()
	defer h.mu.Unlock()
	if path != view.filePath {
		view.filePath = path
		view.loadFile()
	}
}

// updateViews derives each view's sessionLines from h.lines. h.mu must be held.
func (h *History) updateViews() {
	for mode, view := range h.views {
		var sessionLines []string
		for _, line := range slices.Backward(h.lines) {
			if line.mode == mode {
				sessionLines = append(sessionLines, line.text)
			}
		}
		view.sessionLines = slices.Compact(sessionLines)
	}
}

// readJournalLines yields the lines of mode from before this session, newest first and
// without consecutive duplicates.
func (h *History) readJournalLines(mode string) iter.Seq[string] {
	return func(yield func(string) bool) {
		previousText := ""
		for record := range h.journal.Backward(`"event":"`+journal.EventLine+`"`, `"mode":"`+mode+`"`) {
			if record.Event != journal.EventLine || record.Mode != mode || !record.Time.Before(h.openedAt) || record.Text == previousText {
				continue
			}
			previousText = record.Text
			if !yield(record.Text) {
				return
			}
		}
	}
}

// loadFile starts loading the distinct lines of v.filePath that the view does not have yet.
// history.mu must be held.
func (v *View) loadFile() {
	path := v.filePath
	sessionLines := v.sessionLines
	v.fileVersion = readFileVersion(path)
	v.fileLines = startLoader(func(yield func(string) bool) {
		text := readRegularFile(path)
		if text == "" {
			return
		}
		seenLines := map[string]bool{}
		for _, line := range slices.Concat(sessionLines, v.journalLines.waitForLines(math.MaxInt)) {
			seenLines[line] = true
		}
		for _, line := range slices.Backward(SplitLines(text)) {
			if !seenLines[line] && !isTimestampOrEmpty(line) && !yield(line) {
				return
			}
			seenLines[line] = true
		}
	})
}

// reloadSharedFile loads the history file again if it has changed and bash rereads it too.
func (v *View) reloadSharedFile() {
	v.history.mu.Lock()
	defer v.history.mu.Unlock()
	if v.history.Replica.isShared.Load() && readFileVersion(v.filePath) != v.fileVersion {
		v.loadFile()
	}
}

// listSources returns the view's sources of lines, newest first.
func (v *View) listSources() []*lineLoader {
	v.history.mu.Lock()
	defer v.history.mu.Unlock()
	sources := []*lineLoader{{lines: v.sessionLines}, v.journalLines}
	if v.fileLines != nil {
		sources = append(sources, v.fileLines)
	}
	return sources
}

// At returns line n. It waits only until that line has been loaded.
func (v *View) At(n int) (line string, ok bool) {
	for _, source := range v.listSources() {
		lines := source.waitForLines(n)
		if n <= len(lines) {
			return lines[n-1], true
		}
		n -= len(lines)
	}
	return "", false
}

// Find returns the lowest line number n >= startNumber whose line contains text, or starts
// with it if isPrefix is set. A prefix search runs for each key, so it never waits for loading.
func (v *View) Find(startNumber int, text string, isPrefix bool) (n int, ok bool) {
	matches := strings.HasPrefix
	if !isPrefix {
		matches = strings.Contains
		v.reloadSharedFile()
	}
	offset := 0
	for _, source := range v.listSources() {
		lines, isLoading := source.getLines()
		for index := max(startNumber-offset-1, 0); index < len(lines) || isLoading; index++ {
			if index >= len(lines) {
				if isPrefix {
					return 0, false
				}
				lines = source.waitForLines(index + 1)
			}
			if index >= len(lines) {
				break
			}
			if matches(lines[index], text) {
				return offset + index + 1, true
			}
		}
		offset += len(lines)
	}
	return 0, false
}

// A lineLoader collects lines in the background. Each is available as soon as it is read,
// so the first Up does not wait for a large journal.
type lineLoader struct {
	mu        sync.Mutex
	changed   sync.Cond
	lines     []string // append-only
	isLoading bool
}

func startLoader(lines iter.Seq[string]) *lineLoader {
	l := &lineLoader{isLoading: true}
	l.changed.L = &l.mu
	go func() {
		for line := range lines {
			l.mu.Lock()
			l.lines = append(l.lines, line)
			l.mu.Unlock()
			l.changed.Broadcast()
		}
		l.mu.Lock()
		l.isLoading = false
		l.mu.Unlock()
		l.changed.Broadcast()
	}()
	return l
}

// getLines returns the lines loaded so far.
func (l *lineLoader) getLines() (lines []string, isLoading bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines, l.isLoading
}

// waitForLines returns the loaded lines once there are at least count, or loading has ended.
func (l *lineLoader) waitForLines(count int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.isLoading && len(l.lines) < count {
		l.changed.Wait()
	}
	return l.lines
}
