package tasks

import (
	"syscall"
	"time"

	"cortex/tasks/proc"
)

// State is a task's position in its life cycle.
type State int

// A task starts in Foreground or Background, and ends as Done, Failed or Killed.
const (
	Foreground State = iota // running, while the prompt waits
	Finishing               // about to end in the foreground; Ctrl-B has no effect
	Background              // running, with output only to the log
	Stopped                 // by Ctrl-Z or a signal
	Stopping                // killed, until its processes have exited
	Done
	Failed
	Killed
)

// An action is an input to the state machine.
type action int

const (
	detach          action = iota // Ctrl-B
	attach                        // /fg
	suspend                       // its processes have stopped
	suspendDetached               // its processes stopped while it was in the background
	resume                        // /bg
	finish                        // its job is about to return
	kill                          // /kill; after the end, it targets Info.Survivors
	succeed                       // its job returned status 0
	fail                          // its job returned another status
	exitOnSignal                  // its job returned the status of SIGTERM or SIGKILL
	restart
)

// transitions defines the state machine. An action that is not listed for a
// state is ignored in that state.
var transitions = map[State]map[action]State{
	Foreground: {detach: Background, suspend: Stopped, finish: Finishing, kill: Stopping, succeed: Done, fail: Failed, exitOnSignal: Killed},
	Finishing:  {suspend: Stopped, kill: Stopping, succeed: Done, fail: Failed, exitOnSignal: Killed},
	Background: {attach: Foreground, suspend: Stopped, suspendDetached: Stopped, kill: Stopping, succeed: Done, fail: Failed, exitOnSignal: Killed},
	Stopped:    {attach: Foreground, resume: Background, kill: Stopping, succeed: Done, fail: Failed, exitOnSignal: Killed},
	Stopping:   {succeed: Killed, fail: Killed, exitOnSignal: Killed},
	Done:       {restart: Background, kill: Stopping},
	Failed:     {restart: Background, kill: Stopping},
	Killed:     {restart: Background, kill: Stopping},
}

// eventsByAction names the Event that each action publishes, if any.
var eventsByAction = map[action]EventKind{
	detach: Backgrounded, suspend: Suspended, suspendDetached: Suspended, resume: Continued, kill: Cancelled,
	succeed: Ended, fail: Ended, exitOnSignal: Ended, restart: Restarted,
}

// Statuses of a task that a signal ended or stopped.
const (
	StatusInterrupted = 128 + int(syscall.SIGINT)
	StatusStopped     = 128 + int(syscall.SIGTSTP)
	statusKilled      = 128 + int(syscall.SIGKILL)
	statusTerminated  = 128 + int(syscall.SIGTERM)
)

// selectExitAction returns the action for an exit with status. A child task fails on a signal from
// outside cortex, such as the OOM killer's.
func selectExitAction(status int, isChild bool) action {
	switch {
	case status == 0:
		return succeed
	case !isChild && (status == statusKilled || status == statusTerminated):
		return exitOnSignal
	}
	return fail
}

// HasEnded reports whether s is Done, Failed or Killed.
func (s State) HasEnded() bool { return s >= Done }

// IsForeground reports whether the prompt waits for the task.
func (s State) IsForeground() bool { return s <= Finishing }

// IsRunning reports whether the task is executing, in the foreground or the background.
func (s State) IsRunning() bool { return s <= Background }

// String returns the state's name as shown to users.
func (s State) String() string {
	return [...]string{"running", "running", "running", "stopped", "stopping", "done", "failed", "killed"}[s]
}

// Info is a snapshot of a task's mutable state.
type Info struct {
	State        State
	Number       int      // 0 until assigned
	Name         string   // given by the user, or ""; it survives a restart
	IsChild      bool     // it has a Spec.Parent and a Name, and never a Number
	ParentNumber int      // the Number of Spec.Parent, or 0
	ParentState  State    // the State of Spec.Parent, if IsChild is set
	ChildNames   []string // set by DeclareChildren; nil before that call of each run
	Ports        []int    // its listening ports at the last sample of a PortSampler
	Acknowledged bool     // the user has viewed or dismissed its failure
	WasDetached  bool     // it has been in the background or stopped
	Status       int      // the exit status, once it has ended
	StopStatus   int      // 128 plus the signal that last stopped its job, or 0 if unknown
	Exited       bool     // it ended its interpreter, so queued input must not run
	Elapsed      time.Duration
	Progress     string         // a short summary for the task list, such as "3/8 steps"
	Waiting      bool           // it is blocked on input
	SurvivesExit bool           // an exit and a double Ctrl-C do not kill it
	Disowned     bool           // the jobs and wait builtins ignore it
	Command      string         // the text of its bash job
	Group        int            // the process group of that job
	Pid          int            // the value of $! for it, or 0
	Survivors    []proc.Process // still running after a kill
	// Restarting is set from a restart request until the next run starts or is refused.
	Restarting bool
	// HasScheduledRestart is set while a failed service waits for its restart, which a kill cancels.
	HasScheduledRestart bool
}

// IsFinished matches a task that has ended, and is not about to run again.
func IsFinished(info Info) bool { return info.State.HasEnded() && !info.Restarting }

// IsActive matches tasks that are running, stopped or being killed.
func IsActive(info Info) bool { return !info.State.HasEnded() }

// HasUnseenFailure matches tasks that have failed in the background, until the user views,
// restarts or dismisses them.
func HasUnseenFailure(info Info) bool { return info.State == Failed && !info.Acknowledged }

// HasRow matches the tasks that the task rows and the task menu show. A child has a row as long
// as its parent is active.
func HasRow(info Info) bool {
	if info.IsChild {
		return !info.ParentState.HasEnded()
	}
	return IsActive(info) || HasUnseenFailure(info)
}

// IsKilledOnExit matches the tasks that an exit would kill.
func IsKilledOnExit(info Info) bool { return info.State < Stopping && !info.SurvivesExit }

// MatchAll matches every task.
func MatchAll(Info) bool { return true }
