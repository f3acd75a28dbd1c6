package syntax

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// lookupPrefix and a closing brace surround each $! that RewriteJobReferences has rewritten.
const lookupPrefix = "${__cx_last_job[${!:-0}]-"

// RestoreLastJobPid returns command, as bash lists a job, with $! and ${!} as they were typed and without markers.
func RestoreLastJobPid(command string) string {
	command = markerPattern.ReplaceAllString(command, "")
	return strings.NewReplacer(lookupPrefix+"$!}", "$!", lookupPrefix+"${!}}", "${!}").Replace(command)
}

// RewriteJobReferences makes the job references in text apply to tasks, which other bash
// processes have started:
//   - $! is first looked up in __cx_last_job, indexed by this bash's $!
//   - `command wait`, a bare %1 and similar commands call the wrappers of the job builtins
//   - `jobs |` becomes a command substitution, where bash keeps its job table
//
// The single-quoted code of eval and trap is rewritten too.
func RewriteJobReferences(text string) string {
	const jobsFormat = `__cx_output=$(%s; builtin echo ".$?") \eval 'builtin printf %%s "${__cx_output%%.*}"; builtin exit "${__cx_output##*.}"'`
	if strings.Contains(text, lookupPrefix) {
		return text
	}
	changes := edits{}
	file := parseFile(text)
	walkNodes(file, func(param *syntax.ParamExp) {
		if isLastJobPid(param) {
			changes.replace(param, lookupPrefix+getSource(text, param)+"}")
		}
	})
	walkNodes(file, func(call *syntax.CallExpr) {
		if name := getLiteralWord(call, 0); strings.HasPrefix(name, "%") {
			changes.insertBefore(call.Args[0], "fg ")
		} else if (name == "command" || name == "builtin") && isJobBuiltin(getLiteralWord(call, 1)) {
			changes.replace(call.Args[0], "__cx_run_job_builtin")
		}
	})
	changes.rewriteQuotedCode(text, file, RewriteJobReferences)
	walkNodes(file, func(pipe *syntax.BinaryCmd) {
		if isJobsPipeline(pipe) {
			command, marker := cutMarker(getSource(text, pipe.X))
			changes.replace(pipe.X, fmt.Sprintf(jobsFormat, command)+marker)
		}
	})
	return changes.apply(text)
}

// MayExpandParameter is a lexical test for an expansion in text of the special parameter name, "!" or "$".
func MayExpandParameter(text, name string) bool {
	forms := []string{"$" + name, "${" + name + "}", "${" + name + ":", "${" + name + "-"}
	return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) })
}

// isLastJobPid reports whether param expands to the value of $!.
func isLastJobPid(param *syntax.ParamExp) bool {
	isAlternative := param.Exp != nil && strings.Contains(param.Exp.Op.String(), "+")
	return getParameterName(param) == "!" && !param.Length && !isAlternative
}

// isShellPid reports whether param, a node of text, is $$.
func isShellPid(text string, param *syntax.ParamExp) bool {
	source := getSource(text, param)
	return source == "$$" || source == "${$}"
}

func isJobBuiltin(name string) bool {
	return slices.Contains([]string{"wait", "jobs", "kill", "fg", "bg", "disown"}, name)
}

// isJobsPipeline reports whether command is a pipeline that starts with jobs.
func isJobsPipeline(command *syntax.BinaryCmd) bool {
	return command.Op == syntax.Pipe && !command.X.Negated && getLiteralWord(command.X.Cmd, 0) == "jobs"
}

// IsSinglePipeline reports whether text is one pipeline of several commands, with no terminator.
func IsSinglePipeline(text string) bool {
	if !strings.Contains(text, "|") { // avoids parsing most lines
		return false
	}
	stmt := parseSingleStatement(text)
	return isPipeline(stmt.Cmd) && !stmt.Semicolon.IsValid() && !strings.HasSuffix(strings.TrimRight(text, " \t"), "\n")
}

// ReplaceShellPid makes each $$ in text expand to pid, also in the code that text sources or
// evaluates. If pid is 0, it returns text unchanged.
func ReplaceShellPid(text string, pid int) string {
	if pid == 0 {
		return text
	}
	text = insertCodeLoaders(text, true)
	changes := edits{}
	file := parseFile(text)
	changes.rewriteQuotedCode(text, file, func(code string) string { return ReplaceShellPid(code, pid) })
	walkNodes(file, func(param *syntax.ParamExp) {
		if isShellPid(text, param) {
			changes.replace(param, "${$:+"+strconv.Itoa(pid)+"}")
		}
	})
	return changes.apply(text)
}

// ReplaceBashSource makes the function definition read variable instead of BASH_SOURCE[0].
func ReplaceBashSource(definition, variable string) string {
	changes := edits{}
	walkNodes(parseFile(definition), func(param *syntax.ParamExp) {
		if getParameterName(param) == "BASH_SOURCE" && readsFirstElement(param) {
			changes.replace(param.Param, variable)
		}
	})
	return changes.apply(definition)
}

// isCallerSource reports whether param may read an element of BASH_SOURCE other than the first. That
// element is wrong if the caller has been rewritten.
func isCallerSource(param *syntax.ParamExp) bool {
	return getParameterName(param) == "BASH_SOURCE" && !readsFirstElement(param) && !param.Length
}

func readsFirstElement(param *syntax.ParamExp) bool {
	index, isWord := param.Index.(*syntax.Word)
	return param.Index == nil || isWord && index.Lit() == "0"
}

// edits maps start offsets in a text to replacements.
type edits map[uint]edit

type edit struct {
	end         uint
	replacement string
}

func (e edits) replace(node syntax.Node, replacement string) {
	e[node.Pos().Offset()] = edit{node.End().Offset(), replacement}
}

// replaceJob replaces the background statement stmt up to and including its &, but not its here-documents.
func (e edits) replaceJob(stmt *syntax.Stmt, replacement string) {
	e[stmt.Pos().Offset()] = edit{stmt.Semicolon.Offset() + 1, replacement}
}

func (e edits) insertBefore(node syntax.Node, text string) {
	e[node.Pos().Offset()] = edit{node.Pos().Offset(), text}
}

// rewriteQuotedCode applies rewrite to the single-quoted code of each eval and trap in file,
// which is the parsed text.
func (e edits) rewriteQuotedCode(text string, file *syntax.File, rewrite func(code string) string) {
	walkNodes(file, func(call *syntax.CallExpr) {
		if len(call.Args) < 2 || call.Args[0].Lit() != "eval" && call.Args[0].Lit() != "trap" {
			return
		}
		code := ""
		start := call.Args[1].Pos().Offset()
		end := start
		for _, part := range call.Args[1].Parts {
			if quotedString, ok := part.(*syntax.SglQuoted); ok && !quotedString.Dollar {
				code += quotedString.Value
			} else if getSource(text, part) == `"'"` { // as an earlier rewrite has escaped it
				code += "'"
			} else {
				break
			}
			end = part.End().Offset()
		}
		if code != "" {
			e[start] = edit{end, "'" + strings.ReplaceAll(rewrite(code), "'", `'"'"'`) + "'"}
		}
	})
}

// apply returns text with the edits applied. An edit nested in another is skipped.
func (e edits) apply(text string) string {
	var result strings.Builder
	var offset uint
	for _, start := range slices.Sorted(maps.Keys(e)) {
		if start >= offset {
			result.WriteString(text[offset:start] + e[start].replacement)
			offset = e[start].end
		}
	}
	return result.String() + text[offset:]
}
