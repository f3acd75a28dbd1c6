package commands

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chzyer/readline"

	"cortex/tasks"
	"cortex/widgets"
)

type completers = []readline.PrefixCompleterInterface

// CompleteWord returns the slash commands, arguments or task specifiers that start with
// word, the last word of row. input is the classification of the statement that contains row.
func (e *Executor) CompleteWord(row, word string, input Input) (candidates []string) {
	var items completers
	var taskCommand *Command
	if input.Command != nil || input.Mode == tasks.Shell {
		taskCommand = findTaskCommand(row)
	}
	switch {
	case strings.HasPrefix(word, "%") && (input.Mode == tasks.Ask || taskCommand != nil):
		row = word
		items = e.completeTasks("%", tasks.MatchAll)
	case strings.HasPrefix(word, "%") && input.Mode != tasks.Python:
		row = word
		for _, task := range e.Session.Table.List(tasks.IsActive) { // bash's job specifiers do not accept task names
			items = append(items, readline.PcItem("%"+strconv.Itoa(task.Info().Number)))
		}
	case taskCommand != nil:
		row = word // a task specifier is valid at any position
		items = e.completeTasks("", taskCommand.TaskFilter)
	case strings.HasPrefix(strings.TrimLeft(row, " "), "/"):
		for _, name := range ListSlashNames() {
			var arguments completers
			if command := FindCommand(name[1:], Slash); command.Complete != nil {
				arguments = command.Complete(e)
			}
			items = append(items, readline.PcItem(name, arguments...))
		}
	}
	suffixes, _ := readline.NewPrefixCompleter(items...).Do([]rune(row), len([]rune(row)))
	for _, suffix := range suffixes {
		candidates = append(candidates, word+strings.TrimSuffix(string(suffix), " "))
	}
	return candidates
}

// findTaskCommand returns the command to which the last word of row is a task specifier, or nil.
func findTaskCommand(row string) *Command {
	// commandPattern matches the last simple command of a row, if it is /NAME or cortex NAME with no
	// redirection. Its group is NAME.
	commandPattern := regexp.MustCompile(`(?:^|[;&|(])\s*(?:(?:if|then|elif|else|while|until|do|time|!|\{|/sh)\s+)*` +
		`(?:/|cortex\s+)([a-z]+)\s[^;&|()<>]*$`)
	if match := commandPattern.FindStringSubmatch(row); match != nil {
		if command := FindCommand(match[1], Slash); command != nil && command.TaskFilter != nil {
			return command
		}
	}
	return nil
}

// completeTasks completes prefix followed by the label or name of a task that satisfies match.
func (e *Executor) completeTasks(prefix string, match func(tasks.Info) bool) completers {
	return completers{readline.PcItemDynamic(func(string) (names []string) {
		for _, task := range e.Session.Table.ListWithChildren(match) {
			info := task.Info()
			names = append(names, prefix+info.Label())
			if info.Name != "" && !slices.Contains(names, prefix+info.Name) {
				names = append(names, prefix+info.Name)
			}
		}
		return names
	})}
}

func completeWidgets(e *Executor) completers {
	return completers{
		readline.PcItem("add", readline.PcItemDynamic(func(string) []string { return widgets.ListBuiltins() })),
		readline.PcItem("remove", readline.PcItemDynamic(func(string) []string { return e.Widgets.Names() })),
	}
}
