package syntax

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// SplitHistoryEntries splits text into one history entry per statement, as bash does.
// Unless keepNewlines is set, it joins the lines of each entry where possible.
func SplitHistoryEntries(text string, keepNewlines bool) (entries []string) {
	if !strings.Contains(text, "\n") {
		return []string{text}
	}
	for _, statement := range SplitStatements(text) {
		entry := strings.Trim(statement, "\n")
		if !keepNewlines && strings.Contains(entry, "\n") {
			entry = joinLines(entry)
		}
		if strings.TrimSpace(entry) != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// joinLines returns statement on one line with its original spelling, or unchanged if
// joining would alter its meaning.
func joinLines(statement string) string {
	var joinedText strings.Builder
	separator := ""
	inArray := false
	for line := range strings.SplitSeq(statement, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		if separator == "; " && strings.HasPrefix(words[0], ";") {
			separator = " "
		}
		depthChange := strings.Count(line, "(") - strings.Count(line, ")")
		isPattern := !inArray && depthChange < 0 && strings.HasSuffix(line, ")")
		inArray = inArray && depthChange >= 0 || strings.Contains(line, "=(") && depthChange > 0
		line, continues := strings.CutSuffix(line, `\`)
		joinedText.WriteString(separator + line)
		switch lastWord := words[len(words)-1]; {
		case continues:
			separator = ""
		case inArray, isPattern, slices.Contains([]string{"do", "then", "else", "in", "{"}, lastWord),
			strings.ContainsAny(lastWord[len(lastWord)-1:], ";&|("), strings.HasSuffix(lastWord, "()"):
			separator = " "
		default:
			separator = "; "
		}
	}
	if normalizedText := normalizeStatement(statement); normalizedText == "" || normalizedText != normalizeStatement(joinedText.String()) {
		return statement
	}
	return joinedText.String()
}

// normalizeStatement returns a canonical form of text, or "" if text is unparsable or has a
// here-document. It is only for comparison, because the printer alters some subscripts.
func normalizeStatement(text string) string {
	file, err := parseLines(text)
	var normalizedText strings.Builder
	if err != nil || hasHereDocument(file) || syntax.NewPrinter(syntax.SingleLine(true)).Print(&normalizedText, file) != nil {
		return ""
	}
	return normalizedText.String()
}

// SplitAtLiterals splits statement so that the segments at odd indexes are its comments and
// here-document bodies. If it is unparsable, all lines after its first << count as a body.
func SplitAtLiterals(statement string) (segments []string) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(newParserInput(statement), "")
	if err != nil {
		_, after, _ := strings.Cut(statement, "<<")
		_, body, _ := strings.Cut(after, "\n")
		return []string{statement[:len(statement)-len(body)], body}
	}
	var literals []syntax.Node
	walkNodes(file, func(comment *syntax.Comment) { literals = append(literals, comment) })
	walkNodes(file, func(redirect *syntax.Redirect) {
		if redirect.Hdoc != nil {
			literals = append(literals, redirect.Hdoc)
		}
	})
	walkNodes(file, func(quotedString *syntax.DblQuoted) { // splitting inside it would unbalance the quotes
		isWithin := func(literal syntax.Node) bool {
			return literal.Pos().After(quotedString.Pos()) && quotedString.End().After(literal.Pos())
		}
		if quotedString.Pos().Line() != quotedString.End().Line() && slices.ContainsFunc(literals, isWithin) {
			literals = append(literals, quotedString)
		}
	})
	slices.SortFunc(literals, func(a, b syntax.Node) int { return int(a.Pos().Offset()) - int(b.Pos().Offset()) })
	offset := 0
	for _, literal := range literals {
		if start := int(literal.Pos().Offset()); start >= offset {
			text := getSource(statement, literal)
			segments = append(segments, statement[offset:start], text)
			offset = start + len(text)
		}
	}
	return append(segments, statement[offset:])
}
