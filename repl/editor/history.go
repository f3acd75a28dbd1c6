package editor

import (
	"slices"
	"strings"
)

// A History provides the previous lines of one mode. Index 1 is the newest entry.
type History interface {
	// At returns the entry at index.
	At(index int) (line string, ok bool)
	// Find returns the lowest index, not below startIndex, whose entry contains text.
	// If isPrefix is set, the entry must start with text.
	Find(startIndex int, text string, isPrefix bool) (index int, ok bool)
}

// A historyCursor is the editor's position in a History, and the state of its history functions.
type historyCursor struct {
	entries History
	index   int             // 0 is the new line
	buffers map[int]*buffer // the entries visited since the last Reset, with their edits

	inputQuery       string // the query of history-search-backward and related functions
	lastQuery        string // the query of the last Search
	wasSearchForward bool

	// The state of consecutive yank-last-arg calls.
	yankIndex  int
	yankLength int
	yankCall   call
}

func newHistoryCursor(entries History) historyCursor {
	return historyCursor{entries: entries, buffers: map[int]*buffer{}}
}

// findOlderIndex returns the index that is count entries older than the current one, or the oldest index.
func (h *historyCursor) findOlderIndex(count int) int {
	return repeatStep(count, h.index, func(index int) int {
		if _, exists := h.entries.At(index + 1); exists {
			return index + 1
		}
		return index
	})
}

// A historyQuery selects the entries that contain text and are not equal to excludedLine.
type historyQuery struct {
	text         string
	isPrefix     bool // the entry must start with text
	isForward    bool // search toward newer entries
	excludedLine string
}

// findEntry returns the nearest entry after startIndex, in the query's direction, that matches query.
func (h *historyCursor) findEntry(startIndex int, query historyQuery) (index int, line string, ok bool) {
	for index = startIndex; ; {
		if query.isForward {
			index, ok = h.findNewerMatch(index-1, query)
		} else {
			index, ok = h.entries.Find(index+1, query.text, query.isPrefix)
		}
		if ok {
			line, ok = h.entries.At(index)
		}
		if !ok || line != query.excludedLine {
			return index, line, ok
		}
	}
}

func (h *historyCursor) findNewerMatch(startIndex int, query historyQuery) (index int, ok bool) {
	for index = startIndex; index >= 1; index-- {
		line, _ := h.entries.At(index)
		if strings.HasPrefix(line, query.text) || !query.isPrefix && strings.Contains(line, query.text) {
			return index, true
		}
	}
	return 0, false
}

// selectEntry loads the entry at index into the editor, and saves the edits to the current entry.
func selectEntry(e *Editor, index int) {
	h := &e.history
	if index == h.index {
		return
	}
	h.buffers[h.index] = e.buffer
	h.index = index
	e.mark = 0
	e.buffer = h.buffers[index]
	if e.buffer == nil {
		line, _ := h.entries.At(index)
		e.buffer = newBuffer(line)
	}
	e.buffer.moveCursor(e.buffer.length())
	if e.mode == viCommand && index > 0 {
		e.buffer.moveCursor(0)
	}
}

// selectUneditedEntry is selectEntry that discards the saved edits to the entry at index.
func selectUneditedEntry(e *Editor, index int) {
	delete(e.history.buffers, index)
	selectEntry(e, index)
}

// moveCursorVertically moves the cursor by one line within multiline input, and reports whether
// it did. It does not move up in an entry that the previous function loaded from the history.
func moveCursorVertically(e *Editor, isUpward bool) bool {
	b := e.buffer
	text := b.runes.Runes()
	lineStart := skipBackward(text, b.cursor(), isNotNewline)
	lineEnd := skipForward(text, b.cursor(), isNotNewline)
	column := b.cursor() - lineStart
	isNewlyLoaded := e.history.index > 0 && b.runes.IsCursorInEnd() && strings.Contains(e.lastFunction, "history")
	switch {
	case isUpward && lineStart > 0 && !isNewlyLoaded:
		b.moveCursor(min(skipBackward(text, lineStart-1, isNotNewline)+column, lineStart-1))
	case !isUpward && lineEnd < len(text):
		b.moveCursor(min(lineEnd+1+column, skipForward(text, lineEnd+1, isNotNewline)))
	default:
		return false
	}
	return true
}

func selectPreviousEntry(e *Editor, c call) {
	if !moveCursorVertically(e, true) {
		selectEntry(e, e.history.findOlderIndex(c.count))
	}
}

func selectNextEntry(e *Editor, c call) {
	if !moveCursorVertically(e, false) {
		selectEntry(e, max(e.history.index-c.count, 0))
	}
}

// searchForInput selects the next entry that matches the text that preceded the cursor
// at the first of consecutive calls. c.function determines the direction and the kind of match.
func searchForInput(e *Editor, c call) {
	h := &e.history
	query := historyQuery{
		isPrefix:  !strings.Contains(c.function, "substring"),
		isForward: strings.HasSuffix(c.function, "forward"),
	}
	switch {
	case strings.HasPrefix(e.lastFunction, "history-"):
		query.excludedLine = e.Text()
	case moveCursorVertically(e, !query.isForward):
		return
	default:
		h.inputQuery = encodeRunes(e.buffer.copyRange(0, e.buffer.cursor()))
	}
	query.text = h.inputQuery
	if index, _, found := h.findEntry(h.index, query); found {
		selectUneditedEntry(e, index)
	} else if query.isForward {
		selectEntry(e, 0)
	}
	if query.isPrefix && query.text != "" {
		e.buffer.moveCursor(len(decodeRunes(query.text)))
	}
}

// repeatSearch selects the next entry that matches lastQuery, in which a leading ^ anchors the match.
func repeatSearch(e *Editor, isForward bool) {
	query := historyQuery{isForward: isForward}
	query.text, query.isPrefix = strings.CutPrefix(e.history.lastQuery, "^")
	if index, _, found := e.history.findEntry(e.history.index, query); found && e.history.lastQuery != "" {
		selectUneditedEntry(e, index)
		e.buffer.moveCursor(0)
	}
}

// yankLastWord inserts the last word of the previous entry, or the word at index c.count if
// c has a count. Each consecutive call replaces it with the word from the next older entry.
func yankLastWord(e *Editor, c call) {
	h := &e.history
	if e.lastFunction != c.function {
		h.yankIndex = h.index
		h.yankLength = 0
		h.yankCall = c
	}
	h.yankIndex++
	line, _ := h.entries.At(h.yankIndex)
	words := splitWords(line, e.LastWord)
	wordIndex := len(words) - 1
	if h.yankCall.hasCount {
		wordIndex = h.yankCall.count
	}
	var word []rune
	if wordIndex >= 0 && wordIndex < len(words) {
		word = decodeRunes(words[wordIndex])
	}
	e.mark = max(e.buffer.cursor()-h.yankLength, 0)
	e.buffer.replaceRange(e.mark, e.buffer.cursor(), word)
	h.yankLength = len(word)
}

// splitWords splits line by applying findLastWord repeatedly, or at spaces if findLastWord is nil.
func splitWords(line string, findLastWord func(string) string) (words []string) {
	const maxWords = 100 // each call of findLastWord parses the whole line
	if findLastWord == nil {
		return strings.Fields(line)
	}
	for line = strings.TrimSpace(line); line != "" && len(words) < maxWords; {
		word := findLastWord(line)
		start := strings.LastIndex(line, word)
		if word == "" || start < 0 {
			break
		}
		words = append(words, word)
		line = strings.TrimSpace(line[:start])
	}
	slices.Reverse(words)
	return words
}
