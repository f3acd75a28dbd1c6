package editor

import (
	"strings"
	"unicode"
)

// classifyViRune returns the class of the word that contains r. If key is W, B or E, all
// non-space runes are one class; otherwise identifiers and punctuation are separate classes.
func classifyViRune(r rune, key string) runeClass {
	isIdentifierRune := func(r rune) bool { return isWordRune(r) || r == '_' }
	switch {
	case isUppercase(key):
		return isNotSpace
	case isIdentifierRune(r):
		return isIdentifierRune
	}
	return func(r rune) bool { return isNotSpace(r) && !isIdentifierRune(r) }
}

func viFindNextWord(e *Editor, c call) (int, bool) {
	text := e.buffer.runes.Runes()
	return repeatStep(c.count, e.buffer.cursor(), func(index int) int {
		if index == len(text) {
			return index
		}
		return skipForward(text, index, classifyViRune(text[index], c.key), unicode.IsSpace)
	}), true
}

func viFindPreviousWord(e *Editor, c call) (int, bool) {
	text := e.buffer.runes.Runes()
	return repeatStep(c.count, e.buffer.cursor(), func(index int) int {
		index = skipBackward(text, index, unicode.IsSpace)
		if index == 0 {
			return index
		}
		return skipBackward(text, index, classifyViRune(text[index-1], c.key))
	}), true
}

func viFindWordEnd(e *Editor, c call) (int, bool) {
	text := e.buffer.runes.Runes()
	return repeatStep(c.count, e.buffer.cursor(), func(index int) int {
		index = skipForward(text, e.buffer.findNextGrapheme(index), unicode.IsSpace)
		if index < len(text) {
			index = skipForward(text, index, classifyViRune(text[index], c.key))
		}
		return e.buffer.findPreviousGrapheme(index)
	}), true
}

func viFindFirstNonBlank(e *Editor, _ call) (int, bool) {
	return skipForward(e.buffer.runes.Runes(), findLineStart(e.buffer), isBlank), true
}

func viFindColumn(e *Editor, c call) (int, bool) {
	return min(repeatStep(c.count-1, findLineStart(e.buffer), e.buffer.findNextGrapheme), findLineEnd(e.buffer)), true
}

var oppositeFindKeys = map[string]string{"f": "F", "F": "f", "t": "T", "T": "t"}

// resolveFindKey returns the key, f, F, t or T, that c denotes, or "" for ; and , without a previous find.
func resolveFindKey(e *Editor, c call) string {
	switch c.key {
	case ";":
		return e.vi.lastFind.key
	case ",":
		return oppositeFindKeys[e.vi.lastFind.key]
	}
	return c.key
}

func viFindCharacter(e *Editor, c call) (int, bool) {
	if c.character != "" {
		e.vi.lastFind = c
	}
	key := resolveFindKey(e, c)
	if key == "" {
		return e.buffer.cursor(), false
	}
	return findCharacter(e.buffer, key, e.vi.lastFind.character, c.count)
}

// findCharacter returns the target of vi's f, F, t or T (key) for the count-th occurrence of character.
func findCharacter(b *buffer, key, character string, count int) (target int, ok bool) {
	cursor := b.cursor()
	defer b.moveCursor(cursor)
	for i := range count {
		isExclusive := i == count-1 && strings.EqualFold(key, "t")
		if !b.runes.MoveTo(decodeRunes(character)[0], isExclusive, isUppercase(key)) {
			return cursor, false
		}
	}
	return b.cursor(), true
}

// viFindMatchingBracket returns the index of the bracket that matches the first one at or after the cursor.
func viFindMatchingBracket(e *Editor, _ call) (int, bool) {
	const brackets = "()[]{}"
	text := e.buffer.runes.Runes()
	index := skipForward(text, e.buffer.cursor(), func(r rune) bool { return !strings.ContainsRune(brackets, r) })
	if index == len(text) {
		return e.buffer.cursor(), false
	}
	bracket := text[index]
	bracketIndex := strings.IndexRune(brackets, bracket)
	step := 1
	if bracketIndex%2 == 1 {
		step = -1
	}
	for depth := 0; index >= 0 && index < len(text); index += step {
		switch text[index] {
		case bracket:
			depth++
		case rune(brackets[bracketIndex^1]):
			depth--
		}
		if depth == 0 {
			return index, true
		}
	}
	return e.buffer.cursor(), false
}
