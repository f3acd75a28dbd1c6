package screen

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"cortex/widgets/styled"
)

// The OSC 133 markers with which a terminal identifies prompts, input and output.
const (
	promptMarker = "\x1b]133;A\a"
	inputMarker  = "\x1b]133;B\a"
	outputMarker = "\x1b]133;C\a"
)

// A Frame is the content of the screen at the prompt. All of its text is escaped when drawn.
type Frame struct {
	Prompt                            Prompt
	Continuation                      styled.Line // the prefix of each input line after the first
	TextBeforeCursor, TextAfterCursor string      // the input on each side of the cursor
	// Suggestion is drawn dimmed after the input, truncated to the row. It is omitted
	// without color, where it would be indistinguishable from input.
	Suggestion  string
	FooterLines []styled.Line // task rows or menus, then the status line; each is truncated to one row
}

// DrawFrame displays frame, sending only the rows that differ from the previous frame.
// The caller must not modify frame.FooterLines afterward.
func (s *Screen) DrawFrame(frame Frame) {
	s.buffer.setBracketedPaste(true)
	s.SetTitle(frame.Prompt.Title)
	nextLayout := computeLayout(frame, s.Terminal, s.renderer.displayedLayout)
	if s.Dumb {
		s.renderer.drawCursorRow(nextLayout)
	} else {
		s.renderer.drawRows(nextLayout, s.Cols)
	}
}

// EraseFrame removes the displayed frame, if there is one.
func (s *Screen) EraseFrame() { s.renderer.eraseRows(s.Cols) }

// CommitFrame replaces the frame with its prompt and the complete input. The terminal
// wraps the rows, so that text copied from the scrollback has no extra newlines.
func (s *Screen) CommitFrame(frame Frame, input string) {
	if s.Dumb && len(s.renderer.displayedLayout.rows) > 0 {
		frame = Frame{Prompt: frame.Prompt, Continuation: frame.Continuation, TextBeforeCursor: input}
		s.renderer.drawCursorRow(computeLayout(frame, s.Terminal, layout{}))
		s.buffer.WriteString("\r\n")
		s.renderer = frameRenderer{out: s.buffer}
		return
	}
	var promptRows []string
	for _, row := range frame.Prompt.Rows {
		promptRows = append(promptRows, row.Render(!s.NoColor))
	}
	text := outputBuffer{isDumb: s.Dumb}
	text.writeControl(promptMarker)
	text.WriteString(strings.Join(promptRows, "\n"))
	text.writeControl(inputMarker)
	continuation := frame.Continuation.Render(!s.NoColor)
	for grapheme := range styled.Graphemes(input) {
		text.WriteString(grapheme)
		if grapheme == "\n" {
			text.WriteString(continuation)
		}
	}
	s.PrintText(text.String() + "\n")
	s.buffer.writeControl(outputMarker)
	s.title = "" // the command may change the title
}

// A frameRenderer writes the difference between successive layouts to out.
type frameRenderer struct {
	out             *outputBuffer
	displayedLayout layout // has no rows while no frame is displayed
	printedRows     []row  // on a dumb terminal, the rows other than the cursor's
}

// drawRows updates a terminal that is cols wide to display nextLayout.
func (r *frameRenderer) drawRows(nextLayout layout, cols int) {
	if len(nextLayout.rows) != len(r.displayedLayout.rows) {
		r.eraseRows(cols)
		for i, row := range nextLayout.rows {
			if i > 0 {
				r.out.WriteString("\r\n")
			}
			r.out.WriteString(eraseRow + row.text)
		}
		r.displayedLayout = layout{rows: nextLayout.rows, cursorRow: len(nextLayout.rows) - 1, cursorCol: cols}
	}
	for i, row := range nextLayout.rows {
		previousRow := r.displayedLayout.rows[i]
		if row == previousRow {
			continue
		}
		suffix, isExtension := strings.CutPrefix(row.text, previousRow.text)
		if isExtension && previousRow.width < row.width && styled.MeasureWidth(suffix) == row.width-previousRow.width {
			r.moveCursor(i, previousRow.width)
			r.out.WriteString(suffix)
		} else {
			r.moveCursor(i, 0)
			r.out.WriteString(ansi.EraseLineRight + row.text)
		}
		r.displayedLayout.cursorCol = row.width
		if i != nextLayout.cursorRow {
			r.displayedLayout.cursorCol = cols // forces an absolute move, since the terminal may measure row differently
		}
	}
	r.moveCursor(nextLayout.cursorRow, nextLayout.cursorCol)
	r.displayedLayout = nextLayout
}

func (r *frameRenderer) moveCursor(row, col int) {
	if rowDelta := row - r.displayedLayout.cursorRow; rowDelta > 0 {
		r.out.WriteString(ansi.CursorDown(rowDelta))
	} else if rowDelta < 0 {
		r.out.WriteString(ansi.CursorUp(-rowDelta))
	}
	if col != r.displayedLayout.cursorCol {
		r.out.WriteByte('\r')
		if col > 0 {
			r.out.WriteString(ansi.CursorForward(col))
		}
	}
	r.displayedLayout.cursorRow = row
	r.displayedLayout.cursorCol = col
}

// drawCursorRow is drawRows for a dumb terminal. It updates only the cursor's row,
// and prints each other row of nextLayout above it whenever that row changes.
func (r *frameRenderer) drawCursorRow(nextLayout layout) {
	currentRow := nextLayout.rows[nextLayout.cursorRow]
	otherRows := slices.Delete(slices.Clone(nextLayout.rows), nextLayout.cursorRow, nextLayout.cursorRow+1)
	for _, row := range otherRows {
		if !slices.Contains(r.printedRows, row) {
			r.eraseCursorRow()
			r.out.writeLines(row.text)
		}
	}
	r.printedRows = otherRows
	var previousRow row
	if len(r.displayedLayout.rows) > 0 {
		previousRow = r.displayedLayout.rows[0]
	}
	if currentRow == previousRow && nextLayout.cursorCol == r.displayedLayout.cursorCol {
		return
	}
	suffix, isExtension := strings.CutPrefix(currentRow.text, previousRow.text)
	if !isExtension || r.displayedLayout.cursorCol != previousRow.width {
		r.eraseCursorRow()
		suffix = currentRow.text
	}
	r.out.WriteString(suffix + strings.Repeat("\b", currentRow.width-nextLayout.cursorCol))
	r.displayedLayout = layout{rows: []row{currentRow}, cursorCol: nextLayout.cursorCol}
}

// eraseCursorRow overwrites the row that drawCursorRow displayed with spaces.
func (r *frameRenderer) eraseCursorRow() {
	if len(r.displayedLayout.rows) > 0 {
		r.out.WriteString("\r" + strings.Repeat(" ", r.displayedLayout.rows[0].width) + "\r")
	}
	r.displayedLayout = layout{}
}

// eraseRows erases the displayed frame. It counts the rows as wrapped at cols,
// because most terminals reflow text when their width decreases.
func (r *frameRenderer) eraseRows(cols int) {
	if r.out.isDumb || len(r.displayedLayout.rows) == 0 {
		r.eraseCursorRow()
		return
	}
	rowsAbove := r.displayedLayout.cursorCol / cols
	for _, row := range r.displayedLayout.rows[:r.displayedLayout.cursorRow] {
		rowsAbove += max((row.width+cols-1)/cols, 1)
	}
	r.moveCursor(r.displayedLayout.cursorRow-rowsAbove, r.displayedLayout.cursorCol)
	r.out.WriteString(eraseBelow)
	r.displayedLayout = layout{}
}
