package editor

import "slices"

const killRingSize = 10

// A killRing stores the last killRingSize killed texts, newest last.
type killRing struct {
	texts       [][]rune
	yankIndex   int
	hasKilled   bool // the current call has killed text
	shouldMerge bool // the previous call killed text, which the next kill extends
}

// beginCall starts a function call. Its kill extends that of the previous call only if canMerge is set.
func (k *killRing) beginCall(canMerge bool) {
	k.shouldMerge = k.hasKilled && canMerge
	k.hasKilled = false
}

func (k *killRing) pushText(text []rune) {
	k.texts = append(k.texts[max(len(k.texts)+1-killRingSize, 0):], text)
	k.yankIndex = len(k.texts) - 1
}

// recordKill pushes text, or merges it into the newest entry: before it if isBackward is set.
func (k *killRing) recordKill(text []rune, isBackward bool) {
	newestIndex := len(k.texts) - 1
	switch {
	case !k.shouldMerge:
		k.pushText(text)
	case isBackward:
		k.texts[newestIndex] = slices.Concat(text, k.texts[newestIndex])
	default:
		k.texts[newestIndex] = slices.Concat(k.texts[newestIndex], text)
	}
	k.hasKilled = true
}

// currentText returns the text that yank inserts, or nil if the ring is empty.
func (k *killRing) currentText() []rune {
	if len(k.texts) == 0 {
		return nil
	}
	return k.texts[k.yankIndex]
}

// killToPosition moves the text between the cursor and position to the kill ring.
func killToPosition(e *Editor, position int) {
	start := min(e.buffer.cursor(), position)
	end := max(e.buffer.cursor(), position)
	if start < end {
		e.killRing.recordKill(e.buffer.copyRange(start, end), position == start)
		e.buffer.replaceRange(start, end, nil)
		e.mark = start
	}
}

// newBackwardKill returns a function that kills the preceding words, which consist of runes in wordClass.
func newBackwardKill(wordClass runeClass) func(*Editor, call) {
	return func(e *Editor, c call) { killToPosition(e, skipWordsBackward(e.buffer, c.count, wordClass)) }
}

func killToLineStart(e *Editor, _ call) { killToPosition(e, findLineStart(e.buffer)) }

// killToLineEnd kills the rest of the line, or the newline if the cursor is on it.
func killToLineEnd(e *Editor, _ call) {
	killToPosition(e, max(findLineEnd(e.buffer), skipGraphemesForward(e.buffer, 1)))
}

func killWholeLine(e *Editor, _ call) {
	e.buffer.moveCursor(findLineStart(e.buffer))
	killToPosition(e, findLineEnd(e.buffer))
}

func yankText(e *Editor, _ call) {
	e.mark = e.buffer.cursor()
	e.buffer.insertText(e.killRing.currentText())
}

// yankPreviousText replaces the text that the previous call yanked with the next older entry.
func yankPreviousText(e *Editor, c call) {
	ring := &e.killRing
	end := e.buffer.cursor()
	start := end - len(ring.currentText())
	followsYank := e.lastFunction == "yank" || e.lastFunction == "yank-pop"
	if !followsYank || start == end || !slices.Equal(e.buffer.copyRange(start, end), ring.currentText()) {
		return
	}
	ring.yankIndex = (ring.yankIndex + len(ring.texts) - 1) % len(ring.texts)
	e.buffer.replaceRange(start, end, nil)
	e.buffer.isUndoGroupOpen = false // fzf's Alt-C macro undoes only the insertion
	yankText(e, c)
}
