// Package environ reads and edits environments, which are lists of NAME=value entries.
package environ

import (
	"slices"
	"strings"
)

// Get returns the value of name in env, or "" if it is unset.
func Get(env []string, name string) string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Unset returns a copy of env without the variables in names.
func Unset(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// Set returns a copy of env in which name has value.
func Set(env []string, name, value string) []string {
	return append(Unset(env, name), name+"="+value)
}
