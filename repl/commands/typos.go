package commands

import (
	"fmt"
	"os"
	"strings"

	"github.com/agnivade/levenshtein"
)

// slashWordPattern matches a line that starts with a word such as /task.
var slashWordPattern = compileOnDemand(`^\s*(/[A-Za-z]{2,12})(?:[ \t].*)?\s*$`)

// CheckTypo returns an error that suggests a command if input is one line of code whose first word
// resembles that command, and is not the path of a file.
func CheckTypo(input Input) error {
	match := slashWordPattern().FindStringSubmatch(input.Source)
	if match == nil || FindCommand(match[1][1:], Slash) != nil || findNearestCommand(match[1]) == "" {
		return nil
	}
	if _, err := os.Lstat(match[1]); err == nil {
		return nil
	}
	return newUnknownCommandError(match[1])
}

// findNearestCommand returns the slash command that word most resembles among those with its first
// letter, or "" if none is close.
func findNearestCommand(word string) (nearestName string) {
	word = strings.ToLower(word)
	nearestDistance := min(len(word)/2, 2) + 1
	for _, name := range ListSlashNames() {
		if distance := levenshtein.ComputeDistance(word, name); distance < nearestDistance && strings.HasPrefix(word, name[:2]) {
			nearestName = name
			nearestDistance = distance
		}
	}
	return nearestName
}

func newUnknownCommandError(word string) error {
	if name := findNearestCommand(word); name != "" {
		return fmt.Errorf("there is no command %s; did you mean %s?", word, name)
	}
	return fmt.Errorf("there is no command %s; /help lists them", word)
}
