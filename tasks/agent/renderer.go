package agent

import (
	"fmt"
	"io"
	"strings"

	"cortex/tasks/sanitize"
)

// A renderer prints the answer of a turn to stdout and its events to stderr. It escapes
// control characters, and ignores write errors because a task's output returns none.
type renderer struct {
	stdout, stderr io.Writer
	hidesTools     bool // tool calls and their output are not printed
	hasAnswer      bool // stdout has been written to
	isMidLine      bool // stdout does not end with a newline
}

// printAnswer prints a fragment of the answer.
func (r *renderer) printAnswer(text string) {
	if text == "" {
		return
	}
	text = sanitize.EscapeControls(strings.ReplaceAll(text, "\r\n", "\n"))
	r.hasAnswer = true
	r.isMidLine = !strings.HasSuffix(text, "\n")
	_, _ = io.WriteString(r.stdout, text)
}

// endLine terminates an incomplete line of the answer.
func (r *renderer) endLine() {
	if r.isMidLine {
		r.printAnswer("\n")
	}
}

// printLine prints text to stderr, on a new line and without truncation.
func (r *renderer) printLine(text string) {
	r.endLine()
	_, _ = io.WriteString(r.stderr, sanitize.EscapeControls(text)+"\n")
}

// printEvent prints "[kind] detail", truncated to one line.
func (r *renderer) printEvent(kind, detail string) {
	r.printLine("[" + kind + "] " + truncateLine(detail))
}

// printToolCall prints the event of a tool call that description identifies.
func (r *renderer) printToolCall(description string) {
	if !r.hidesTools {
		r.printEvent("tool", description)
	}
}

// printToolOutput prints output, indented and truncated to maxLineCount lines.
func (r *renderer) printToolOutput(output string) {
	const maxLineCount = 4
	if r.hidesTools {
		return
	}
	lines := sanitize.RenderLines([]byte(strings.TrimRight(output, " \t\r\n")))
	if len(lines) > maxLineCount {
		lines = append(lines[:maxLineCount-1], fmt.Sprintf("… %d more lines", len(lines)-maxLineCount+1))
	}
	for _, line := range lines {
		r.printLine("  " + truncateLine(line))
	}
}

// truncateLine returns text as one line, and replaces the runes after maxRuneCount with an ellipsis.
func truncateLine(text string) string {
	const maxRuneCount = 160
	truncatedText := fmt.Sprintf("%.*s", maxRuneCount, text)
	if len(truncatedText) < len(text) {
		truncatedText += "…"
	}
	return sanitize.EscapeLine(truncatedText)
}
