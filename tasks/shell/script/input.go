package script

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/proc"
	"cortex/tasks/shell/channel"
	"cortex/tasks/shell/syntax"
)

//go:embed script.bash
var callbackFunctions string

// disownWrapper reports the pids in bash's job table before and after a disown.
const disownWrapper = `disown() { __cx_begin_record disown "$(builtin jobs -p)" ` +
	`"$(builtin disown "${@/#-h/--}" 2>&-; builtin jobs -p)"; __cx_end_record; builtin disown "$@"; }`

// Input writes the script to bash. It injects function definitions only on demand, so that
// a script that does not use them runs in an unmodified bash. It is not safe for concurrent use.
type Input struct {
	source     source
	writeErr   error
	options    Options
	prefix     string          // commands to prepend to the next line, which preserves line numbers
	isDefined  map[string]bool // by source code
	hasWritten bool
	hasCalled  bool
}

// WriteLines writes complete lines. After EnableCallbacks, they must be complete statements.
func (in *Input) WriteLines(lines string) {
	if in.HasCallbacks() {
		lines = in.options.FunctionNames.InsertBeforeCalls(lines, "{ __cx_sync_jobs && :; } 2>/dev/null; ")
		lines = syntax.ReplaceBackgroundStatements(lines, instrumentJob)
	}
	firstLine, _, _ := strings.Cut(lines, "\n")
	if !in.hasWritten && in.options.Bash.HasSyntaxError(firstLine) { // bash's error message would quote the prefix
		in.prefix = ""
	}
	in.writeText(in.prefix) // bash executes nothing before the newline
	in.writeText(lines)
	in.prefix = ""
	in.hasWritten = true
}

// instrumentJob surrounds statement with the calls that capture its initial state, output
// and pid. It remains a job of bash, with the same $! and job number.
func instrumentJob(statement syntax.BackgroundStatement) string {
	const template = `{ __cx_begin_job %s "$@" && :; } 46>&1 47>&2 2>/dev/null; ` +
		`{ %s& } %s>&48 2>&49 48>&- 49>&-; { __cx_end_job; } 2>/dev/null; `
	return fmt.Sprintf(template, syntax.Quote(statement.Command), statement.Source, statement.FormatStdinRedirection())
}

// WriteCall writes a line that produces a Call. afterShell is set if bash has run a line since
// the previous call. If it is not, and $? is 0, bash does not send its ExecContext again.
func (in *Input) WriteCall(afterShell bool) {
	call := "{ __cx_call unchanged; } 2>/dev/null"
	if afterShell || !in.hasCalled {
		call = "{ __cx_call; } 2>/dev/null"
	}
	in.hasCalled = true
	in.EnableCallbacks()
	in.WriteLines(call + ` || (\builtin exit "$?")` + "\n") // a failure inside the call would not run the ERR trap
}

// EnableCallbacks defines the functions of script.bash and Options.Functions, after which each
// job has a log and can be restarted. Call it only at the start of a statement.
func (in *Input) EnableCallbacks() {
	in.injectDefinitions(callbackFunctions)
	if in.options.Functions != "" {
		in.injectDefinitions(in.options.Functions)
	}
}

// HasCallbacks reports whether EnableCallbacks has been called.
func (in *Input) HasCallbacks() bool { return in.isDefined[callbackFunctions] }

// NeedsDisownWrapper reports whether DefineDisownWrapper must be called before lines are written.
func (in *Input) NeedsDisownWrapper(lines string) bool {
	return !in.isDefined[disownWrapper] && strings.Contains(lines, "disown")
}

// DefineDisownWrapper makes disown report to cortex. Call it only at the start of a statement.
func (in *Input) DefineDisownWrapper() { in.injectDefinitions(disownWrapper) }

// injectDefinitions prepends code to the next line, at most once, and preserves $?.
func (in *Input) injectDefinitions(code string) {
	if in.isDefined[code] {
		return
	}
	commands := channel.StripComments(code)
	if len(in.isDefined) == 0 {
		channelFunctions := channel.StripComments(channel.Script)[1:] // the prologue has run the first line
		commands = slices.Concat(channelFunctions, []string{`__cx_return_status() { return "$1"; }`}, commands)
	}
	in.prefix += "{ __cx_previous_status=$?; " + strings.Join(commands, "; ") +
		`; __cx_return_status "$__cx_previous_status" && :; } 2>/dev/null; `
	in.isDefined[code] = true
}

// Close appends NUL bytes, which bash ignores, and closes the input. bash reads the last
// of them only if it reaches the end of the script, which Script.ReachedEOF relies on.
func (in *Input) Close() {
	in.writeText(strings.Repeat("\x00", in.source.readAheadSize+1))
	proc.CloseFiles(in.source.writer)
}

// WaitUntilIdle blocks until bash has executed every complete statement in its pipe. It writes a NUL
// byte and waits for bash to read it, which happens only after those statements.
func (in *Input) WaitUntilIdle() {
	in.writeText("\x00")
	for proc.PollDescriptor(int(in.source.childFile.Fd()), unix.POLLIN) != 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

func (in *Input) writeText(text string) {
	if _, err := in.source.writer.WriteString(text); err != nil {
		in.writeErr = err
	}
}
