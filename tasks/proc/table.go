package proc

import (
	"slices"
	"sync"
	"time"
	"weak"
)

// A Table is a snapshot of the processes that a Selector can match.
type Table struct {
	readAt    time.Time
	byPid     map[int]Process
	byParent  map[int][]Process
	byGroup   map[int][]Process
	bySession map[int][]Process
	byMarker  func() map[string][]Process
	// groupRootIndexes maps a process group to the func() that caches its indexGroupRoots.
	groupRootIndexes sync.Map
}

var tableCache struct {
	sync.Mutex
	table weak.Pointer[Table] // only concurrent callers can reuse it
}

// ReadTable reads the descendants of cortex where the platform can list them, and otherwise all
// processes. Concurrent callers share one read, so that killing a thousand tasks costs little
// more than killing one.
func ReadTable() *Table {
	requestedAt := time.Now()
	tableCache.Lock()
	defer tableCache.Unlock()
	if table := tableCache.table.Value(); table != nil && !table.readAt.Before(requestedAt) {
		return table
	}
	readAt := time.Now()
	processes, isComplete := readDescendants()
	if !isComplete {
		processes = readAllProcesses()
	}
	table := newTable(processes)
	table.readAt = readAt
	tableCache.table = weak.Make(table)
	return table
}

// newTable indexes processes, except zombies and those that MarkInternal has marked.
func newTable(processes []Process) *Table {
	t := &Table{
		byPid:     make(map[int]Process, len(processes)),
		byParent:  map[int][]Process{},
		byGroup:   map[int][]Process{},
		bySession: map[int][]Process{},
	}
	for _, p := range processes {
		if _, isInternal := internalProcesses.Load(p.ID); isInternal || p.isZombie || p.Pid == 0 {
			continue
		}
		t.byPid[p.Pid] = p
		t.byParent[p.Parent] = append(t.byParent[p.Parent], p)
		t.byGroup[p.Group] = append(t.byGroup[p.Group], p)
		t.bySession[p.Session] = append(t.bySession[p.Session], p)
	}
	t.byMarker = sync.OnceValue(t.indexOrphansByMarker)
	return t
}

// indexOrphansByMarker groups by marker the processes whose session differs from their
// parent's. Only those can be daemons.
func (t *Table) indexOrphansByMarker() map[string][]Process {
	processesByMarker := map[string][]Process{}
	for _, p := range t.byPid {
		if p.Session != t.byPid[p.Parent].Session && p.startedAfter(selfID()) {
			marker := readMarker(p.Pid)
			processesByMarker[marker] = append(processesByMarker[marker], p)
		}
	}
	return processesByMarker
}

// SelectWorkers returns the result of SelectMembers, and also each shell or interpreter that
// is executing the task.
func (t *Table) SelectWorkers(selectors []Selector) []Process {
	for _, s := range selectors {
		if s.Kind == SelectChildren && s.Group == 0 {
			selectors = append(slices.Clip(selectors), Selector{Leader: s.Leader, Kind: SelectLeader})
		}
	}
	return t.SelectMembers(selectors)
}

// SumUsage returns the total resource usage of processes.
func SumUsage(processes []Process) (total Usage) {
	for _, p := range processes {
		usage := readUsage(p)
		total.CPU += usage.CPU
		total.Memory += usage.Memory
	}
	return total
}

// FindAwaitedChild returns the newest child of pid if pid is known to be blocked in wait4, and
// otherwise the zero Process.
func FindAwaitedChild(pid int) (newestChild Process) {
	if !isWaitingForChild(pid) {
		return Process{}
	}
	for _, child := range ReadTable().byParent[pid] {
		if child.startedAfter(newestChild.ID) {
			newestChild = child
		}
	}
	return newestChild
}

// indexGroupRoots groups by marker the processes in group whose parent is not in group. It reads each
// marker once, since every job of a script has a selector for the same group.
func (t *Table) indexGroupRoots(group int) map[string][]Process {
	getIndex, _ := t.groupRootIndexes.LoadOrStore(group, sync.OnceValue(func() map[string][]Process {
		processesByMarker := map[string][]Process{}
		for _, p := range t.byGroup[group] {
			if t.byPid[p.Parent].Group != group {
				marker := readMarker(p.Pid)
				processesByMarker[marker] = append(processesByMarker[marker], p)
			}
		}
		return processesByMarker
	}))
	return getIndex.(func() map[string][]Process)()
}
