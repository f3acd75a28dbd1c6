package editor

import (
	"strings"

	"cortex/repl/keys"
)

// A suggestionCache stores the last history search, from which the search for a longer prefix resumes.
type suggestionCache struct {
	prefix     string
	entryIndex int
	line       string // empty if no entry starts with prefix
}

// maxSuggestionPrefix is the maximum input length in runes. It avoids copying a large paste for each frame.
const maxSuggestionPrefix = 4096

// FindSuggestion returns the remainder of the newest history entry that starts with
// the input, if the cursor is at the end of the input. Right or End inserts it.
func (e *Editor) FindSuggestion() string {
	if _, isFinal := e.CachedSuggestion(); !isFinal {
		prefix := e.Text()
		startIndex := 1
		if e.suggestion.isPrefixOf(prefix) {
			startIndex = e.suggestion.entryIndex + 1
		}
		index, found := e.history.entries.Find(startIndex, prefix, true)
		e.suggestion = suggestionCache{prefix: prefix, entryIndex: index}
		if found {
			e.suggestion.line, _ = e.history.entries.At(index)
		}
	}
	suffix, _ := e.CachedSuggestion()
	return suffix
}

// CachedSuggestion is FindSuggestion without a search. If isFinal is false, a search may give another result.
func (e *Editor) CachedSuggestion() (suffix string, isFinal bool) {
	isAppending := e.history.index == 0 && e.mode != viCommand && e.buffer.runes.IsCursorInEnd()
	if !e.SuggestionsEnabled || !isAppending || e.IsEmpty() || e.buffer.length() > maxSuggestionPrefix {
		return "", true
	}
	text := e.Text()
	if suffix, ok := strings.CutPrefix(e.suggestion.line, text); ok {
		return suffix, e.suggestion.isPrefixOf(text)
	}
	return "", text == e.suggestion.prefix || e.suggestion.isPrefixOf(text) && e.suggestion.line == ""
}

func (c *suggestionCache) isPrefixOf(text string) bool {
	return c.prefix != "" && strings.HasPrefix(text, c.prefix)
}

// acceptsSuggestion reports whether press inserts the suggestion. In a macro, Right and End only move the cursor.
func acceptsSuggestion(e *Editor, b binding, press keyPress) bool {
	movesForward := b.function == "forward-char" || b.function == "end-of-line"
	isAcceptKey := press.Name == keys.Right || press.Name == keys.End
	return movesForward && isAcceptKey && !press.isFromMacro && e.FindSuggestion() != ""
}
