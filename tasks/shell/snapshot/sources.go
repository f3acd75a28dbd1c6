package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cortex/tasks/shell/syntax"
)

// formatSourcesQuery returns the query for the source files of the functions, or "" if there are none.
func (f *Functions) formatSourcesQuery() string {
	if len(f.byName) == 0 {
		return ""
	}
	return "builtin shopt -s extdebug; __cx_send_output declare -F -- " + syntax.QuoteAll(slices.Collect(maps.Keys(f.byName)))
}

// setSources records the source files in fields, the response to formatSourcesQuery.
func (f *Functions) setSources(fields []string) {
	f.sourceByName = map[string]string{}
	for line := range strings.SplitSeq(strings.Join(fields, ""), "\n") {
		if words := strings.SplitN(line, " ", 3); len(words) == 3 { // the name, the line number and the file
			f.sourceByName[words[0]] = words[2]
		}
	}
}

// readsSourceFile reports whether the function name comes from a file and uses BASH_SOURCE.
func (f *Functions) readsSourceFile(name string) bool {
	file := f.sourceByName[name]
	return file != "" && file != "main" && strings.Contains(f.byName[name], "BASH_SOURCE")
}

// Redefinition returns the code that defines the function name in a worker whose BASH_SOURCE
// cannot be assigned. It reads a variable that FormatSourceAssignments sets instead.
func (f *Functions) Redefinition(name string) string {
	if !f.readsSourceFile(name) {
		return f.byName[name]
	}
	return syntax.ReplaceBashSource(f.byName[name], syntax.FormatSourceVariable(f.sourceByName[name]))
}

// FormatSourceAssignments returns the commands that set the variables that replace BASH_SOURCE.
func (f *Functions) FormatSourceAssignments() string {
	var commands strings.Builder
	for name, file := range f.sourceByName {
		if f.readsSourceFile(name) {
			fmt.Fprintf(&commands, "%s=%s; ", syntax.FormatSourceVariable(file), syntax.Quote(file))
		}
	}
	return commands.String()
}
