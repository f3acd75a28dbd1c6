package tasks

import (
	"context"
	"slices"
	"sync"
	"time"

	"cortex/tasks/chanutil"
	"cortex/tasks/environ"
	"cortex/tasks/proc"
)

// drainTimeout limits the wait for EOF on the output of a command that has exited. A background
// process, such as a server, may have inherited that output and never close it.
const drainTimeout = time.Second

// A CommandRunner runs subprocesses for a job that does its work in a goroutine.
type CommandRunner struct {
	run *Run
	// startLock is held for reading from a command's start until it is in the run's
	// ProcessSet, so that a kill or a stop cannot miss it.
	startLock sync.RWMutex
}

// ExecCommand runs cmd as part of the run and returns its exit status. The job must have
// called SuperviseProcesses.
func (c *CommandRunner) ExecCommand(cmd Command) (int, error) {
	run := c.run
	cmd.ExecContext.Env = environ.Set(cmd.ExecContext.Env, proc.MarkerName, run.Marker)
	subprocess, err := c.startCommand(cmd)
	if err != nil {
		return 127, err
	}
	if subprocess == nil {
		return StatusInterrupted, nil
	}
	run.Keyboard.flushPendingInput()
	if cmd.Abort != nil {
		select {
		case <-subprocess.Exited:
		case <-cmd.Abort.Done():
		}
		if cmd.DrainOutput {
			c.drainOutput(cmd.Abort, subprocess, cmd.WaitForFilters)
		}
		if cmd.Abort.Err() != nil {
			subprocess.Terminate(run.Processes.forceKillCtx, run.Table.Options.GracePeriod)
		}
	}
	status := subprocess.Wait(run.Out)
	run.Processes.markLeaderExited(subprocess.ID)
	return status, nil
}

// lockStart blocks while the task is stopped and ctx is not done, then locks startLock for reading.
func (c *CommandRunner) lockStart(ctx context.Context) (unlock func()) {
	task := c.run.Task
	c.startLock.RLock()
	for task.Info().State == Stopped && ctx.Err() == nil {
		c.startLock.RUnlock()
		task.WaitUntil(ctx, func(info Info) bool { return info.State != Stopped })
		c.startLock.RLock()
	}
	return c.startLock.RUnlock
}

// startCommand blocks while the task is stopped. It returns nil if the run is cancelled.
func (c *CommandRunner) startCommand(cmd Command) (*Subprocess, error) {
	run := c.run
	defer c.lockStart(run.ctx)()
	if run.ctx.Err() != nil {
		return nil, nil
	}
	subprocess, err := StartSubprocess(cmd)
	if err != nil {
		return nil, err
	}
	run.Processes.Add(proc.Selector{Leader: subprocess.ID, IncludesNohup: true})
	run.Task.Update(func(info *Info) { info.Pid = subprocess.Pid })
	return subprocess, nil
}

// drainOutput waits until the output of an exited command has closed, or ctx is
// done. It stops after drainTimeout, unless waitForFilters is set and an output filter is running.
func (c *CommandRunner) drainOutput(ctx context.Context, subprocess *Subprocess, waitForFilters bool) {
	isReported := false
	for _, pump := range subprocess.pumps {
		for !chanutil.IsClosed(pump.Done) {
			select {
			case <-pump.Done:
			case <-ctx.Done():
				return
			case <-c.run.ctx.Done():
				return
			case <-time.After(drainTimeout):
				remainingProcesses := proc.FilterRoots(proc.ReadTable().SelectMembers([]proc.Selector{{Leader: subprocess.ID}}))
				index := slices.IndexFunc(remainingProcesses, subprocess.isOutputFilter)
				if index < 0 || !waitForFilters {
					return
				}
				if !isReported {
					c.run.Out.Noticef("cortex: waiting for %v to close its output", remainingProcesses[index])
					isReported = true
				}
			}
		}
	}
}

// SuperviseProcesses terminates the commands, but not the child tasks, if the task is killed. The
// job must defer finish, which terminates their remaining descendants. After Ctrl-C in an
// interactive session, those descendants keep running, as they do after any line.
func (c *CommandRunner) SuperviseProcesses() (finish func()) {
	run := c.run
	jobReturned := make(chan struct{})
	terminationDone := chanutil.RunAsync(func() {
		select {
		case <-run.killed:
			c.continueChildren() // the commands may depend on the child tasks in order to exit
			c.waitForStarts()
			run.Processes.terminateProcesses(run.Processes.Selectors())
			<-jobReturned
		case <-jobReturned:
		}
		if chanutil.IsClosed(run.killed) || run.ctx.Err() == nil || !run.Table.IsInteractive() {
			run.TerminateProcesses()
		}
	})
	return func() {
		close(jobReturned)
		<-terminationDone
	}
}

func (c *CommandRunner) waitForStarts() {
	c.startLock.Lock()
	defer c.startLock.Unlock()
}
