package script

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/shell/channel"
	"cortex/tasks/shell/jobs"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A JobTracker creates a task for each job of a script, and keeps the script's processes
// registered with the watchdog. The jobs remain in bash's job table.
type JobTracker struct {
	// OutputFailed is set once cortex has failed to write a job's output.
	OutputFailed atomic.Bool

	table         *tasks.Table
	bash          *proc.Child
	bashPath      string
	channel       *channel.Channel
	channelClosed chan struct{} // closed once bash and all its forks have closed channel

	// Only Script.dispatchRecords uses these two fields.
	preparedJob *scriptJob   // the job that bash is about to fork
	isAdopted   map[int]bool // keyed by the first pid of each job in bash's job table

	mu         sync.Mutex
	selector   proc.Selector // bash's process group, except the disowned jobs
	unwatch    func()        // unregisters selector
	activeJobs []*scriptJob
	streams    []*stream
}

func newJobTracker(table *tasks.Table, bash *proc.Child, bashPath string, c *channel.Channel) *JobTracker {
	selector := proc.Selector{Leader: bash.ID, Group: bash.Pid}
	return &JobTracker{
		table: table, bash: bash, bashPath: bashPath, channel: c, channelClosed: make(chan struct{}),
		isAdopted: map[int]bool{}, selector: selector, unwatch: table.Watchdog.Watch(selector),
	}
}

// prepareJob creates the task for command, which bash is about to fork in state. It returns
// the commands that open the job's outputs as descriptors 48 and 49, and export its marker.
func (t *JobTracker) prepareJob(command string, state *initialState) (commands string) {
	const inheritOutputs = "exec 48>&1 49>&47"
	redirections := inheritOutputs
	if syntax.UsesNohup(command) {
		t.preparedJob = newScriptJob(t, command, nil, nil)
	} else if output, err := openOutput(t.bash.Pid); err != nil {
		t.table.Events.Noticef("cannot open a log for job %q: %v", command, err)
		t.preparedJob = newScriptJob(t, command, nil, nil)
	} else {
		redirections = output.redirections
		t.preparedJob = newScriptJob(t, command, state, output)
	}
	return fmt.Sprintf("builtin eval %s || %s; builtin export %s=%s",
		syntax.Quote(redirections), inheritOutputs, proc.MarkerName, t.preparedJob.run.Marker)
}

// adoptPreparedJob completes prepareJob. pids has the leader of bash's current job, if any, and $!.
// It then resumes bash, which first sends the status if the job exited before its pidfd was opened.
func (t *JobTracker) adoptPreparedJob(pids []int) {
	job := t.preparedJob
	if job == nil || len(pids) == 0 {
		t.channel.Reply(callID, "return 0")
		return
	}
	if len(pids) > 1 && t.isAdopted[pids[0]] { // the current job is an earlier one
		pids = pids[1:]
	}
	t.isAdopted[pids[0]] = true
	t.adoptJob(job, pids...)
	t.preparedJob = nil
	go func() {
		job.waitIfExited()
		t.channel.Reply(callID, "return 0")
	}()
}

// adoptListedJobs creates tasks for the new jobs in leaders and listing, the output of
// `jobs -p` and `jobs -l`.
func (t *JobTracker) adoptListedJobs(leaders, listing string) {
	wasAdopted := t.isAdopted
	pids := parsePids(leaders)
	t.isAdopted = map[int]bool{}
	for _, pid := range pids {
		t.isAdopted[pid] = true
	}
	firstNewIndex := slices.IndexFunc(pids, func(pid int) bool { return !wasAdopted[pid] })
	if firstNewIndex < 0 {
		return
	}
	parsedPrefix, _, _ := strings.Cut(listing, fmt.Sprintf(" %d ", pids[firstNewIndex]))
	listing = listing[strings.LastIndexByte(parsedPrefix, '\n')+1:]
	for _, entry := range jobs.ParseListing(worker.JobListing{Running: leaders, Text: listing}) {
		if !wasAdopted[entry.Group] {
			t.adoptJob(newScriptJob(t, entry.Command, nil, nil), entry.Group, entry.Pid)
		}
	}
}

func (t *JobTracker) adoptJob(job *scriptJob, pids ...int) {
	job.attachProcesses(slices.Compact(pids))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.activeJobs = append(t.activeJobs, job)
	if job.output != nil {
		t.streams = append(t.streams, job.output.streams...)
	}
}

// findJob returns the job that has pid and whose run is not done, or nil.
func (t *JobTracker) findJob(pid int) *scriptJob {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, job := range t.activeJobs {
		if slices.Contains(job.pids, pid) && !chanutil.IsClosed(job.run.Done()) {
			return job
		}
	}
	return nil
}

// AfterReap calls callback on a new goroutine once bash has reaped the job of run, and has yet to
// send its exit status. It does nothing if run is not an active job of bash.
func (t *JobTracker) AfterReap(run *tasks.Run, callback func()) {
	if job := t.findJob(run.Task.Info().Pid); job != nil {
		context.AfterFunc(job.reaped, callback)
	}
}

// recordStatus passes the status of `wait pid` to that job. If wait printed errorMessage
// and returned 127, bash has discarded the status.
func (t *JobTracker) recordStatus(pidText, errorMessage, statusText string) {
	pid, _ := strconv.Atoi(pidText) // bash printed both numbers
	status, _ := strconv.Atoi(strings.TrimSpace(statusText))
	if status == 127 && errorMessage != "" {
		status = statusUnknown
	}
	if job := t.findJob(pid); job != nil {
		chanutil.TrySend(job.exitCode, status)
	}
}

// runAfterSync calls callback once the jobs' output so far has been forwarded, and the runs of
// exited jobs are done. It does not block, since its caller must receive their statuses.
func (t *JobTracker) runAfterSync(callback func()) {
	t.mu.Lock()
	t.activeJobs = slices.DeleteFunc(t.activeJobs, func(job *scriptJob) bool { return chanutil.IsClosed(job.run.Done()) })
	t.streams = slices.DeleteFunc(t.streams, func(s *stream) bool { return chanutil.IsClosed(s.pump.Done) })
	activeJobs := slices.Clone(t.activeJobs)
	streams := slices.Clone(t.streams)
	t.mu.Unlock()
	go func() {
		for _, job := range activeJobs {
			job.waitIfExited()
		}
		for _, s := range streams {
			s.pump.Flush()
		}
		callback()
	}()
}

// disownJobs exempts from shutdown each job whose leader is in pidsBefore but not in pidsAfter.
func (t *JobTracker) disownJobs(pidsBefore, pidsAfter []int) {
	disownedPids := slices.DeleteFunc(pidsBefore, func(pid int) bool { return slices.Contains(pidsAfter, pid) })
	for _, pid := range disownedPids {
		if job := t.findJob(pid); job != nil {
			job.markDisowned()
			disownedPids = append(disownedPids, job.pids...)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.selector.ExcludedGroups = slices.Concat(t.selector.ExcludedGroups, disownedPids)
	unwatchPrevious := t.unwatch
	t.unwatch = t.table.Watchdog.Watch(t.selector)
	unwatchPrevious()
}
