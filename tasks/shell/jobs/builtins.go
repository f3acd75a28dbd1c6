package jobs

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// Builtins implements the job builtins for one line. They operate on the tasks, and on the
// local jobs: those that the line has started, which become tasks only when it ends.
type Builtins struct {
	Run *tasks.Run
	// LineDone closes when the line ends, which cancels a wait.
	LineDone <-chan struct{}
	// DisownedGroups receives the process group of each local job that is disowned. The
	// value is false for `disown -h`, which keeps the job listed.
	DisownedGroups map[int]bool
	// OnResume, if not nil, is called with the pid that bg assigns to $!.
	OnResume func(pid int)
	// HasDebugTrap is as in syntax.CodeRewriter.
	HasDebugTrap bool

	// The keys are *tasks.Task: those that the line has started, those that kill has signalled,
	// and those that wait has returned.
	startedTasks, signalledTasks, awaitedTasks sync.Map
}

// AddStartedTask makes wait treat task, which the line has started, as one of the line's jobs.
func (b *Builtins) AddStartedTask(task *tasks.Task) { b.startedTasks.Store(task, nil) }

// NewCallHandler returns the handler for a run that is not a prompt line: a hook, the EXIT
// trap, or a job such as `wait %1 && make &`.
func NewCallHandler(run *tasks.Run) func(worker.BuiltinCall) {
	return (&Builtins{Run: run, LineDone: run.Done(), DisownedGroups: map[int]bool{}}).HandleCall
}

// An invocation is one call of a job builtin. Each run method returns the commands that
// bash evaluates in place of the builtin.
type invocation struct {
	table   jobTable
	name    string
	options []string
	specs   []string // job specifications or pids
}

// HandleCall replies to call. It does not block: kill, fg and wait reply asynchronously.
func (b *Builtins) HandleCall(call worker.BuiltinCall) {
	localJobs := ParseListing(call.Listing)
	if hasSubshellJobs(localJobs, call.ShellPid) {
		call.Reply(worker.RunNativeBuiltin)
		return
	}
	in := &invocation{table: jobTable{Builtins: b, localJobs: localJobs}, name: call.Args[0]}
	in.options, in.specs = splitOptions(in.name, call.Args[1:])
	switch in.name {
	case "jobs":
		call.Reply(in.runJobs())
	case "bg":
		call.Reply(in.applyToSpecs(in.getSpecsOrCurrentJob(), in.continueTask))
	case "disown":
		call.Reply(in.runDisown())
	case "kill":
		go func() { call.Reply(in.runKill()) }()
	case "fg":
		go func() { call.Reply(in.applyToSpecs(in.getSpecsOrCurrentJob()[:1], in.attachTask)) }()
	case "__cx_rewrite":
		call.Reply("__cx_code=" + syntax.Quote(b.rewriteCode(call.Args[1:])))
	case "__cx_report_stale_pids": // expects no reply
		ReportStalePids(b.Run.Table, call.Args[1:]...)
	case "wait":
		go in.replyToWait(call)
	default:
		call.Reply(worker.RunNativeBuiltin)
	}
}

// hasSubshellJobs reports whether any of entries has a parent other than shellPid. The
// caller is then a subshell with a separate job table.
func hasSubshellJobs(entries []Entry, shellPid int) bool {
	return slices.ContainsFunc(entries, func(entry Entry) bool {
		process, found := proc.Lookup(entry.Pid)
		return found && process.Parent != shellPid
	})
}

// splitOptions splits the args of the builtin name into options, with their values, and operands.
func splitOptions(name string, args []string) (options, operands []string) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "-" {
		option := args[0]
		if name == "kill" && len(options) > 0 && option != "--" { // a negative pid
			break
		}
		wordCount := 1
		if name == "kill" && (option == "-s" || option == "-n") || name == "wait" && strings.HasSuffix(option, "p") {
			wordCount = min(2, len(args))
		}
		options = append(options, args[:wordCount]...)
		args = args[wordCount:]
		if option == "--" {
			break
		}
	}
	return options, args
}

func (in *invocation) hasFlag(letter string) bool {
	return slices.ContainsFunc(in.options, func(option string) bool {
		return strings.HasPrefix(option, "-") && strings.Contains(option, letter)
	})
}

func (in *invocation) getSpecsOrCurrentJob() []string {
	if len(in.specs) == 0 {
		return []string{"%+"}
	}
	return in.specs
}

// applyToSpecs calls action for each of specs that names a task, and delegates the others
// to bash's builtin. It returns the resulting commands, in order.
func (in *invocation) applyToSpecs(specs []string, action func(*tasks.Task) string) string {
	var commands strings.Builder
	for _, spec := range specs {
		if in.name == "wait" { // wait returns the status of its last operand
			commands.WriteString("__cx_error_status=0\n")
		}
		task, nativeSpec := in.table.resolveSpec(in.name, spec)
		quotedSpec := syntax.Quote(nativeSpec)
		runNative := fmt.Sprintf(`\command %s %s %s`, in.name, syntax.QuoteAll(in.options), quotedSpec)
		reportMissing := in.formatError(spec + ": no such job")
		switch {
		case task != nil && tasks.IsActive(task.Info()):
			commands.WriteString(action(task))
		case task != nil && in.name == "wait": // a local job may have the number of an ended task
			fmt.Fprintf(&commands, "if [[ %[1]s == %%* ]] && __cx_has_job %[1]s; then \\command wait %[1]s; else %s; fi",
				quotedSpec, action(task))
		case nativeSpec == "":
			commands.WriteString(reportMissing)
		case nativeSpec != spec && strings.HasPrefix(spec, "%"): // bash's error message would name nativeSpec
			fmt.Fprintf(&commands, "if __cx_has_job %s; then %s; else %s; fi", quotedSpec, runNative, reportMissing)
		default:
			commands.WriteString(runNative)
		}
		commands.WriteString(" || __cx_error_status=$?\n")
	}
	return commands.String() + "return $__cx_error_status"
}

// formatError returns a command that prints message and fails as bash's builtin would.
func (in *invocation) formatError(message string) string {
	status := 1
	if in.name == "wait" {
		status = 127
	}
	return fmt.Sprintf("{ builtin echo %s >&2; %s; }", syntax.Quote("bash: "+in.name+": "+message), formatStatus(status))
}

// formatStatus returns a command whose only effect is to set $? to status.
func formatStatus(status int) string {
	return fmt.Sprintf("__cx_previous_status=%d __cx_restore_status", status)
}
