package snapshot

import (
	"maps"
	"slices"
	"strings"

	"cortex/tasks/shell/syntax"
)

// Functions are a shell's functions, parsed from the output of `declare -f`.
type Functions struct {
	byName       map[string]string // the definition, and a line of attributes if it has any
	sourceByName map[string]string // the value of BASH_SOURCE in the function
}

func splitFunctions(dump string) *Functions {
	const header = " () \n{ \n"
	f := &Functions{byName: map[string]string{}}
	name := ""
	start := 0
	for offset := 0; ; {
		headerIndex := strings.Index(dump[offset:], header)
		if headerIndex < 0 {
			break
		}
		end := offset + headerIndex
		lineStart := strings.LastIndexByte(dump[:end], '\n') + 1
		offset = end + len(header)
		if nextName := strings.TrimPrefix(dump[lineStart:end], "function "); !strings.Contains(nextName, " ") {
			f.byName[name] = dump[start:lineStart]
			name = nextName
			start = lineStart
		}
	}
	f.byName[name] = dump[start:]
	delete(f.byName, "")
	return f
}

// formatExportedFunctions returns the environment entries that pass exported functions to a child bash.
func (f *Functions) formatExportedFunctions() (env []string) {
	for name, definition := range f.byName {
		body, attributes, found := strings.Cut(definition, "\ndeclare -f")
		flags, _, _ := strings.Cut(attributes, " ")
		if found && strings.Contains(flags, "x") {
			env = append(env, "BASH_FUNC_"+name+"%%=() "+body[strings.Index(body, "\n{")+1:])
		}
	}
	slices.Sort(env)
	return env
}

// formatUpdateCommands returns the commands that change a worker's functions from current to
// f. Each definition has a separate eval, so a syntax error in one does not affect the others.
// The worker must have worker.AssignableSourceEntry in its environment.
func (f *Functions) formatUpdateCommands(current *Functions) string {
	if f == current {
		return ""
	}
	hasChanged := func(name string) bool {
		return f.byName[name] != current.byName[name] || f.sourceByName[name] != current.sourceByName[name]
	}
	var commands strings.Builder
	commands.WriteString("builtin shopt -s extglob; builtin shopt -u expand_aliases\n")
	for name := range current.byName {
		// f lacks the internal functions if its checkpoint was killed.
		if hasChanged(name) && !strings.HasPrefix(name, "__cx_") {
			commands.WriteString("builtin unset -f -- " + syntax.Quote(name) + "\n")
		}
	}
	previousSource := ""
	for _, name := range slices.Sorted(maps.Keys(f.byName)) {
		if !hasChanged(name) {
			continue
		}
		if source := f.sourceByName[name]; source != previousSource {
			commands.WriteString("BASH_SOURCE=(" + syntax.Quote(source) + ")\n")
			previousSource = source
		}
		commands.WriteString("builtin eval " + syntax.Quote(f.byName[name]) + "\n")
	}
	return commands.String() + "BASH_SOURCE=(); builtin shopt -u extglob; builtin shopt -s expand_aliases\n"
}
