// Package styled represents text and its colors as data, and measures its width.
// Rendering a Line escapes its control characters.
package styled

import (
	"strconv"
	"strings"

	"github.com/fatih/color"

	"cortex/tasks/sanitize"
)

// A Style is the appearance of text. The zero value is the terminal's default.
type Style struct{ sequence string }

// The styles of cortex's own output.
var (
	Bold      = newStyle(color.New(color.Bold))
	Dim       = newStyle(color.New(color.Faint))
	Prompt    = newStyle(color.New(color.FgCyan, color.Bold))
	Mode      = newStyle(color.New(color.FgCyan))
	Success   = newStyle(color.New(color.FgGreen))
	Warning   = newStyle(color.New(color.FgYellow))
	Attention = newStyle(color.New(color.FgYellow, color.Bold))
	Failure   = newStyle(color.New(color.FgRed))
	Directory = newStyle(color.New(color.FgBlue))
	Venv      = newStyle(color.New(color.FgMagenta))
)

// newStyle enables c explicitly: the library's default depends on the process's
// stdout, which in a session is not the terminal.
func newStyle(c *color.Color) Style {
	c.EnableColor()
	var sequence strings.Builder
	c.SetWriter(&sequence)
	return Style{sequence.String()}
}

// NewSGRStyle returns the style that a program or PS1 has selected with its SGR sequences.
func NewSGRStyle(state sanitize.SGRState) Style { return Style{state.FormatSequence()} }

var (
	effectsByName = map[string]color.Attribute{
		"bold": color.Bold, "dim": color.Faint, "italic": color.Italic,
		"underline": color.Underline, "reverse": color.ReverseVideo,
	}
	foregroundsByName = map[string]color.Attribute{
		"black": color.FgBlack, "red": color.FgRed, "green": color.FgGreen, "yellow": color.FgYellow,
		"blue": color.FgBlue, "magenta": color.FgMagenta, "cyan": color.FgCyan, "white": color.FgWhite,
	}
)

// ParseStyle returns the style for a specification such as "fg:red bg:#202020 bold".
// Unknown words are ignored.
func ParseStyle(specification string) Style {
	c := color.New()
	for word := range strings.FieldsSeq(specification) {
		name, isBackground := strings.CutPrefix(strings.TrimPrefix(word, "fg:"), "bg:")
		effect, isEffect := effectsByName[name]
		foreground, isColorName := foregroundsByName[strings.TrimPrefix(name, "ansi")]
		rgb, err := strconv.ParseUint(strings.TrimPrefix(name, "#"), 16, 24)
		switch {
		case isEffect:
			c.Add(effect)
		case isColorName && isBackground:
			c.Add(foreground - color.FgBlack + color.BgBlack)
		case isColorName:
			c.Add(foreground)
		case err == nil && isBackground:
			c.AddBgRGB(int(rgb>>16), int(rgb>>8&0xff), int(rgb&0xff))
		case err == nil:
			c.AddRGB(int(rgb>>16), int(rgb>>8&0xff), int(rgb&0xff))
		}
	}
	if c.Equals(color.New()) {
		return Style{}
	}
	return newStyle(c)
}

// FormatLine returns a Line with text in this style. Join lines with append or slices.Concat.
func (s Style) FormatLine(text string) Line { return Line{{Style: s, Text: text}} }

// Render returns text, unescaped, between the sequences that set and reset the style.
func (s Style) Render(text string) string {
	if s.sequence == "" || text == "" {
		return text
	}
	return s.sequence + text + "\x1b[0m"
}
