package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
)

// A Target describes the worker into which a snapshot is restored.
type Target struct {
	Baseline    *Snapshot   // the worker's initial state
	Definitions Definitions // the definitions that the worker has loaded since
	Tty, Dir    string
}

// changeDirectoryCommand enters $__cx_dir or its nearest existing ancestor.
const changeDirectoryCommand = `until builtin cd -- "$__cx_dir" || [[ $__cx_dir != /?* ]]; ` +
	`do __cx_dir=${__cx_dir%/*}; __cx_dir=${__cx_dir:-/}; done` + "\n"

// FormatRestoreCommands returns the commands that restore s in target, except for key
// bindings and history.
func (s *Snapshot) FormatRestoreCommands(target Target) string {
	var directories strings.Builder
	directories.WriteString("__cx_dir=" + syntax.Quote(target.Dir) + "\n" + changeDirectoryCommand)
	for _, dir := range slices.Backward(slices.Collect(strings.Lines(s.directoryStack))) {
		directories.WriteString("builtin pushd -n -- " + dir)
	}
	// bash parses the whole group before the aliases take effect.
	options := strings.Join(subtractLines(s.options, target.Baseline.options), "")
	traps := syntax.PinTrapPid(string(s.Traps), s.pid, userDefinitions{s, s.findFunction})
	finalGroup := "{ :\n" + s.aliasCommands + options + traps + "}"
	definitions := s.Definitions(target.Baseline)
	variables := s.formatVariableCommands(target, definitions)
	return definitions.FormatUpdateCommands(target.Definitions) + formatEvalCommands(
		directories.String(), variables, s.Functions().FormatSourceAssignments(),
		s.load().limits.formatChanges(target.Baseline.load().limits), s.settings, s.load().builtins, finalGroup,
	)
}

// FormatLimitCommands returns the commands that set all of the snapshot's resource limits.
func (s *Snapshot) FormatLimitCommands() string {
	return formatEvalCommands(s.load().limits.formatChanges(limits{}))
}

// limits holds the output of `ulimit -Sa` and `ulimit -Ha`.
type limits struct{ soft, hard string }

// formatChanges returns the commands that set the limits that differ from current.
func (l limits) formatChanges(current limits) string {
	return formatUlimitCommands("-S", subtractLines(l.soft, current.soft)) +
		formatUlimitCommands("-H", subtractLines(l.hard, current.hard))
}

// formatEvalCommands wraps each nonempty part in a separate eval, so that a syntax error in
// one does not affect the others.
func formatEvalCommands(parts ...string) string {
	var script strings.Builder
	for _, part := range parts {
		if part != "" {
			script.WriteString(`__cx_= \builtin eval ` + syntax.Quote(part) + " >/dev/null || : __cx_\n")
		}
	}
	return script.String()
}

// formatVariableCommands returns the commands that restore the variables not in definitions.
func (s *Snapshot) formatVariableCommands(target Target, definitions Definitions) string {
	baseline := map[string]Variable{}
	for _, v := range target.Baseline.load().variables {
		baseline[v.name] = v
	}
	delete(baseline, "OLDPWD") // entering the directory has set it
	var commands strings.Builder
	// These come last: setting HISTFILESIZE truncates $HISTFILE, and setting PATH clears BASH_CMDS.
	historyFile := "builtin unset HISTFILE\n"
	hashTable := ""
	for _, v := range s.load().variables {
		switch {
		case v.name == "HISTFILE":
			historyFile = v.declaration
		case v.name == "BASH_CMDS":
			hashTable = v.declaration
		case v == baseline[v.name], v == definitions.variables[v.name]:
		case !isManagedVariable(v.name):
			commands.WriteString(strings.Replace(v.declaration, `="`+s.tty+`"`, `="`+target.Tty+`"`, 1))
		case v.isExported():
			commands.WriteString("builtin export " + v.name + "\n")
		}
		if baseline[v.name].isExported() && !v.isExported() {
			commands.WriteString("builtin export -n " + v.name + "\n")
		}
		delete(baseline, v.name)
	}
	var unsetCommand strings.Builder
	unsetCommand.WriteString("builtin unset OLDPWD")
	for name := range baseline {
		if !isManagedVariable(name) && name != "HISTFILE" {
			unsetCommand.WriteString(" " + name)
		}
	}
	seconds := fmt.Sprintf("SECONDS=%d\n", int(time.Since(s.startedAt).Seconds()))
	return unsetCommand.String() + "\n" + seconds + commands.String() + hashTable + historyFile
}

// subtractLines returns the lines of text that are not lines of excludedText.
func subtractLines(text, excludedText string) (lines []string) {
	isExcluded := map[string]bool{}
	for line := range strings.Lines(excludedText) {
		isExcluded[line] = true
	}
	return slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return isExcluded[line] })
}

// formatUlimitCommands converts lines such as "open files (-n) 1024" into ulimit commands
// with limitOption, -S or -H.
func formatUlimitCommands(limitOption string, table []string) string {
	var commands strings.Builder
	for _, line := range table {
		if words := strings.Fields(line); len(words) > 1 {
			flag := strings.Trim(words[len(words)-2], "()")
			fmt.Fprintf(&commands, "builtin ulimit %s %s %s\n", limitOption, flag, words[len(words)-1])
		}
	}
	return commands.String()
}

// isManagedVariable reports whether the variable name is specific to one process, or is
// maintained by bash or by the worker script.
func isManagedVariable(name string) bool {
	switch name {
	case "BASHOPTS", "BASHPID", "BASH_ALIASES", "BASH_ARGC", "BASH_ARGV", "BASH_ARGV0", "BASH_COMMAND", "BASH_LINENO",
		"BASH_MONOSECONDS", "BASH_SOURCE", "BASH_SUBSHELL", "BASH_VERSINFO", "COLUMNS", "DIRSTACK", "EPOCHREALTIME",
		"EPOCHSECONDS", "EUID", "FUNCNAME", "GROUPS", "HISTCMD", "LINENO", "LINES", "PIPESTATUS", "PPID", "PROMPT_COMMAND",
		"PWD", "RANDOM", "SECONDS", "SHELLOPTS", "SRANDOM", "TMOUT", "UID", "_", proc.MarkerName:
		return true
	}
	return strings.HasPrefix(name, "__cx_") && !strings.HasPrefix(name, "__cx_saved_")
}
