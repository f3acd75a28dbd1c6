package tasks

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"cortex/tasks/outputlog"
)

// maxEndedTasks is the number of ended tasks that keep their number and log.
const maxEndedTasks = 1000

// A Registry numbers tasks, and finds them by state, number, name or port.
type Registry struct {
	maxLogBytes   int64      // the disk usage above which the oldest logs are discarded
	lastListeners sync.Map   // from a port to the ID of the task last seen listening on it
	namesMu       sync.Mutex // serializes changes of Info.Name; acquired before Task.mu

	mu            sync.Mutex     // acquired after Task.mu, never before
	liveTasks     map[*Task]bool // the tasks that have not ended
	activeTasks   map[*Task]bool // the subset of liveTasks that have a number
	numberedTasks []*Task
	lastNumber    int
}

func newRegistry() *Registry {
	return &Registry{maxLogBytes: 1 << 30, liveTasks: map[*Task]bool{}, activeTasks: map[*Task]bool{}}
}

// addTask records the new task t. It requires t.mu.
func (r *Registry) addTask(t *Task) {
	r.recordState(t)
	if parent := t.Spec.Parent; parent != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		parent.children = append(parent.children, t)
	}
}

// recordState records a transition of t, and numbers t if it has left the foreground. It requires t.mu.
func (r *Registry) recordState(t *Task) {
	t.state.Store(int64(t.info.State))
	if t.info.State == Background || t.info.State == Stopped {
		t.info.WasDetached = true
	}
	r.indexTask(t, t.info.WasDetached || len(t.info.Survivors) > 0) // /kill addresses survivors by task number
}

// indexTask updates the membership of t in the registry's collections. It requires t.mu.
func (r *Registry) indexTask(t *Task, needsNumber bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if needsNumber && t.info.Number == 0 && t.Spec.Parent == nil {
		r.lastNumber++
		t.number.Store(int64(r.lastNumber))
		t.info.Number = r.lastNumber
		r.numberedTasks = append(r.numberedTasks, t)
	}
	if t.info.State.HasEnded() {
		delete(r.liveTasks, t)
		delete(r.activeTasks, t)
		return
	}
	r.liveTasks[t] = true
	if t.info.Number != 0 {
		r.activeTasks[t] = true
	}
}

// AssignNumber returns t's number, and assigns one if it has none, even in the foreground.
// For a child, it applies to the parent.
func (r *Registry) AssignNumber(t *Task) int {
	t = cmp.Or(t.Spec.Parent, t)
	t.mu.Lock()
	defer t.mu.Unlock()
	r.indexTask(t, true)
	return t.info.Number
}

// ActiveCount returns the number of numbered tasks that have not ended.
func (r *Registry) ActiveCount() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.activeTasks)
}

// LastNumber returns the highest number assigned so far.
func (r *Registry) LastNumber() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lastNumber
}

// List returns the numbered tasks that match, in order.
func (r *Registry) List(match func(Info) bool) []*Task {
	r.mu.Lock()
	matchingTasks := slices.Clone(r.numberedTasks)
	r.mu.Unlock()
	return slices.DeleteFunc(matchingTasks, func(t *Task) bool { return !match(t.Info()) })
}

// ListWithChildren is List, but each numbered task is followed by its children. It applies match
// to each child, whether or not its parent matches.
func (r *Registry) ListWithChildren(match func(Info) bool) (matchingTasks []*Task) {
	r.mu.Lock()
	for _, t := range r.numberedTasks {
		matchingTasks = append(append(matchingTasks, t), t.children...)
	}
	r.mu.Unlock()
	return slices.DeleteFunc(matchingTasks, func(t *Task) bool { return !match(t.Info()) })
}

// ListLiveTasks returns the tasks that have not ended, including those without a number.
func (r *Registry) ListLiveTasks() []*Task {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.liveTasks))
}

// Remove deletes removedTasks from the numbered tasks.
func (r *Registry) Remove(removedTasks ...*Task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.numberedTasks = slices.DeleteFunc(r.numberedTasks, func(t *Task) bool { return slices.Contains(removedTasks, t) })
}

// EvictEndedTasks removes the oldest ended tasks beyond maxEndedTasks, and discards their logs
// while disk usage exceeds maxLogBytes.
func (r *Registry) EvictEndedTasks() {
	r.mu.Lock()
	excessCount := len(r.numberedTasks) - len(r.activeTasks) - maxEndedTasks
	r.mu.Unlock()
	if excessCount <= 0 && outputlog.DiskUsage() <= r.maxLogBytes {
		return
	}
	isLogInUse := map[*outputlog.Log]bool{}
	for _, t := range r.ListLiveTasks() {
		isLogInUse[t.Log] = true
	}
	endedTasks := slices.DeleteFunc(r.List(MatchAll), func(t *Task) bool { return isLogInUse[t.Log] })
	for i, t := range endedTasks {
		if i < excessCount || outputlog.DiskUsage() > r.maxLogBytes {
			t.Log.Discard()
			r.RemoveChildren(t)
		}
	}
	r.Remove(endedTasks[:max(min(excessCount, len(endedTasks)), 0)]...)
}
