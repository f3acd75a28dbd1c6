package syntax

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// trapPidVariable is the value of $$ in a function that a trap of an earlier bash has called.
const trapPidVariable = "__cx_trap_pid"

// PinTrapPid rewrites traps, the output of `trap -p` in the bash process pid, so that $$ keeps
// that value in another bash. The result also redefines the functions that the traps reach.
// A trap that has been rewritten keeps its earlier pid.
func PinTrapPid(traps string, pid int, definitions Definitions) (commands string) {
	var functionNames []string
	changes := edits{}
	walkNodes(parseFile(traps), func(trap *syntax.CallExpr) {
		if len(trap.Args) != 4 { // trap, --, the action, the signal
			return
		}
		action := strings.ReplaceAll(getSource(traps, trap.Args[2]), `'\''`, "'")
		action = strings.TrimSuffix(strings.TrimPrefix(action, "'"), "'")
		newAction := replacePidValues(action, fmt.Sprintf("${$:+%d}", pid))
		prefixes := edits{}
		walkNodes(parseFile(newAction), func(call *syntax.CallExpr) {
			source := getSource(newAction, call)
			names := AnalyzeEffects(source, definitions).Functions
			names = slices.DeleteFunc(names, func(name string) bool { return !ReadsShellPid(definitions.LookupFunction(name)) })
			if len(names) > 0 && !strings.HasPrefix(source, trapPidVariable) {
				functionNames = append(functionNames, names...)
				prefixes.insertBefore(call, fmt.Sprintf("%s=%d ", trapPidVariable, pid))
			}
		})
		if newAction = prefixes.apply(newAction); newAction != action {
			changes.replace(trap.Args[2], Quote(newAction))
		}
	})
	for _, name := range functionNames {
		definition := replacePidValues(definitions.LookupFunction(name), "${$:+${"+trapPidVariable+":-$$}}")
		commands += "__cx_define_function " + Quote("function "+definition) + "\n"
	}
	return commands + changes.apply(traps)
}

// ReadsShellPid reports whether text uses $$ as a value; see findPidValues.
func ReadsShellPid(text string) bool {
	return MayExpandParameter(text, "$") && len(findPidValues(text)) > 0
}

// findPidValues returns each $$ in text that is only a value, as in a file name. An operand of
// kill or a path under /proc must denote the current process, so it is omitted.
func findPidValues(text string) (params []*syntax.ParamExp) {
	syntax.Walk(parseFile(text), func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			return !slices.ContainsFunc(node.Args, func(word *syntax.Word) bool { return path.Base(word.Lit()) == "kill" || word.Lit() == codeLoader })
		case *syntax.ParamExp:
			if isShellPid(text, node) && !strings.HasSuffix(text[:node.Pos().Offset()], "/proc/") {
				params = append(params, node)
			}
			return !strings.HasPrefix(getSource(text, node), "${$:+")
		}
		return true
	})
	return params
}

func replacePidValues(text, replacement string) string {
	changes := edits{}
	for _, param := range findPidValues(text) {
		changes.replace(param, replacement)
	}
	return changes.apply(text)
}

// ListDebugTrapCommands returns the values of BASH_COMMAND with which bash runs the DEBUG trap
// before it forks the job text: those of a simple command, or the simple commands of a pipeline.
func ListDebugTrapCommands(text string) (commands []string) {
	var visit func(*syntax.Stmt)
	visit = func(stmt *syntax.Stmt) {
		switch command := stmt.Cmd.(type) {
		case *syntax.CallExpr, *syntax.DeclClause:
			commands = append(commands, getSource(text, stmt))
		case *syntax.BinaryCmd:
			if isPipeline(command) {
				visit(command.X)
				visit(command.Y)
			}
		}
	}
	visit(parseSingleStatement(text))
	return commands
}

// GuardDebugTraps makes each literal DEBUG trap that text sets outside a function skip
// cortex's commands from the start. __cx_wrap_traps adds the same guard to any other.
func GuardDebugTraps(text string) string {
	changes := edits{}
	walkCallsOutsideFunctions(parseFile(text), func(call *syntax.CallExpr) {
		source, marker := cutMarker(getSource(text, call))
		if len(call.Args) != 3+strings.Count(marker, markerPrefix) || call.Args[0].Lit() != "trap" || call.Args[2].Lit() != "DEBUG" {
			return
		}
		action, isLiteral := unquoteLiteral(text, call.Args[1])
		if isLiteral && action != "" && action[0] != '-' && !strings.Contains(action, "*__cx_*)") {
			changes.replace(call.Args[1], `"$__cx_debug_guard"`+Quote(action+"\nesac"))
			changes.replace(call.Args[len(call.Args)-1], cmp.Or(marker, "DEBUG "+formatMarker(source)))
		}
	})
	return changes.apply(text)
}

// walkCallsOutsideFunctions calls visit for each simple command of file that has a name and
// is not in a function definition.
func walkCallsOutsideFunctions(file *syntax.File, visit func(*syntax.CallExpr)) {
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) > 0 {
			visit(call)
		}
		return !hasType[*syntax.FuncDecl](node)
	})
}
