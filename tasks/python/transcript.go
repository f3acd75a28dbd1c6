package python

import "strings"

// IsTranscript reports whether text starts at a >>> prompt. If so, its lines without a
// prompt are output, and must not be executed.
func IsTranscript(text string) bool {
	_, found := cutPrompt(strings.TrimLeft(text, " \t\n"), ">>>")
	return found
}

// extractSource returns the code to run for typed or pasted text.
func extractSource(text string) string {
	// Pasted code can be indented, and a leading space excludes a line from the history.
	return removeIndentation(stripPrompts(text))
}

// stripPrompts returns the code in a transcript, and any other text unchanged. A line
// of output becomes an empty line, which ends a block.
func stripPrompts(text string) string {
	if !IsTranscript(text) {
		return text
	}
	var lines []string
	statementStart := 0
	inOutput := false
	omitsPrompts := false // the statement's continuation lines have no "..." prompt
	for line := range strings.SplitSeq(text, "\n") {
		primaryCode, startsStatement := cutPrompt(line, ">>>")
		continuationCode, continuesStatement := cutPrompt(line, "...")
		switch {
		case startsStatement:
			statementStart = len(lines)
			inOutput = false
			omitsPrompts = false
			line = primaryCode
		case inOutput:
			line = ""
		case continuesStatement && !omitsPrompts:
			line = continuationCode
		case omitsPrompts || needsContinuation(strings.Join(lines[statementStart:], "\n")):
			omitsPrompts = true
		default:
			line = ""
			inOutput = true
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func needsContinuation(statement string) bool {
	state := scanSource(statement)
	return state.isIncomplete() || state.opensBlock(statement)
}

// cutPrompt returns line without its indentation, prompt and one space, and whether it starts with prompt.
func cutPrompt(line, prompt string) (code string, found bool) {
	rest, found := strings.CutPrefix(strings.TrimLeft(line, " \t"), prompt)
	if !found || rest != "" && rest[0] != ' ' && rest[0] != '\n' {
		return "", false
	}
	return strings.TrimPrefix(rest, " "), true
}

// removeIndentation removes the first line's indentation from every logical line that has it.
func removeIndentation(text string) string {
	indentation := extractIndentation(strings.TrimLeft(text, "\n"))
	if indentation == "" {
		return text
	}
	var lines []string
	start := 0
	for _, end := range append(scanSource(text).lineEnds, len(text)) {
		lines = append(lines, strings.TrimPrefix(text[start:end], indentation))
		start = end + 1
	}
	return strings.Join(lines, "\n")
}
