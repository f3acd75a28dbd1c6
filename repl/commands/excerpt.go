package commands

import (
	"slices"
	"strings"

	"cortex/tasks"
	"cortex/tasks/sanitize"
)

const (
	maxOmittedLineCount = 8  // final lines that an excerpt skips to reach informative output
	errorSearchLines    = 60 // final lines in which a failed task's error is searched
)

var (
	// fillerPattern matches whitespace, spinners, closing brackets, and the echo of Ctrl-C or Ctrl-Z.
	fillerPattern = compileOnDemand(`^(?:[\s⠀-⣿|/\\◐◓◑◒)\]}-]|\^[CZ])*$`)
	// keyHintPattern matches the line that a watcher or a development server prints after each result.
	keyHintPattern = compileOnDemand(`(?i)^\W*press .* to (?:show help|quit)`)
	// stackFramePattern matches a frame of a JavaScript or Java stack trace.
	stackFramePattern = compileOnDemand(`^\s+at \S`)
	errorPattern      = compileOnDemand(`(?i:error|exception|fatal)\b|\bFAIL|^panic:`)
)

// ReadLatestLine returns the line that best describes the latest run of task, or "".
func ReadLatestLine(task *tasks.Task) string { return strings.Join(readLastLines(task, 1), "") }

// readLastLines returns an excerpt of up to lineCount lines from the latest run of task.
// If a child has failed task, the excerpt is that child's, followed by the last line of task.
func readLastLines(task *tasks.Task, lineCount int) []string {
	info := task.Info()
	child := task.Run().FailedChild.Load()
	if child == nil || info.State != tasks.Failed {
		return readExcerpt(task, lineCount, info)
	}
	var lines []string
	for _, line := range readExcerpt(child, max(lineCount-1, 1), info) {
		lines = append(lines, "["+sanitize.EscapeLine(child.Info().Name)+"] "+line)
	}
	if len(lines) < lineCount {
		lines = append(lines, task.Log.RenderLastLines(task.Run().LogStart, 1)...)
	}
	return lines
}

// readExcerpt applies selectExcerpt to the log of the latest run of task.
func readExcerpt(task *tasks.Task, lineCount int, info tasks.Info) []string {
	searchedCount := lineCount + maxOmittedLineCount
	if info.State == tasks.Failed {
		searchedCount = errorSearchLines
	}
	return selectExcerpt(task.Log.RenderLastLines(task.Run().LogStart, searchedCount), lineCount, info)
}

// selectExcerpt returns the last lineCount informative lines of lines. If the task of info has failed
// and no selected line is an error message, the last error message in lines replaces the first
// selected line.
func selectExcerpt(lines []string, lineCount int, info tasks.Info) []string {
	lines = slices.DeleteFunc(lines, func(line string) bool {
		isKeyHint := !info.Waiting && keyHintPattern().MatchString(line)
		isStackFrame := info.State == tasks.Failed && stackFramePattern().MatchString(line)
		return isKeyHint || isStackFrame || fillerPattern().MatchString(line)
	})
	excerpt := lines[max(len(lines)-lineCount, 0):]
	if info.State != tasks.Failed || len(excerpt) == 0 || slices.ContainsFunc(excerpt, errorPattern().MatchString) {
		return excerpt
	}
	for _, line := range slices.Backward(lines) {
		if errorPattern().MatchString(line) {
			excerpt[0] = line
			break
		}
	}
	return excerpt
}
