package sanitize

import (
	"bytes"
	"io"
	"slices"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// retainedBytes is the amount of rendered text to which the cursor can return.
const retainedBytes = 32 << 10

// A textBuffer holds rendered text that has not been written yet. Its only escape sequences
// are results of SGRState.FormatSequence, and resets.
type textBuffer struct {
	useColor    bool
	text        []byte
	style       string // in effect at the end of text
	finalSize   int    // the cursor cannot return to text[:finalSize]
	hasFrame    bool   // the program is likely to erase text[frameStart:]
	hasNewFrame bool   // markRedraw was called since the last Renderer.Flush
	frameStart  int
}

func (b *textBuffer) setStyle(style string) {
	if style == b.style {
		return
	}
	if b.style != "" {
		b.text = append(b.text, ansi.ResetStyle...)
	}
	b.text = append(b.text, style...)
	b.style = style
}

// appendText appends text, which may have newlines, in style.
func (b *textBuffer) appendText(text []byte, style string) {
	if !b.useColor {
		b.text = append(b.text, text...)
		return
	}
	for line := range bytes.Lines(text) {
		content, hasNewline := bytes.CutSuffix(line, []byte("\n"))
		if slices.ContainsFunc(content, func(c byte) bool { return c < ' ' || c > '~' }) { // Map is slow
			content = bytes.Map(removeControl, content)
		}
		if len(content) > 0 {
			b.setStyle(style)
			b.text = append(b.text, content...)
		}
		if hasNewline {
			b.endLine()
		}
	}
}

func removeControl(r rune) rune {
	if r != '\t' && unicode.IsControl(r) {
		return -1
	}
	return r
}

func (b *textBuffer) appendCells(cells []cell) {
	for _, c := range cells {
		b.setStyle(c.style)
		b.text = append(b.text, c.text...)
	}
}

func (b *textBuffer) endLine() {
	b.setStyle("")
	b.text = append(b.text, '\n')
}

// getLastLine returns the text after the last newline.
func (b *textBuffer) getLastLine() []byte { return b.text[bytes.LastIndexByte(b.text, '\n')+1:] }

// popLine removes and returns the text after the last newline.
func (b *textBuffer) popLine() string {
	start := len(b.text) - len(b.getLastLine())
	line := string(b.text[start:])
	b.text = b.text[:start]
	b.style = ""
	b.frameStart = min(b.frameStart, start)
	return line
}

// markRedraw records that the program is drawing a frame.
func (b *textBuffer) markRedraw() {
	b.hasFrame = true
	b.hasNewFrame = true
}

// markFrameStart records that the frame starts after the last complete line.
func (b *textBuffer) markFrameStart() { b.frameStart = len(b.text) - len(b.getLastLine()) }

// measureWithoutEmptyLines returns the length of text[:size] without its trailing empty lines, which
// programs print to scroll before they clear the screen.
func (b *textBuffer) measureWithoutEmptyLines(size int) int {
	for size > b.finalSize && b.text[size-1] == '\n' && (size == 1 || b.text[size-2] == '\n') {
		size--
	}
	return size
}

// finalize ends the last line, replaces the empty lines after it by at most one, and makes all text final.
func (b *textBuffer) finalize() {
	b.setStyle("")
	if len(b.getLastLine()) > 0 {
		b.endLine()
	}
	b.text = b.text[:min(b.measureWithoutEmptyLines(len(b.text))+1, len(b.text))]
	b.finalSize = len(b.text)
	b.frameStart = b.finalSize
}

// flushExcess writes the lines before the last retainedBytes, or everything if one line is longer.
func (b *textBuffer) flushExcess(out io.Writer) error {
	if len(b.text) < 4*retainedBytes {
		return nil
	}
	start := len(b.text) - retainedBytes
	if index := bytes.IndexByte(b.text[start:], '\n'); index >= 0 {
		return b.flush(out, start+index+1)
	}
	b.setStyle("")
	return b.flush(out, len(b.text))
}

// flush writes and removes the first size bytes.
func (b *textBuffer) flush(out io.Writer, size int) error {
	if size == 0 {
		return nil
	}
	_, err := out.Write(b.text[:size])
	b.text = append(b.text[:0], b.text[size:]...)
	b.finalSize = max(b.finalSize-size, 0)
	b.frameStart = max(b.frameStart-size, 0)
	return err
}
