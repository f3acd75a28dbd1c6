package editor

import (
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/chzyer/readline"
)

// A buffer contains text, a cursor and an undo log. All positions are rune indexes.
//
// It calls readline's RuneBuffer directly, because readline's event loop edits on another
// goroutine, where a panic cannot be recovered and every read of the text is a data race.
type buffer struct {
	runes           *readline.RuneBuffer
	undoLog         []edit
	isUndoGroupOpen bool // the next edit is undone together with the previous one
}

// An edit records that removedRunes were replaced by insertedCount runes at start.
type edit struct {
	start, insertedCount int
	removedRunes         []rune
	continuesGroup       bool
}

const (
	// maxGraphemeRunes bounds the search for a grapheme cluster boundary.
	maxGraphemeRunes = 64
	// maxCoalescedRunes is the number of typed runes that one undo removes, as in bash.
	maxCoalescedRunes = 20
	// rawByteBase plus a byte of invalid UTF-8 is the rune that represents that byte.
	// These runes are surrogates, which valid text never contains.
	rawByteBase = 0xdc00
)

func newBuffer(text string) *buffer {
	config := &readline.Config{FuncIsTerminal: func() bool { return false }}
	b := &buffer{runes: readline.NewRuneBuffer(io.Discard, "", config, 0)}
	b.runes.Set(decodeRunes(text))
	return b
}

func isRawByte(r rune) bool { return r >= rawByteBase+0x80 && r <= rawByteBase+0xff }

// decodeRunes converts text to runes losslessly; see rawByteBase. encodeRunes is its inverse.
func decodeRunes(text string) []rune {
	runes := make([]rune, 0, len(text))
	for i, r := range text {
		if r == utf8.RuneError && text[i:min(i+3, len(text))] != string(utf8.RuneError) {
			r = rawByteBase + rune(text[i])
		}
		runes = append(runes, r)
	}
	return runes
}

func encodeRunes(runes []rune) string {
	var text strings.Builder
	text.Grow(len(runes))
	for _, r := range runes {
		if isRawByte(r) {
			text.WriteByte(byte(r - rawByteBase))
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

func (b *buffer) cursor() int { return b.runes.Pos() }
func (b *buffer) length() int { return b.runes.Len() }

// copyRange returns the runes in [start, end), clamped to the text. It copies only
// the runes between the cursor and the range, because it is called for every frame.
func (b *buffer) copyRange(start, end int) []rune {
	start = max(start, 0)
	end = min(end, b.length())
	switch cursor := b.cursor(); {
	case start >= end:
		return nil
	case end <= cursor:
		return b.runes.RuneSlice(start - cursor)[:end-start]
	case start >= cursor:
		return b.runes.RuneSlice(end - cursor)[start-cursor:]
	default:
		return append(b.runes.RuneSlice(start-cursor), b.runes.RuneSlice(end-cursor)...)
	}
}

// moveCursor moves the cursor to position, clamped to the text.
func (b *buffer) moveCursor(position int) {
	if position != b.cursor() {
		b.runes.SetWithIdx(min(max(position, 0), b.length()), b.runes.Runes())
	}
}

// findPreviousGrapheme returns the start of the grapheme cluster that ends at position.
func (b *buffer) findPreviousGrapheme(position int) int {
	var grapheme string
	for rest := string(b.copyRange(position-maxGraphemeRunes, position)); rest != ""; rest = rest[len(grapheme):] {
		grapheme, _ = ansi.FirstGraphemeCluster(rest, ansi.GraphemeWidth)
	}
	return position - utf8.RuneCountInString(grapheme)
}

// findNextGrapheme returns the end of the grapheme cluster that starts at position.
func (b *buffer) findNextGrapheme(position int) int {
	grapheme, _ := ansi.FirstGraphemeCluster(string(b.copyRange(position, position+maxGraphemeRunes)), ansi.GraphemeWidth)
	return position + utf8.RuneCountInString(grapheme)
}

// replaceRange replaces [start, end) with text, moves the cursor after text, and records the edit.
func (b *buffer) replaceRange(start, end int, text []rune) {
	if start == end && len(text) == 0 {
		return
	}
	b.undoLog = append(b.undoLog, edit{start, len(text), b.copyRange(start, end), b.isUndoGroupOpen})
	b.isUndoGroupOpen = true
	b.spliceRange(start, end, text)
}

func (b *buffer) insertText(text []rune) { b.replaceRange(b.cursor(), b.cursor(), text) }

// insertTypedText is insertText that coalesces consecutive single runes into one edit.
func (b *buffer) insertTypedText(text []rune) {
	if len(b.undoLog) > 0 && len(text) == 1 {
		lastEdit := &b.undoLog[len(b.undoLog)-1]
		isAdjacent := lastEdit.start+lastEdit.insertedCount == b.cursor()
		if isAdjacent && lastEdit.removedRunes == nil && !lastEdit.continuesGroup && lastEdit.insertedCount < maxCoalescedRunes {
			lastEdit.insertedCount++
			b.runes.WriteRune(text[0])
			return
		}
	}
	b.insertText(text)
}

// spliceRange is replaceRange without an entry in the undo log.
func (b *buffer) spliceRange(start, end int, text []rune) {
	if start < end {
		b.runes.SetWithIdx(start, slices.Delete(b.runes.Runes(), start, end))
	}
	b.moveCursor(start)
	b.runes.WriteRunes(slices.Clip(text)) // WriteRunes appends to its argument
}

// undoGroup reverts the last group of edits.
func (b *buffer) undoGroup() {
	for inGroup := true; inGroup && len(b.undoLog) > 0; {
		lastEdit := b.undoLog[len(b.undoLog)-1]
		b.undoLog = b.undoLog[:len(b.undoLog)-1]
		b.spliceRange(lastEdit.start, lastEdit.start+lastEdit.insertedCount, lastEdit.removedRunes)
		inGroup = lastEdit.continuesGroup
	}
	b.isUndoGroupOpen = false
}
