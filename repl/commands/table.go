package commands

import (
	"slices"

	"cortex/tasks"
)

// commandTable lists every command, in the order in which help shows them.
var commandTable []*Command

// modeExamples has a line of each mode, for its help.
var modeExamples = map[string]string{
	tasks.Shell: "git status", tasks.Python: "2 ** 32", tasks.Ask: "why did %% fail?", tasks.Graph: "v1.2",
}

// init assigns commandTable, whose initializer would otherwise refer to itself through printHelp.
func init() {
	commandTable = []*Command{
		{Name: "attach", Operands: "[ID]", Summary: "attach this terminal to a session",
			Description: "Attaches this terminal to the session with that ID or name, by default the one that was detached last.",
			Example:     "attach",
			Scope:       ClientSubcommand, MaxArgs: 1, Run: attachSession},
		{Name: "sessions", Summary: "list the sessions",
			Description: "Lists the ID, state, age, directory, task count and name of each running session.",
			Example:     "sessions",
			Scope:       ClientSubcommand, Run: listSessions},
		tasksCommand,
		startCommand,
		fgCommand,
		bgCommand,
		logsCommand,
		killCommand,
		restartCommand,
		waitCommand,
		nameCommand,
		askCommand,
		{Name: "detach", Summary: "disconnect the terminal; the session keeps running",
			Description: "Disconnects the terminal. The session and its tasks keep running, and cortex attach reconnects.",
			Example:     "detach",
			Scope:       Slash, Run: detachClient},
		{Name: "new", Summary: "restart Python, or start a new agent conversation",
			Description: "Restarts Python in py, and starts a new conversation in ask. In other modes, it resets the one that ran last.",
			Example:     "new",
			Scope:       Slash, Run: resetInterpreter},
		upCommand,
		{Name: "load", Operands: "FILE", Summary: "load a graph; /run [INPUT] runs it",
			Description: "Validates FILE, a TOML graph or a Procfile, lists its steps, and makes it the graph that /run runs.",
			Example:     "load checks.toml",
			Scope:       Slash, MaxArgs: unlimitedArgs, MayBlock: true, Run: loadGraph},
		{Name: "run", Operands: "[INPUT]", Scope: Slash, Mode: tasks.Graph,
			Description: "Runs the loaded graph as one task. Its steps get the text as the variable INPUT.", Example: "run &"},
		{Name: "trace", Summary: "show the last graph run; /retry reruns its failures",
			Description: "Shows the state, exit status and duration of each step of the last graph run.",
			Example:     "trace",
			Scope:       Slash, Run: printTrace},
		{Name: "retry", Operands: "[&]",
			Description: "Runs the failed and skipped steps of the last graph run again, with the same input.",
			Example:     "retry",
			Scope:       Slash, IsFreeText: true, MaxArgs: unlimitedArgs, Run: retryGraph},
		{Name: "widget", Operands: "[add|remove NAME]", Summary: "list or change the status line",
			Description: "Lists the widgets of the status line, or adds or removes one. A command after NAME defines a widget that shows its output.",
			Example:     "widget add branch git branch --show-current",
			Scope:       Slash, IsFreeText: true, MaxArgs: unlimitedArgs, Complete: completeWidgets, Run: manageWidgets},
		{Name: "journal", Operands: "[TEXT]", Summary: "list or search the journal",
			Description: "Lists the latest lines that you have typed, or those that contain TEXT.",
			Example:     "journal docker",
			Scope:       Slash, IsFreeText: true, MaxArgs: unlimitedArgs, MayBlock: true, Run: searchJournal},
		helpCommand,
	}
	for _, mode := range tasks.Modes {
		commandTable = append(commandTable, &Command{
			Name: mode, Operands: "[TEXT]", Scope: Slash, Mode: mode, Example: mode + " " + modeExamples[mode],
			Description: "Switches to " + mode + " mode. With TEXT, runs TEXT in that mode without switching.",
		})
	}
}

// FindCommand returns the command called name that has any member of scope, or nil.
func FindCommand(name string, scope Scope) *Command {
	for _, command := range commandTable {
		if command.Name == name && command.Scope&scope != 0 {
			return command
		}
	}
	return nil
}

// listCommands returns the commands that have any member of scope, in table order.
func listCommands(scope Scope) []*Command {
	return slices.DeleteFunc(slices.Clone(commandTable), func(c *Command) bool { return c.Scope&scope == 0 })
}

// ListSlashNames returns the sorted names of the slash commands, each with its slash.
func ListSlashNames() (names []string) {
	for _, command := range listCommands(Slash) {
		names = append(names, "/"+command.Name)
	}
	slices.Sort(names)
	return names
}
