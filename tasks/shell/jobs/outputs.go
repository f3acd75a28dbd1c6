package jobs

import (
	"fmt"
	"maps"
	"slices"
	"syscall"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/outputlog"
	"cortex/tasks/pty"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// Outputs gives each job that a line starts outside functions and subshells an Output. Separate
// ptys do not preserve the order of writes, so they are flushed before a fork and around a wait.
// job_output.bash is bash's side. It is not safe for concurrent use.
type Outputs struct {
	run          *tasks.Run
	terminal     *pty.Terminal // the worker's terminal
	prepared     *Output       // for the job that bash is about to fork
	outputsByPid map[int]*Output
	pruneSize    int // the size of outputsByPid above which a fork calls flushJobs, for a constant amortized cost
}

// NewOutputs returns the Outputs of run, a line in the worker that has terminal.
func NewOutputs(run *tasks.Run, terminal *pty.Terminal) *Outputs {
	return &Outputs{run: run, terminal: terminal, outputsByPid: map[int]*Output{}}
}

// InstrumentJobs returns text with the calls and redirections for each job. They preserve $?, $_
// and the job's text in bash's table, and restore PIPESTATUS after the fork.
func (o *Outputs) InstrumentJobs(text string) string {
	const template = `{ __cx_begin_job_output "$?" "$_" %s "${PIPESTATUS[@]}" "$_" && \builtin : "$__cx_job_argument"; } 44>&2 2>/dev/null; ` +
		`{ %s& } %s44<>"$__cx_job_path" >&"$__cx_job_stdout" 2>&"$__cx_job_stderr" 44>&-; ` +
		`{ ! __cx_end_job_output "$_"; %s; } 2>/dev/null; `
	if !syntax.CanRedirectJobs(text) {
		return text
	}
	restorePipeStatus := syntax.FormatPipeStatusRestore("__cx_job_statuses")
	return syntax.ReplaceBackgroundStatements(text, func(statement syntax.BackgroundStatement) string {
		return fmt.Sprintf(template, syntax.Quote(o.terminal.Slave.Name()), statement.Source, statement.FormatStdinRedirection(), restorePipeStatus)
	})
}

// HandleCall serves call if it comes from job_output.bash, and otherwise passes it to handleBuiltin.
func (o *Outputs) HandleCall(call worker.BuiltinCall, handleBuiltin func(worker.BuiltinCall)) {
	switch name := call.Args[0]; {
	case name == "__cx_open_output":
		call.Reply(o.prepareOutput())
	case name == "__cx_assign_output":
		if pid := parseInt(call.Args[1]); pid > 0 && o.prepared != nil {
			o.outputsByPid[pid] = o.prepared
			o.terminal.RelayInput(o.prepared.terminal, pid)
		}
		o.closePrepared()
	case name == "__cx_flush_outputs":
		o.flushJobs()
		call.Reply("")
	case name == "wait" && len(o.outputsByPid) > 0:
		o.terminal.Output.Flush()
		reply := call.Reply
		call.Reply = func(commands string) {
			reply("__cx_evaluate_and_flush " + syntax.Quote(commands) + ` "$@" || return "$?"`)
		}
		fallthrough
	default:
		handleBuiltin(call)
	}
}

// prepareOutput opens a pty, and returns the command that passes its path to bash. If it
// returns "", the job writes to the worker's terminal.
func (o *Outputs) prepareOutput() (command string) {
	o.terminal.Output.Flush()
	o.closePrepared()
	if len(o.outputsByPid) > o.pruneSize {
		o.flushJobs()
	}
	if o.pruneSize > 2*tasks.MaxRunning || o.run.Task.Info().SurvivesExit {
		return ""
	}
	output := &Output{log: outputlog.New(), workerOutput: o.terminal.Output}
	var err error
	if output.terminal, err = o.terminal.OpenSecondary(output); err != nil {
		return ""
	}
	o.prepared = output
	return "__cx_job_path=" + syntax.Quote(output.terminal.Slave.Name())
}

func (o *Outputs) closePrepared() {
	if o.prepared != nil {
		o.prepared.terminal.Close()
		o.prepared = nil
	}
}

// flushJobs copies all that the jobs have written, except the incomplete lines of running jobs,
// and removes the outputs of those that have ended.
func (o *Outputs) flushJobs() {
	for _, pid := range slices.Sorted(maps.Keys(o.outputsByPid)) {
		output := o.outputsByPid[pid]
		if syscall.Kill(pid, 0) != syscall.ESRCH {
			output.terminal.Output.Flush()
			continue
		}
		output.Flush()
		if chanutil.IsClosed(output.terminal.Output.Done) {
			delete(o.outputsByPid, pid)
		}
	}
	o.pruneSize = 2 * len(o.outputsByPid)
}

// Finish copies the remaining output of a line that has ended.
func (o *Outputs) Finish() {
	o.closePrepared() // Ctrl-C may have prevented the fork
	o.flushJobs()
}

// Lookup returns the Output of the job whose $! is pid, or nil.
func (o *Outputs) Lookup(pid int) *Output { return o.outputsByPid[pid] }
