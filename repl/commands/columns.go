package commands

import (
	"strings"

	"cortex/tasks/sanitize"
	"cortex/widgets/styled"
)

// columnGap is the number of spaces between columns.
const columnGap = 2

// FormatColumns aligns rows by their width in terminal cells, and escapes control
// characters. It omits empty columns. The last field of a row does not widen its column.
func FormatColumns(rows [][]string) (lines []string) {
	widths := map[int]int{}
	for _, row := range rows {
		for column, field := range row[:max(len(row)-1, 0)] {
			if field != "" {
				widths[column] = max(widths[column], styled.MeasureWidth(sanitize.EscapeLine(field))+columnGap)
			}
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for column, field := range row {
			field = sanitize.EscapeLine(field)
			line.WriteString(field + strings.Repeat(" ", max(widths[column]-styled.MeasureWidth(field), 0)))
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}
