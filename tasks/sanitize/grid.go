package sanitize

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

type position struct{ row, column int }

// A grid is the end of a terminal's output. While text is only appended, rows is empty and the
// text goes directly to buffer. A cursor movement converts the lines that it reaches to rows,
// and further lines move them back to buffer.
type grid struct {
	width, height int
	buffer        textBuffer
	style         string // the SGR sequence that applies to the next text
	hasPendingCR  bool   // only while rows is empty, since most CRs precede a newline
	hasMovedUp    bool   // the cursor has moved up since text was last written
	rows          []row
	cursor        position  // column is width if the next character wraps
	savedCursor   *position // nil if there is none, or if its row has left rows
	hasOrigin     bool      // rows[0] is the top row of the screen
}

// writeText writes text, which has no escape sequences. A newline implies a carriage return.
func (g *grid) writeText(text []byte) {
	if g.hasMovedUp { // not earlier, since a frame is often erased row by row
		g.buffer.markFrameStart()
		g.hasMovedUp = false
	}
	hasBackspace := bytes.IndexByte(text, '\b') >= 0
	for len(text) > 0 {
		switch {
		case len(g.rows) > 0:
			length := bytes.IndexByte(text, '\n') + 1
			if length == 0 {
				length = len(text)
			}
			g.writeCells(string(text[:length]))
			text = text[length:]
		case text[0] == '\r':
			g.hasPendingCR = true
			text = text[1:]
		case text[0] == '\b' || g.hasPendingCR && text[0] != '\n' && len(g.buffer.getLastLine()) > 0:
			g.activate()
		default:
			segment, _, _ := bytes.Cut(text, []byte("\r"))
			if hasBackspace {
				segment, _, _ = bytes.Cut(segment, []byte("\b"))
			}
			g.buffer.appendText(segment, g.style)
			g.hasPendingCR = false
			text = text[len(segment):]
		}
	}
}

// writeCells writes line, in which only the last byte may be a newline.
func (g *grid) writeCells(line string) {
	for line != "" {
		length := 1
		switch line[0] {
		case '\n':
			g.feedLine()
		case '\r':
			g.moveToColumn(0)
		case '\b':
			g.moveToColumn(min(g.cursor.column, g.width-1) - 1)
		default:
			length = g.writeCharacter(line, g.style)
		}
		line = line[length:]
	}
	if len(g.rows) > 2*g.height+retainedBytes/g.width && g.cursor.row > g.height { // bounds the rows of a very long unterminated line
		g.commitRows(g.cursor.row - g.height)
	}
}

// writeCharacter writes the first grapheme cluster of text in style, and returns its length in bytes.
func (g *grid) writeCharacter(text, style string) (length int) {
	character := text[:1]
	width := 1
	length = 1
	switch {
	case text[0] == '\t':
		width = max(min(8-g.cursor.column%8, g.width-1-g.cursor.column), 0)
		if g.cursor.column < len(g.rows[g.cursor.row].cells) { // a tab erases nothing
			g.cursor.column += width
			return 1
		}
	case text[0] < ' ' || text[0] == ansi.DEL:
		return 1
	case text[0] > ansi.DEL:
		character, width, length = decodeCharacter(text)
	}
	if width > 0 && g.cursor.column+width > g.width {
		g.rows[g.cursor.row].wraps = true
		g.moveToNextRow()
	}
	g.rows[g.cursor.row].setCharacter(g.cursor.column, width, cell{character, style})
	g.cursor.column += width
	return length
}

// decodeCharacter returns the printable form of the first grapheme cluster of text, which does not
// start with ASCII, its width in cells, and the number of bytes consumed.
func decodeCharacter(text string) (character string, width, length int) {
	switch r, size := utf8.DecodeRuneInString(text); {
	case r == utf8.RuneError:
		return "\uFFFD", 1, size
	case unicode.IsControl(r):
		return "", 0, size
	}
	character, width = ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
	return strings.Map(removeControl, character), width, len(character)
}

func (g *grid) moveToNextRow() {
	g.cursor = position{row: g.cursor.row + 1}
	if g.cursor.row == len(g.rows) {
		expectedCellCount := len(g.rows[len(g.rows)-1].cells)
		g.rows = append(g.rows, row{cells: make([]cell, 0, expectedCellCount)})
	}
}

// feedLine implements a newline. Each new row commits two, so that the cost of converting
// lines to rows and back stays proportional to the size of the output.
func (g *grid) feedLine() {
	isLastRow := g.cursor.row == len(g.rows)-1
	g.moveToNextRow()
	isAddressable := (g.hasOrigin || g.savedCursor != nil) && len(g.rows) <= g.height
	if isLastRow && !isAddressable {
		g.commitRows(min(2, g.cursor.row))
		if g.cursor.row == 0 {
			g.rows = nil
		}
	}
}

// commitRows moves the first count rows to buffer.
func (g *grid) commitRows(count int) {
	for _, r := range g.rows[:count] {
		g.buffer.appendCells(r.cells)
		if !r.wraps {
			g.buffer.endLine()
		}
		g.hasOrigin = false
		g.savedCursor = nil
	}
	g.rows = g.rows[count:]
	g.cursor.row -= count
}

// commitAllRows moves the rows to buffer, except the empty ones below the cursor.
func (g *grid) commitAllRows() {
	for len(g.rows)-1 > g.cursor.row && len(g.rows[len(g.rows)-1].cells) == 0 {
		g.rows = g.rows[:len(g.rows)-1]
	}
	if len(g.rows) > 0 {
		g.rows[len(g.rows)-1].wraps = g.cursor.row == len(g.rows)-1 // omits the newline
		g.commitRows(len(g.rows))
	}
}

// applyWithoutRows is the fast path for the CSI sequences with which spinners and compilers
// erase the last line. It reports whether it has applied sequence.
func (g *grid) applyWithoutRows(sequence Sequence) bool {
	line := g.buffer.getLastLine()
	mode := sequence.Param(0, 0)
	erasesToEnd := mode == 0 && (sequence.IsCSI('K') || sequence.IsCSI('J'))
	switch {
	case movesToLineStart(sequence):
		g.hasPendingCR = true
	case len(line) == 0:
		return erasesToEnd || mode == 2 && sequence.IsCSI('K')
	case !erasesToEnd || len(line)+7*bytes.Count(line, []byte("\t")) >= g.width:
		return false
	case g.hasPendingCR:
		g.buffer.popLine()
	}
	return true
}

// activate converts the line of the cursor to rows, unless it already is.
func (g *grid) activate() {
	if len(g.rows) == 0 {
		g.rows, g.cursor = g.parseLine(g.buffer.popLine())
	}
	if g.hasPendingCR {
		g.cursor.column = 0
		g.hasPendingCR = false
	}
}

// parseLine returns the rows of line, which is from buffer, and the position of its end.
func (g *grid) parseLine(line string) ([]row, position) {
	parsed := grid{width: g.width, rows: []row{{cells: make([]cell, 0, min(len(line), g.width))}}}
	for line != "" {
		length := 0
		if line[0] == ansi.ESC {
			length = strings.IndexByte(line, 'm') + 1
			parsed.style = strings.TrimPrefix(line[:length], ansi.ResetStyle)
		} else {
			length = parsed.writeCharacter(line, parsed.style)
		}
		line = line[length:]
	}
	return parsed.rows, parsed.cursor
}

// moveVertically moves the cursor down by rowCount, or up if that is negative.
func (g *grid) moveVertically(rowCount int) {
	g.activate()
	g.moveToColumn(g.cursor.column)
	g.cursor.row += max(rowCount, -2*g.height)
	for g.cursor.row < 0 && len(g.buffer.text) > g.buffer.finalSize {
		var hasNewline bool
		g.buffer.text, hasNewline = bytes.CutSuffix(g.buffer.text, []byte("\n"))
		rows, _ := g.parseLine(g.buffer.popLine())
		rows[len(rows)-1].wraps = !hasNewline
		g.rows = slices.Insert(g.rows, 0, rows...)
		g.cursor.row += len(rows)
		if g.savedCursor != nil {
			g.savedCursor.row += len(rows)
		}
	}
	for g.hasOrigin && len(g.rows) < min(g.cursor.row+1, g.height) {
		g.rows = append(g.rows, row{})
	}
	g.cursor.row = min(max(g.cursor.row, 0), len(g.rows)-1)
	if rowCount < 0 {
		g.buffer.markRedraw()
		g.hasMovedUp = true
	}
}

func (g *grid) moveToColumn(column int) { g.cursor.column = min(max(column, 0), g.width-1) }

// moveToRow moves the cursor to row index of the screen. Unless g.hasOrigin is set, it overwrites no
// text: index 0 calls startScreen, and any other index leaves a non-empty row for the next one.
func (g *grid) moveToRow(index int) {
	switch {
	case g.hasOrigin:
		g.moveVertically(index - g.cursor.row)
	case index == 0:
		g.startScreen()
	case len(g.rows[g.cursor.row].cells) > 0:
		g.moveToNextRow()
	}
}

// startScreen commits all rows to the buffer, and resets g to an empty grid with the same size and
// style. Later output is appended after the committed text.
func (g *grid) startScreen() {
	g.commitAllRows()
	g.buffer.finalize()
	*g = grid{width: g.width, height: g.height, buffer: g.buffer, style: g.style, rows: []row{{}}, hasOrigin: true}
}

func (g *grid) saveCursor() {
	g.activate()
	g.savedCursor = new(g.cursor)
}

func (g *grid) restoreCursor() {
	if g.savedCursor != nil {
		g.moveVertically(g.savedCursor.row - g.cursor.row)
		g.moveToColumn(g.savedCursor.column)
	}
}

// eraseLine implements EL: mode 0 erases from the cursor, 1 through it, and 2 the whole row.
func (g *grid) eraseLine(mode int) {
	switch mode {
	case 0:
		g.eraseCells(g.cursor.column, g.width)
	case 1:
		g.eraseCells(0, g.cursor.column+1)
	case 2:
		g.eraseCells(0, g.width)
	}
}

// eraseCells erases the columns from start up to end in the row of the cursor. An erased
// row no longer continues the previous one.
func (g *grid) eraseCells(start, end int) {
	r := &g.rows[g.cursor.row]
	r.erase(start, end)
	if len(r.cells) == 0 && g.cursor.row > 0 {
		g.rows[g.cursor.row-1].wraps = false
	}
}
