package shell

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"cortex/tasks"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A Buffer is the editor's text and cursor.
type Buffer struct {
	Line   string
	Cursor int // a byte offset
}

// A Binding is a command that `bind -x` has bound to a key.
type Binding struct {
	Command string
	// Text is passed as READLINE_LINE and READLINE_POINT, and updated when the task ends.
	Text Buffer
}

// ExpandLine is the Binding.Command that implements readline's shell-expand-line.
const ExpandLine = `__cx_expand_line`

// RunBinding queues b, and returns the job that runs b.Command with access to the terminal.
func (s *Shell) RunBinding(b *Binding) tasks.Job { return enqueueLine(s, b.Command, b).runJob }

// formatPrelude returns the command that exports b.Text, or "" if b is nil.
func (b *Binding) formatPrelude(state shellState) string {
	if b == nil {
		return ""
	}
	const format = `__cx_= \builtin export READLINE_LINE=%s READLINE_POINT=%d; `
	return fmt.Sprintf(format, syntax.Quote(b.Text.Line), state.computeReadlinePoint(b.Text))
}

// readBuffer reads b.Text from state.worker, and resets $? to previousResult. b may be nil.
func (b *Binding) readBuffer(state *shellState, previousResult worker.Result) {
	if b == nil {
		return
	}
	state.lastResult = previousResult
	if fields, _ := state.worker.Query(context.Background(), "__cx_send_readline_line"); len(fields) == 2 {
		point, _ := strconv.Atoi(fields[1]) // 0 if the command has assigned a non-number
		b.Text = state.newBufferAtPoint(fields[0], point)
	}
}

// computeReadlinePoint converts buffer.Cursor to the unit of READLINE_POINT.
func (state shellState) computeReadlinePoint(buffer Buffer) int {
	if state.countsCharacters() {
		return utf8.RuneCountInString(buffer.Line[:buffer.Cursor])
	}
	return buffer.Cursor
}

// newBufferAtPoint returns a Buffer with text line and the cursor at point, a READLINE_POINT value
// that is clamped to the length of line.
func (state shellState) newBufferAtPoint(line string, point int) Buffer {
	if !state.countsCharacters() {
		return Buffer{line, min(max(point, 0), len(line))}
	}
	for cursor := range line {
		if point <= 0 {
			return Buffer{line, cursor}
		}
		point--
	}
	return Buffer{line, len(line)}
}

// countsCharacters reports whether READLINE_POINT is in characters instead of bytes.
func (state shellState) countsCharacters() bool {
	locale := cmp.Or(state.snapshot.Value("LC_ALL"), state.snapshot.Value("LC_CTYPE"), state.snapshot.Value("LANG"))
	return state.snapshot.Version() >= 500 && strings.Contains(strings.ToLower(locale), "utf")
}
