package commands

import (
	"strings"

	"cortex/tasks"
	"cortex/tasks/python"
	"cortex/tasks/shell/syntax"
)

// A pendingInput accumulates the lines of an input, and locates its end. It caches the
// results of lookahead so that a long statement is not parsed again for each line.
type pendingInput struct {
	firstLineInput Input  // the classification of the first line
	language       string // the mode whose grammar applies
	parse          StatementParser
	source         strings.Builder
	codeStart      int // the length of the prefix in source, such as "/py "

	isSingleStatement bool // it ends with its first statement
	isVerbatim        bool // it is prose or a Python transcript, in which no line is a command

	completeLength int  // the length of the bash code known to consist of complete statements
	minLength      int  // the code cannot end before it has this length
	isBlock        bool // it is a compound Python statement
	needsLookahead bool // the next line of code decides whether the block continues
}

// newPendingInput starts an input with first.
func newPendingInput(first Input, parse StatementParser) *pendingInput {
	p := &pendingInput{firstLineInput: first, language: first.Mode, parse: parse, codeStart: len(first.Source) - len(first.Text)}
	p.source.WriteString(first.Source)
	isTranscript := p.language == tasks.Python && python.IsTranscript(first.Text)
	p.isVerbatim = isTranscript || p.language == tasks.Ask || p.language == tasks.Graph
	return p
}

// code returns the accumulated lines without the prefix.
func (p *pendingInput) code() string { return p.source.String()[p.codeStart:] }

// buildInput returns the classification of the accumulated lines.
func (p *pendingInput) buildInput() Input {
	input := p.firstLineInput
	input.Source = p.source.String()
	input.Text = p.code()
	return input
}

// isComplete reports whether code, without its final newline, needs no further line.
func (p *pendingInput) isComplete(code string) bool {
	return !p.parse(p.language, strings.TrimSuffix(code, "\n")).Incomplete
}

// isInterruptedBy reports whether the first of lines has a cortex prefix and starts a
// top-level statement. An indented line belongs to its Python block.
func (p *pendingInput) isInterruptedBy(lines string) bool {
	line, _ := cutLine(lines)
	switch {
	case p.isVerbatim && !p.isSingleStatement || !HasCortexPrefix(line):
		return false
	case p.language == tasks.Python:
		return !python.IsContinuation(line) && p.isComplete(p.code()+"\n") // the empty line ends a block
	}
	return p.endsBefore(lines)
}

// endsBefore reports whether a statement ends between the accumulated lines and
// lookahead, the lines that have arrived after them.
func (p *pendingInput) endsBefore(lookahead string) bool {
	const maxReparsedBytes = 1 << 10
	code := p.code()
	switch {
	case len(code) < p.minLength, p.language == tasks.Python && p.mayContinuePython(lookahead):
		return false
	case p.isComplete(code[p.completeLength:]):
		return true
	case p.language == tasks.Shell:
		p.measureIncompleteBash(lookahead)
	case len(code) > maxReparsedBytes:
		p.minLength = python.FindLineEnd(code+lookahead, len(code)-1)
	}
	return false
}

// measureIncompleteBash advances completeLength to the start of the final, incomplete
// statement, and minLength to its end. It limits lookahead to twice the size of that
// statement, which keeps the total parsing time linear.
func (p *pendingInput) measureIncompleteBash(lookahead string) {
	code := p.code()
	p.completeLength += syntax.FindLastStatement(code[p.completeLength:])
	statement := code[p.completeLength:]
	lookahead = lookahead[:min(len(lookahead), 2*len(statement))]
	window := statement + lookahead[:strings.LastIndexByte(lookahead, '\n')+1]
	end := 0
	for end < len(statement) {
		end += max(len(syntax.ReadFirstStatement(window[end:])), 1)
	}
	p.minLength = p.completeLength + end
}

// mayContinuePython reports whether lookahead continues the Python statement, or is too
// short to decide. Within a block, it skips comments as well as empty lines.
func (p *pendingInput) mayContinuePython(lookahead string) bool {
	code := strings.TrimSuffix(p.code(), "\n")
	offset, next := findLine(lookahead, func(line string) bool { return strings.TrimSpace(line) != "" })
	p.needsLookahead = false
	if !python.IsContinuation(next) {
		p.isBlock = p.isBlock || python.IsCompound(code)
		if !p.isBlock || strings.HasSuffix(strings.TrimSpace(code), "&") {
			return false
		}
		offset, next = findLine(lookahead, isCodeLine)
		p.needsLookahead = next == "" && p.firstLineInput.SourceMode == tasks.Python
	}
	isBetweenComments := offset > 0 && isCommentLine(code[strings.LastIndexByte(code, '\n')+1:])
	if p.needsLookahead || isBetweenComments || python.IsContinuation(next) {
		p.minLength = len(p.code()) + offset
		return true
	}
	return false
}

// findLine returns the first line of text that satisfies match and its offset, or
// len(text) and "" if there is none.
func findLine(text string, match func(line string) bool) (offset int, matchingLine string) {
	for line := range strings.Lines(text) {
		if match(line) {
			return offset, line
		}
		offset += len(line)
	}
	return offset, ""
}

func isCommentLine(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

func isCodeLine(line string) bool { return strings.TrimSpace(line) != "" && !isCommentLine(line) }
