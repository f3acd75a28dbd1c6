package syntax

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A BackgroundStatement is a statement that ends in &.
type BackgroundStatement struct {
	// Source is its text up to the &.
	Source string
	// Command is Source as a complete statement, with its here-documents.
	Command string
	// InheritsStdin is set if a non-interactive bash would not redirect its input from /dev/null.
	InheritsStdin bool
}

// FormatStdinRedirection returns the redirection that keeps the statement's stdin when it is
// enclosed in a group. Output redirections alone would make bash use /dev/null.
func (s BackgroundStatement) FormatStdinRedirection() string {
	if s.InheritsStdin {
		return "<&0 "
	}
	return ""
}

// CanRedirectJobs reports whether the jobs of text may write to another terminal than they read.
// That excludes a text that calls fg, whose job may be interactive, and one with a syntax error,
// for which bash would quote the redirections.
func CanRedirectJobs(text string) bool {
	file, err := parseLines(text)
	return err == nil && !containsNode(file, func(node syntax.Node) bool { return getLiteralWord(node, 0) == "fg" })
}

// MayStartJob reports whether text has an & that is not part of an operator such as && or >&.
// It is a lexical test, so text may be incomplete.
func MayStartJob(text string) bool {
	for {
		before, after, found := strings.Cut(text, "&")
		if !found {
			return false
		}
		isOperator := strings.HasSuffix(before, ">") || strings.HasSuffix(before, "<") ||
			strings.HasPrefix(after, "&") || strings.HasPrefix(after, ">")
		if !isOperator {
			return true
		}
		text = strings.TrimPrefix(after, "&")
	}
}

// HasUnparsableJobPid reports whether text has a $! before its first job, which cannot be
// rewritten because the parser rejects text.
func HasUnparsableJobPid(text string) bool {
	before, _, found := strings.Cut(strings.ReplaceAll(text, "${!}", "$!"), "$!")
	return found && !MayStartJob(before) && !IsParsable(text)
}

// RedirectsJobInput reports whether a background statement in text contains a pipeline or an
// input redirection.
func RedirectsJobInput(text string) bool {
	return containsNode(parseFile(text), func(stmt *syntax.Stmt) bool {
		return stmt.Background && (containsNode(stmt, isPipeline) || containsNode(stmt, isInputRedirect))
	})
}

// ReplaceBackgroundStatements replaces each background statement of text, including its &, with
// the result of replace. It skips subshells, functions and all text from the first syntax error.
func ReplaceBackgroundStatements(text string, replace func(BackgroundStatement) string) string {
	if !MayStartJob(text) {
		return text
	}
	changes := edits{}
	for topLevel, err := range syntax.NewParser().StmtsSeq(newParserInput(text)) {
		if err != nil {
			break
		}
		walkBackgroundStatements(topLevel, false, func(stmt *syntax.Stmt, inheritsStdin bool) {
			changes.replaceJob(stmt, replace(BackgroundStatement{getJobSource(text, stmt), formatForegroundCommand(text, stmt), inheritsStdin}))
		})
	}
	return changes.apply(text)
}

// ReplaceJobsBeforeSlashCommands replaces each top-level background statement of text that precedes
// a slash command, including its &, with the result of replace. To preserve the order of jobs, it
// stops at the first one that it cannot replace. analyze returns the effects of a statement.
func ReplaceJobsBeforeSlashCommands(text string, analyze func(string) Effects, replace func(job string) string) string {
	changes := edits{}
	result := text
	for _, stmt := range parseFile(text).Stmts {
		if stmt.Background && !hasHereDocument(stmt) {
			changes.replaceJob(stmt, replace(strings.TrimRight(getJobSource(text, stmt), " \t")))
			continue
		}
		effects := analyze(getSource(text, stmt))
		if effects.CallsSlashCommand {
			result = changes.apply(text)
		}
		if effects.StartsJob || stmt.Background {
			break
		}
	}
	return result
}

// getJobSource returns the text of the background statement stmt, up to its &.
func getJobSource(text string, stmt *syntax.Stmt) string {
	return text[stmt.Pos().Offset():stmt.Semicolon.Offset()]
}

// walkBackgroundStatements calls visit for each background statement in root. As in bash, a
// pipe or the latest compound command with redirections determines inheritsStdin.
func walkBackgroundStatements(root *syntax.Stmt, inheritsStdin bool, visit func(*syntax.Stmt, bool)) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl, *syntax.Subshell, *syntax.Word, *syntax.CoprocClause:
			return false
		case *syntax.BinaryCmd:
			if isPipeline(node) {
				walkBackgroundStatements(node.X, inheritsStdin, visit)
				walkBackgroundStatements(node.Y, true, visit)
				return false
			}
		case *syntax.Stmt:
			if node.Background {
				visit(node, inheritsStdin)
				return false
			}
			if len(node.Redirs) > 0 && isCompoundCommand(node.Cmd) {
				inheritsStdin = slices.ContainsFunc(node.Redirs, isInputRedirect)
			}
		}
		return true
	})
}

func isCompoundCommand(command syntax.Command) bool {
	switch command.(type) {
	case *syntax.Block, *syntax.IfClause, *syntax.ForClause, *syntax.WhileClause,
		*syntax.CaseClause, *syntax.TestClause, *syntax.ArithmCmd:
		return true
	}
	return false
}

// isInputRedirect follows bash, which counts a file that is opened for reading on any descriptor.
func isInputRedirect(redirect *syntax.Redirect) bool {
	switch redirect.Op {
	case syntax.RdrIn, syntax.RdrInOut, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return true
	}
	return redirect.Op == syntax.DplIn && (redirect.N == nil || redirect.N.Value == "0")
}

// formatForegroundCommand returns the text of the background statement stmt without its &, and with
// the here-document bodies that follow the &.
func formatForegroundCommand(text string, stmt *syntax.Stmt) string {
	lines := []string{strings.TrimSpace(getJobSource(text, stmt))}
	walkNodes(stmt, func(redirect *syntax.Redirect) {
		if redirect.Hdoc != nil && redirect.Hdoc.Pos().After(stmt.Semicolon) {
			lines = append(lines, getSource(text, redirect.Hdoc)) // it includes the delimiter
		} else if redirect.Hdoc == nil && hasHereDocument(redirect) && redirect.Pos().Line() == stmt.Semicolon.Line() {
			lines = append(lines, unquoteWords(redirect.Word)...) // the body is empty
		}
	})
	return strings.Join(lines, "\n")
}
