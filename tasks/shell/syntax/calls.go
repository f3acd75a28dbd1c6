package syntax

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// FunctionNames is a set of functions that cortex defines. It implements Definitions.
type FunctionNames []string

// LookupFunction returns a definition without effects if name is in names.
func (names FunctionNames) LookupFunction(name string) string {
	if slices.Contains(names, name) {
		return name + "() { :; }"
	}
	return ""
}

// LookupAlias returns "".
func (FunctionNames) LookupAlias(string) string { return "" }

// occurIn is a lexical test that avoids parsing most texts.
func (names FunctionNames) occurIn(text string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(text, name) })
}

// MayBeCalledBy reports whether text, or an alias that it defines, may call one of names.
func (names FunctionNames) MayBeCalledBy(text string) bool {
	if !names.occurIn(text) {
		return false
	}
	callsFunction := func(code string) bool { return len(AnalyzeEffects(code, names).Functions) > 0 }
	return callsFunction(text) || containsNode(parseFile(text), func(call *syntax.CallExpr) bool {
		return getLiteralWord(call, 0) == "alias" && slices.ContainsFunc(unquoteWords(call.Args...), func(word string) bool {
			_, value, _ := strings.Cut(word, "=")
			return callsFunction(value)
		})
	})
}

// InsertBeforeCalls inserts prefix, a command with its terminator, before each list element of
// text that calls one of names in a pipeline, a subshell or a command substitution.
func (names FunctionNames) InsertBeforeCalls(text, prefix string) string {
	if !names.occurIn(text) {
		return text
	}
	changes := edits{}
	isCall := func(node syntax.Node) bool { return slices.Contains(names, getLiteralWord(node, 0)) }
	var visit func(node syntax.Node, element *syntax.Stmt)
	visit = func(parent syntax.Node, element *syntax.Stmt) {
		syntax.Walk(parent, func(node syntax.Node) bool {
			if node == nil || node == parent {
				return true
			}
			stmt, isStmt := node.(*syntax.Stmt)
			switch {
			case isSubshell(node):
				if containsNode(node, isCall) {
					changes.insertBefore(element, prefix)
				}
			case isStmt && stmt.Background:
			case isStmt && hasStatementList(parent):
				visit(node, stmt)
			default:
				visit(node, element)
			}
			return false
		})
	}
	visit(parseFile(text), nil)
	return changes.apply(text)
}

// CallsOwnFunction reports whether text calls a function that it defines.
func CallsOwnFunction(text string) bool {
	file := parseFile(text)
	isCalled := map[string]bool{}
	walkCallsOutsideFunctions(file, func(call *syntax.CallExpr) { isCalled[call.Args[0].Lit()] = true })
	return containsNode(file, func(function *syntax.FuncDecl) bool { return function.Name != nil && isCalled[function.Name.Value] })
}

func isSubshell(node syntax.Node) bool {
	return isPipeline(node) || hasType[*syntax.Subshell](node) || hasType[*syntax.CmdSubst](node) || hasType[*syntax.ProcSubst](node)
}

// hasStatementList reports whether a statement can be inserted before each child statement of node.
func hasStatementList(node syntax.Node) bool {
	switch node.(type) {
	case *syntax.File, *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseItem:
		return true
	}
	return false
}
