package syntax

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// CommandResolver extends Definitions with the shell's builtins.
type CommandResolver interface {
	Definitions
	IsBuiltin(name string) bool
}

// InsertCheckpoints inserts formatCheckpoint(number), a command that preserves $? and $_, before
// each top-level command of text that may block or print after an earlier one may have changed the shell's
// state. Numbers start at 1. checkpointsByJob maps the source of each top-level background
// statement to the last number before it, which may be 0. It omits ambiguous sources.
func InsertCheckpoints(text string, resolver CommandResolver, formatCheckpoint func(number int) string) (result string, checkpointsByJob map[string]int) {
	checkpointsByJob = map[string]int{}
	var ambiguousJobs []string
	changes := edits{}
	hasChanged := false     // since the last checkpoint, if that has run
	mayBeSkipped := false   // the last checkpoint follows && or ||
	hasSingleStatus := true // PIPESTATUS equals $?, so a checkpoint preserves it
	previousOperator := ""
	for _, command := range listTopLevelCommands(";", parseFile(text).Stmts...) {
		stmt := command.stmt
		if command.operator == ";" || command.operator != previousOperator {
			hasChanged = hasChanged || mayBeSkipped
		}
		if hasChanged && needsCheckpoint(stmt, resolver) {
			checkpoint := formatCheckpoint(len(changes) + 1)
			if !hasSingleStatus && AnalyzeEffects(getSource(text, stmt), resolver).ReadsPipeStatus {
				checkpoint = preservePipeStatus(checkpoint, strings.Count(text, "|")+hiddenPipelineLength)
			}
			changes.insertBefore(stmt, checkpoint+" "+command.operator+" ")
			hasChanged = false
			mayBeSkipped = command.operator != ";"
		}
		if stmt.Background {
			job := strings.TrimSpace(getJobSource(text, stmt))
			if number, isDuplicate := checkpointsByJob[job]; hasChanged || isDuplicate && number != len(changes) {
				ambiguousJobs = append(ambiguousJobs, job)
			}
			checkpointsByJob[job] = len(changes)
		}
		hasSingleStatus = hasType[*syntax.CallExpr](stmt.Cmd) && !stmt.Negated && !stmt.Background && (hasSingleStatus || command.operator == ";")
		hasChanged = hasChanged || mayChangeState(stmt, resolver)
		previousOperator = command.operator
	}
	for _, job := range ambiguousJobs {
		delete(checkpointsByJob, job)
	}
	return changes.apply(text), checkpointsByJob
}

// hiddenPipelineLength is the length allowed for a pipeline of an alias or of the previous line.
const hiddenPipelineLength = 8

// preservePipeStatus returns command, which preserves $? and $_, extended to preserve a PIPESTATUS
// of up to maxLength elements. It has a branch for each length, since eval would reset PIPESTATUS.
func preservePipeStatus(command string, maxLength int) string {
	const format = `{ { __cx_save_pipe_status "$?" "${PIPESTATUS[@]}" "$_" && \builtin : "$__cx_kept_argument"; } 2>/dev/null; %s; ` +
		`case ${#__cx_kept_statuses[@]}:$__cx_kept_status in %sesac 2>/dev/null; }`
	// `case` sets only $?. A pipeline that succeeds although $? is not 0 was negated.
	const branchFormat = `%[1]d:0) ! %[2]s; case __cx_ in esac;; %[1]d:*) %[2]s && ! %[2]s && : __cx_;; `
	var branches strings.Builder
	for length := 1; length <= maxLength; length++ {
		fmt.Fprintf(&branches, branchFormat, length, formatStatusPipeline("__cx_kept_statuses", length))
	}
	return fmt.Sprintf(format, command, branches.String())
}

// FormatPipeStatusRestore returns a command that sets $? to 0, and PIPESTATUS to the array arrayName
// if that has 2 to hiddenPipelineLength elements.
func FormatPipeStatusRestore(arrayName string) string {
	var branches strings.Builder
	for length := 2; length <= hiddenPipelineLength; length++ {
		fmt.Fprintf(&branches, "%d) ! %s;; ", length, formatStatusPipeline(arrayName, length))
	}
	return fmt.Sprintf("case ${#%s[@]} in %sesac; case __cx_ in esac", arrayName, &branches)
}

// formatStatusPipeline returns a pipeline whose statuses are the first length elements of arrayName.
func formatStatusPipeline(arrayName string, length int) string {
	var stages []string
	for index := range length {
		stages = append(stages, fmt.Sprintf(`(\builtin exit "${%s[%d]}")`, arrayName, index))
	}
	return strings.Join(stages, "|")
}

// A topLevelCommand is a pipeline or a background statement, and the ;, && or || before it.
type topLevelCommand struct {
	operator string
	stmt     *syntax.Stmt
}

// listTopLevelCommands flattens the AND-OR lists in stmts, each of which follows operator.
func listTopLevelCommands(operator string, stmts ...*syntax.Stmt) (commands []topLevelCommand) {
	for _, stmt := range stmts {
		if list, isBinary := stmt.Cmd.(*syntax.BinaryCmd); isBinary && !stmt.Background && !isPipeline(list) {
			commands = append(commands, listTopLevelCommands(operator, list.X)...)
			commands = append(commands, listTopLevelCommands(list.Op.String(), list.Y)...)
			continue
		}
		commands = append(commands, topLevelCommand{operator, stmt})
		if function, isFunction := stmt.Cmd.(*syntax.FuncDecl); isFunction && !stmt.Background {
			// The parser includes the rest of an AND-OR list in the body, unlike bash.
			commands = append(commands, listTopLevelCommands(operator, function.Body)[1:]...)
		}
	}
	return commands
}

// resolveCommandName returns the name of the builtin or program that call runs, or "" if it may
// run a function or an alias. call must have arguments.
func resolveCommandName(call *syntax.CallExpr, resolver CommandResolver) string {
	name := unquoteWords(call.Args[0])[0]
	if isDynamic(name) || resolver.LookupAlias(name) != "" || resolver.LookupFunction(name) != "" {
		return ""
	}
	return name
}

// isSilentBuiltin reports whether the command name with args neither blocks nor prints.
func isSilentBuiltin(name string, args []string) bool {
	switch name {
	case "alias":
		return len(args) == 1 && strings.Contains(args[0], "=")
	case "trap":
		return len(args) > 1 && args[0] != "-p"
	}
	return slices.Contains([]string{":", "true", "unset", "exit", "logout"}, name)
}

// needsCheckpoint reports whether stmt may run long enough to be moved to the background, may
// print output to which the user reacts with Ctrl-B, or is likely to fail under `set -e`.
func needsCheckpoint(stmt *syntax.Stmt, resolver CommandResolver) bool {
	switch command := stmt.Cmd.(type) {
	case *syntax.FuncDecl:
		return false
	case *syntax.DeclClause:
	case *syntax.CallExpr:
		if len(command.Args) > 0 && !isSilentBuiltin(resolveCommandName(command, resolver), unquoteWords(command.Args[1:]...)) {
			return true
		}
	default:
		return true
	}
	return stmt.Background || containsNode(stmt, hasType[*syntax.CmdSubst]) || containsNode(stmt, hasType[*syntax.Redirect])
}

// mayChangeState reports whether stmt may change more of the shell's state than its hash table.
func mayChangeState(stmt *syntax.Stmt, resolver CommandResolver) bool {
	switch command := stmt.Cmd.(type) {
	case *syntax.Subshell, *syntax.BinaryCmd: // a pipeline also runs in subshells
		return false
	case *syntax.CallExpr:
		if stmt.Background || len(command.Args) == 0 {
			return !stmt.Background
		}
		name := resolveCommandName(command, resolver)
		statelessBuiltins := []string{":", "true", "false", "echo", "pwd", "test", "["}
		if name == "" || resolver.IsBuiltin(name) && !slices.Contains(statelessBuiltins, name) {
			return true
		}
	default:
		return !stmt.Background
	}
	return containsNode(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ArithmExp:
			return true
		case *syntax.ParamExp:
			return node.Exp != nil || node.Index != nil || node.Slice != nil
		case *syntax.Redirect:
			return strings.HasPrefix(getDescriptor(node), "{")
		}
		return false
	})
}
