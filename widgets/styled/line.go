package styled

import (
	"iter"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"cortex/tasks/sanitize"
)

// A Span is text in one style.
type Span struct {
	Style Style
	Text  string
	Link  string // the "parameters;URI" of an OSC 8 hyperlink, or empty
}

// Render returns Text, unescaped, between the sequences that start and end Style and Link.
func (s Span) Render() string {
	text := s.Style.Render(s.Text)
	if s.Link == "" || text == "" {
		return text
	}
	return "\x1b]8;" + NewPlainLine(s.Link).String() + "\x1b\\" + text + "\x1b]8;;\x1b\\"
}

// A Line is one row of text. A newline or tab in it is rendered as a space.
type Line []Span

// NewPlainLine returns a Line with text in the default style.
func NewPlainLine(text string) Line { return Line{{Text: text}} }

// MeasureWidth returns the number of terminal cells that text occupies as a Line.
func MeasureWidth(text string) (width int) {
	for _, graphemeWidth := range Graphemes(text) {
		width += graphemeWidth
	}
	return width
}

// Graphemes yields each grapheme cluster of text and its width in cells. Control
// characters are escaped, except newline and tab, which count as one cell. A printable
// byte of an 8-bit encoding is yielded unchanged.
func Graphemes(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for rest := text; rest != ""; {
			grapheme, width, length := decodeGrapheme(rest)
			if !yield(grapheme, width) {
				return
			}
			rest = rest[length:]
		}
	}
}

// decodeGrapheme returns the first element of Graphemes(text) and its length in bytes of text.
func decodeGrapheme(text string) (grapheme string, width, length int) {
	r, size := utf8.DecodeRuneInString(text)
	isInvalid := r == utf8.RuneError && size == 1
	switch {
	case unicode.IsControl(r) && r != '\n' && r != '\t', isInvalid && text[0] < 0xa0:
		return sanitize.EscapeControls(text[:size]), 1, size
	case isInvalid, r < ' ', size == 1 && (len(text) == 1 || text[1] < utf8.RuneSelf):
		return text[:1], 1, 1
	}
	grapheme, width = ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
	if !utf8.ValidString(grapheme) {
		grapheme, width = ansi.FirstGraphemeCluster(text[:size], ansi.GraphemeWidth)
	}
	if width == 1 && unicode.IsLetter(r) { // terminals give a cell to each Indic consonant and spacing mark
		width = ansi.StringWidthWc(grapheme)
	}
	return grapheme, width, len(grapheme)
}

// Truncate returns the line escaped and limited to maxWidth cells, and its width.
// A line that exceeds maxWidth ends in an ellipsis.
func (l Line) Truncate(maxWidth int) (truncatedLine Line, width int) {
	if maxWidth <= 0 {
		return nil, 0
	}
	truncatedLine, width, isComplete := l.escapePrefix(maxWidth)
	if isComplete {
		return truncatedLine, width
	}
	truncatedLine, width, _ = l.escapePrefix(maxWidth - 1)
	truncatedLine[len(truncatedLine)-1].Text += "…"
	return truncatedLine, width + 1
}

// escapePrefix returns the longest escaped prefix of the line that fits in maxWidth cells.
func (l Line) escapePrefix(maxWidth int) (prefix Line, width int, isComplete bool) {
	for _, span := range l {
		var text strings.Builder
		for grapheme, graphemeWidth := range Graphemes(span.Text) {
			if grapheme == "\n" || grapheme == "\t" {
				grapheme = " "
			}
			if width+graphemeWidth > maxWidth {
				return append(prefix, Span{span.Style, text.String(), span.Link}), width, false
			}
			text.WriteString(grapheme)
			width += graphemeWidth
		}
		prefix = append(prefix, Span{span.Style, text.String(), span.Link})
	}
	return prefix, width, true
}

// Width returns the number of terminal cells that the line occupies.
func (l Line) Width() (width int) {
	for _, span := range l {
		width += MeasureWidth(span.Text)
	}
	return width
}

// Render returns the escaped text, with its styles and hyperlinks if withStyles is set.
func (l Line) Render(withStyles bool) string {
	escapedLine, _, _ := l.escapePrefix(math.MaxInt)
	var out strings.Builder
	for _, span := range escapedLine {
		if !withStyles {
			span = Span{Text: span.Text}
		}
		out.WriteString(span.Render())
	}
	return out.String()
}

// String returns the escaped text without styles.
func (l Line) String() string { return l.Render(false) }
