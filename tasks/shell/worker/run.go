package worker

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"cortex/tasks/proc"
	"cortex/tasks/shell/channel"
	"cortex/tasks/shell/syntax"
)

// A Result is the state that a line passes to the next and that a snapshot omits.
type Result struct {
	Status       int
	LastArgument string // $_
	PipeStatus   []string
}

// A Line is text to evaluate as if it had been typed.
type Line struct {
	Text           string
	Marker         string // the value of CORTEX_TASK
	PreviousResult Result
	Prelude        string // internal commands that run first
	PrintsPS0      bool   // print PS0
	// TopLevel runs Text where bash considers itself interactive. That enables autocd and
	// cdspell. bash then also reports each command that a signal has killed, and removes finished
	// commands from its job table, without which a loop takes quadratic time. But it prints job
	// notices, and `set -o vi` is fatal.
	TopLevel bool
	// Program has the words of Text if it only starts a program. Text then runs at top
	// level, without the user's settings.
	Program []string
	// MaySetTrap wraps a new DEBUG trap before it fires for internal commands, at the cost of a fork.
	MaySetTrap bool

	// The remaining fields may be nil. Run calls the functions, which must not block for long.
	OnStart       func()
	OnBuiltinCall func(BuiltinCall)
	OnExec        func() (mayContinue bool) // bash has called exec
	// KeepsCallHandler makes OnBuiltinCall also serve the line's background job, during later
	// calls of Query, RunCommands and Sync. By default, that job runs bash's own builtins.
	KeepsCallHandler bool
	Interrupted      <-chan struct{} // receives after each Ctrl-C or Ctrl-Z
	Killed           <-chan struct{}
	KillProcesses    func() // terminates the line's processes while bash is stopped
}

// An Outcome is how a line ended.
type Outcome int

// After an outcome greater than Aborted, the worker accepts no more lines.
const (
	Finished        Outcome = iota
	Aborted                 // by Ctrl-C or an error
	Exiting                 // bash is blocked in its EXIT trap
	Terminated              // bash has terminated
	NotStarted              // bash terminated before the line started
	KilledAfterExec         // OnExec returned false
)

// A Report describes how a line ended.
type Report struct {
	Outcome           Outcome
	Result            Result
	Dir               string
	VirtualEnv        string
	LastBackgroundPid int // $!
	Jobs              JobListing
	RanHooks          bool // bash has run PROMPT_COMMAND itself, as it may after Aborted
	HooksReadOnly     bool // PROMPT_COMMAND or TMOUT is read-only
	Replaced          bool // bash has called exec
	ErrExit           bool // `set -e` was enabled when bash exited
}

// A driver evaluates $__cx_text in three steps.
const (
	prepareStep = `\builtin unset PROMPT_COMMAND __cx_; __cx_apply_user_settings; ` +
		`__cx_restore_status "$__cx_last_argument" && : "$__cx_last_argument"`
	evaluateStep = `\builtin eval -- "$__cx_text" ` + terminalRedirections
	reportStep   = `__cx_send_report "$__cx_request" "$?" finished`

	// driver is one list, so Ctrl-C aborts all lines of the text.
	driver = prepareStep + "; " + evaluateStep + "; " + reportStep
	// pipelineDriver evaluates the text outside any list, since aborting one resets PIPESTATUS.
	pipelineDriver = "case __cx_ in *) " + prepareStep + " ;& *) " + evaluateStep + " ;& *) " + reportStep + "; esac"
)

// resetListDepth causes an expansion error, which resets bash's count of the running lists.
// A return from within a list leaves that count positive, which would defeat pipelineDriver.
const resetListDepth = "[[ $- == *e* || -o posix || __cx_ -eq $((1/0)) ]]\n"

// terminalRedirections give a command the user's stdin and stderr. They hide 47 and 49 behind the
// close-on-exec channel, since closing them would put bash's saved copies on the user's 10 and 11.
const terminalRedirections = "<&47 2>&49 47<&50 49>&50"

// lastSavedFd is the highest descriptor on which bash saves a reserved one that is redirected.
const lastSavedFd = lastReservedFd + 4

// enableEditing sets the user's editing option for the next top-level command.
const enableEditing = "__cx_defer_command __cx_enable_editing\n"

// formatEpilogue returns the line to append to l.Text. It saves the state that eval would
// lose, and makes eval succeed, so that `set -e` and ERR traps apply only to the user's commands.
// It kills a bash that cannot use its descriptors, as after `ulimit -n 32`.
func (l Line) formatEpilogue() string {
	traps := `''`
	output := "/dev/null"
	if l.MaySetTrap {
		traps = `"$(__cx_= builtin trap -p DEBUG EXIT)"`
		output += `${__cx_none+}${__cx_none[COMP_POINT=0]-}` // bash-preexec ignores commands while COMP_POINT is set
	}
	const format = `{ __cx_end_line "$?" "$_" %s "${PIPESTATUS[@]}"; } 49>&2 >%s 2>&1 || \builtin kill -KILL $$`
	return "\n" + fmt.Sprintf(format, traps, output)
}

// FormatPipeStatusCommand returns a command that sets PIPESTATUS and $? to the values in r,
// or "" if restoring $? is sufficient.
func (r Result) FormatPipeStatusCommand() string {
	if len(r.PipeStatus) == 0 || len(r.PipeStatus) == 1 && (r.Status != 0 || r.PipeStatus[0] == "0") {
		return ""
	}
	const exitPrefix = "(__cx_= builtin exit "
	pipeline := exitPrefix + strings.Join(r.PipeStatus, ") | "+exitPrefix) + ")"
	if r.Status != 0 {
		pipeline += " && : __cx_" // hides the failure from `set -e`
	} else {
		pipeline = "! " + pipeline + "; case __cx_ in esac" // so does !, and case sets only $?
	}
	return "{ " + pipeline + "; } 2>/dev/null; "
}

// An execution is the state of one call of Worker.Run.
type execution struct {
	worker *Worker
	line   Line
	report Report
}

// formatRequest begins a request and returns the commands that run the line.
func (e *execution) formatRequest() string {
	w := e.worker
	l := e.line
	var commands strings.Builder
	columns, rows := w.Terminal.Size()
	if command := fmt.Sprintf("__cx_= COLUMNS=%d LINES=%d\n", columns, rows); command != w.lastSizeCommand {
		w.lastSizeCommand = command
		commands.WriteString(command)
	}
	// bash restores its cached terminal settings when a job stops or is killed,
	// and refreshes that cache only when a foreground job exits.
	if termios := *w.Terminal.Termios(); termios != w.cachedTermios {
		w.cachedTermios = termios
		commands.WriteString("( __cx_= )\n")
	}
	requestID := w.conn.beginRequest()
	if l.Program != nil {
		fmt.Fprintf(&commands, "__cx_begin_program %d %s; { %s\n} %s\n__cx_send_report %[1]d $? finished\n",
			requestID, syntax.QuoteAll([]string{l.Marker, l.Program[len(l.Program)-1]}), l.Text, terminalRedirections)
		return commands.String()
	}
	isPipeline := syntax.IsSinglePipeline(l.Text)
	if isPipeline {
		commands.WriteString(resetListDepth)
	}
	if l.TopLevel {
		commands.WriteString(enableEditing)
	}
	ps0Flag := "''"
	if l.PrintsPS0 {
		ps0Flag = "typed"
	}
	if l.PrintsPS0 && syntax.ReadsShellPid(l.Text) {
		l.Prelude += "__cx_check_shell_pid; "
	}
	if fd, found := syntax.FindExecDescriptor(l.Text, firstReservedFd, lastSavedFd); found {
		const format = `\builtin echo "cortex: descriptor %d is reserved, so the line did not run; use one outside %d to %d" >&2; \builtin false`
		l.Text = fmt.Sprintf(format, fd, firstReservedFd, lastSavedFd)
	}
	if l.MaySetTrap {
		l.Text = syntax.GuardDebugTraps(l.Text)
	}
	schedule := fmt.Sprintf("%s__cx_run_line %d %s %d %s %s %s", l.Prelude, requestID, syntax.Quote(l.Marker),
		l.PreviousResult.Status, syntax.Quote(l.PreviousResult.LastArgument), syntax.Quote(l.Text+l.formatEpilogue()), ps0Flag)
	return commands.String() + l.appendDriver(schedule, isPipeline) + "\n" + w.conn.formatReportRequest()
}

// appendDriver returns the commands of schedule, followed by those that select or run l's driver.
func (l Line) appendDriver(schedule string, isPipeline bool) string {
	switch {
	case l.TopLevel && isPipeline:
		return "case __cx_ in *) " + schedule + " ;& *) " + pipelineDriver + "; esac"
	case l.TopLevel:
		return schedule + "; " + driver
	case isPipeline:
		return schedule + "; __cx_replace_driver " + syntax.Quote(pipelineDriver)
	}
	return schedule
}

// Run evaluates l and waits until it has ended.
func (w *Worker) Run(l Line) Report {
	e := execution{worker: w, line: l, report: Report{Outcome: NotStarted}}
	if l.KeepsCallHandler {
		w.conn.onJobCall = l.OnBuiltinCall
	}
	w.Terminal.SyncWithTemplate()
	w.conn.sendText(e.formatRequest())
	records := w.conn.channel.Records
	exited := w.Process.Exited
	var resendTimer, drainDeadline <-chan time.Time
	for resendCount := 0; records != nil || exited != nil; {
		select {
		case r, open := <-records:
			if !open {
				records = nil
				e.detectExec()
			} else if e.handleRecord(r) {
				w.Terminal.Output.Flush()
				return e.report
			}
		case <-l.Interrupted:
			resendTimer = time.After(resendInterval)
		case <-resendTimer:
			resendCount++
			if resendCount < maxResends {
				w.conn.sendText(w.conn.formatReportRequest())
			}
		case <-l.Killed:
			// A running bash would continue the line, and a killed one would send SIGHUP to the
			// children before their traps have run, so it is stopped meanwhile.
			_ = w.Process.Signal(syscall.SIGSTOP) // fails if bash has already exited
			l.KillProcesses()
			w.Kill()
			<-w.Process.Exited
			return Report{Outcome: Terminated, Result: Result{Status: w.Process.Status}}
		case <-w.Process.Stopped:
			go resumeAfterSuspend(w)
		case <-exited: // records may still be in transit, and a subshell may hold the channel open
			exited = nil
			drainDeadline = time.After(50 * time.Millisecond)
		case <-drainDeadline:
			records = nil
		}
	}
	w.Terminal.Output.Flush()
	return Report{Outcome: e.report.Outcome, Replaced: e.report.Replaced, Result: Result{Status: w.Process.Status}}
}

// handleRecord adds r to e.report, and reports whether that is complete.
func (e *execution) handleRecord(r channel.Record) (complete bool) {
	conn := &e.worker.conn
	conn.dispatchCall(r, e.line.OnBuiltinCall)
	hasStarted := e.report.Outcome != NotStarted
	isReport := conn.isResponse(r, "report", 8)
	switch {
	case conn.isResponse(r, "started", 1):
		e.report.Outcome = Terminated // unless a report follows
		if e.line.OnStart != nil {
			e.line.OnStart()
		}
	case conn.isResponse(r, "jobs", 4):
		e.report.Jobs = JobListing{Running: r.Fields[1], Stopped: r.Fields[2], Text: r.Fields[3]}
	case conn.isResponse(r, "exit", 3) && hasStarted:
		e.worker.exiting = true
		e.report.Outcome = Exiting
		e.report.Result.Status = parseInt(r.Fields[1])
		e.report.ErrExit = strings.Contains(r.Fields[2], "e")
		return true
	case isReport && hasStarted:
		jobs := e.report.Jobs
		e.report = parseReport(r.Fields[1:])
		e.report.Jobs = jobs
		return true
	case isReport, r.Kind == "exit": // the line cannot start, as when PROMPT_COMMAND is read-only
		e.worker.Kill()
	}
	return false
}

// parseReport parses the fields of a report record that follow the request ID.
func parseReport(fields []string) Report {
	report := Report{
		Result:            Result{Status: parseInt(fields[0]), LastArgument: fields[1], PipeStatus: fields[7:]},
		RanHooks:          fields[2] == "aborted-with-hooks",
		Dir:               fields[3],
		VirtualEnv:        fields[4],
		LastBackgroundPid: parseInt(fields[5]),
		HooksReadOnly:     fields[6] != "",
	}
	if fields[2] != "finished" {
		report.Outcome = Aborted
	}
	return report
}

// detectExec checks whether the channel has closed because bash called exec. The process is
// stopped during the check, so that a new bash does not read its rc file.
func (e *execution) detectExec() {
	if e.line.OnExec == nil {
		return
	}
	process := e.worker.Process
	_ = process.Signal(syscall.SIGSTOP) // fails if bash has already exited
	select {
	case <-process.Stopped:
	case <-process.Exited:
	case <-time.After(time.Second): // a process of another user cannot be signalled
	}
	command := proc.ReadCommandLine(process.Pid)
	e.report.Replaced = command != "" && !strings.Contains(command, "--norc --noprofile --noediting")
	if e.report.Replaced && !e.line.OnExec() {
		e.worker.Kill()
		e.report.Outcome = KilledAfterExec
	}
	_ = process.Signal(syscall.SIGCONT)
}

// ParseShellCommand reports whether commandLine runs bash or cortex with no arguments
// other than the interactive and login options.
func ParseShellCommand(commandLine string) (isShell, login bool) {
	program, arguments, _ := strings.Cut(commandLine, " ")
	program, login = strings.CutPrefix(program, "-")
	for argument := range strings.FieldsSeq(arguments) {
		if slices.Contains([]string{"-l", "--login", "-il", "-li"}, argument) {
			login = true
		} else if argument != "-i" {
			return false, false
		}
	}
	return slices.Contains([]string{"bash", "cortex"}, filepath.Base(program)), login
}

// parseInt returns 0 if digits is empty, as $! is before the first job.
func parseInt(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
