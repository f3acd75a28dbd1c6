package screen

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"cortex/widgets/styled"
)

const tabWidth = 8

// A layout is a frame wrapped into rows. They are drawn with explicit newlines,
// because a terminal joins the rows that it has wrapped when its width increases.
type layout struct {
	rows                 []row
	cursorRow, cursorCol int
	footerLines          []styled.Line // the sources of the last rows
}

// A row is rendered text that ends in the default style, and its width in cells.
type row struct {
	text  string
	width int
}

// computeLayout wraps frame for terminal. If the rows exceed terminal.Rows, it returns those around the cursor.
// It reuses the unchanged footer rows of previous, which must be empty or a layout for the same terminal.
func computeLayout(frame Frame, terminal Terminal, previous layout) layout {
	wrapper := lineWrapper{terminal: terminal, rows: make([]row, 0, len(previous.rows))}
	wrapper.addMarker(promptMarker)
	for i, line := range frame.Prompt.Rows {
		if i > 0 {
			wrapper.endRow()
		}
		wrapper.addSpans(line...)
	}
	wrapper.addMarker(inputMarker)
	wrapper.continuation = frame.Continuation
	wrapper.addSpans(styled.Span{Text: frame.TextBeforeCursor})
	wrapper.reserveCells(measureCursorWidth(frame.TextAfterCursor))
	result := layout{cursorRow: len(wrapper.rows), cursorCol: wrapper.rowWidth}
	wrapper.addSpans(styled.Span{Text: frame.TextAfterCursor})
	if frame.Suggestion != "" && !terminal.NoColor {
		suggestion, _ := styled.Dim.FormatLine(frame.Suggestion).Truncate(terminal.Cols - 1 - wrapper.rowWidth)
		wrapper.addSpans(suggestion...)
	}
	wrapper.endRow()

	result.footerLines = frame.FooterLines[:min(len(frame.FooterLines), terminal.Rows-1)]
	maxRows := terminal.Rows - len(result.footerLines)
	firstRow := max(min(result.cursorRow-maxRows/2, len(wrapper.rows)-maxRows), 0)
	result.rows = wrapper.rows[firstRow:min(firstRow+maxRows, len(wrapper.rows))]
	result.cursorRow -= firstRow
	previousFooter := previous.rows[len(previous.rows)-len(previous.footerLines):]
	for i, line := range result.footerLines {
		if i < len(previousFooter) && slices.Equal(line, previous.footerLines[i]) {
			result.rows = append(result.rows, previousFooter[i])
		} else {
			result.rows = append(result.rows, renderFooterRow(line, terminal))
		}
	}
	return result
}

func renderFooterRow(line styled.Line, terminal Terminal) row {
	truncatedLine, width := line.Truncate(terminal.Cols - 1)
	text := truncatedLine.Render(!terminal.NoColor)
	if !terminal.Dumb && strings.ContainsFunc(text, hasUncertainWidth) {
		text = ansi.ResetModeAutoWrap + text + ansi.SetModeAutoWrap // a wrapped row would shift the frame
	}
	return row{text, width}
}

// hasUncertainWidth reports whether terminals may disagree on the width of r, as they do for emoji.
func hasUncertainWidth(r rune) bool { return r > unicode.MaxASCII && r != '…' }

// measureCursorWidth returns the width of the first grapheme of afterCursor, and at least 1.
func measureCursorWidth(afterCursor string) int {
	for _, width := range styled.Graphemes(afterCursor) {
		return max(width, 1)
	}
	return 1
}

// A lineWrapper wraps styled text into rows of at most terminal.Cols cells.
type lineWrapper struct {
	terminal     Terminal
	continuation styled.Line // inserted after each newline

	rows     []row
	rowText  bytes.Buffer // the rendered part of the current row
	rowWidth int          // includes spanText
	spanText bytes.Buffer // text that is not yet rendered
	span     styled.Span  // the style and the link of spanText
}

func (w *lineWrapper) addSpans(spans ...styled.Span) {
	cols := w.terminal.Cols
	for _, span := range spans {
		for grapheme, width := range styled.Graphemes(span.Text) {
			switch {
			case grapheme == "\n":
				w.endRow()
				continuation, _ := w.continuation.Truncate(cols - 1)
				w.addSpans(continuation...)
				continue
			case grapheme == "\t":
				width = min(tabWidth-w.rowWidth%tabWidth, max(cols-w.rowWidth, 1))
				grapheme = strings.Repeat(" ", width)
			case width > cols:
				grapheme = "…"
				width = 1
			}
			w.reserveCells(width)
			if !w.terminal.NoColor && (span.Style != w.span.Style || span.Link != w.span.Link) {
				w.flushSpan()
				w.span = span
			}
			w.spanText.WriteString(grapheme)
			w.rowWidth += width
		}
	}
}

// addMarker appends a zero-width sequence, unless the terminal is dumb.
func (w *lineWrapper) addMarker(sequence string) {
	if !w.terminal.Dumb {
		w.flushSpan()
		w.rowText.WriteString(sequence)
	}
}

// reserveCells starts a new row unless the current row is empty or has width free cells.
func (w *lineWrapper) reserveCells(width int) {
	if w.rowWidth > 0 && w.rowWidth+width > w.terminal.Cols {
		w.endRow()
	}
}

func (w *lineWrapper) flushSpan() {
	w.span.Text = w.spanText.String()
	w.rowText.WriteString(w.span.Render())
	w.spanText.Reset()
}

func (w *lineWrapper) endRow() {
	w.flushSpan()
	w.rows = append(w.rows, row{w.rowText.String(), w.rowWidth})
	w.rowText.Reset()
	w.rowWidth = 0
}
