package editor

import (
	"slices"
	"strings"
	"unicode"
)

// actions maps each readline function that the caller implements to its Action.
var actions = map[string]Action{
	"accept-line": Accept, "vi-eof-maybe": Accept, "clear-screen": ClearScreen, "clear-display": ClearScreen,
	"complete": Complete, "vi-complete": Complete, "possible-completions": ListCompletions,
	"edit-and-execute-command": EditAndExecute, "vi-edit-and-execute-command": EditAndExecute,
	"shell-expand-line": ExpandLine,
}

// menuDirections maps each menu completion function to the sign of its step.
var menuDirections = map[string]int{"menu-complete": 1, "old-menu-complete": 1, "menu-complete-backward": -1}

// A motion returns a target position for the cursor. If ok is false, a vi operator has no effect.
type motion func(e *Editor, c call) (target int, ok bool)

var motions = map[string]motion{
	"backward-char":     func(e *Editor, c call) (int, bool) { return skipGraphemesBackward(e.buffer, c.count), true },
	"forward-char":      func(e *Editor, c call) (int, bool) { return skipGraphemesForward(e.buffer, c.count), true },
	"backward-word":     func(e *Editor, c call) (int, bool) { return skipWordsBackward(e.buffer, c.count, isWordRune), true },
	"forward-word":      func(e *Editor, c call) (int, bool) { return skipWordsForward(e.buffer, c.count, isWordRune), true },
	"beginning-of-line": func(e *Editor, _ call) (int, bool) { return findLineStart(e.buffer), true },
	"end-of-line":       func(e *Editor, _ call) (int, bool) { return findLineEnd(e.buffer), true },

	"character-search":          func(e *Editor, c call) (int, bool) { return findCharacter(e.buffer, "f", c.character, c.count) },
	"character-search-backward": func(e *Editor, c call) (int, bool) { return findCharacter(e.buffer, "F", c.character, c.count) },

	"vi-next-word":   viFindNextWord,
	"vi-prev-word":   viFindPreviousWord,
	"vi-end-word":    viFindWordEnd,
	"vi-first-print": viFindFirstNonBlank,
	"vi-column":      viFindColumn,
	"vi-char-search": viFindCharacter,
	"vi-match":       viFindMatchingBracket,
}

// functions implements the remaining readline functions. docs/editor.md lists them.
var functions = map[string]func(*Editor, call){
	"self-insert":           insertKey,
	"magic-space":           insertKey,
	"quoted-insert":         func(e *Editor, c call) { e.buffer.insertTypedText(decodeRunes(c.character)) },
	"bracketed-paste-begin": func(e *Editor, c call) { e.buffer.insertText(decodeRunes(c.character)) },
	"tab-insert":            func(e *Editor, _ call) { e.buffer.insertTypedText([]rune{'\t'}) },
	"insert-newline":        func(e *Editor, _ call) { e.buffer.insertText([]rune{'\n'}) },
	"insert-comment":        insertComment,

	"backward-delete-char":    func(e *Editor, c call) { deleteToPosition(e, c, skipGraphemesBackward(e.buffer, c.count)) },
	"delete-char":             func(e *Editor, c call) { deleteToPosition(e, c, skipGraphemesForward(e.buffer, c.count)) },
	"delete-horizontal-space": deleteBlanks,
	"kill-line":               killToLineEnd,
	"backward-kill-line":      killToLineStart,
	"unix-line-discard":       killToLineStart,
	"kill-whole-line":         killWholeLine,
	"kill-word":               func(e *Editor, c call) { killToPosition(e, skipWordsForward(e.buffer, c.count, isWordRune)) },
	"backward-kill-word":      newBackwardKill(isWordRune),
	"unix-word-rubout":        newBackwardKill(isNotSpace),
	"unix-filename-rubout":    newBackwardKill(isFilenameRune),
	"kill-region":             func(e *Editor, _ call) { killToPosition(e, min(e.mark, e.buffer.length())) },
	"yank":                    yankText,
	"yank-pop":                yankPreviousText,
	"set-mark":                func(e *Editor, _ call) { e.mark = e.buffer.cursor() },
	"exchange-point-and-mark": swapCursorAndMark,

	"transpose-chars": transposeCharacters,
	"transpose-words": transposeWords,
	"upcase-word":     func(e *Editor, c call) { changeWordCase(e.buffer, c.count, unicode.ToUpper, unicode.ToUpper) },
	"downcase-word":   func(e *Editor, c call) { changeWordCase(e.buffer, c.count, unicode.ToLower, unicode.ToLower) },
	"capitalize-word": func(e *Editor, c call) { changeWordCase(e.buffer, c.count, unicode.ToTitle, unicode.ToLower) },
	"undo":            undoEdits,
	"vi-undo":         undoEdits,
	"revert-line":     revertLine,

	"previous-history":                  selectPreviousEntry,
	"next-history":                      selectNextEntry,
	"beginning-of-history":              func(e *Editor, _ call) { selectEntry(e, e.history.findOlderIndex(maxCount)) },
	"end-of-history":                    func(e *Editor, _ call) { selectEntry(e, 0) },
	"history-search-backward":           searchForInput,
	"history-search-forward":            searchForInput,
	"history-substring-search-backward": searchForInput,
	"history-substring-search-forward":  searchForInput,
	"yank-last-arg":                     yankLastWord,
	"insert-last-argument":              yankLastWord,

	"reverse-search-history":                 func(e *Editor, _ call) { openSearch(e, "", false) },
	"forward-search-history":                 func(e *Editor, _ call) { openSearch(e, "", true) },
	"non-incremental-reverse-search-history": func(e *Editor, _ call) { openSearch(e, ":", false) },
	"non-incremental-forward-search-history": func(e *Editor, _ call) { openSearch(e, ":", true) },

	"emacs-editing-mode":  func(e *Editor, _ call) { e.mode = emacs },
	"vi-editing-mode":     func(e *Editor, _ call) { e.mode = viInsert },
	"vi-movement-mode":    viEnterCommandMode,
	"vi-unix-word-rubout": viKillPreviousWord,
	"vi-yank-to":          viApplyOperator,
	"vi-redo":             viRepeatChange,
	"vi-search":           func(e *Editor, c call) { openSearch(e, c.key, c.key == "?") },
	"vi-search-again":     func(e *Editor, c call) { repeatSearch(e, e.history.wasSearchForward != (c.key == "N")) },

	// These only cancel a pending count or operator, as every function does.
	"abort":               func(*Editor, call) {},
	"redraw-current-line": func(*Editor, call) {},
}

// oppositeFunctions maps a function to the one that runs when its count is negative.
var oppositeFunctions = map[string]string{
	"forward-char": "backward-char", "backward-char": "forward-char",
	"forward-word": "backward-word", "backward-word": "forward-word",
	"delete-char": "backward-delete-char", "backward-delete-char": "delete-char",
	"kill-word": "backward-kill-word", "backward-kill-word": "kill-word",
	"kill-line": "backward-kill-line", "backward-kill-line": "kill-line",
	"menu-complete": "menu-complete-backward", "menu-complete-backward": "menu-complete",
}

func isImplemented(function string) bool {
	return actions[function] != None || motions[function] != nil || functions[function] != nil ||
		viChanges[function] != nil || menuDirections[function] != 0 ||
		function == "digit-argument" || function == "vi-arg-digit"
}

// needsCharacter reports whether c takes the next key as its argument.
func needsCharacter(c call) bool {
	switch c.function {
	case "quoted-insert", "character-search", "character-search-backward", "vi-change-char":
		return true
	}
	return c.function == "vi-char-search" && c.key != ";" && c.key != ","
}

func dispatchCall(e *Editor, c call) {
	switch {
	case actions[c.function] != None:
		e.result.Action = actions[c.function]
	case motions[c.function] != nil:
		target, _ := motions[c.function](e, c)
		e.buffer.moveCursor(target)
	case viChanges[c.function] != nil:
		e.vi.lastChange = c
		e.vi.lastInsertion = nil
		viChanges[c.function](e, c)
	case functions[c.function] != nil:
		functions[c.function](e, c)
	case menuDirections[c.function] != 0:
		step := menuDirections[c.function] * c.count
		e.result = Result{Action: MenuComplete, Step: step, InMenu: menuDirections[e.lastFunction] != 0}
	case c.function != "":
		e.result = Result{Action: Unsupported, Function: c.function}
	}
}

func insertKey(e *Editor, c call) {
	text := decodeRunes(strings.Repeat(c.key, c.count))
	switch {
	case e.vi.isReplacing && e.mode == viInsert:
		e.buffer.replaceRange(e.buffer.cursor(), skipGraphemesInLine(e.buffer, 1), text)
	case e.vi.isInChange:
		e.buffer.insertText(text)
	default:
		e.buffer.insertTypedText(text)
	}
}

// insertComment prefixes every line with "#", so that none is executed, and accepts the input.
func insertComment(e *Editor, _ call) {
	e.SetText("#" + strings.ReplaceAll(e.Text(), "\n", "\n#"))
	e.result.Action = Accept
}

// deleteToPosition deletes the text between the cursor and position. If c has a count, it kills the text.
func deleteToPosition(e *Editor, c call, position int) {
	if c.hasCount {
		killToPosition(e, position)
	} else {
		e.buffer.replaceRange(min(e.buffer.cursor(), position), max(e.buffer.cursor(), position), nil)
	}
}

func deleteBlanks(e *Editor, _ call) {
	b := e.buffer
	text := b.runes.Runes()
	b.replaceRange(skipBackward(text, b.cursor(), isBlank), skipForward(text, b.cursor(), isBlank), nil)
}

func swapCursorAndMark(e *Editor, _ call) {
	if mark := e.mark; mark <= e.buffer.length() {
		e.mark = e.buffer.cursor()
		e.buffer.moveCursor(mark)
	}
}

func transposeCharacters(e *Editor, c call) {
	b := e.buffer
	middleIndex := b.cursor()
	if middleIndex == b.length() {
		middleIndex = b.findPreviousGrapheme(middleIndex)
		c.count = 1
	}
	if middleIndex > 0 {
		start := b.findPreviousGrapheme(middleIndex)
		end := repeatStep(c.count, middleIndex, b.findNextGrapheme)
		b.replaceRange(start, end, slices.Concat(b.copyRange(middleIndex, end), b.copyRange(start, middleIndex)))
	}
}

func transposeWords(e *Editor, c call) {
	text := e.buffer.runes.Runes()
	findPreviousWord := func(index int) int { return skipBackward(text, index, negateClass(isWordRune), isWordRune) }
	secondEnd := skipWordsForward(e.buffer, c.count, isWordRune)
	secondStart := findPreviousWord(secondEnd)
	firstStart := repeatStep(c.count, secondStart, findPreviousWord)
	firstEnd := skipForward(text, firstStart, negateClass(isWordRune), isWordRune)
	if firstStart < secondStart && firstEnd <= secondStart {
		swappedText := slices.Concat(text[secondStart:secondEnd], text[firstEnd:secondStart], text[firstStart:firstEnd])
		e.buffer.replaceRange(firstStart, secondEnd, swappedText)
	}
}

// changeWordCase applies mapFirst to the first rune and mapRest to the other runes
// of each of the next count words, and moves the cursor after them.
func changeWordCase(b *buffer, count int, mapFirst, mapRest func(rune) rune) {
	end := skipWordsForward(b, count, isWordRune)
	text := b.copyRange(b.cursor(), end)
	for i, r := range text {
		if i > 0 && isWordRune(text[i-1]) {
			text[i] = mapRest(r)
		} else {
			text[i] = mapFirst(r)
		}
	}
	b.replaceRange(b.cursor(), end, text)
}

func revertLine(e *Editor, _ call) {
	undoEdits(e, call{count: len(e.buffer.undoLog)})
	if e.mode == viCommand {
		e.buffer.moveCursor(0)
	}
}

func undoEdits(e *Editor, c call) {
	for range min(c.count, len(e.buffer.undoLog)) {
		e.buffer.undoGroup()
	}
}
