package syntax

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// markerPrefix starts a marker: an empty expansion that holds the hex-encoded source of its
// command, which the DEBUG trap's wrapper decodes. Quoting a marker makes the wrapper ignore it.
const markerPrefix = "${__cx_as_typed+'"

var (
	markerPattern         = regexp.MustCompile(` ?` + regexp.QuoteMeta(markerPrefix) + `[\\x0-9a-f]*'}`)
	trailingMarkerPattern = regexp.MustCompile(markerPattern.String() + `$`)
)

func formatMarker(source string) string {
	return markerPrefix + strings.ReplaceAll(fmt.Sprintf(" % x", source), " ", `\x`) + "'}"
}

// cutMarker splits source, a simple command without redirections, before its marker, if it has one.
func cutMarker(source string) (command, marker string) {
	marker = trailingMarkerPattern.FindString(source)
	return strings.TrimSuffix(source, marker), marker
}

// MarkRewrittenCommands adds a marker to each command of text that a later rewrite may change, so
// that a DEBUG trap sees the command as it was typed.
func MarkRewrittenCommands(text string) string {
	if strings.Contains(text, markerPrefix) {
		return text
	}
	changes := edits{}
	file := parseFile(text)
	pipedJobs := map[*syntax.Stmt]bool{}
	walkNodes(file, func(pipe *syntax.BinaryCmd) { pipedJobs[pipe.X] = isJobsPipeline(pipe) })
	walkNodes(file, func(stmt *syntax.Stmt) {
		source, offset, separator := locateMarker(text, stmt)
		if offset == 0 || strings.Contains(source, "__cx_") {
			return
		}
		statement := getSource(text, stmt)
		hasHereDocument := slices.ContainsFunc(stmt.Redirs, func(redirect *syntax.Redirect) bool {
			return redirect.Hdoc != nil && findLastExpansionEnd(redirect.Hdoc) > 0
		})
		if pipedJobs[stmt] || hasHereDocument || RewriteJobReferences(RewriteSourceCommands(statement)) != statement {
			changes[offset] = edit{offset, separator + formatMarker(source)}
		}
	})
	changes.rewriteQuotedCode(text, file, MarkRewrittenCommands)
	return changes.apply(text)
}

// locateMarker returns the BASH_COMMAND of stmt, and the offset in text at which separator and a
// marker can be inserted. offset is 0 if stmt needs no marker.
func locateMarker(text string, stmt *syntax.Stmt) (source string, offset uint, separator string) {
	switch command := stmt.Cmd.(type) {
	case *syntax.CallExpr, *syntax.DeclClause:
		start := command.Pos().Offset()
		end := command.End().Offset()
		for _, redirect := range stmt.Redirs {
			start = min(start, redirect.Pos().Offset())
			end = max(end, redirect.Word.End().Offset())
		}
		if call, isCall := command.(*syntax.CallExpr); isCall && len(call.Args) == 0 {
			return text[start:end], findLastExpansionEnd(call), "" // no word may follow an array assignment
		}
		return text[start:end], command.End().Offset(), " "
	case *syntax.ArithmCmd, *syntax.LetClause, *syntax.TestClause:
		return getSource(text, command), findLastExpansionEnd(command), ""
	case *syntax.CaseClause:
		return "case " + getSource(text, command.Word) + " in ", findLastExpansionEnd(command.Word), ""
	case *syntax.ForClause:
		return text[command.Pos().Offset():command.Loop.End().Offset()], findLastExpansionEnd(command.Loop), ""
	}
	return "", 0, ""
}

// findLastExpansionEnd returns the offset after the last $! or command substitution in root, or 0.
func findLastExpansionEnd(root syntax.Node) (offset uint) {
	walkNodes(root, func(node syntax.Node) {
		if param, isParam := node.(*syntax.ParamExp); isParam && isLastJobPid(param) || hasType[*syntax.CmdSubst](node) {
			offset = max(offset, node.End().Offset())
		}
	})
	return offset
}
