package syntax

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maskUnsupportedSyntax overwrites the constructs of text that the parser rejects and bash does not
// check until it runs them, such as the subscript in P[/srv]=1. It preserves offsets and nested
// expansions, and stops at any other error. Code must therefore be copied from the original
// text, never printed from the AST.
func maskUnsupportedSyntax(text []byte) {
	const maxConstructBytes = 4 << 10
	parser := syntax.NewParser()
	for remainingBytes := 1<<20 + 16*len(text); remainingBytes > 0; { // keeps the time linear
		statementOffset, errorOffset := findParseError(parser, text)
		if errorOffset < 0 {
			return
		}
		window := text[:min(errorOffset+maxConstructBytes, len(text))]
		start := min(errorOffset, len(text)-1)
		for ; !maskConstruct(window, start, errorOffset); start-- { // the innermost one first
			if start <= max(statementOffset, errorOffset-maxConstructBytes) {
				return
			}
		}
		remainingBytes -= errorOffset
		text = text[statementOffset:]
	}
}

// findParseError returns the offset of the first error in text, or -1, and the offset of the
// last top-level statement up to there that begins a line.
func findParseError(parser *syntax.Parser, text []byte) (statementOffset, errorOffset int) {
	for stmt, err := range parser.StmtsSeq(bytes.NewReader(text)) {
		if stmt != nil && stmt.Pos().Col() == 1 {
			statementOffset = int(stmt.Pos().Offset())
		}
		if parseErr, ok := errors.AsType[syntax.ParseError](err); ok && len(text) > 0 {
			return statementOffset, int(parseErr.Pos.Offset())
		}
		if langErr, ok := errors.AsType[syntax.LangError](err); ok {
			return statementOffset, int(langErr.Pos.Offset())
		}
	}
	return 0, -1
}

var (
	// elementExpansionPattern matches ${name[ without the $.
	elementExpansionPattern = regexp.MustCompile(`^{[#!]?\w+\[`)
	// assignmentPattern distinguishes the end of a subscript from that of a glob or a [ command.
	assignmentPattern = regexp.MustCompile(`^\]\+?=`)
	// nextElementPattern matches from the subscript of an element assignment to that of the next.
	nextElementPattern = regexp.MustCompile(`^\]=("[^"\\(]*"|'[^']*'|[\w./:-]*)\s+\w*\[`)
	// subshellSuffixPattern matches the text that may follow a subshell. Its group is a redirection.
	subshellSuffixPattern = regexp.MustCompile(`^\)[ \t]*(?:(\d*[<>]|&>)|[|&;)\n\\])`)
)

// maskConstruct masks the construct at start if it extends to errorOffset, and reports whether text has changed.
func maskConstruct(text []byte, start, errorOffset int) bool {
	opener := start
	if text[start] == '$' && start+1 < len(text) {
		opener++
	}
	isDoubleParenthesis := bytes.HasPrefix(text[opener:], []byte("(("))
	if !isDoubleParenthesis && text[opener] != '[' && (text[opener] != '{' || opener == start) {
		return false
	}
	end := findClosingDelimiter(text, opener)
	switch {
	case end < errorOffset || end == len(text):
		return false
	case isDoubleParenthesis:
		innerEnd := findClosingDelimiter(text, opener+1)
		if innerEnd == end-1 { // arithmetic, by bash's rule
			return maskLiterals(text[opener+2 : innerEnd])
		}
		return maskSubshell(text, opener+1, innerEnd)
	case opener > start:
		subscript := opener + len(elementExpansionPattern.Find(text[opener:]))
		return subscript > opener && maskLiterals(text[subscript:findClosingDelimiter(text[:end], subscript-1)]) ||
			maskLiterals(text[opener:end+1]) // ${...} or $[...] becomes $_...
	}
	hasChanged := false
	for assignmentPattern.Match(text[end:]) { // the loop avoids a parse for each element of an array
		hasChanged = maskLiterals(text[opener+1:end]) || hasChanged
		separator := nextElementPattern.Find(text[end:])
		if separator == nil {
			break
		}
		opener = end + len(separator) - 1
		end = findClosingDelimiter(text, opener)
	}
	return hasChanged
}

// maskSubshell removes the parentheses at start and end, of a subshell that directly follows
// another parenthesis. It returns false if the text after end is a syntax error.
func maskSubshell(text []byte, start, end int) bool {
	suffix := subshellSuffixPattern.FindSubmatch(text[end:])
	if suffix == nil {
		return false
	}
	body := bytes.TrimRight(text[:end], " \t")
	switch {
	case strings.IndexByte(";&\n", body[len(body)-1]) >= 0:
		text[end] = ':' // an operator requires a command before it
	case suffix[1] != nil:
		text[end] = ';' // the redirection does not belong to the last command
	default:
		text[end] = ' '
	}
	text[start] = ' '
	return true
}

// maskLiterals makes text one word that is also an arithmetic operand. It keeps names, quoted
// strings and expansions, and reports whether text has changed.
func maskLiterals(text []byte) bool {
	original := string(text)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case isQuote(c) || isExpansionOpener(text, i):
			i = findClosingDelimiter(text, i)
		case c == '\\':
			copy(text[i:], "__")
		case c == '$', c == '!' && i > 0 && text[i-1] == '$':
		case !syntax.ValidName("_" + string(c)):
			text[i] = '_'
		}
	}
	return string(text) != original
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

func isExpansionOpener(text []byte, index int) bool {
	return index > 0 && text[index-1] == '$' && (text[index] == '(' || text[index] == '{')
}

// findClosingDelimiter returns the index that closes the bracket or quote at start, or len(text).
func findClosingDelimiter(text []byte, start int) int {
	opener := text[start]
	closer := ")]}\"'`"[strings.IndexByte("([{\"'`", opener)]
	for i := start + 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == closer:
			return i
		case opener == '\'':
		case c == '\\':
			i++
		case isExpansionOpener(text, i), opener != '"' && (c == opener || isQuote(c)):
			i = findClosingDelimiter(text, i)
		}
	}
	return len(text)
}
