package syntax

import (
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A fileScanner decides whether a sourced file must be rewritten, from its text and the files that it
// sources. A rewritten file loses its name in error messages and in the BASH_SOURCE of its callees.
type fileScanner struct {
	rewriter     CodeRewriter
	visitedPaths map[string]bool
	isInFunction bool

	needsRewrite        bool // outside functions, the code has `jobs |`, or a $! before its first job
	mayNeedRewrite      bool // it has one of those anywhere, or a $$ to replace
	readsCallerSource   bool // see isCallerSource
	hasComputedCode     bool // it evaluates code that the scanner cannot read
	hasComputedFunction bool // it does so in a function, where a rewrite inserts no loader
}

// scanCode scans text, which comes from a file in directory.
func (s *fileScanner) scanCode(text, directory string) {
	startsJob := false
	var visit func(node syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			wasInFunction := s.isInFunction
			s.isInFunction = true
			syntax.Walk(node.Body, visit)
			s.isInFunction = wasInFunction
			return false
		case *syntax.Stmt:
			startsJob = startsJob || node.Background
		case *syntax.ParamExp:
			s.recordJobReference(isLastJobPid(node) && !startsJob)
			s.mayNeedRewrite = s.mayNeedRewrite || s.rewriter.ShellPid != 0 && isShellPid(text, node)
			s.readsCallerSource = s.readsCallerSource || isCallerSource(node)
		case *syntax.BinaryCmd:
			s.recordJobReference(isJobsPipeline(node))
		case *syntax.CallExpr:
			if command := findEvaluation(node); command != nil {
				s.scanEvaluation(command, directory)
			}
		}
		return true
	}
	syntax.Walk(parseFile(text), visit)
}

func (s *fileScanner) recordJobReference(isFound bool) {
	s.mayNeedRewrite = s.mayNeedRewrite || isFound
	s.needsRewrite = s.needsRewrite || isFound && !s.isInFunction
}

func (s *fileScanner) recordComputedCode(isFound bool) {
	s.hasComputedCode = s.hasComputedCode || isFound
	s.hasComputedFunction = s.hasComputedFunction || isFound && s.isInFunction
}

func (s *fileScanner) scanEvaluation(command *evaluation, directory string) {
	operands := unquoteWords(command.operands...)
	if command.name == "eval" {
		code := strings.Join(operands, " ")
		s.recordComputedCode(strings.Contains(code, expansionPlaceholder))
		s.scanCode(code, directory)
		return
	}
	// The literal end of the name is tried in each directory that an expansion is likely to be.
	parts := strings.Split(operands[0], expansionPlaceholder)
	isFound := false
	for _, parent := range []string{"/", s.rewriter.Directory, s.rewriter.Home, directory} {
		path := filepath.Join(parent, strings.TrimPrefix(parts[len(parts)-1], "~"))
		text := readRegularFile(path)
		isFound = isFound || text != ""
		if !s.visitedPaths[path] {
			s.visitedPaths[path] = true
			s.scanCode(text, filepath.Dir(path))
		}
	}
	s.recordComputedCode(len(parts) > 1 && !isFound)
}

// readRegularFile returns the contents of path, or "" if it is not a readable regular file.
func readRegularFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	contents, _ := os.ReadFile(path) // bash reports the error
	return string(contents)
}
