// Package editor implements line editing with the key bindings of bash's readline.
// It performs no I/O.
package editor

import (
	"time"

	"cortex/repl/keys"
)

// An Action is an operation that a key requests and that the caller must perform.
type Action int

// The actions, each with the readline function that requests it.
const (
	None            Action = iota
	Accept                 // accept-line
	Complete               // complete
	ListCompletions        // possible-completions
	MenuComplete           // menu-complete and menu-complete-backward: advance by Result.Step
	ClearScreen            // clear-screen
	OpenSearch             // reverse-search-history and vi-search: send keys to Result.Search
	EditAndExecute         // edit-and-execute-command
	ExpandLine             // shell-expand-line
	RunCommand             // a binding of `bind -x`: run Result.Command
	Unsupported            // a function that cortex does not implement: report Result.Function
)

// A Result is an Action and its arguments.
type Result struct {
	Action   Action
	Command  string
	Search   *Search
	Function string
	Step     int  // the number of matches to advance; negative moves backward
	InMenu   bool // the previous function was also a MenuComplete
}

// An Editor contains the input text, its cursor, and a position in a History.
type Editor struct {
	// LastWord returns the last word of a history entry, for yank-last-arg. If nil, spaces separate words.
	LastWord func(line string) string
	// SuggestionsEnabled enables FindSuggestion and CachedSuggestion.
	SuggestionsEnabled bool
	// PrefersDefaultHistoryKeys makes the default history keys ignore macros and `bind -x`
	// commands, which can search only bash's history.
	PrefersDefaultHistoryKeys bool

	buffer       *buffer
	mark         int
	keymap       Keymap
	mode         mode
	input        inputState
	lastFunction string
	result       Result // set by the function that is running
	killRing     killRing
	history      historyCursor
	vi           viState
	suggestion   suggestionCache
}

// New returns an empty editor with the default emacs bindings.
func New(history History) *Editor {
	return &Editor{buffer: newBuffer(""), keymap: newDefaultKeymap(false), mode: emacs, history: newHistoryCursor(history)}
}

// Text returns the input, including any invalid UTF-8.
func (e *Editor) Text() string { return encodeRunes(e.buffer.runes.Runes()) }

// Cursor returns the byte offset of the cursor in Text.
func (e *Editor) Cursor() int { return len(encodeRunes(e.buffer.copyRange(0, e.buffer.cursor()))) }

// IsEmpty reports whether Text is empty.
func (e *Editor) IsEmpty() bool { return e.buffer.length() == 0 }

// TextAroundCursor returns at most maxRunes runes on each side of the cursor.
func (e *Editor) TextAroundCursor(maxRunes int) (textBefore, textAfter string) {
	cursor := e.buffer.cursor()
	textBefore = encodeRunes(e.buffer.copyRange(cursor-maxRunes, cursor))
	textAfter = encodeRunes(e.buffer.copyRange(cursor, cursor+min(maxRunes, e.buffer.length())))
	return textBefore, textAfter
}

// SetText replaces the input with text and moves the cursor to its end.
func (e *Editor) SetText(text string) { e.SetTextAndCursor(text, len(text)) }

// SetTextAndCursor replaces the input with text, as one undo step, and moves the
// cursor to the byte offset cursor, clamped to text.
func (e *Editor) SetTextAndCursor(text string, cursor int) {
	if text != e.Text() {
		e.buffer.isUndoGroupOpen = false
		e.buffer.replaceRange(0, e.buffer.length(), decodeRunes(text))
	}
	e.buffer.moveCursor(len(decodeRunes(text[:min(max(cursor, 0), len(text))])))
	clampViCursor(e)
}

// InsertText inserts text at the cursor.
func (e *Editor) InsertText(text string) {
	closeUndoGroup(e)
	e.buffer.insertText(decodeRunes(text))
}

// Clear moves the input to the kill ring and discards pending keys.
func (e *Editor) Clear() {
	if !e.IsEmpty() {
		e.killRing.pushText(e.buffer.runes.Reset())
	}
	e.input = inputState{}
	e.Reset()
}

// Reset starts a new, empty line. The remaining keys of a macro stay pending.
func (e *Editor) Reset() {
	e.buffer = newBuffer("")
	e.mark = 0
	e.lastFunction = ""
	e.vi.viLineState = viLineState{}
	e.SetHistory(e.history.entries)
	if e.mode == viCommand {
		e.mode = viInsert
	}
}

// SetHistory selects the history for navigation and search, and preserves the input.
// It must also be called after the entries of the current history have changed.
func (e *Editor) SetHistory(history History) {
	lastQuery := e.history.lastQuery
	e.history = newHistoryCursor(history)
	e.history.lastQuery = lastQuery
	e.suggestion = suggestionCache{}
}

// SetKeymap replaces the bindings, also for the remaining keys of a macro. The mode
// changes only if keymap and the previous keymap differ in whether they select vi.
func (e *Editor) SetKeymap(keymap Keymap) {
	if keymap.isVi && !e.keymap.isVi {
		e.mode = viInsert
	} else if e.keymap.isVi && !keymap.isVi {
		e.mode = emacs
	}
	e.keymap = keymap
}

// ViState returns "insert" or "command", or "" in emacs mode.
func (e *Editor) ViState() string { return viStateNames[e.mode] }

var viStateNames = map[mode]string{viInsert: "insert", viCommand: "command"}

// IsMidSequence reports whether the next key continues a key sequence, as after Ctrl-V
// or Ctrl-X. The caller must then pass that key to HandleKey even if cortex binds it.
func (e *Editor) IsMidSequence() bool {
	return len(e.input.queue) > 0 || e.input.callAwaitingCharacter != nil
}

// ContinuesMenu reports whether both key and the previous key are bound to menu completion.
func (e *Editor) ContinuesMenu(key keys.Key) bool {
	return menuDirections[e.lastFunction] != 0 && menuDirections[lookUpFunction(e, key)] != 0
}

// PendingTimeout reports whether keys are pending, and how long the caller must wait for
// another key before it calls ProcessPendingKeys: 0 for the rest of a macro, and
// keyseq-timeout for a prefix of a longer binding. Call it after acting on each Result.
func (e *Editor) PendingTimeout() (timeout time.Duration, isPending bool) {
	if len(e.input.queue) == 0 {
		return 0, false
	}
	match := matchBinding(e)
	if !match.isPrefix {
		return 0, true
	}
	return e.keymap.sequenceTimeout, match.binding.isBound() && e.keymap.sequenceTimeout > 0
}
