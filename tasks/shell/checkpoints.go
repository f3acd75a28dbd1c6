package shell

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"cortex/tasks/proc"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A lineCheckpoints takes the snapshots between the top-level commands of a line.
type lineCheckpoints struct {
	initialState     shellState
	pool             *workerPool
	includeBindings  bool
	checkpointsByJob map[string]int                // see syntax.InsertCheckpoints
	snapshotsByJob   map[string]*snapshot.Snapshot // the state in which each of those jobs starts

	// takeSnapshot runs as a coroutine, since the responses to its queries arrive as calls.
	call      worker.BuiltinCall // the latest one
	resume    func() (struct{}, bool)
	stop      func()
	isAborted bool // the line has ended by Ctrl-C

	snapshotMu sync.Mutex // held by takeSnapshot
	mu         sync.Mutex
	latest     *snapshot.Snapshot // nil before the first checkpoint
	isDetached bool               // the line no longer affects the prompt
}

// insertInto returns text, which has effects, with checkpoints.
func (c *lineCheckpoints) insertInto(text string, effects syntax.Effects) string {
	c.includeBindings = effects.ChangesBindings || effects.EvaluatesCode
	text, c.checkpointsByJob = c.initialState.snapshot.InsertCheckpoints(text, func(number int) string {
		return worker.FormatPauseCommand(number, effects.SetsDebugTrap || effects.EvaluatesCode)
	})
	c.snapshotsByJob = map[string]*snapshot.Snapshot{}
	c.assignToJobs(0, c.initialState.snapshot)
	return text
}

// assignToJobs records s, the snapshot of checkpoint number, for the jobs that follow it.
func (c *lineCheckpoints) assignToJobs(number int, s *snapshot.Snapshot) {
	for job, jobNumber := range c.checkpointsByJob {
		if jobNumber >= number {
			c.snapshotsByJob[job] = s
		} else if jobNumber > 0 {
			c.snapshotsByJob[job].Retain()
		}
	}
}

// handleCall serves call if it comes from a checkpoint command, and reports whether it does.
func (c *lineCheckpoints) handleCall(call worker.BuiltinCall) bool {
	c.call = call
	switch call.Args[0] {
	case worker.PauseCall:
		c.cancelSnapshot()
		c.resume, c.stop = iter.Pull(c.takeSnapshot)
	case worker.AnswerCall:
	default:
		return false
	}
	c.resume()
	return true
}

// takeSnapshot replaces c.latest, and then lets the line continue. It yields after each query.
func (c *lineCheckpoints) takeSnapshot(yield func(struct{}) bool) {
	number, _ := strconv.Atoi(c.call.Args[1]) // FormatPauseCommand has formatted it
	c.snapshotMu.Lock()
	defer c.snapshotMu.Unlock()
	isCancelled := false
	selector := c.initialState.worker.NewSelector()
	newSnapshot := c.initialState.takeSnapshot(func(commands string) []string {
		if !isCancelled {
			c.call.Reply("{ " + commands + "; } || : __cx_") // `builtin eval` does not suppress `set -e`
			isCancelled = !yield(struct{}{})
		}
		if isCancelled {
			return nil
		}
		return c.call.Args[1:]
	}, c.includeBindings)
	if newSnapshot != nil {
		newSnapshot.Descriptors = omitSavedDescriptors(newSnapshot.Descriptors, c.initialState.snapshot.Descriptors)
		c.assignToJobs(number, newSnapshot)
		c.mu.Lock()
		c.latest.Discard()
		c.latest = newSnapshot
		if !c.isDetached {
			c.pool.setTarget(newSnapshot)
		}
		c.mu.Unlock()
	} else if c.isAborted {
		killUnreportedCheckpoint(selector)
	}
	c.call.Reply(worker.ResumeReply)
}

// omitSavedDescriptors removes from descriptors the numbers above 9 that initialDescriptors lacks.
// During a pause, bash saves the descriptors that it redirects there.
func omitSavedDescriptors(descriptors, initialDescriptors string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(descriptors), func(number string) bool {
		return len(number) > 1 && !slices.Contains(strings.Fields(initialDescriptors), number)
	}), " ")
}

// killUnreportedCheckpoint kills the subshells of selector in the worker's process group. Ctrl-C
// may have come between the fork of a checkpoint and the response with its pid.
func killUnreportedCheckpoint(selector proc.Selector) {
	for _, p := range proc.ReadTable().SelectMembers([]proc.Selector{selector}) {
		if p.IsForkOnly && p.Group == selector.Leader.Pid {
			_ = p.Signal(syscall.SIGKILL) // it may have exited
		}
	}
}

// cancelSnapshot ends a takeSnapshot whose worker has stopped responding, as after Ctrl-C.
func (c *lineCheckpoints) cancelSnapshot() {
	if c.stop != nil {
		c.stop()
	}
}

// detachState returns the state at the start of the running top-level command, for a new worker.
// Any goroutine may call it.
func (c *lineCheckpoints) detachState() shellState {
	c.snapshotMu.Lock() // the previous command may have printed its result, as `cd -` does
	defer c.snapshotMu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isDetached = true
	state := c.initialState
	state.snapshot = cmp.Or(c.latest, state.snapshot)
	state.snapshot.Retain()
	return state
}

// close discards the latest snapshot, unless it is retained.
func (c *lineCheckpoints) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest.Discard()
}
