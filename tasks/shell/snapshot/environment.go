package snapshot

import (
	"slices"
	"strings"

	parser "mvdan.cc/sh/v3/syntax"

	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
)

// FormatExportCommands returns the commands that change a bash's exported variables from oldEnv
// to newEnv, each followed by a semicolon. They skip functions, read-only variables, and the
// variables that describe the process itself, such as PWD.
func FormatExportCommands(oldEnv, newEnv []string) string {
	processVariables := []string{"PWD", "OLDPWD", "SHLVL", "_", proc.MarkerName}
	var commands strings.Builder
	addCommand := func(name, command string) {
		if parser.ValidName(name) && !slices.Contains(processVariables, name) {
			commands.WriteString(`__cx_= \builtin ` + command + " 2>/dev/null || :; ")
		}
	}
	for _, entry := range oldEnv {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(newEnv, entry) {
			addCommand(name, "unset -v "+name)
		}
	}
	for _, entry := range newEnv {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(oldEnv, entry) {
			addCommand(name, "export "+syntax.Quote(entry))
		}
	}
	return commands.String()
}
