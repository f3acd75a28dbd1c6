package python

import (
	"slices"
	"strings"
	"unicode"

	"cortex/tasks"
)

// ParseStatement implements tasks.Mode. It does not use the interpreter, which may be busy
// or not started. A block continues until an empty line, as at Python's prompt.
func (p *Python) ParseStatement(text string) tasks.Statement {
	statement := tasks.ParseSingleLine(text)
	code := stripPrompts(statement.Text)
	state := scanSource(code)
	if state.isIncomplete() || state.endsInComment {
		statement = tasks.Statement{Text: text} // the & is part of the text
	}
	endsInBlock := state.inBlock && !isBlank(extractLastLine(code))
	statement.Incomplete = state.isIncomplete() || endsInBlock && !statement.Background
	return statement
}

// IsContinuation reports whether line belongs to the statement before it, in a
// script where an empty line need not end a block.
func IsContinuation(line string) bool {
	if isBlank(line) {
		return false
	}
	return extractIndentation(line) != "" || startsWithKeyword(line, "else", "elif", "except", "finally")
}

// IsCompound reports whether text is a compound statement, which a later line can continue.
func IsCompound(text string) bool {
	return scanSource(strings.TrimSpace(text)).inBlock || startsWithKeyword(text, "if", "for", "while")
}

// FindLineEnd returns the end offset of the logical line of text that contains offset.
func FindLineEnd(text string, offset int) int {
	ends := append(scanSource(text).lineEnds, len(text))
	index, _ := slices.BinarySearch(ends, offset)
	return ends[index]
}

// ComputeIndent returns the indentation for the line that Enter would start.
func ComputeIndent(textBeforeCursor string) string {
	const indentUnit = "    "
	text := stripPrompts(textBeforeCursor)
	state := scanSource(text)
	statement := text[state.lineStart:]
	switch {
	case state.inOpenString:
		return ""
	case len(state.brackets) > 0:
		return extractIndentation(extractLastLine(text[:state.brackets[len(state.brackets)-1]])) + indentUnit
	case state.endsInBackslash:
		return extractIndentation(statement) + indentUnit
	case state.lastByte == ':' && strings.HasPrefix(statement, "\t"):
		return extractIndentation(statement) + "\t"
	case state.lastByte == ':' && state.lastByteIndex >= state.lineStart:
		return extractIndentation(statement) + indentUnit
	case startsWithKeyword(statement, "return", "pass", "break", "continue", "raise"):
		return findEnclosingIndentation(text, state)
	}
	return extractIndentation(statement)
}

// findEnclosingIndentation returns the indentation of the line that opens the last line's block.
func findEnclosingIndentation(text string, s scanState) string {
	innerIndentation := extractIndentation(text[s.lineStart:])
	for _, end := range slices.Backward(append([]int{-1}, s.lineEnds...)) {
		line, _, _ := strings.Cut(text[end+1:], "\n")
		if extractFirstWord(line) != "" && len(extractIndentation(line)) < len(innerIndentation) {
			return extractIndentation(line)
		}
	}
	return ""
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func extractIndentation(line string) string {
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func extractLastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func startsWithKeyword(line string, keywords ...string) bool {
	return slices.Contains(keywords, extractFirstWord(line))
}

func extractFirstWord(line string) string {
	line = strings.TrimLeft(line, " \t")
	return line[:len(line)-len(strings.TrimLeftFunc(line, isWordRune))]
}
