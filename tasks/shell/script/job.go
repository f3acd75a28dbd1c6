package script

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/shell/jobs"
	"cortex/tasks/shell/syntax"
)

// UntrackedReason explains why a job has no log and cannot be restarted, and how to fix that.
const UntrackedReason = "it was started in a function, under nohup, or before the script's first cortex command; " +
	"start it outside functions, without nohup, and with /sh before its line"

// SubshellVariable is set for a slash command in a subshell. The script's main shell may be
// waiting for that subshell, and cannot send the exit statuses of jobs meanwhile.
const SubshellVariable = "CORTEX_IN_SUBSHELL"

// statusUnknown is the exit status of a job that bash no longer has a record of.
const statusUnknown = -1

// A scriptJob is a job or an orphan of the script's bash. It implements jobs.Parent.
type scriptJob struct {
	*jobs.Job
	tracker *JobTracker
	run     *tasks.Run    // the first run of its task
	state   *initialState // nil, like output, if the job is untracked
	output  *output

	pids         []int           // the pids of the first and the last process in its pipeline
	processes    []proc.ID       // the processes in pids that existed when the job was adopted
	pidfd        *os.File        // refers to the last process; nil if unavailable
	forked       chan struct{}   // closed once pids is set
	pollRequests chan struct{}   // ends the current poll interval
	reaped       context.Context // done once the first run's processes are reaped; its status may be pending
	exitCode     chan int
	markReaped   func()
	disowned     atomic.Bool
}

// newScriptJob starts the task for command, which blocks until attachProcesses is called.
func newScriptJob(tracker *JobTracker, command string, state *initialState, output *output) *scriptJob {
	j := &scriptJob{
		tracker: tracker, state: state, output: output,
		forked: make(chan struct{}), pollRequests: make(chan struct{}, 1), exitCode: make(chan int, 1),
	}
	j.reaped, j.markReaped = context.WithCancel(context.Background())
	j.Job = jobs.NewJob(j)
	spec := tasks.Spec{Mode: tasks.Shell, Kind: tasks.KindAdopted, Text: command, Background: true}
	if state != nil {
		spec.Dir = state.directory
	} else {
		spec.SharesLog = true
		spec.NoRestartReason = UntrackedReason
	}
	j.run = tracker.table.Start(spec, j.runTask).Run()
	return j
}

// runTask implements tasks.Job.
func (j *scriptJob) runTask(run *tasks.Run) (int, error) {
	if !j.waitForFork() {
		run.Table.Remove(run.Task)
		return 0, nil
	}
	defer func() {
		if run.Out.Err() != nil {
			j.tracker.OutputFailed.Store(true)
		}
	}()
	if run.IsFirst {
		defer func() { _ = j.pidfd.Close() }()
		return j.Wait(), nil
	}
	return j.runInNewShell(run)
}

// waitForFork returns false if bash has exited without forking the job.
func (j *scriptJob) waitForFork() bool {
	select {
	case <-j.forked:
	case <-j.tracker.bash.Exited:
	}
	select {
	case <-j.forked:
		return true
	case <-time.After(time.Second): // the "forked" record may still be in the channel
		return false
	}
}

// attachProcesses binds the job to pids, the first and the last process of its pipeline.
func (j *scriptJob) attachProcesses(pids []int) {
	defer close(j.forked)
	j.pids = pids
	bashPid := j.tracker.bash.Pid
	for _, pid := range pids {
		if process, found := proc.Lookup(pid); found && (process.Parent == bashPid || process.Group == bashPid) {
			j.processes = append(j.processes, process.ID)
		}
	}
	if len(j.processes) > 0 {
		j.pidfd = proc.OpenPidfd(pids[len(pids)-1])
	}
	j.setSurvivesExit(syntax.UsesNohup(j.run.Task.Spec.Text))
	j.Bind(j.run, jobs.Entry{Pid: pids[len(pids)-1]})
	j.addSelectors()
	if j.state != nil {
		j.run.Task.SetRestartCheck(func() error { return tasks.CheckDirectory(j.state.directory) })
		j.output.startPumps(j.run)
	}
}

func (j *scriptJob) setSurvivesExit(survives bool) {
	j.run.Task.Update(func(info *tasks.Info) { info.SurvivesExit = survives })
}

func (j *scriptJob) addSelectors() {
	for _, id := range j.processes {
		j.run.Processes.Add(proc.Selector{Leader: id})
	}
	if j.state != nil {
		j.run.Processes.Add(j.newOrphanSelector())
	}
}

// newOrphanSelector matches the job's descendants whose parent has exited.
func (j *scriptJob) newOrphanSelector() proc.Selector {
	bash := j.tracker.bash
	return proc.Selector{Kind: proc.SelectOrphans, Leader: bash.ID, Group: bash.Pid, Marker: j.run.Marker}
}

// markDisowned lets the job outlive cortex, by adding its selectors again without the watchdog.
func (j *scriptJob) markDisowned() {
	j.disowned.Store(true)
	j.setSurvivesExit(true)
	j.run.SetController(tasks.SignalController{})
	j.addSelectors()
}

// WaitForStatus polls until the job's processes have been reaped, then reads the exit status from the
// kernel, or else from bash during its next callback. If bash has none, it removes the task.
// It ignores the state: bash has no job control, so the run's controller sends SIGCONT.
func (j *scriptJob) WaitForStatus(_ tasks.State, cancel <-chan struct{}) jobs.Status {
	for pollCount := 1; slices.ContainsFunc(j.processes, j.isPending); pollCount++ {
		if pollCount%10 == 0 && !slices.ContainsFunc(j.processes, proc.ID.IsAlive) {
			_ = j.tracker.bash.Signal(syscall.SIGCHLD) // bash can miss a SIGCHLD, and then leaves a zombie
		}
		select {
		case <-cancel:
			return jobs.Status{}
		case <-j.pollRequests:
		case <-time.After(time.Duration(min(pollCount*pollCount, 50)) * time.Millisecond):
		}
	}
	// Under pipefail, a pipeline can fail although its last process succeeds.
	mayUsePipefail := len(j.pids) > 1 && (j.state == nil || !strings.Contains(j.state.options, "set +o pipefail"))
	if exitCode, ok := proc.ReadExitStatus(j.pidfd); ok && (exitCode != 0 || !mayUsePipefail) {
		return jobs.Status{Kind: jobs.Exited, ExitCode: exitCode}
	}
	j.markReaped()
	j.tracker.channel.Reply(callID, fmt.Sprint("__cx_report_status ", j.Pid))
	exitCode := statusUnknown
	select {
	case <-cancel:
		return jobs.Status{}
	case exitCode = <-j.exitCode:
	case <-j.tracker.bash.Exited:
	}
	if exitCode == statusUnknown {
		j.run.Table.Remove(j.run.Task)
	}
	return jobs.Status{Kind: jobs.Exited, ExitCode: max(exitCode, 0)}
}

// Release forwards the job's remaining output.
func (j *scriptJob) Release() {
	if j.output != nil {
		j.output.drainStreams()
	}
}

// isPending reports whether bash has yet to reap process id. After bash has exited, it
// reports whether the process is running and does not outlive cortex.
func (j *scriptJob) isPending(id proc.ID) bool {
	bash := j.tracker.bash
	if !chanutil.IsClosed(bash.Exited) {
		return processExists(id)
	}
	process, isRunning := id.Inspect()
	return isRunning && process.Group == bash.Pid && !process.IsNohup() && !j.disowned.Load()
}

// processExists reports whether id.Pid exists, even as a zombie. It ignores pid reuse, since callers
// poll frequently.
func processExists(id proc.ID) bool { return syscall.Kill(id.Pid, 0) != syscall.ESRCH }

// waitIfExited blocks until the run is done, if the job's processes have exited. bash must
// be blocked in a callback, so that it can send the status.
func (j *scriptJob) waitIfExited() {
	if !slices.ContainsFunc(j.processes, processExists) && !chanutil.IsClosed(j.run.Killed()) {
		chanutil.TrySend(j.pollRequests, struct{}{})
		<-j.run.Done()
	}
}
