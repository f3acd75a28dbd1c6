package repl

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cortex/repl/keys"
	"cortex/widgets/styled"
)

// A checklist is the scrolling list of checkboxes in a menu. Its rows are fixed
// when it opens, so that none moves under the cursor.
type checklist struct {
	keys         *keys.Reader
	title        string
	rowNumbers   []int // the label of each row; that digit toggles the row, and 0 is no label
	selectedRows []bool
	cursor       int
	firstRow     int // the index of the first visible row
}

// A checklistResult is the state of a checklist after a key.
type checklistResult int

const (
	checklistOpen      checklistResult = iota
	checklistAccepted                  // by Enter
	checklistCancelled                 // by Esc
	checklistClosed                    // by any other key
)

func (c *checklist) addRow(number int, selected bool) {
	c.rowNumbers = append(c.rowNumbers, number)
	c.selectedRows = append(c.selectedRows, selected)
}

// handleKey applies key. An unbound key closes the list, and is returned to the reader for the prompt.
func (c *checklist) handleKey(key keys.Key) checklistResult {
	switch {
	case key.Name == keys.Text && (key.Text[0] == ' ' || key.Text[0] >= '0' && key.Text[0] <= '9'):
		c.keys.UnreadInput([]byte(key.Text[1:])) // several presses can arrive as one key
		c.toggleRow(key.Text[0])
	case key.Name == keys.Up || key.Name == keys.CtrlP:
		c.cursor = max(c.cursor-1, 0)
	case key.Name == keys.Down || key.Name == keys.CtrlN:
		c.cursor = min(c.cursor+1, len(c.rowNumbers)-1)
	case key.Name == keys.Enter:
		return checklistAccepted
	case key.Name == keys.Escape || len(key.Legacy) == 2 && key.Legacy[0] == 0x1b: // or Esc merged with the next key
		c.keys.UnreadInput([]byte(key.Legacy[1:]))
		return checklistCancelled
	case key.Name == keys.CtrlD:
		return checklistClosed
	default:
		c.keys.UnreadInput(key.Raw)
		return checklistClosed
	}
	return checklistOpen
}

// toggleRow toggles the cursor's row if character is a space, and otherwise the row with that digit.
func (c *checklist) toggleRow(character byte) {
	index := c.cursor
	if character != ' ' {
		index = slices.IndexFunc(c.rowNumbers, func(number int) bool { return number != 0 && number == int(character-'0') })
	}
	if index >= 0 {
		c.cursor = index
		c.selectedRows[index] = !c.selectedRows[index]
	}
}

// renderLines returns the title and up to maxRowCount rows, for a terminal of width cells.
// formatRows returns the text of the rows from start up to end, within the given width.
func (c *checklist) renderLines(width, maxRowCount int, formatRows func(start, end, width int) []styled.Line) []styled.Line {
	rowCount := min(maxRowCount, len(c.rowNumbers))
	c.firstRow = max(min(c.firstRow, c.cursor), c.cursor-rowCount+1)
	c.firstRow = min(c.firstRow, len(c.rowNumbers)-rowCount)
	title := styled.Bold.FormatLine(c.title)
	if rowCount < len(c.rowNumbers) {
		title = append(title, styled.Span{Text: fmt.Sprintf(" (%d-%d of %d)", c.firstRow+1, c.firstRow+rowCount, len(c.rowNumbers))})
	}
	lines := []styled.Line{title}
	numberWidth := len(strconv.Itoa(slices.Max(c.rowNumbers)))
	textWidth := width - 1 - c.formatCheckbox(c.cursor, numberWidth).Width()
	for i, text := range formatRows(c.firstRow, c.firstRow+rowCount, textWidth) {
		line := append(c.formatCheckbox(c.firstRow+i, numberWidth), text...)
		for j, span := range line {
			if c.firstRow+i == c.cursor && span.Style == (styled.Style{}) {
				line[j].Style = styled.Bold
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// formatCheckbox returns the start of the row at index, such as "> [x] 2  ", with its number padded to numberWidth.
func (c *checklist) formatCheckbox(index, numberWidth int) styled.Line {
	pointer := styled.Span{Text: "  "}
	if index == c.cursor {
		pointer = styled.Span{Style: styled.Prompt, Text: "> "}
	}
	checkbox := styled.Span{Text: "[ ]"}
	if c.selectedRows[index] {
		checkbox = styled.Span{Style: styled.Attention, Text: "[x]"}
	}
	label := ""
	if number := c.rowNumbers[index]; number != 0 {
		label = strconv.Itoa(number)
	}
	return styled.Line{pointer, checkbox, {Text: fmt.Sprintf(" %-*s  ", numberWidth, label)}}
}

// formatKeyHelp wraps entries, each a key and its effect such as "Esc closes", for a terminal of width cells.
func formatKeyHelp(width int, entries ...string) (lines []styled.Line) {
	const gap = "  "
	var line styled.Line
	for _, entry := range entries {
		switch {
		case line == nil:
		case line.Width()+len(gap+entry) < width:
			line = append(line, styled.Span{Text: gap})
		default:
			lines = append(lines, line)
			line = nil
		}
		key, effect, _ := strings.Cut(entry, " ")
		line = slices.Concat(line, styled.Mode.FormatLine(key), styled.Dim.FormatLine(" "+effect))
	}
	return append(lines, line)
}
