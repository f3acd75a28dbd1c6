package editor

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"cortex/repl/keys"
)

// A Search is an interactive history search. It modifies the editor only when it
// closes, so the caller cancels it by discarding it.
type Search struct {
	editor *Editor
	// label precedes the query of a non-incremental search, which runs on Enter. It is
	// empty for an incremental search, which runs on each key.
	label     string
	isForward bool

	query       string
	hasFailed   bool
	entryIndex  int
	line        string
	matchOffset int // the byte offset of the match in line
}

// openSearch starts a Search and passes it the keys that remain in the queue.
func openSearch(e *Editor, label string, isForward bool) {
	search := &Search{
		editor: e, label: label, isForward: isForward,
		entryIndex: e.history.index, line: e.Text(), matchOffset: e.Cursor(),
	}
	queue := e.input.queue
	e.input.queue = nil
	for i, press := range queue {
		if !search.HandleKey(press.Key) {
			e.input.queue = append(e.input.queue, queue[i+1:]...)
			return
		}
	}
	e.result = Result{Action: OpenSearch, Search: search}
}

func (s *Search) isIncremental() bool { return s.label == "" }

// Prompt returns the text that replaces the prompt during the search.
func (s *Search) Prompt() string {
	if !s.isIncremental() {
		return s.label
	}
	name := "i-search"
	if !s.isForward {
		name = "reverse-" + name
	}
	if s.hasFailed {
		name = "failed " + name
	}
	return "(" + name + ")`" + s.query + "': "
}

// TextAroundCursor replaces Editor.TextAroundCursor during the search. It may return more than maxRunes runes.
func (s *Search) TextAroundCursor(maxRunes int) (textBefore, textAfter string) {
	if !s.isIncremental() {
		return s.query, ""
	}
	maxBytes := min(maxRunes, len(s.line)) * utf8.UTFMax
	textBefore = s.line[max(s.matchOffset-maxBytes, 0):s.matchOffset]
	textAfter = s.line[s.matchOffset:min(s.matchOffset+maxBytes, len(s.line))]
	return textBefore, textAfter
}

// HandleKey applies key, and reports whether the search is still open. A key that ends
// an incremental search, such as Enter, becomes pending in the editor.
func (s *Search) HandleKey(key keys.Key) (isOpen bool) {
	function := lookUpFunction(s.editor, key)
	switch {
	case key.Name == keys.Text, key.Name == keys.Paste:
		for _, press := range appendKey(nil, key, false) { // if the query fails, its longest matching prefix applies
			s.query += press.Text
			s.findMatch(0)
		}
	case key.Legacy == "":
	case key.Name == keys.CtrlG, key.Name == keys.Backspace && s.query == "" && !s.isIncremental():
		return false
	case key.Name == keys.Backspace:
		_, size := utf8.DecodeLastRuneInString(s.query)
		s.query = s.query[:len(s.query)-size]
		s.hasFailed = false
		s.findMatch(0)
	case !s.isIncremental():
		return s.handleNonIncrementalKey(key)
	case key.Name == keys.CtrlR || function == "reverse-search-history":
		s.findNextMatch(false)
	case key.Name == keys.CtrlS || function == "forward-search-history":
		s.findNextMatch(true)
	default:
		s.acceptMatch()
		if key.Name != keys.Escape && key.Legacy != "\n" {
			s.editor.input.queue = appendKey(s.editor.input.queue, key, false)
		}
		return false
	}
	return true
}

func (s *Search) handleNonIncrementalKey(key keys.Key) (isOpen bool) {
	switch key.Name {
	case keys.Enter:
		s.saveQuery()
		repeatSearch(s.editor, s.isForward)
		return false
	case keys.Escape:
		return false
	case keys.CtrlU:
		s.query = ""
	case keys.CtrlW:
		query := decodeRunes(s.query)
		s.query = encodeRunes(query[:skipBackward(query, len(query), negateClass(isNotSpace), isNotSpace)])
	}
	return true
}

func (s *Search) saveQuery() {
	s.editor.history.wasSearchForward = s.isForward
	s.editor.history.lastQuery = cmp.Or(s.query, s.editor.history.lastQuery)
}

func (s *Search) acceptMatch() {
	s.saveQuery()
	selectUneditedEntry(s.editor, s.entryIndex)
	s.editor.buffer.moveCursor(len(decodeRunes(s.line[:s.matchOffset])))
	clampViCursor(s.editor)
}

// findNextMatch advances in the direction isForward. An empty query is replaced by that of the last search.
func (s *Search) findNextMatch(isForward bool) {
	minDistance := 1
	if isForward != s.isForward {
		s.isForward = isForward
		s.hasFailed = false
		minDistance = 0
	}
	if s.query == "" {
		s.query = s.editor.history.lastQuery
		minDistance = 0
	}
	s.findMatch(minDistance)
}

// findMatch moves to the nearest match that is at least minDistance bytes from matchOffset, or in a further entry.
func (s *Search) findMatch(minDistance int) {
	if !s.isIncremental() || s.hasFailed || s.query == "" {
		return
	}
	if offset := s.findInLine(s.matchOffset, minDistance); offset >= 0 {
		s.matchOffset = offset
		return
	}
	query := historyQuery{text: s.query, isForward: s.isForward, excludedLine: s.line}
	index, line, found := s.editor.history.findEntry(s.entryIndex, query)
	if !found {
		s.hasFailed = true
		return
	}
	s.entryIndex = index
	s.line = line
	startOffset := len(line)
	if s.isForward {
		startOffset = 0
	}
	s.matchOffset = max(s.findInLine(startOffset, 0), 0)
}

// findInLine returns the offset in s.line of the nearest match that is at least
// minDistance bytes from startOffset in the search direction, or -1.
func (s *Search) findInLine(startOffset, minDistance int) int {
	if !s.isForward {
		return strings.LastIndex(s.line[:min(startOffset-minDistance+len(s.query), len(s.line))], s.query)
	}
	start := min(startOffset+minDistance, len(s.line))
	if index := strings.Index(s.line[start:], s.query); index >= 0 {
		return start + index
	}
	return -1
}
