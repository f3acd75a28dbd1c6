package shell

import (
	"math"

	"cortex/tasks"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// runDebugTrapForJob runs the user's DEBUG trap for the job text in the interactive worker, where
// PROMPT_COMMAND can read the variables that it sets. It reports whether the trap has run.
func (d *dispatcher) runDebugTrapForJob(text string) (hasRun bool) {
	if !d.state.worker.IsAlive() {
		return false
	}
	commands := d.state.formatDebugTrapCommands(text)
	if commands != "" {
		d.runHookTask(debugHookName, commands, false)
	}
	return commands != ""
}

// runDebugTrapForTrailingJobs is runDebugTrapForJob for each of l.trailingJobs, with the $? of result.
func (l *line) runDebugTrapForTrailingJobs(run *tasks.Run, result worker.Result) {
	request := newWorkerLine(run, l.initialState.worker, l.selector)
	request.OnStart = nil
	request.PreviousResult = result
	for _, text := range l.trailingJobs {
		request.Text += l.initialState.formatDebugTrapCommands(text)
	}
	if request.Text != "" {
		l.debugTrapRan = l.initialState.worker.Run(request).Outcome == worker.Finished
	}
}

// formatDebugTrapCommands returns the commands that run the DEBUG trap as bash does before it
// forks the job text, or "" if it would not.
func (state shellState) formatDebugTrapCommands(text string) (commands string) {
	if !state.snapshot.Traps.HasDebugTrap() {
		return ""
	}
	for _, command := range syntax.ListDebugTrapCommands(text) {
		// The trap runs before the evaluated command, and reads the temporary BASH_COMMAND.
		commands += "BASH_COMMAND=" + syntax.Quote(command) + ` \command eval '__cx_='` + "\n"
	}
	return commands
}

// suspendDebugTrap returns a command that runs text and then wraps the DEBUG trap that text has
// set, before that trap can see a command of cortex's. It runs text as a DEBUG trap, because
// bash does not run that trap recursively.
func suspendDebugTrap(text string) string {
	action := "\\builtin trap - DEBUG\n" + text + "\n" + `__cx_wrap_traps "$(__cx_= builtin trap -p DEBUG EXIT)"`
	return `\builtin trap -- ` + syntax.Quote(action) + " DEBUG; __cx_="
}

// mayRunDebugTrap reports whether a DEBUG trap is set, or a text that has effects sets one.
func (state shellState) mayRunDebugTrap(effects syntax.Effects) bool {
	return state.snapshot.Traps.HasDebugTrap() || effects.SetsDebugTrap
}

// debugPauseNumber is the number of the pause in a DEBUG trap. No job starts from its snapshot.
const debugPauseNumber = math.MaxInt32

// formatDebugPausePrelude returns the command that makes the next line take a snapshot after the
// first run of the DEBUG trap, so that PROMPT_COMMAND reads that trap's variables after Ctrl-B.
func (state shellState) formatDebugPausePrelude() string {
	if !state.snapshot.Traps.HasDebugTrap() {
		return ""
	}
	return "__cx_debug_pause=" + syntax.Quote(worker.FormatPauseCommand(debugPauseNumber, false)) + "; "
}
