package python

import "strings"

// A scanState is the lexical state at the end of a Python source text.
type scanState struct {
	lineEnds        []int // the offsets of the newlines outside brackets and strings
	lineStart       int   // the offset of the last logical line
	brackets        []int // the offsets of the unclosed brackets
	lastByte        byte  // the last byte outside comments and whitespace
	lastByteIndex   int
	stringStart     int  // the offset of an unclosed string's contents, or 0
	inOpenString    bool // an unclosed string continues on the next line
	endsInBackslash bool
	endsInComment   bool
	inBlock         bool // the last line opens a block, or is within one
}

// isIncomplete reports whether the last logical line continues on the next physical line.
func (s scanState) isIncomplete() bool {
	return s.inOpenString || s.endsInBackslash || len(s.brackets) > 0
}

// scanSource returns the state at the end of text, which need not be valid Python.
func scanSource(text string) (s scanState) {
	hasOpenedBlock := false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t':
			continue
		case '#':
			comment, _, hasNewline := strings.Cut(text[i:], "\n")
			i += len(comment) - 1
			s.endsInComment = !hasNewline
			continue
		case '\n':
			if len(s.brackets) == 0 {
				hasOpenedBlock = hasOpenedBlock || s.opensBlock(text)
				s.lineStart = i + 1
				s.lineEnds = append(s.lineEnds, i)
			}
			continue
		case '\\':
			s.endsInBackslash = i+1 == len(text)
			i = min(i+1, len(text)-1)
		case '"', '\'':
			literal := scanString(text, i)
			if !literal.isClosed && literal.end == len(text) {
				s.stringStart = literal.start
				s.inOpenString = literal.mayContinue
			}
			i = literal.end - 1
		case '(', '[', '{':
			s.brackets = append(s.brackets, i)
		case ')', ']', '}':
			s.brackets = s.brackets[:max(len(s.brackets)-1, 0)]
		}
		s.lastByte = text[i]
		s.lastByteIndex = i
	}
	line := text[s.lineStart:]
	s.inBlock = s.opensBlock(text) || hasOpenedBlock && (IsContinuation(line) || strings.HasPrefix(line, "#"))
	return s
}

// opensBlock reports whether the current logical line of text requires a following line.
func (s scanState) opensBlock(text string) bool {
	line := strings.TrimLeft(text[s.lineStart:], " \t")
	return s.lastByte == ':' || strings.HasPrefix(line, "@") || extractFirstWord(line) == "try"
}

// A stringLiteral is the extent of a string literal in a source text.
type stringLiteral struct {
	start, end  int // the offsets after the opening quote and after the last byte
	isClosed    bool
	mayContinue bool // if unclosed, it continues on the next line
}

// scanString scans the literal whose opening quote is text[offset]. An unclosed single-line
// literal ends at the newline, so that Python reports the syntax error.
func scanString(text string, offset int) stringLiteral {
	quote := text[offset : offset+1]
	if tripleQuote := strings.Repeat(quote, 3); strings.HasPrefix(text[offset:], tripleQuote) {
		quote = tripleQuote
	}
	result := stringLiteral{start: offset + len(quote), end: len(text), mayContinue: len(quote) > 1}
	hasFields := endsInFormatPrefix(text[:offset])
	for i := result.start; i < len(text); i++ {
		switch {
		case text[i] == '\\' && !strings.HasPrefix(text[i+1:], "{"):
			i++
			result.mayContinue = result.mayContinue || i == len(text)
		case strings.HasPrefix(text[i:], quote):
			result.end = i + len(quote)
			result.isClosed = true
			return result
		case text[i] == '\n' && len(quote) == 1:
			result.end = i
			return result
		case hasFields && strings.HasPrefix(text[i:], "{{"):
			i++
		case hasFields && text[i] == '{':
			i, hasFields = skipField(text, i)
		}
	}
	return result
}

// endsInFormatPrefix reports whether text ends in the prefix of an f-string or a t-string.
func endsInFormatPrefix(text string) bool {
	prefix := text[len(strings.TrimRightFunc(text, isWordRune)):]
	letters := strings.Trim(prefix, "rR")
	return len(letters) == 1 && strings.Contains("fFtT", letters)
}

// skipField returns the offset of the brace that closes the replacement field at text[offset], or
// offset if there is none. Since Python 3.12, a field can contain strings with the enclosing quotes.
func skipField(text string, offset int) (end int, isClosed bool) {
	depth := 0
	inFormatSpec := false
	for i := offset; i < len(text); i++ {
		switch c := text[i]; {
		case c == '{' || !inFormatSpec && (c == '(' || c == '['):
			depth++
		case c == '}' || !inFormatSpec && (c == ')' || c == ']'):
			depth--
			if depth == 0 {
				return i, true
			}
		case c == ':' && depth == 1:
			inFormatSpec = true
		case !inFormatSpec && (c == '"' || c == '\''):
			innerLiteral := scanString(text, i)
			if !innerLiteral.isClosed {
				return offset, false
			}
			i = innerLiteral.end - 1
		}
	}
	return offset, false
}
