package shell

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"cortex/tasks/shell/history"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A dispatcher is the state of the goroutine that serves a Shell's requests.
type dispatcher struct {
	shell           *Shell
	state           shellState
	pendingLaunches []*jobLaunch       // may not have started yet
	defaultBindings *snapshot.Bindings // the key bindings of a newly restored worker
	lineCount       int
	promptIsStale   bool   // the last expansion of PS1 was cancelled
	lastHooks       string // the PROMPT_COMMAND that ran last
	warner          variableWarner
}

// A workerRelease returns the interactive worker from a line to the dispatcher.
type workerRelease struct {
	state            *shellState // nil leaves the state unchanged
	workerRetained   bool        // the line keeps the worker, so the prompt needs a new worker
	skipped          bool        // the line did not run, so the prompt is still current
	snapshotStale    bool
	interruptPending bool // a SIGINT may not have been delivered yet
	hooksRan         bool // PROMPT_COMMAND must not run again
	launches         []*jobLaunch
	restartOptions   *startOptions // set after `exec bash`
}

// ensureWorker returns the interactive worker, replacing one that has terminated or is exiting.
// If that fails, it returns nil and sets state.err.
func (d *dispatcher) ensureWorker() *worker.Worker {
	previousWorker := d.state.worker
	if previousWorker.IsAlive() && !d.state.exiting {
		return previousWorker
	}
	if previousWorker != nil && !d.state.exiting {
		d.shell.options.Table.Events.Noticef("%s", formatTerminationNotice(previousWorker.Process.Status))
	}
	d.replaceWorker(previousWorker.Pid())
	previousWorker.Close()
	return d.state.worker
}

func formatTerminationNotice(status int) string {
	return fmt.Sprintf("the shell terminated (status %d); a new one continues from the last saved state", status)
}

// replaceWorker restores the state in a new worker. previousPid locates the working
// directory if that has been renamed.
func (d *dispatcher) replaceWorker(previousPid int) {
	savedSnapshot := d.state.snapshot
	if savedSnapshot == nil {
		d.startShell(startOptions{env: d.shell.View().ExecContext().Env, login: d.shell.options.Login})
		return
	}
	if d.state.descriptors == nil {
		d.state.descriptors = d.state.worker.CopyDescriptors()
	}
	notifyPromptDescriptors(d.shell.options.Table, d.state.descriptors.ListMissing(savedSnapshot.Descriptors))
	notifyOutputPipe(d.shell.options.Table, d.state.descriptors)
	var directory string
	d.state, directory = d.shell.pool.restoreWorker(d.state, savedSnapshot.Directory.ResolvePath(previousPid))
	w := d.state.worker
	if w == nil {
		return
	}
	if d.state.err != nil {
		d.state.err = fmt.Errorf("%w; the shell is now in %s", d.state.err, directory)
	}
	if d.defaultBindings == nil {
		d.defaultBindings = snapshot.ListBindings(d.state.queryWorker).Wait()
	}
	restoreHistory, cleanup := d.shell.history.formatRestoreCommand()
	w.RunCommands(savedSnapshot.Bindings.Wait().FormatRestoreCommands(d.defaultBindings) + restoreHistory)
	cleanup()
	d.shell.updateView(func(v *View) { v.worker = w })
}

func (d *dispatcher) waitForLaunches() {
	for _, launch := range d.pendingLaunches {
		launch.waitForPid()
	}
	d.pendingLaunches = nil
}

// serveLine passes the interactive worker to l, and blocks until l releases it.
func (d *dispatcher) serveLine(l *line) {
	d.waitForLaunches() // as in bash, earlier jobs start before the line runs
	d.ensureWorker()
	initialState := d.state
	d.state.err = nil
	if l.binding == nil {
		d.lineCount++
	}
	l.acquired <- initialState
	release := <-l.released
	d.pendingLaunches = release.launches
	if release.state != nil {
		d.state = *release.state
	}
	if d.state.snapshot != initialState.snapshot || release.restartOptions != nil {
		initialState.snapshot.Discard()
	}
	switch {
	case release.restartOptions != nil:
		d.startShell(*release.restartOptions)
	case release.workerRetained:
		d.replaceWorker(initialState.worker.Pid())
		d.preparePrompt(workerRelease{hooksRan: release.hooksRan})
	case release.skipped:
		d.state.err = initialState.err
	default:
		d.preparePrompt(release)
	}
}

// preparePrompt updates the snapshot, runs PROMPT_COMMAND and expands PS1. It does not
// block the line editor.
func (d *dispatcher) preparePrompt(release workerRelease) {
	w := d.state.worker
	if !w.IsAlive() || d.state.exiting || release.interruptPending && !w.Sync() {
		return
	}
	// runHooks takes a snapshot itself.
	willRunHooks := !release.hooksRan && !d.state.hooksReadOnly && d.state.snapshot.Hooks() != ""
	if release.snapshotStale && !willRunHooks {
		d.state.updateSnapshot(false)
	}
	if d.state.hooksReadOnly { // a snapshot omits that attribute
		d.replaceWorker(w.Pid())
		w.Close()
	}
	if !release.hooksRan && d.state.worker != nil && d.state.snapshot.Hooks() != "" {
		d.state.snapshot.Prefetch(strings.Join(syntax.UnquoteArray(d.state.snapshot.Hooks()), "\n"), d.state.queryWorker)
		d.runHooks()
	}
	d.publishState()
	if d.state.snapshot != nil {
		d.warner.reportVariables(d.shell.options.Table, d.state.snapshot.Value)
	}
	d.updatePrompt()
	d.setWorkerIdle()
}

// setWorkerIdle connects the worker's stderr to the terminal if a trap may run at the prompt.
func (d *dispatcher) setWorkerIdle() {
	if d.state.worker.IsAlive() && d.state.snapshot.Traps.HasSignalTrap() {
		d.state.worker.SetIdle()
	}
}

// publishState propagates the snapshot to the view, the history, the pool and cortex's umask.
func (d *dispatcher) publishState() {
	latestSnapshot := d.state.snapshot
	if latestSnapshot == nil {
		return
	}
	d.shell.updateView(func(v *View) {
		v.Snapshot = latestSnapshot
		v.worker = d.state.worker
		v.Dir = latestSnapshot.Directory.Name
		v.VirtualEnv = latestSnapshot.Value("VIRTUAL_ENV")
	})
	file := latestSnapshot.Value("HISTFILE")
	store := d.shell.options.History
	store.SetFile(file)
	store.SetSavePath(history.ResolveSavePath(file, latestSnapshot.Value("HISTFILESIZE"), latestSnapshot.Value("HISTSIZE")))
	d.shell.pool.setTarget(latestSnapshot)
	unix.Umask(latestSnapshot.Umask()) // commands of other modes inherit it
}
