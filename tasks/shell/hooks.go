package shell

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
	"cortex/tasks/sanitize"
	"cortex/tasks/shell/jobs"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

const (
	// promptHookName is the name of the task that runs PROMPT_COMMAND.
	promptHookName = "PROMPT_COMMAND"
	// debugHookName is the name of the task that runs the DEBUG trap for a job.
	debugHookName = "the DEBUG trap"
	// waitNoticeDelay is how long a hook task may block the user before a notice names it.
	waitNoticeDelay = time.Second
)

// A hookTracker holds the latest task that runs a startup file or PROMPT_COMMAND. It is
// safe for concurrent use.
type hookTracker struct{ latestTask atomic.Pointer[tasks.Task] }

// formatWaitNotice returns a notice that names the hook task. ok is false if none is active.
func (h *hookTracker) formatWaitNotice() (notice string, ok bool) {
	task := h.latestTask.Load()
	if task == nil || !tasks.IsActive(task.Info()) {
		return "", false
	}
	return "waiting for " + task.Spec.Text + "; Ctrl-C skips its remaining commands", true
}

// interruptTask sends Ctrl-C to the hook task, if one is active.
func (h *hookTracker) interruptTask() {
	if task := h.latestTask.Load(); task != nil && tasks.IsActive(task.Info()) {
		task.Run().Keyboard.Interrupt()
	}
}

// runHooks runs each element of PROMPT_COMMAND with the last line's $?, $_ and PIPESTATUS.
func (d *dispatcher) runHooks() {
	// Only the hooks inherit stderr, so `set -x` does not trace the loop.
	loop := `for __cx_hook in ${__cx_saved_hooks[@]+"${__cx_saved_hooks[@]}"}; do ` +
		`__cx_restore_status "$__cx_last_argument" && : "$__cx_last_argument"; ` +
		d.state.lastResult.FormatPipeStatusCommand() +
		`\builtin eval -- "$__cx_hook" 2>&41 41>&-; done 41>&2 2>/dev/null`
	hooks := d.state.snapshot.Hooks()
	effects := d.state.snapshot.AnalyzeEffects(strings.Join(syntax.UnquoteArray(hooks), "\n"))
	syncHistory := d.shell.history.watchEdits(d.state.worker, effects.History, true)
	d.runHookTask(promptHookName, loop, hooks != d.lastHooks) // bash-preexec sets its trap on its first run
	d.lastHooks = hooks
	if d.state.worker.IsAlive() {
		d.state.updateSnapshot(false)
		syncHistory()
	}
}

// runHookTask runs text as the internal task name. Its output appears above the prompt, and
// it is attached only if it requests input. maySetTrap is worker.Line.MaySetTrap. The result
// is true if bash has terminated by neither an exit nor a kill.
func (d *dispatcher) runHookTask(name, text string, maySetTrap bool) (mayHaveCalledExec bool) {
	w := d.state.worker
	table := d.shell.options.Table
	previousResult := d.state.lastResult
	if isStartupFile := name != promptHookName && name != debugHookName; isStartupFile {
		text = suspendDebugTrap(text)
	}
	var report worker.Report
	spec := tasks.Spec{Mode: tasks.Shell, Text: name, Kind: tasks.KindShellHook, Log: table.UnownedOutput}
	task := table.Start(spec, func(run *tasks.Run) (int, error) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		go attachOnInputRequest(ctx, run, w)
		request := newWorkerLine(run, w, w.NewSelector())
		request.Text = text
		request.Marker = ""
		request.PreviousResult = previousResult
		request.MaySetTrap = maySetTrap
		request.OnExec = func() bool { return false }
		if name == promptHookName { // starship and many themes count the jobs
			request.OnBuiltinCall = jobs.NewCallHandler(run)
		}
		report = w.Run(request)
		run.BeginFinish()
		return 0, nil
	})
	d.shell.hooks.latestTask.Store(task)
	<-task.Run().Done()
	if report.Outcome > worker.Aborted {
		w.Kill()
		<-w.Process.Exited
		return report.Outcome != worker.Exiting && task.Info().State != tasks.Killed
	}
	if report.Outcome == worker.Aborted {
		w.Sync()
	}
	disownJobs(table, w, jobs.ParseListing(report.Jobs))
	d.state.lastBackgroundPid = report.LastBackgroundPid
	d.state.hooksReadOnly = report.HooksReadOnly
	if w.Terminal.Settings() == pty.Cooked {
		d.state.termios = w.Terminal.Termios()
	}
	w.Terminal.SetTermios(d.state.termios)
	table.Options.Terminals.CopySettings(w.Terminal)
	w.Terminal.ResetIO()
	return false
}

// disownJobs removes entries from w's job table, so that they do not become tasks that
// block an exit. The watchdog still terminates them with cortex.
func disownJobs(table *tasks.Table, w *worker.Worker, entries []jobs.Entry) {
	for _, job := range entries {
		table.Watchdog.Watch(proc.Selector{Leader: w.Process.ID, Kind: proc.SelectChildren, Group: job.Group})
	}
	if len(entries) > 0 {
		w.Query(context.Background(), `__cx_= \builtin disown -a`)
	}
}

// attachOnInputRequest requests that run be attached once it reads or queries the terminal.
// Otherwise the input, perhaps a password, would go to the prompt. It returns false if ctx
// is done first.
func attachOnInputRequest(ctx context.Context, run *tasks.Run, w *worker.Worker) (attached bool) {
	attached = pollUntil(ctx.Done(), 10*time.Millisecond, func() bool {
		terminal := run.Keyboard.Terminal()
		if terminal == nil {
			return false
		}
		output, _ := run.Task.Log.Tail(run.LogStart, 256)
		readsKeys := terminal.Settings().NonCanonical &&
			(sanitize.EndsInSequence(output) || terminal.ForegroundGroup() != w.Pid())
		return readsKeys || run.IsWaitingForInput() || terminal.Input.IsBeingRead()
	})
	if attached {
		run.Table.Events.Publish(tasks.Event{Kind: tasks.AttachRequested, Task: run.Task, Detached: make(chan struct{})})
	}
	return attached
}

// pollUntil checks condition after each interval. It returns false if done closes first.
func pollUntil(done <-chan struct{}, interval time.Duration, condition func() bool) bool {
	for {
		select {
		case <-done:
			return false
		case <-time.After(interval):
			if condition() {
				return true
			}
		}
	}
}
