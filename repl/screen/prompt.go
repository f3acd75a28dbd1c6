package screen

import (
	"bytes"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"cortex/tasks/sanitize"
	"cortex/widgets/styled"
)

// A Prompt precedes the input, which starts on its last row.
type Prompt struct {
	Rows  []styled.Line
	Title string // the window title; empty does not change it
}

// NewPrompt returns a prompt whose only row is line.
func NewPrompt(line styled.Line) Prompt { return Prompt{Rows: []styled.Line{line}} }

// ParsePrompt interprets expandedPS1 for a terminal that is cols wide. It applies colors,
// hyperlinks, newlines, the title, and cursor movement within a row. Other controls are
// discarded between \001 and \002, and otherwise escaped. It discards text that is drawn
// while the cursor position is saved, and text to the right of the final cursor position.
func ParsePrompt(expandedPS1 string, cols int) Prompt {
	parser := promptParser{cols: cols}
	// GNU screen's title string, ESC k, has the syntax of APC. Both inputs have the same offsets.
	normalizedPS1 := []byte(strings.ReplaceAll(expandedPS1, "\x1bk", "\x1b_"))
	for offset := 0; offset < len(expandedPS1); {
		rest := expandedPS1[offset:]
		length := strings.IndexFunc(rest, func(r rune) bool { return r < ' ' })
		isSupported := true
		switch {
		case length != 0:
			if length < 0 {
				length = len(rest)
			}
			parser.writeText(rest[:length])
		case rest[0] != ansi.ESC:
			length = 1
			isSupported = parser.applyControl(rest[0])
		default:
			sequence := sanitize.DecodeSequence(normalizedPS1[offset:])
			length = len(sequence.Raw)
			if sequence.Kind == sanitize.Incomplete || sequence.Kind == sanitize.Malformed {
				length = min(length, 2) // the bytes after the introducer are text
			}
			isSupported = parser.applySequence(sequence, normalizedPS1[offset+length:])
		}
		if !isSupported && !parser.isNonPrinting {
			parser.writeText(rest[:length])
		}
		offset += length
	}
	parser.cells = parser.cells[:parser.cursorCol]
	parser.endRow()
	return parser.prompt
}

// A promptParser emulates one terminal row at a time.
type promptParser struct {
	prompt        Prompt
	cols          int
	cells         []styled.Span // the current row; Text is empty in the second cell of a wide character
	cursorCol     int           // at most len(cells)
	style         sanitize.SGRState
	link          string // in the format of styled.Span.Link
	isNonPrinting bool   // between \001 and \002
	isCursorSaved bool   // between a save of the cursor position and its restore
}

func (p *promptParser) writeText(text string) {
	if p.isCursorSaved {
		return
	}
	style := styled.NewSGRStyle(p.style)
	for grapheme, width := range styled.Graphemes(text) {
		if width == 0 && p.cursorCol > 0 {
			p.cells[p.cursorCol-1].Text += grapheme
		}
		for range width {
			p.moveCursor(p.cursorCol + 1)
			p.cells[p.cursorCol-1] = styled.Span{Style: style, Text: grapheme, Link: p.link}
			grapheme = ""
		}
	}
}

// moveCursor moves the cursor to col, and pads the row with spaces up to it.
func (p *promptParser) moveCursor(col int) {
	if p.isCursorSaved {
		return
	}
	p.cursorCol = max(col, 0)
	for len(p.cells) < p.cursorCol {
		p.cells = append(p.cells, styled.Span{Text: " "})
	}
}

// endRow appends the current row to the prompt, merging adjacent cells with equal style and link.
func (p *promptParser) endRow() {
	var line styled.Line
	for _, cell := range p.cells {
		if lastIndex := len(line) - 1; lastIndex >= 0 && line[lastIndex].Style == cell.Style && line[lastIndex].Link == cell.Link {
			line[lastIndex].Text += cell.Text
		} else {
			line = append(line, cell)
		}
	}
	p.prompt.Rows = append(p.prompt.Rows, line)
	p.cells = nil
	p.cursorCol = 0
}

// applyControl applies a control character other than ESC, and reports whether it is supported.
func (p *promptParser) applyControl(control byte) bool {
	switch control {
	case '\x01', '\x02':
		p.isNonPrinting = control == '\x01'
	case '\n':
		if !p.isCursorSaved {
			p.endRow()
		}
	case '\r':
		p.moveCursor(0)
	case '\t':
		p.moveCursor((p.cursorCol/tabWidth + 1) * tabWidth)
	default:
		return control == ansi.SI // part of `tput sgr0`
	}
	return true
}

// applySequence applies sequence, which rest follows, and reports whether it is supported.
func (p *promptParser) applySequence(sequence sanitize.Sequence, rest []byte) bool {
	count := max(sequence.Param(0, 1), 1)
	switch raw := string(sequence.Raw); {
	case raw == "\x1b7" || raw == "\x1b[s":
		p.isCursorSaved = bytes.Contains(rest, []byte("\x1b8")) || bytes.Contains(rest, []byte("\x1b[u"))
	case raw == "\x1b8" || raw == "\x1b[u":
		p.isCursorSaved = false
	case sequence.IsSGR():
		p.style = p.style.Apply(sequence.Params)
	case sequence.IsCSI('C'):
		p.moveCursor(max(min(p.cursorCol+count, p.cols-1), p.cursorCol))
	case sequence.IsCSI('D'):
		p.moveCursor(p.cursorCol - count)
	case sequence.IsCSI('G'):
		p.moveCursor(min(count, p.cols) - 1)
	case sequence.IsCSI('J'), sequence.IsCSI('K'):
		p.cells = p.cells[:p.cursorCol]
	case sequence.Kind == sanitize.OSC:
		p.applyOSC(sequence)
	default: // prompts often have these outside \001 and \002; the first is part of `tput sgr0`
		return raw == "\x1b(B" || setsCursorShape(sequence)
	}
	return true
}

// applyOSC applies a title or a hyperlink, and ignores other commands.
func (p *promptParser) applyOSC(sequence sanitize.Sequence) {
	command, payload := sequence.ParseOSC()
	payload = strings.NewReplacer("\x01", "", "\x02", "").Replace(payload)
	switch command {
	case 0, 2:
		p.prompt.Title = payload
	case 8:
		p.link = payload
		if _, uri, _ := strings.Cut(payload, ";"); uri == "" {
			p.link = ""
		}
	}
}
