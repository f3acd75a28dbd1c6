package script

import (
	"cmp"
	"slices"
	"strings"
	"syscall"
	"time"

	"cortex/repl/commands"
	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/widgets"
)

// exitState records the signals and errors that affect a script's shutdown.
type exitState struct {
	signalled   bool // a termination signal arrived before bash exited
	interrupted bool // a signal cancelled a wait after bash exited
	status      int  // if not 0, it overrides the exit status of bash
}

// shutDownSession runs after bash has exited, and returns the script's exit status. It waits
// for the remaining tasks if bash reached EOF, and otherwise kills them.
func (r *runner) shutDownSession() (status int) {
	jobs := r.script.Jobs
	r.script.RestoreForegroundGroup()
	reachedEOF := r.script.ReachedEOF() && !r.exit.signalled
	if reachedEOF {
		r.waitInterruptibly(r.waitForTasks, func() {
			jobs.AdoptOrphans()
			r.printActiveTasks("waiting for")
		})
		r.waitInterruptibly(r.session.Python.Close, func() { printDiagnostic("cortex: waiting for Python's threads") })
	} else {
		r.waitInterruptibly(jobs.WaitUntilQuiescent, func() {})
	}
	if !reachedEOF || r.exit.interrupted {
		jobs.AdoptOrphans()
	}
	r.printActiveTasks("killing")
	done := r.session.Shutdown(0)
	for !chanutil.IsClosed(done) {
		select {
		case <-done:
		case <-r.session.Events.Ready():
		case <-r.interrupts.Done():
			r.interrupts.Rearm()
			r.session.SkipGracePeriod()
		}
		r.printEvents()
	}
	jobs.DetachOutput()
	if jobs.OutputFailed.Load() {
		status = 1
	}
	return cmp.Or(r.exit.status, r.script.Process.Status, status)
}

// listActiveTasks returns the active tasks, except those that survive the exit of cortex.
func (r *runner) listActiveTasks() []*tasks.Task {
	return r.session.Table.List(func(info tasks.Info) bool { return tasks.IsActive(info) && !info.SurvivesExit })
}

// waitForTasks blocks until no task or orphan is active, or cancel closes.
func (r *runner) waitForTasks(cancel <-chan struct{}) {
	for len(r.listActiveTasks()) > 0 || r.script.Jobs.AdoptOrphans() {
		for _, task := range r.listActiveTasks() {
			select {
			case <-task.Run().Done():
			case <-cancel:
				return
			}
		}
	}
}

// waitInterruptibly calls wait, and onSlow if wait takes more than a second. SIGINT or a
// termination signal closes cancel, and makes later calls return immediately.
func (r *runner) waitInterruptibly(wait func(cancel <-chan struct{}), onSlow func()) {
	if r.exit.interrupted {
		return
	}
	cancel := make(chan struct{})
	waitDone := chanutil.RunAsync(func() { wait(cancel) })
	slowTimeout := time.After(time.Second)
	for !r.exit.interrupted && !chanutil.IsClosed(waitDone) {
		select {
		case <-waitDone:
		case <-r.session.Events.Ready():
		case <-slowTimeout:
			onSlow()
		case <-r.interrupts.Done():
			r.interrupts.Rearm()
			r.exit.interrupted = true
			r.exit.status = tasks.StatusInterrupted
		case sig := <-r.signals:
			if slices.Contains(commands.TerminationSignals, sig) {
				r.exit.interrupted = true
				r.exit.status = 128 + int(sig.(syscall.Signal))
			}
		}
		r.printEvents()
	}
	close(cancel)
	<-waitDone
}

// printActiveTasks prints action, such as "killing", with the names of up to 10 active
// tasks. It prints nothing if there are none.
func (r *runner) printActiveTasks(action string) {
	activeTasks := r.listActiveTasks()
	var names []string
	for _, task := range activeTasks[:min(len(activeTasks), 10)] {
		names = append(names, task.Name())
	}
	if len(activeTasks) > 0 {
		printDiagnostic("cortex: " + action + " " + widgets.FormatCount(len(activeTasks), "task") + ": " + strings.Join(names, ", "))
	}
}
