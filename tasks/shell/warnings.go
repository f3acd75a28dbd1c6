package shell

import (
	"strings"

	"cortex/tasks"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A variableWarner reports, once each, the variables that affect bash's prompt but not cortex's.
type variableWarner struct{ reportedTimeout, reportedMailPath bool }

// reportVariables publishes the notices that apply to the variables that getValue returns.
func (w *variableWarner) reportVariables(table *tasks.Table, getValue func(name string) string) {
	if !w.reportedTimeout && strings.Trim(getValue("__cx_saved_timeout"), "0") != "" {
		w.reportedTimeout = true
		table.Events.Noticef("TMOUT has no effect at the prompt, since an exit would kill the tasks")
	}
	if !w.reportedMailPath && getValue("MAILPATH") != "" && getValue("MAILCHECK") == "" {
		w.reportedMailPath = true
		table.Events.Noticef("MAILPATH has no effect until you set MAILCHECK, as in MAILCHECK=60")
	}
}

// reportStaleParameters writes a notice to run for each parameter in effects whose value differs from bash's.
func reportStaleParameters(run *tasks.Run, effects syntax.Effects) {
	if effects.ReadsLineNumber {
		run.Out.Noticef("cortex: $LINENO does not count typed lines")
	}
	if effects.HasJobPidAlias && !effects.StartsJob {
		run.Out.Noticef("cortex: $! in an alias misses the jobs of earlier lines; use a function")
	}
}

// reportUnparsableJobPid writes a notice to run if l uses $! in valid code that cortex cannot rewrite.
func reportUnparsableJobPid(run *tasks.Run, l *line) {
	if l.effects.MissesJobPid && !l.shell.options.Bash.HasSyntaxError(l.text) {
		run.Out.Noticef("cortex: cannot parse this code, so its $! misses the jobs of earlier lines; run pid=$! on its own line")
	}
}

// reportMissingCheckpoints publishes a notice if text, a line that has moved to the background, is unparsable.
func reportMissingCheckpoints(table *tasks.Table, text string) {
	if !syntax.IsParsable(text) {
		table.Events.Noticef("cannot parse that line, so the prompt has the directory and variables from before it")
	}
}

// reportSkippedLines writes a notice to run if Ctrl-C or an error has ended text, which has
// several statements. bash's own prompt would have continued with the next line.
func reportSkippedLines(run *tasks.Run, text string, report worker.Report) {
	reachedEnd := len(report.Result.PipeStatus) > 0 // only the epilogue of text reports it
	if !reachedEnd && report.Result.Status != 0 && syntax.MayHaveSeveralStatements(text) {
		separator := ""
		if tail, _ := run.Task.Log.Tail(run.LogStart, 1); len(tail) > 0 && tail[0] != '\n' {
			separator = "\n"
		}
		run.Out.Noticef("%scortex: the paste stops at this command; any later lines have not run", separator)
	}
}
