package widgets

import (
	"fmt"
	"slices"
	"strings"

	"cortex/tasks/sanitize"
	"cortex/widgets/styled"
)

// CompactWidth is the width in cells below which tables of tasks abbreviate their columns.
const CompactWidth = 60

// A Condition classifies a task's state. Rows are sorted by it, and it selects their color.
type Condition int

// The conditions, in descending order of urgency.
const (
	Waiting Condition = iota
	Failed
	Stopped
	Exited // a service that has ended while its graph is active, without an unseen failure
	Running
)

var stylesByCondition = map[Condition]styled.Style{
	Waiting: styled.Attention, Failed: styled.Failure, Stopped: styled.Warning, Exited: styled.Warning, Running: styled.Success,
}

// A TaskRow is the content of one task's row. Its text may be untrusted.
type TaskRow struct {
	Label     string // such as "[3]"; empty for a task without a number
	Name      string
	Condition Condition
	State     string // such as "failed (exit 1)"; a compact row has only its first word
	Ports     []int
	Output    string // the latest line
}

// RenderTaskRows returns one aligned line of at most maxWidth cells for each of rows, and then a line
// for omittedCount unless that is 0. Output does not affect the alignment, so columns stay in position.
func RenderTaskRows(rows []TaskRow, omittedCount, maxWidth int) []styled.Line {
	lines := make([]styled.Line, len(rows))
	appendColumn := func(gap int, formatCell func(TaskRow) styled.Line) {
		columnEnd := 0
		for i, row := range rows {
			lines[i] = append(lines[i], formatCell(row)...)
			columnEnd = max(columnEnd, lines[i].Width())
		}
		for i, line := range lines {
			lines[i] = append(line, styled.Span{Text: strings.Repeat(" ", columnEnd-line.Width()+gap)})
		}
	}
	isCompact := maxWidth < CompactWidth
	appendColumn(1, func(row TaskRow) styled.Line { return styled.Dim.FormatLine(row.Label) })
	appendColumn(2, func(row TaskRow) styled.Line {
		return styled.NewPlainLine(TruncateText(normalizeText(row.Name), maxWidth*3/10))
	})
	formatState := func(row TaskRow) styled.Line {
		return stylesByCondition[row.Condition].FormatLine(AbbreviateState(row.State, maxWidth))
	}
	formatPorts := func(row TaskRow, prefix, suffix string) styled.Line {
		if len(row.Ports) == 0 {
			return nil
		}
		return styled.Mode.FormatLine(prefix + FormatPorts(row.Ports, maxWidth/5) + suffix)
	}
	if isCompact { // ports get no aligned column, and shorten only their own row's output
		appendColumn(1, formatState)
	} else {
		appendColumn(2, func(row TaskRow) styled.Line { return slices.Concat(formatState(row), formatPorts(row, " ", "")) })
	}
	for i, row := range rows {
		if isCompact {
			lines[i] = append(lines[i], formatPorts(row, "", " ")...)
		}
		lines[i] = append(lines[i], styled.Dim.FormatLine(normalizeText(row.Output))...)
	}
	if omittedCount > 0 {
		lines = append(lines, styled.Dim.FormatLine(fmt.Sprintf("+%d more", omittedCount)))
	}
	for i, line := range lines {
		lines[i], _ = line.Truncate(maxWidth)
	}
	return lines
}

// normalizeText returns text as valid UTF-8 in which each run of white space or bidirectional
// controls is one space.
func normalizeText(text string) string {
	return strings.Join(strings.Fields(sanitize.BlankBidiControls(strings.ToValidUTF8(text, "\ufffd"))), " ")
}

// AbbreviateState returns state for a table of tableWidth cells: below CompactWidth, only its first word.
func AbbreviateState(state string, tableWidth int) string {
	if tableWidth < CompactWidth {
		state, _, _ = strings.Cut(state, " ")
	}
	return state
}

// FormatPorts returns ports in the form ":3000 :9229". The first port is always included. An ellipsis
// replaces the ports that do not fit in maxWidth cells, since a truncated number would be mistaken for
// another port.
func FormatPorts(ports []int, maxWidth int) string {
	text := ""
	for i, port := range ports {
		extendedText := strings.TrimSpace(fmt.Sprint(text, " :", port))
		if i > 0 && len(extendedText) > maxWidth {
			return text + "…"
		}
		text = extendedText
	}
	return text
}

// TruncateText returns text escaped and limited to maxWidth cells. Truncated text ends in an ellipsis.
func TruncateText(text string, maxWidth int) string {
	line, _ := styled.NewPlainLine(text).Truncate(maxWidth)
	return line.String()
}
