package ptytest

import (
	"fmt"
	"html"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

var palette = [...]string{"#000", "#f47067", "#57ab5a", "#daaa3f", "#6cb6ff", "#dcbdfb", "#56d4dd", "#cdd9e5"}

// RenderSVG returns a screenshot of the rows that are in use.
func (t *Terminal) RenderSVG() string {
	const (
		cellWidth  = 9
		cellHeight = 20
		margin     = 14
	)
	lineCount := strings.Count(t.ScreenText(), "\n") + 1 // includes the scrollback
	t.mu.Lock()
	defer t.mu.Unlock()
	rowCount := min(lineCount, t.emulator.Height())
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="monospace" font-size="15" fill="%s">`+"\n",
		t.emulator.Width()*cellWidth+2*margin, rowCount*cellHeight+2*margin, palette[7])
	svg.WriteString(`<rect width="100%" height="100%" rx="8" fill="#1c2128"/>` + "\n")
	for y := range rowCount {
		for x := 0; x < t.emulator.Width(); x++ {
			startColumn := x
			word := ""
			for ; x < t.emulator.Width() && strings.TrimSpace(t.emulator.CellAt(x, y).Content) != ""; x++ {
				word += t.emulator.CellAt(x, y).Content
			}
			if word != "" {
				fmt.Fprintf(&svg, `<text x="%d" y="%d"%s>%s</text>`, margin+startColumn*cellWidth, margin+y*cellHeight+15,
					formatAttributes(t.emulator.CellAt(startColumn, y).Style), html.EscapeString(word))
			}
		}
		svg.WriteString("\n")
	}
	return svg.String() + "</svg>\n"
}

func formatAttributes(style uv.Style) (text string) {
	if color, ok := style.Fg.(ansi.BasicColor); ok {
		text += fmt.Sprintf(` fill="%s"`, palette[color%8])
	}
	if style.Attrs&uv.AttrBold != 0 {
		text += ` font-weight="bold"`
	}
	if style.Attrs&uv.AttrFaint != 0 {
		text += ` opacity="0.6"`
	}
	return text
}
