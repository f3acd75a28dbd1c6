package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/outputlog"
	"cortex/tasks/proc"
	"cortex/tasks/shell/worker"
)

// pollInterval is the time between checks for a status change that no shell reports.
const pollInterval = 200 * time.Millisecond

// A Supervisor drives a worker that no longer serves the prompt, but still has jobs. It
// makes one job the terminal's foreground process group, so that keys and signals reach it.
type Supervisor struct {
	worker       *worker.Worker
	members      []*Member     // the jobs that have not exited
	stateChanged chan struct{} // notified when a member's task changes state
	keySent      chan struct{} // notified after Ctrl-C or Ctrl-Z
}

// A Member is a job of a Supervisor's worker. It implements Parent for that job.
type Member struct {
	*Job
	supervisor *Supervisor
	entry      Entry // Stopped is the state that bash last reported
	exitCode   chan int
	output     *Output // nil if the job writes to the worker's terminal
}

// NewSupervisor takes ownership of w. Call Start after BindRun has been called for every job.
func NewSupervisor(w *worker.Worker) *Supervisor {
	return &Supervisor{worker: w, stateChanged: make(chan struct{}, 1), keySent: make(chan struct{}, 1)}
}

// AddJob registers entry, a job in the worker's job table.
func (s *Supervisor) AddJob(entry Entry) *Member {
	m := &Member{supervisor: s, entry: entry, exitCode: make(chan int, 1)}
	m.Job = NewJob(m)
	s.members = append(s.members, m)
	return m
}

// BindRun associates the job, whose processes selector matches, with run.
func (m *Member) BindRun(run *tasks.Run, selector proc.Selector) {
	if run.Task.Spec.Background {
		m.entry.Stopped = false // so that the next report marks a new task as stopped
	}
	s := m.supervisor
	group := cmp.Or(m.entry.Group, m.entry.Pid)
	run.SetController(tasks.ShellController{Pty: s.worker.Terminal, Selector: selector, JobGroup: group, KeySent: s.keySent})
	m.Bind(run, m.entry)
}

// WaitForStatus reports only the exit. The supervisor applies other changes synchronously,
// because its next commands depend on the resulting state.
func (m *Member) WaitForStatus(_ tasks.State, cancel <-chan struct{}) Status {
	chanutil.TrySend(m.supervisor.stateChanged, struct{}{}) // it reads the states of all its members
	select {
	case <-cancel:
		return Status{}
	case code := <-m.exitCode:
		return Status{Kind: Exited, ExitCode: code}
	}
}

// SetOutput moves output, that of the job, to log. Call it before BindRun.
func (m *Member) SetOutput(output *Output, log *outputlog.Log) {
	output.MoveToLog(log)
	m.output = output
}

// Release flushes the job's output and the terminal, which the supervisor closes after its last job.
func (m *Member) Release() {
	m.supervisor.worker.Terminal.Output.Flush()
	if m.output != nil {
		m.output.Flush()
	}
}

// Start supervises on a new goroutine until every job has ended, then closes the worker.
func (s *Supervisor) Start() {
	go func() {
		allMembers := slices.Clone(s.members)
		if s.selectForegroundMember() == nil {
			s.runCommands("") // clears the user's traps before the first poll interval
		}
		for len(s.members) > 0 && s.worker.IsAlive() {
			s.syncJobs()
		}
		for _, m := range s.members {
			m.updateTask(ParentExited)
		}
		for _, m := range allMembers {
			<-m.run.Done()
		}
		s.worker.Close()
	}()
}

// selectForegroundMember returns the member that should have the terminal, or nil.
func (s *Supervisor) selectForegroundMember() *Member {
	for _, m := range s.members {
		state := m.getState()
		if state.IsForeground() || state != tasks.Stopped && len(s.members) == 1 {
			return m
		}
	}
	return nil
}

// syncJobs applies the task states to bash's jobs, then bash's job table to the tasks.
func (s *Supervisor) syncJobs() {
	foreground := s.selectForegroundMember()
	commands := s.buildCommands(foreground)
	if commands == "" {
		select { // an idle bash does not report that a job has exited
		case <-s.stateChanged:
			return
		case <-time.After(pollInterval + time.Duration(len(s.members))*time.Millisecond):
		}
	}
	finishWatching := s.watchForDetach(foreground)
	report := s.runCommands(commands)
	wasDetached := finishWatching()
	if report.Outcome > worker.Aborted {
		return
	}
	// These signals mean that the job used the terminal before fg had transferred it.
	signal := syscall.Signal(report.Result.Status - 128)
	s.applyReport(report, foreground, wasDetached || signal == syscall.SIGTTIN || signal == syscall.SIGTTOU)
}

// buildCommands returns the bg and fg commands that the task states require.
func (s *Supervisor) buildCommands(foreground *Member) string {
	// fg would continue a job that has just stopped itself, whereas wait returns the signal. bash
	// has no other way to transfer the terminal, so a stop between compgen and fg is lost.
	const fgUnlessStopped = `if \builtin compgen -A stopped; then \builtin wait %%%[1]d; else \builtin fg %%%[1]d; fi`
	var commands strings.Builder
	for _, m := range s.members {
		if m.entry.Stopped && m != foreground && m.getState() != tasks.Stopped {
			m.entry.Stopped = false
			fmt.Fprintf(&commands, `\builtin bg %%%d; `, m.entry.Number)
		}
	}
	switch {
	case foreground == nil:
	case !foreground.entry.Stopped && len(s.members) == 1:
		fmt.Fprintf(&commands, fgUnlessStopped, foreground.entry.Number)
	default:
		fmt.Fprintf(&commands, `\builtin fg %%%d`, foreground.entry.Number)
	}
	return commands.String()
}

// watchForDetach sends SIGSTOP to foreground if its task moves to the background, since
// bash cannot serve the other jobs until fg returns. finish reports whether that happened.
func (s *Supervisor) watchForDetach(foreground *Member) (finish func() (wasDetached bool)) {
	if foreground == nil || len(s.members) == 1 {
		return func() bool { return false }
	}
	selector := proc.Selector{Kind: proc.SelectChildren, Leader: s.worker.Process.ID, Group: foreground.entry.Group}
	finished := make(chan struct{})
	wasDetached := make(chan bool, 1)
	go func() {
		defer close(wasDetached)
		for foreground.getState() != tasks.Background {
			select {
			case <-s.stateChanged:
			case <-finished:
				return
			}
		}
		for !chanutil.IsClosed(finished) {
			proc.Signal([]proc.Selector{selector}, syscall.SIGSTOP)
			time.Sleep(10 * time.Millisecond)
		}
		wasDetached <- true
	}()
	return func() bool {
		close(finished)
		return <-wasDetached
	}
}

// runCommands runs commands in the worker, with no output and none of the user's hooks.
func (s *Supervisor) runCommands(commands string) worker.Report {
	const clearHooks = `__cx_= \builtin trap - DEBUG ERR RETURN EXIT; \builtin set +e; \builtin unset PROMPT_COMMAND`
	return s.worker.Run(worker.Line{
		Text:          fmt.Sprintf("{ %s; %s\n} >/dev/null 2>&1", clearHooks, commands),
		Interrupted:   s.keySent,
		OnBuiltinCall: NewCallHandler(s.members[0].run),
	})
}

// applyReport updates each member from the job table in report, and removes those that have
// exited. If ignoreStop is set, the task of foreground keeps its state.
func (s *Supervisor) applyReport(report worker.Report, foreground *Member, ignoreStop bool) {
	entriesByGroup := map[int]Entry{}
	for _, entry := range ParseListing(report.Jobs) {
		entriesByGroup[entry.Group] = entry
	}
	s.members = slices.DeleteFunc(s.members, func(m *Member) (hasExited bool) {
		currentEntry, isListed := entriesByGroup[m.entry.Group]
		switch {
		case !isListed && s.hasChild(m.Pid): // its state changed while bash wrote the listing
			return false
		case !isListed && m == foreground && report.Result.Status != 1: // fg also returns 1 if it found no job
			m.exitCode <- report.Result.Status
		case !isListed:
			m.exitCode <- s.queryExitCode(m.Pid)
		case m == foreground && ignoreStop:
		case currentEntry.Stopped && m != foreground && !m.entry.Stopped:
			m.setStopStatus(currentEntry.StopStatus)
			if m.getState() == tasks.Background { // after an attach, the next fg continues the job
				tasks.MarkStoppedIfDetached(m.run.Task)
			}
		case currentEntry.Stopped && m == foreground:
			if report.Result.Status > 128 { // unlike the listing, it does not depend on the locale
				currentEntry.StopStatus = report.Result.Status
			}
			m.setStopStatus(currentEntry.StopStatus)
			m.updateTask(Stopped)
		case !currentEntry.Stopped && m.entry.Stopped:
			m.updateTask(Continued)
		}
		m.entry.Stopped = currentEntry.Stopped
		return !isListed
	})
}

func (s *Supervisor) hasChild(pid int) bool {
	process, found := proc.Lookup(pid)
	return found && process.Parent == s.worker.Pid() && process.IsAlive()
}

// queryExitCode returns the status that bash has saved for pid, or 1 if it has none.
func (s *Supervisor) queryExitCode(pid int) int {
	query := fmt.Sprintf(`\builtin wait %d >&50 2>&1; __cx_send_output printf '\0%%s' "$?"`, pid)
	fields, isAlive := s.worker.Query(context.Background(), query)
	if !isAlive || len(fields) != 2 {
		return 1
	}
	code := parseInt(fields[1])
	if code == 127 && strings.Contains(fields[0], strconv.Itoa(pid)) { // "pid N is not a child of this shell"
		return 1
	}
	return code
}
