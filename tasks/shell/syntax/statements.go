package syntax

import (
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// findStatementOffsets returns the offset of each line after the first that begins with a
// top-level statement, up to the first parse error.
func findStatementOffsets(text string) (offsets []int) {
	for stmt, err := range syntax.NewParser().StmtsSeq(newParserInput(text)) {
		if err != nil {
			break
		}
		before := strings.TrimRight(text[:stmt.Pos().Offset()], " \t")
		if strings.HasSuffix(before, "\n") && !strings.HasSuffix(before, "\\\n") {
			offsets = append(offsets, len(before))
		}
	}
	return offsets
}

// SplitStatements splits text before each line that begins with a top-level statement.
func SplitStatements(text string) (statements []string) {
	start := 0
	for _, end := range append(findStatementOffsets(text), len(text)) {
		statements = append(statements, text[start:end])
		start = end
	}
	return statements
}

// MayHaveSeveralStatements reports whether text has statements on separate lines. It is also
// true for several lines that the parser rejects.
func MayHaveSeveralStatements(text string) bool {
	text = strings.TrimSpace(text)
	file, err := parseLines(text)
	if err != nil {
		return strings.Contains(text, "\n")
	}
	return len(file.Stmts) > 1 && file.Stmts[len(file.Stmts)-1].Pos().Line() > file.Stmts[0].End().Line()
}

// FindLastStatement returns the offset of the last line that begins with a complete
// top-level statement, or 0. The text before offset is complete.
func FindLastStatement(text string) (offset int) {
	return slices.Max(append(findStatementOffsets(text), 0))
}

// ReadFirstStatement returns the lines of text up to the end of its first statement, or
// up to the first parse error.
func ReadFirstStatement(text string) string {
	var lines []io.Reader // the parser yields only between reads
	for line := range strings.Lines(maskText(text)) {
		lines = append(lines, strings.NewReader(line))
	}
	var consumedText strings.Builder
	parser := syntax.NewParser()
	for _, err := range parser.InteractiveSeq(io.TeeReader(io.MultiReader(lines...), &consumedText)) {
		if err != nil || !parser.Incomplete() {
			break
		}
	}
	return text[:consumedText.Len()]
}

// SplitJobs removes the trailing background statements from text, and returns them
// without their &.
func SplitJobs(text string) (rest string, jobs []string) {
	return splitJobs(text, parseFile(text))
}

func splitJobs(text string, file *syntax.File) (rest string, jobs []string) {
	rest = text
	for _, stmt := range slices.Backward(file.Stmts) {
		if !stmt.Background {
			break
		}
		start := stmt.Pos().Offset()
		ampersand := stmt.Semicolon.Offset()
		if hasHereDocument(file) { // its body may follow the &
			if len(file.Stmts) > 1 {
				break
			}
			return "", []string{text[:ampersand] + text[ampersand+1:]}
		}
		rest = text[:start]
		jobs = append(jobs, strings.TrimRight(text[start:ampersand], " \t"))
	}
	slices.Reverse(jobs)
	return rest, jobs
}

// FormatBackgroundJob returns a statement that runs all of text in the background.
func FormatBackgroundJob(text string) string {
	if stmt := parseSingleStatement(text + " &"); stmt.Background && !hasHereDocument(stmt) {
		return text + " &"
	}
	return "( " + text + "\n) &"
}

func hasHereDocument(root syntax.Node) bool {
	return containsNode(root, func(redirect *syntax.Redirect) bool {
		return redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc
	})
}

// HasLoopOrAndOr reports whether text contains a loop, && or ||, which Ctrl-Z aborts.
func HasLoopOrAndOr(text string) bool {
	return containsNode(parseFile(text), func(node syntax.Node) bool {
		isAndOrList := hasType[*syntax.BinaryCmd](node) && !isPipeline(node)
		return isAndOrList || hasType[*syntax.ForClause](node) || hasType[*syntax.WhileClause](node)
	})
}
