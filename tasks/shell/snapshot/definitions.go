package snapshot

import (
	"slices"
	"strings"
)

// Definitions are the reversible part of a snapshot, which an idle worker loads in advance.
type Definitions struct {
	functions   *Functions
	variables   map[string]Variable
	completions string
}

// Definitions returns the functions, the completions, and the variables that can be unset
// again and are not in baseline, the snapshot of a new worker.
func (s *Snapshot) Definitions(baseline *Snapshot) Definitions {
	definitions := Definitions{functions: s.Functions(), completions: s.load().completions, variables: map[string]Variable{}}
	for _, v := range s.load().variables {
		isDeferred := slices.Contains([]string{"OLDPWD", "POSIXLY_CORRECT"}, v.name) || v.value == `"`+s.tty+`"`
		if !isDeferred && !strings.ContainsAny(v.flags, "rn") && !isManagedVariable(v.name) {
			definitions.variables[v.name] = v
		}
	}
	for _, v := range baseline.load().variables {
		delete(definitions.variables, v.name)
	}
	return definitions
}

// FormatUpdateCommands returns the commands that change a worker's definitions from current
// to d, or "" if they are equal.
func (d Definitions) FormatUpdateCommands(current Definitions) string {
	var variables strings.Builder
	for name, v := range current.variables {
		if d.variables[name] != v {
			variables.WriteString("builtin unset " + name + "\n")
		}
	}
	for name, v := range d.variables {
		if current.variables[name] != v {
			variables.WriteString(v.declaration)
		}
	}
	completions := ""
	if d.completions != current.completions {
		completions = "builtin complete -r\n" + d.completions
	}
	return formatEvalCommands(d.functions.formatUpdateCommands(current.functions), variables.String(), completions)
}
