package editor

import "unicode"

// A runeClass reports whether a rune belongs to a set, such as the word characters.
type runeClass func(rune) bool

func isWordRune(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || isRawByte(r)
}
func isNotSpace(r rune) bool     { return !unicode.IsSpace(r) }
func isNotNewline(r rune) bool   { return r != '\n' }
func isFilenameRune(r rune) bool { return isNotSpace(r) && r != '/' }
func isBlank(r rune) bool        { return r == ' ' || r == '\t' }

func negateClass(class runeClass) runeClass { return func(r rune) bool { return !class(r) } }

// skipBackward returns the index reached from index by skipping a run of each of classes in order.
func skipBackward(text []rune, index int, classes ...runeClass) int {
	for _, inClass := range classes {
		for index > 0 && inClass(text[index-1]) {
			index--
		}
	}
	return index
}

// skipForward is skipBackward toward the end of text.
func skipForward(text []rune, index int, classes ...runeClass) int {
	for _, inClass := range classes {
		for index < len(text) && inClass(text[index]) {
			index++
		}
	}
	return index
}

// repeatStep applies step to index count times, and stops early at a fixed point.
func repeatStep(count, index int, step func(int) int) int {
	for range count {
		nextIndex := step(index)
		if nextIndex == index {
			break
		}
		index = nextIndex
	}
	return index
}

// The following functions return a position relative to the cursor, and do not move it.

func skipWordsBackward(b *buffer, count int, wordClass runeClass) int {
	text := b.runes.Runes()
	return repeatStep(count, b.cursor(), func(index int) int { return skipBackward(text, index, negateClass(wordClass), wordClass) })
}

func skipWordsForward(b *buffer, count int, wordClass runeClass) int {
	text := b.runes.Runes()
	return repeatStep(count, b.cursor(), func(index int) int { return skipForward(text, index, negateClass(wordClass), wordClass) })
}

func findLineStart(b *buffer) int { return skipBackward(b.runes.Runes(), b.cursor(), isNotNewline) }
func findLineEnd(b *buffer) int   { return skipForward(b.runes.Runes(), b.cursor(), isNotNewline) }

func skipGraphemesBackward(b *buffer, count int) int {
	return repeatStep(count, b.cursor(), b.findPreviousGrapheme)
}

func skipGraphemesForward(b *buffer, count int) int {
	return repeatStep(count, b.cursor(), b.findNextGrapheme)
}

// skipGraphemesInLine is skipGraphemesForward, limited to the end of the line.
func skipGraphemesInLine(b *buffer, count int) int {
	return min(skipGraphemesForward(b, count), findLineEnd(b))
}
