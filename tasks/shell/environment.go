package shell

import (
	"slices"
	"strings"

	"cortex/tasks/proc"
)

// readEnvironment returns the environment of the stopped bash pid. While bash imports an
// entry, it overwrites the = and a function's first % with NUL, so that entry is rejoined.
func readEnvironment(pid int) []string {
	env := proc.ReadEnvironment(pid)
	nameIndex := slices.IndexFunc(env, func(entry string) bool { return !strings.Contains(entry, "=") })
	if nameIndex < 0 || nameIndex == len(env)-1 {
		return env
	}
	name := env[nameIndex]
	valueIndex := nameIndex + 1
	if strings.HasPrefix(name, "BASH_FUNC_") && env[valueIndex] == "%" {
		name += "%%"
		valueIndex++
	}
	return slices.Replace(env, nameIndex, valueIndex+1, name+"="+env[valueIndex])
}
