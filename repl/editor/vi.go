package editor

import (
	"slices"
	"strings"
	"unicode"
)

// viState is the state that vi commands share.
type viState struct {
	viLineState
	lastChange    call   // repeated by .
	lastInsertion []rune // the text that lastChange inserted in insert mode
	lastFind      call   // the last f, F, t or T, repeated by ; and ,
}

// viLineState is the part of viState that each new line resets.
type viLineState struct {
	hasUsedCommandMode bool
	isInChange         bool // a command started the current insert mode
	isReplacing        bool // that command was R
	insertStart        int
}

// viChanges implements the functions that . repeats.
var viChanges = map[string]func(*Editor, call){
	"vi-insertion-mode": func(e *Editor, _ call) { viEnterInsertMode(e, e.buffer.cursor()) },
	"vi-append-mode":    func(e *Editor, _ call) { viEnterInsertMode(e, skipGraphemesInLine(e.buffer, 1)) },
	"vi-insert-beg":     func(e *Editor, _ call) { viEnterInsertMode(e, findLineStart(e.buffer)) },
	"vi-append-eol":     func(e *Editor, _ call) { viEnterInsertMode(e, findLineEnd(e.buffer)) },
	"vi-delete":         func(e *Editor, c call) { killToPosition(e, skipGraphemesInLine(e.buffer, c.count)) },
	"vi-rubout":         viKillPreviousCharacters,
	"vi-delete-to":      viApplyOperator,
	"vi-change-to":      viApplyOperator,
	"vi-subst":          viSubstituteText,
	"vi-replace":        viEnterReplaceMode,
	"vi-change-char":    viReplaceCharacters,
	"vi-change-case":    viToggleCase,
	"vi-put":            viPutText,
	"vi-yank-arg":       viYankLastWord,
}

// viRepeatChange repeats lastChange and its insertion. A count in c replaces that of lastChange.
func viRepeatChange(e *Editor, c call) {
	change := &e.vi.lastChange
	if change.function == "" {
		return
	}
	if c.hasCount {
		change.count = c.count
	}
	viChanges[change.function](e, *change)
	if e.mode == viInsert {
		for _, r := range e.vi.lastInsertion {
			insertKey(e, call{key: encodeRunes([]rune{r}), count: 1})
		}
		viEnterCommandMode(e, c)
	}
}

func viEnterInsertMode(e *Editor, position int) {
	e.buffer.moveCursor(position)
	e.mode = viInsert
	e.vi.isInChange = true
	e.vi.insertStart = position
}

func viEnterReplaceMode(e *Editor, _ call) {
	viEnterInsertMode(e, e.buffer.cursor())
	e.vi.isReplacing = true
}

func viEnterCommandMode(e *Editor, _ call) {
	if e.vi.isInChange {
		e.vi.lastInsertion = e.buffer.copyRange(e.vi.insertStart, e.buffer.cursor())
	}
	if !e.vi.hasUsedCommandMode { // as in bash, u does not undo the initial insertion
		e.buffer.undoLog = nil
	}
	e.mode = viCommand
	e.vi.viLineState = viLineState{hasUsedCommandMode: true}
	moveCursorLeftInLine(e.buffer)
}

func moveCursorLeftInLine(b *buffer) {
	if !slices.Equal(b.copyRange(b.cursor()-1, b.cursor()), []rune{'\n'}) {
		b.moveCursor(b.findPreviousGrapheme(b.cursor()))
	}
}

// clampViCursor moves the cursor from the end of a line to its last character, in command mode only.
func clampViCursor(e *Editor) {
	if e.mode != viCommand {
		return
	}
	if nextRunes := e.buffer.copyRange(e.buffer.cursor(), e.buffer.cursor()+1); len(nextRunes) == 0 || nextRunes[0] == '\n' {
		moveCursorLeftInLine(e.buffer)
	}
}

// needsMotion reports whether c is the operator d, c or y. D, C and Y apply to the rest of the line.
func needsMotion(c call) bool {
	isOperator := c.function == "vi-delete-to" || c.function == "vi-change-to" || c.function == "vi-yank-to"
	return isOperator && !isUppercase(c.key)
}

func isUppercase(key string) bool { return key != strings.ToLower(key) }

func viApplyOperator(e *Editor, operator call) {
	start, end, ok := computeOperatorRange(e, operator)
	switch {
	case !ok:
	case operator.function != "vi-yank-to":
		e.buffer.moveCursor(start)
		killToPosition(e, end)
		if operator.function == "vi-change-to" {
			viEnterInsertMode(e, start)
		}
	case start < end:
		e.killRing.pushText(e.buffer.copyRange(start, end))
	}
}

// computeOperatorRange returns the range [start, end) that operator applies to. ok is false if its motion fails.
func computeOperatorRange(e *Editor, operator call) (start, end int, ok bool) {
	b := e.buffer
	switch {
	case operator.motion == nil:
		return b.cursor(), findLineEnd(b), true
	case operator.motion.function == operator.function: // dd, cc or yy
		return findLineStart(b), findLineEnd(b), true
	case motions[operator.motion.function] == nil:
		return 0, 0, false
	}
	motion := *operator.motion
	motion.count = operator.count
	target, ok := motions[motion.function](e, motion)
	switch {
	case motion.function == "vi-next-word" && operator.function == "vi-change-to": // cw excludes trailing spaces
		target = max(skipBackward(b.runes.Runes(), target, unicode.IsSpace), skipGraphemesInLine(b, 1))
	case motion.function == "vi-next-word" && motion.count == 1:
		target = min(target, findLineEnd(b))
	case target >= b.cursor() && isInclusiveMotion(e, motion):
		target = b.findNextGrapheme(target)
	}
	return min(b.cursor(), target), max(b.cursor(), target), ok
}

// isInclusiveMotion reports whether an operator's range includes the character at the target of motion.
func isInclusiveMotion(e *Editor, motion call) bool {
	if motion.function == "vi-char-search" {
		return !isUppercase(resolveFindKey(e, motion))
	}
	return motion.function == "vi-end-word" || motion.function == "vi-match"
}

func viSubstituteText(e *Editor, c call) {
	if isUppercase(c.key) {
		killWholeLine(e, c)
	} else {
		killToPosition(e, skipGraphemesInLine(e.buffer, c.count))
	}
	viEnterInsertMode(e, e.buffer.cursor())
}

func viReplaceCharacters(e *Editor, c call) {
	b := e.buffer
	end := skipGraphemesInLine(b, c.count)
	var text []rune
	for index := b.cursor(); index < end; index = b.findNextGrapheme(index) {
		text = append(text, decodeRunes(c.character)...)
	}
	if text != nil {
		b.replaceRange(b.cursor(), end, text)
		moveCursorLeftInLine(b)
	}
}

func viToggleCase(e *Editor, c call) {
	b := e.buffer
	end := skipGraphemesInLine(b, c.count)
	text := b.copyRange(b.cursor(), end)
	for i, r := range text {
		if unicode.IsUpper(r) {
			text[i] = unicode.ToLower(r)
		} else {
			text[i] = unicode.ToUpper(r)
		}
	}
	if !slices.Equal(text, b.copyRange(b.cursor(), end)) {
		b.replaceRange(b.cursor(), end, text)
	}
	b.moveCursor(end)
}

func viPutText(e *Editor, c call) {
	const maxRepeatedRunes = 1 << 24
	text := e.killRing.currentText()
	if len(text) == 0 || c.count > 1 && c.count > maxRepeatedRunes/len(text) {
		return
	}
	if !isUppercase(c.key) {
		e.buffer.moveCursor(skipGraphemesInLine(e.buffer, 1))
	}
	e.buffer.insertText(slices.Repeat(text, c.count))
	moveCursorLeftInLine(e.buffer)
}

func viYankLastWord(e *Editor, c call) {
	viEnterInsertMode(e, skipGraphemesInLine(e.buffer, 1))
	e.buffer.insertText([]rune{' '})
	e.lastFunction = ""
	c.count-- // vi's word index starts at 1
	yankLastWord(e, c)
	e.vi.insertStart = e.buffer.cursor()
}

func viKillPreviousCharacters(e *Editor, c call) {
	killToPosition(e, max(skipGraphemesBackward(e.buffer, c.count), findLineStart(e.buffer)))
}

func viKillPreviousWord(e *Editor, c call) {
	text := e.buffer.runes.Runes()
	killToPosition(e, repeatStep(c.count, e.buffer.cursor(), func(index int) int {
		index = skipBackward(text, index, unicode.IsSpace)
		if index > 0 && isWordRune(text[index-1]) {
			return skipBackward(text, index, isWordRune)
		}
		return skipBackward(text, index, negateClass(isWordRune))
	}))
}
