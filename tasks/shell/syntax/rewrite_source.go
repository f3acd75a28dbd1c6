package syntax

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// codeLoader is the bash function that requests the result of CodeRewriter at run time.
const codeLoader = "__cx_load_code"

// RewriteSourceCommands makes each source or eval of text that is outside a function run the
// result of CodeRewriter, if there is one.
func RewriteSourceCommands(text string) string { return insertCodeLoaders(text, false) }

// RewriteFunction applies RewriteSourceCommands and RewriteJobReferences to definition, including function bodies.
func RewriteFunction(definition string) string {
	return RewriteJobReferences(insertCodeLoaders(definition, true))
}

// insertCodeLoaders skips background statements, whose text becomes the name of a task.
func insertCodeLoaders(text string, includeFunctions bool) string {
	mayEvaluate := strings.Contains(text, "eval") || strings.Contains(text, "source") || strings.Contains(text, ". ")
	if !mayEvaluate || strings.Contains(text, codeLoader) {
		return text
	}
	changes := edits{}
	syntax.Walk(parseFile(text), func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			return includeFunctions
		case *syntax.Stmt:
			call, isCall := node.Cmd.(*syntax.CallExpr)
			if isCall && !node.Background && findEvaluation(call) != nil && (len(node.Redirs) == 0 || !call.End().After(node.Redirs[0].Pos())) {
				changes.replace(call, formatLoaderCall(text, call))
			}
			return !node.Background
		}
		return true
	})
	return changes.apply(text)
}

// An evaluation is a call of source, . or eval.
type evaluation struct {
	name     string
	operands []*syntax.Word // never empty
}

// findEvaluation returns nil unless call is an evaluation, which may follow builtin or command.
func findEvaluation(call *syntax.CallExpr) *evaluation {
	for index, word := range call.Args[:max(len(call.Args)-1, 0)] {
		switch name := unquoteWords(word)[0]; name {
		case "builtin", "command":
		case "eval", "source", ".":
			return &evaluation{name: name, operands: call.Args[index+1:]}
		default:
			return nil
		}
	}
	return nil
}

// formatLoaderCall returns the replacement for call, a source or eval in text. The result also
// works in a bash without codeLoader, to which a function may be exported.
func formatLoaderCall(text string, call *syntax.CallExpr) string {
	command := findEvaluation(call)
	name := command.name
	original := getSource(text, call)
	operandsOffset := command.operands[0].Pos().Offset()
	prefix := text[call.Pos().Offset():operandsOffset]
	operands, marker := cutMarker(text[operandsOffset:call.End().Offset()])
	if containsNode(call, hasType[*syntax.ProcSubst]) {
		return original // its descriptor is valid for only one command
	}
	if strings.Contains(strings.Join(unquoteWords(command.operands...), " "), "PIPESTATUS") {
		return original // the loader would reset it before the code reads it
	}
	load := fmt.Sprintf(`%s "$?" "$_" $$ %s %s && : __cx_ "$__cx_code_argument"`, codeLoader, name, markerPattern.ReplaceAllString(operands, ""))
	runRewritten := prefix + `/dev/fd/43 "${__cx_code_words[@]:1}" 43<<<"$__cx_code"`
	if name == "eval" {
		runRewritten = prefix + `-- "$__cx_code"`
	}
	runRewritten += marker
	const format = `%s; case ${__cx_code:+1} in (1) %s;; (*) %s;; esac`
	if !strings.ContainsAny(operands, "(`?") && !strings.Contains(operands, "PIPESTATUS") {
		// The operands can be expanded twice, so a DEBUG trap sees the original command.
		return "{ " + fmt.Sprintf(format, "{ "+load+"; } 2>/dev/null", runRewritten, original) + "; }"
	}
	runUnchanged := prefix + `${__cx_code_words[@]+"${__cx_code_words[@]}"}` + marker
	return "case ${__cx_phase+1} in (1) " + fmt.Sprintf(format, load, runRewritten, runUnchanged) + ";; (*) " + original + ";; esac"
}

// A CodeRewriter adapts the code that source or eval is about to run, as cortex adapts a typed
// line. Its methods return "" if the code can run unchanged.
type CodeRewriter struct {
	ShellPid        int               // the value for $$, or 0 to keep bash's
	Directory, Home string            // for resolving file names
	OnUnparsable    func(name string) // called for a file for which HasUnparsableJobPid is true
	HasDebugTrap    bool              // see MarkRewrittenCommands
	// OnSkip is called for a file that may read $! or $$ in code that runs unchanged.
	OnSkip func(name string)
}

// RewriteText rewrites the operands of eval.
func (r CodeRewriter) RewriteText(text string) string {
	if newText := r.rewriteCode(text); newText != text {
		return newText
	}
	return ""
}

// RewriteFile rewrites the contents of the file name.
func (r CodeRewriter) RewriteFile(name string) string {
	path := name
	if !filepath.IsAbs(path) {
		path = r.Directory + "/" + name // Join would resolve .. lexically
	}
	text := readRegularFile(path)
	if HasUnparsableJobPid(text) {
		r.OnUnparsable(name)
	}
	scanner := &fileScanner{rewriter: r, visitedPaths: map[string]bool{}}
	scanner.scanCode(text, filepath.Dir(path))
	isRewritten := scanner.needsRewrite || scanner.mayNeedRewrite && !scanner.readsCallerSource
	if scanner.hasComputedFunction || !isRewritten && (scanner.mayNeedRewrite || scanner.hasComputedCode) {
		r.OnSkip(name)
	}
	if !isRewritten {
		return ""
	}
	variable := FormatSourceVariable(name)
	return variable + "=" + Quote(name) + "; " + r.rewriteCode(ReplaceBashSource(text, variable))
}

func (r CodeRewriter) rewriteCode(text string) string {
	if r.HasDebugTrap {
		text = MarkRewrittenCommands(text)
	}
	return RewriteJobReferences(ReplaceShellPid(RewriteSourceCommands(text), r.ShellPid))
}

// FormatSourceVariable returns the name of the variable that replaces BASH_SOURCE for code from file.
func FormatSourceVariable(file string) string {
	return fmt.Sprintf("__cx_saved_source_%.8x", sha256.Sum256([]byte(file)))
}
