// Package jobs represents shell jobs as tasks. A Job is the model for the prompt and for
// scripts, and its Parent adapts the shell that forked it. Builtins implements jobs, fg,
// bg, wait, kill and disown on the task table.
package jobs

import (
	"cortex/tasks"
	"cortex/tasks/chanutil"
)

// A Parent adapts the shell that forked a job, which alone can obtain the job's wait status.
// Job.Wait calls all of its methods, on one goroutine.
type Parent interface {
	// WaitForStatus makes the shell continue the job, or give it the terminal, if the task's state
	// requires that. It then blocks until the job's status changes, or returns the zero Status if
	// cancel closes first.
	WaitForStatus(state tasks.State, cancel <-chan struct{}) Status
	// Release flushes the output of a job that has ended, and frees its resources.
	Release()
}

// StatusKind is the type of a change in a job's status.
type StatusKind int

// The kinds of Status.
const (
	Unchanged    StatusKind = iota
	Stopped                 // by the signal Status.ExitCode - 128
	Continued               // by a SIGCONT that cortex did not send
	Exited                  // with Status.ExitCode
	ParentExited            // no further status can be reported
)

// A Status is a change that a Parent has observed in a job.
type Status struct {
	Kind     StatusKind
	ExitCode int
}

// A Job keeps the state of one run consistent with that of a shell job.
type Job struct {
	// Pid is the value of $! for the job. Bind sets it.
	Pid int

	parent Parent
	run    *tasks.Run
	bound  chan struct{}
}

// NewJob returns a job whose status parent reports.
func NewJob(parent Parent) *Job { return &Job{parent: parent, bound: make(chan struct{})} }

// Bind associates the job with run, and records entry in the task's Info. Call it once,
// after run has the job's process selectors.
func (j *Job) Bind(run *tasks.Run, entry Entry) {
	j.run = run
	j.Pid = entry.Pid
	run.Task.Update(func(info *tasks.Info) {
		info.Pid = entry.Pid
		info.Group = entry.Group
		info.Command = entry.Command
		info.StopStatus = entry.StopStatus
	})
	close(j.bound)
}

// Wait blocks until the job exits, and returns its exit status. If the task is killed
// first, Wait terminates the job's processes and returns 0. It may be called before Bind.
func (j *Job) Wait() int {
	<-j.bound
	defer j.parent.Release()
	var status Status
	for {
		info, stateChanged := j.run.Task.Watch()
		if chanutil.IsClosed(j.run.Killed()) {
			j.run.TerminateProcesses()
			return 0
		}
		if status.Kind == Exited {
			return status.ExitCode
		}
		status = j.parent.WaitForStatus(info.State, stateChanged) // a kill also changes the state
		if status.Kind == Stopped {
			j.setStopStatus(status.ExitCode)
		}
		j.updateTask(status.Kind)
	}
}

// setStopStatus sets the status that wait returns while the job is stopped.
func (j *Job) setStopStatus(status int) {
	j.run.Task.Update(func(info *tasks.Info) { info.StopStatus = status })
}

// updateTask applies the state transition that corresponds to kind.
func (j *Job) updateTask(kind StatusKind) {
	switch {
	case j.getState() >= tasks.Stopping: // a second Kill would skip the grace period
	case kind == Stopped:
		j.run.MarkStopped()
	case kind == Continued:
		j.run.Task.Continue()
	case kind == ParentExited:
		j.run.Task.Kill()
	}
}

// getState returns the task's state, or Killed once this run is done, since the task may
// have been restarted.
func (j *Job) getState() tasks.State {
	if chanutil.IsClosed(j.run.Done()) {
		return tasks.Killed
	}
	return j.run.Task.Info().State
}

// ExemptFromShutdown lets run continue after cortex exits, or publishes a notice of why it
// cannot. If disowned is set, the job builtins also ignore the task.
func ExemptFromShutdown(run *tasks.Run, disowned bool) {
	if err := run.KeepAfterExit(); err != nil {
		run.Table.Events.Noticef("%s will not outlive cortex: %v", run.Task.Name(), err)
		return
	}
	run.Task.Update(func(info *tasks.Info) { info.Disowned = info.Disowned || disowned })
}
