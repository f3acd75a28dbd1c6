package tasks

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"time"

	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
	"cortex/tasks/sanitize"
)

// adoptionDelay is how long a process may outlive its line without becoming a task.
const adoptionDelay = time.Second

// An orphanTracker creates tasks for the processes that outlive their run.
type orphanTracker struct {
	watchdog      *Watchdog
	events        *Events
	isInteractive bool
	startTask     func(Spec, Info, Job) *Task

	mu                 sync.Mutex
	pendingAdoptions   []pendingAdoption // by ascending deadline
	adoptionsByProcess map[proc.ID]adoption
}

// An endedRun holds what is needed to find a run's processes after it has ended.
type endedRun struct {
	task      *Task
	status    int
	selectors []proc.Selector
	terminal  *pty.Terminal
	interrupt interruptRecord // zero unless Ctrl-C ended the run
}

type pendingAdoption struct {
	endedRun
	deadline time.Time
	release  func() // cancels watchInterruptedGroup
}

type adoption struct{ task, parent *Task }

// wasInterrupted reports whether the Ctrl-C that ended the run also applied to p.
func (e endedRun) wasInterrupted(p proc.Process) bool {
	return !e.interrupt.time.IsZero() && (e.interrupt.group == 0 || e.interrupt.group == p.Group) && !p.IsNohup()
}

// trackRun must be called before the end of e is published, so that an exit that
// follows immediately finds its orphans.
func (o *orphanTracker) trackRun(e endedRun) {
	if len(e.selectors) == 0 || e.task.Spec.Kind != KindLine {
		return
	}
	// A program that handles SIGINT and exits soon afterwards also counts as interrupted.
	if !e.interrupt.time.IsZero() && (e.status == StatusInterrupted || time.Since(e.interrupt.time) < 2*time.Second) {
		time.AfterFunc(2*time.Millisecond, func() { o.terminateProcessesIgnoringSigint(e) }) // after the prompt is drawn
	} else {
		e.interrupt = interruptRecord{}
	}
	if o.isInteractive {
		o.scheduleAdoption(e)
	} else {
		o.watchInterruptedGroup(e) // there is no adoption, so the watch lasts until cortex exits
	}
}

// watchInterruptedGroup registers the process group of e's interrupted command, if any, with
// the watchdog.
func (o *orphanTracker) watchInterruptedGroup(e endedRun) (release func()) {
	if e.interrupt.time.IsZero() {
		return func() {}
	}
	selector := e.selectors[0]
	selector.Group = e.interrupt.group
	return o.watchdog.Watch(selector)
}

// terminateProcessesIgnoringSigint sends SIGTERM to the interrupted processes that ignore SIGINT.
func (o *orphanTracker) terminateProcessesIgnoringSigint(e endedRun) {
	var names []string
	for _, p := range proc.ReadTable().Select(e.selectors, proc.IsOnTerminal) {
		if p.IgnoresInterrupt && e.wasInterrupted(p) && p.Signal(syscall.SIGTERM) == nil {
			names = append(names, sanitize.EscapeLine(p.String()))
		}
	}
	if len(names) > 0 {
		o.events.Noticef("sent SIGTERM to processes that ignore Ctrl-C: %s", strings.Join(names, ", "))
	}
}

func (o *orphanTracker) scheduleAdoption(e endedRun) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pendingAdoptions = append(o.pendingAdoptions, pendingAdoption{endedRun: e, deadline: time.Now().Add(adoptionDelay), release: o.watchInterruptedGroup(e)})
	if len(o.pendingAdoptions) == 1 {
		time.AfterFunc(adoptionDelay, o.adoptOrphansPastDeadline)
	}
}

// adoptOrphansPastDeadline handles all pending runs that are past their deadline, with one read of
// the process table.
func (o *orphanTracker) adoptOrphansPastDeadline() {
	const minInterval = 200 * time.Millisecond
	table := proc.ReadTable()
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.pendingAdoptions) > 0 && time.Until(o.pendingAdoptions[0].deadline) <= 0 {
		o.adoptRunOrphans(o.pendingAdoptions[0].endedRun, table)
		o.pendingAdoptions[0].release()
		o.pendingAdoptions = o.pendingAdoptions[1:]
	}
	if len(o.pendingAdoptions) > 0 {
		time.AfterFunc(max(time.Until(o.pendingAdoptions[0].deadline), minInterval), o.adoptOrphansPastDeadline)
	}
}

// adoptPendingOrphans adopts the orphans of all pending runs, regardless of their deadlines.
func (o *orphanTracker) adoptPendingOrphans() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.pendingAdoptions) == 0 {
		return
	}
	table := proc.ReadTable()
	for _, scheduledAdoption := range o.pendingAdoptions {
		o.adoptRunOrphans(scheduledAdoption.endedRun, table)
	}
}

// adoptRunOrphans adopts the root of each process tree of e. It requires o.mu.
func (o *orphanTracker) adoptRunOrphans(e endedRun, table *proc.Table) {
	for _, p := range proc.FilterRoots(table.Select(e.selectors, proc.IsOnTerminal)) {
		o.adoptProcess(e, p)
	}
}

// adoptProcess starts a task for p, unless it has one. It requires o.mu.
func (o *orphanTracker) adoptProcess(e endedRun, p proc.Process) {
	command := proc.ReadCommandLine(p.Pid)
	leader := e.selectors[0].Leader
	isPython := e.task.Spec.Mode == Python
	isPoolWorker := isPython && p.Parent == leader.Pid && (p.IsForkOnly || strings.Contains(command, "multiprocessing."))
	if _, isAdopted := o.adoptionsByProcess[p.ID]; isAdopted || command == "" || isPoolWorker {
		return
	}
	if e.selectors[0].Kind == proc.SelectChildren && command == proc.ReadCommandLine(leader.Pid) { // a subshell
		command = e.task.Spec.Text
	}
	exitsWithInterpreter := isPython && p.Group == leader.Pid && !p.IsNohup()
	info := Info{Pid: p.Pid, Disowned: true, SurvivesExit: !e.wasInterrupted(p) && !exitsWithInterpreter}
	if info.SurvivesExit && e.terminal != nil {
		_ = o.watchdog.HoldTerminal(e.terminal) // on failure p still outlives cortex, but loses its terminal
	}
	parent := e.task.Spec
	spec := Spec{
		Kind: KindAdopted, Mode: parent.Mode, Text: command, Dir: parent.Dir, Background: true,
		ExecContext: parent.ExecContext, Entry: parent.Entry, NoRestartReason: "it is an adopted process; enter its command again",
	}
	task := o.startTask(spec, info, func(run *Run) (int, error) {
		status := waitForOrphan(run, p)
		o.mu.Lock()
		delete(o.adoptionsByProcess, p.ID)
		o.mu.Unlock()
		o.scheduleAdoption(e) // the children of p may outlive p
		return status, nil
	})
	o.adoptionsByProcess[p.ID] = adoption{task: task, parent: e.task}
}

// waitForOrphan returns the exit status of p, or 0 if cortex is not its parent.
func waitForOrphan(run *Run, p proc.Process) (status int) {
	run.Processes.Add(proc.Selector{Leader: p.ID})
	child := proc.TrackChild(p.ID)
	for p.IsAlive() {
		select {
		case <-child.Exited:
		case <-run.Killed():
			run.TerminateProcesses()
			return 0
		case <-time.After(250 * time.Millisecond):
		}
	}
	if chanutil.IsClosed(child.Exited) {
		return child.Status
	}
	return 0
}

// terminateOrphans terminates the processes of earlier runs of parent, adopted or not,
// and waits for them. Those without a task get SIGKILL when gracePeriodCtx is done.
func (o *orphanTracker) terminateOrphans(gracePeriodCtx context.Context, parent *Task) {
	var selectors []proc.Selector
	var adoptedTasks []*Task
	o.mu.Lock()
	for _, scheduledAdoption := range o.pendingAdoptions {
		if scheduledAdoption.task == parent {
			selectors = append(selectors, scheduledAdoption.selectors...)
		}
	}
	for _, adoptionRecord := range o.adoptionsByProcess {
		if adoptionRecord.parent == parent {
			adoptedTasks = append(adoptedTasks, adoptionRecord.task)
		}
	}
	o.mu.Unlock()
	for _, t := range adoptedTasks {
		if t.Info().State < Stopping {
			t.Kill()
		}
	}
	if len(selectors) > 0 {
		proc.Terminate(gracePeriodCtx, selectors, proc.MatchAll)
	}
	for _, t := range adoptedTasks {
		<-t.Run().Done()
	}
}
