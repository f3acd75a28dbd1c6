package snapshot

import (
	"slices"
	"strings"

	parser "mvdan.cc/sh/v3/syntax"

	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
)

// A Variable is one entry in the output of `declare -p`.
type Variable struct {
	name        string
	flags       string
	value       string // quoted; empty if the variable is unset
	declaration string
}

// SplitVariables splits the output of `declare -p` at its unquoted newlines. The shell
// parser would reject all of dump for one value that is not UTF-8.
func SplitVariables(dump string) (variables []Variable) {
	var start int
	var quote byte
	isLiteral := false // within '...', where a backslash escapes nothing
	for i := 0; i < len(dump); i++ {
		switch c := dump[i]; {
		case c == '\\' && !isLiteral:
			i++
		case c == quote:
			quote = 0
			isLiteral = false
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
			isLiteral = c == '\'' && !strings.HasSuffix(dump[:i], "$")
		case quote == 0 && c == '\n':
			if words := strings.SplitN(dump[start:i], " ", 3); len(words) == 3 {
				name, value, _ := strings.Cut(words[2], "=")
				variables = append(variables, Variable{name, words[1], value, dump[start : i+1]})
			}
			start = i + 1
		}
	}
	return variables
}

func (v Variable) isExported() bool { return strings.Contains(v.flags, "x") }

// FormatExportedVariables returns the environment entries that a child process inherits from variables.
func FormatExportedVariables(variables []Variable) (env []string) {
	for _, v := range variables {
		isArray := strings.ContainsAny(v.flags, "aA")
		if v.isExported() && !isArray && v.value != "" && v.name != proc.MarkerName {
			env = append(env, v.name+"="+syntax.Unquote(v.value))
		}
	}
	return env
}

// ParseEnvironment returns the environment of a child of bash, given the output of
// `export -p` and `export -pf`, and the environment that bash started with.
func ParseEnvironment(variables, functions string, initialEnv []string) []string {
	exportedVariables := FormatExportedVariables(SplitVariables(variables))
	return slices.Concat(exportedVariables, splitFunctions(functions).formatExportedFunctions(), FilterNonVariables(initialEnv))
}

// FilterNonVariables returns the entries of env that bash passes to its children without
// importing them as variables, such as npm's "npm_config_a-b".
func FilterNonVariables(env []string) (entries []string) {
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if !parser.ValidName(name) && !strings.HasPrefix(name, "BASH_FUNC_") {
			entries = append(entries, entry)
		}
	}
	return entries
}
