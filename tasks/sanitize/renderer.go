package sanitize

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// A Renderer converts terminal output to the lines that a terminal would have displayed, in
// bounded memory. Text that is erased or overwritten appears only in its final form, but
// clearing the screen keeps the earlier lines. Each line sets and resets its own colors.
type Renderer struct {
	out            io.Writer
	scanner        Scanner
	incompleteRune []byte // the partial UTF-8 sequence at the end of the previous chunk
	sgr            SGRState
	grid           grid
	isAlternate    bool      // the alternate screen is active
	frameTime      time.Time // when Flush last found a new frame
}

// NewRenderer returns a Renderer that writes to out. With useColor, it preserves colors and
// removes control characters other than tab.
func NewRenderer(out io.Writer, useColor bool) *Renderer {
	r := &Renderer{out: out}
	r.grid.buffer.useColor = useColor
	r.Resize(0, 0)
	return r
}

// RenderLines returns the lines of output in plain text, with control characters escaped.
func RenderLines(output []byte) []string {
	var text strings.Builder
	r := NewRenderer(&text, false)
	_, _ = r.Write(output) // Builder.Write returns no error
	_ = r.Close()
	return SplitLines(text.String())
}

// SplitLines returns the lines of text without their newlines, with control characters escaped.
func SplitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, EscapeControls(strings.TrimSuffix(line, "\n")))
	}
	return lines
}

// Resize sets the size of the terminal that received the following output; 0 means unknown.
// Cursor movements count wrapped rows, although a wrapped line is rendered as one line.
func (r *Renderer) Resize(columnCount, rowCount int) {
	r.grid.width = cmp.Or(columnCount, 1024)
	r.grid.height = cmp.Or(rowCount, 100)
}

// Write renders chunk, which may end inside a sequence or a rune. It retains the lines to which
// the cursor can still return.
func (r *Renderer) Write(chunk []byte) (int, error) {
	length := len(chunk)
	if len(r.incompleteRune) > 0 {
		chunk = append(r.incompleteRune, chunk...)
		r.incompleteRune = nil
	}
	for i := max(len(chunk)-utf8.UTFMax+1, 0); i < len(chunk); i++ {
		if !utf8.FullRune(chunk[i:]) {
			r.incompleteRune = bytes.Clone(chunk[i:])
			chunk = chunk[:i]
		}
	}
	r.scanner.Scan(chunk, r.grid.writeText, r.applySequence)
	return length, r.grid.buffer.flushExcess(r.out)
}

// Close writes the retained lines. The last has no newline if the cursor is still on it.
func (r *Renderer) Close() error {
	r.grid.writeText(r.incompleteRune)
	r.grid.commitAllRows()
	r.grid.buffer.setStyle("")
	return r.grid.buffer.flush(r.out, len(r.grid.buffer.text))
}

// Flush writes the complete lines above the cursor, which can no longer be erased. If the
// program has started or redrawn a frame within redrawTimeout, it retains that frame.
// It returns the current form of the line that follows, if the cursor is on it.
func (r *Renderer) Flush(redrawTimeout time.Duration) (partialLine string, err error) {
	g := &r.grid
	if g.buffer.hasNewFrame {
		g.buffer.hasNewFrame = false
		r.frameTime = time.Now()
	}
	if g.buffer.hasFrame && time.Since(r.frameTime) < redrawTimeout {
		return "", g.buffer.flush(r.out, g.buffer.frameStart)
	}
	g.commitRows(g.cursor.row)
	g.buffer.hasFrame = false
	g.buffer.markFrameStart()
	preview := textBuffer{text: bytes.Clone(g.buffer.getLastLine()), style: g.buffer.style}
	if len(g.rows) > 0 {
		preview.appendCells(g.rows[0].cells)
	}
	preview.setStyle("")
	size := g.buffer.frameStart
	if len(preview.text) == 0 {
		size = g.buffer.measureWithoutEmptyLines(size)
	}
	return string(preview.text), g.buffer.flush(r.out, size)
}

func (r *Renderer) applySequence(sequence Sequence) {
	g := &r.grid
	switch {
	case sequence.IsSGR():
		if g.buffer.useColor {
			r.sgr = r.sgr.Apply(sequence.Params)
			g.style = r.sgr.FormatSequence()
		}
	case sequence.Kind == Escape:
		r.applyEscape(sequence.Cmd)
	case sequence.IsCSI(sequence.Cmd.Final()):
		r.applyCSI(sequence)
	case sequence.Kind == CSI && sequence.Cmd.Prefix() == '?':
		r.applyMode(sequence.Param(0, 0), sequence.Cmd.Final())
	}
}

func (r *Renderer) applyEscape(command ansi.Cmd) {
	switch command {
	case '7':
		r.grid.saveCursor()
	case '8':
		r.grid.restoreCursor()
	case 'M':
		r.grid.moveVertically(-1)
	case 'c':
		r.sgr = SGRState{}
		r.grid.style = ""
		r.grid.startScreen()
	}
}

// applyMode handles the final byte h, which sets mode, and l, which resets it.
func (r *Renderer) applyMode(mode int, final byte) {
	switch {
	case mode == 25 && final == 'l' || mode == 2026 && final == 'h': // a hidden cursor or a synchronized update precedes a frame
		if !r.grid.buffer.hasFrame {
			r.grid.buffer.markFrameStart()
		}
		r.grid.buffer.markRedraw()
	case (mode == 47 || mode == 1047 || mode == 1049) && (final == 'h' || final == 'l'):
		r.isAlternate = final == 'h'
		r.grid.startScreen()
	}
}

func (r *Renderer) applyCSI(sequence Sequence) {
	g := &r.grid
	count := max(sequence.Param(0, 1), 1)
	if len(g.rows) == 0 && g.applyWithoutRows(sequence) {
		return
	}
	g.activate()
	switch sequence.Cmd.Final() {
	case 'A':
		g.moveVertically(-count)
	case 'B':
		g.moveVertically(count)
	case 'C':
		g.moveToColumn(g.cursor.column + count)
	case 'D':
		g.moveToColumn(min(g.cursor.column, g.width-1) - count)
	case 'E':
		g.moveVertically(count)
		g.moveToColumn(0)
	case 'F':
		g.moveVertically(-count)
		g.moveToColumn(0)
	case 'G':
		g.moveToColumn(count - 1)
	case 'H', 'f':
		g.moveToRow(count - 1)
		g.moveToColumn(sequence.Param(1, 1) - 1)
	case 'd':
		g.moveToRow(count - 1)
	case 'J':
		r.eraseDisplay(sequence.Param(0, 0))
	case 'K':
		g.eraseLine(sequence.Param(0, 0))
	case 'X':
		g.eraseCells(g.cursor.column, g.cursor.column+count)
	case 's':
		g.saveCursor()
	case 'u':
		g.restoreCursor()
	}
}

// eraseDisplay implements ED. Only on the alternate screen does it erase a whole screen.
func (r *Renderer) eraseDisplay(mode int) {
	g := &r.grid
	switch {
	case mode == 2 || mode == 0 && g.hasOrigin && g.cursor == position{}:
		if r.isAlternate && g.hasOrigin {
			clear(g.rows)
		}
		g.startScreen()
	case mode == 0:
		g.eraseLine(0)
		clear(g.rows[g.cursor.row+1:])
	}
}
