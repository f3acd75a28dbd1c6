// Package syntax parses, analyzes and rewrites bash source. It executes none of it.
package syntax

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"cortex/tasks"
)

var errIncomplete = errors.New("incomplete statement")

// maskText returns text, with the same offsets, in a form that the parser accepts where it can.
// Each invalid UTF-8 byte becomes "x"; see also maskUnsupportedSyntax.
func maskText(text string) string {
	maskedText := []byte(text)
	for offset, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[offset:], "\uFFFD") {
			maskedText[offset] = 'x'
		}
	}
	maskUnsupportedSyntax(maskedText)
	return string(maskedText)
}

func newParserInput(text string) io.Reader { return strings.NewReader(maskText(text)) }

// parseLines parses text as complete lines, and returns an empty file with any error. It appends a
// sentinel command: an open here-document or a trailing backslash consumes that, which causes errIncomplete.
func parseLines(text string) (*syntax.File, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text+"\n:"), "")
	if err != nil { // masking costs another parse
		file, err = syntax.NewParser().Parse(newParserInput(text+"\n:"), "")
	}
	if err != nil {
		return &syntax.File{}, err
	}
	lastIndex := len(file.Stmts) - 1
	if lastIndex < 0 || int(file.Stmts[lastIndex].Pos().Offset()) <= len(text) {
		return &syntax.File{}, errIncomplete
	}
	file.Stmts = file.Stmts[:lastIndex]
	return file, nil
}

// parseFile returns an empty file if the parser rejects text. bash may still accept it.
func parseFile(text string) *syntax.File {
	file, _ := parseLines(text)
	return file
}

// IsParsable reports whether the parser accepts text. If not, no rewrite applies to it.
func IsParsable(text string) bool {
	_, err := parseLines(text)
	return err == nil
}

// parseSingleStatement returns the only statement of text, or else an empty statement.
func parseSingleStatement(text string) *syntax.Stmt {
	if stmts := parseFile(text).Stmts; len(stmts) == 1 {
		return stmts[0]
	}
	return &syntax.Stmt{}
}

// walkNodes calls visit for each node of type Node in root, in preorder.
func walkNodes[Node syntax.Node](root syntax.Node, visit func(Node)) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if typedNode, ok := node.(Node); ok {
			visit(typedNode)
		}
		return true
	})
}

// containsNode reports whether root has a node of type Node that matches.
func containsNode[Node syntax.Node](root syntax.Node, matches func(Node) bool) (found bool) {
	walkNodes(root, func(node Node) { found = found || matches(node) })
	return found
}

// hasType reports whether node is a Node.
func hasType[Node syntax.Node](node syntax.Node) bool {
	_, ok := node.(Node)
	return ok
}

// getLiteralWord returns the word at index if node is a simple command and that word is an unquoted
// literal, and otherwise "". Index 0 is the command's name.
func getLiteralWord(node syntax.Node, index int) string {
	if call, isCall := node.(*syntax.CallExpr); isCall && index < len(call.Args) {
		return call.Args[index].Lit()
	}
	return ""
}

// isPipeline reports whether node joins two commands with | or |&.
func isPipeline(node syntax.Node) bool {
	command, isBinary := node.(*syntax.BinaryCmd)
	return isBinary && (command.Op == syntax.Pipe || command.Op == syntax.PipeAll)
}

// getSource returns the part of text that node spans.
func getSource(text string, node syntax.Node) string {
	end := min(node.End().Offset(), uint(len(text)))
	return text[min(node.Pos().Offset(), end):end]
}

// A Bash returns the path of the bash executable, which checks the syntax of text that the
// parser rejects.
type Bash func() (path string, err error)

// ParseStatement reports whether text is incomplete, and whether it is a single background job.
func (b Bash) ParseStatement(text string) tasks.Statement {
	jobSpec, isBackground := strings.CutSuffix(strings.TrimSpace(text), "&")
	if strings.HasPrefix(jobSpec, "%") && !strings.ContainsAny(jobSpec, "\n;&|") { // bash would not find a task
		if isBackground {
			return tasks.Statement{Text: "bg " + jobSpec}
		}
		return tasks.Statement{Text: "fg " + jobSpec}
	}
	file, parseErr := parseLines(text)
	if b.isIncomplete(text, parseErr) {
		return tasks.Statement{Text: text, Incomplete: true}
	}
	rest, jobs := splitJobs(text, file)
	if len(jobs) == 1 && strings.TrimSpace(rest) == "" {
		return tasks.Statement{Text: jobs[0], Background: true}
	}
	return tasks.Statement{Text: text}
}

// IsIncomplete reports whether text, which consists of whole lines, ends within a statement.
func (b Bash) IsIncomplete(text string) bool {
	text = strings.TrimSuffix(text, "\n")
	_, parseErr := parseLines(text)
	return b.isIncomplete(text, parseErr)
}

func (b Bash) isIncomplete(text string, parseErr error) bool {
	const maxCheckedBytes = 64 << 10 // bash reads a pipe one byte at a time
	if parseErr == nil || parseErr == errIncomplete || len(text) > maxCheckedBytes {
		return parseErr == errIncomplete || syntax.IsIncomplete(parseErr)
	}
	diagnostics := b.checkSyntax(text)
	return slices.ContainsFunc([]string{"unexpected EOF", "end of file", "end-of-file"}, func(phrase string) bool {
		return strings.Contains(diagnostics, phrase)
	})
}

// HasSyntaxError reports whether line is invalid regardless of the lines that follow it.
func (b Bash) HasSyntaxError(line string) bool {
	_, parseErr := parseLines(line)
	return parseErr != nil && strings.Contains(b.checkSyntax(line), "line 1: syntax error near")
}

// checkSyntax returns the diagnostics of `bash -n` for text, in the C locale.
func (b Bash) checkSyntax(text string) string {
	path, err := b()
	if err != nil {
		return ""
	}
	var diagnostics strings.Builder
	checker, err := tasks.StartSubprocess(tasks.Command{
		Args:  []string{path, "--norc", "-O", "extglob", "-n"},
		Stdin: strings.NewReader(text + "\n"), Stdout: io.Discard, Stderr: &diagnostics,
	})
	if err != nil {
		return ""
	}
	checker.Wait(io.Discard)
	return diagnostics.String()
}
