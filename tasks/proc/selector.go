package proc

import (
	"slices"
	"syscall"

	"cortex/tasks/environ"
)

// MarkerName is the environment variable whose value identifies a process's run.
const MarkerName = "CORTEX_TASK"

func readMarker(pid int) string { return environ.Get(ReadEnvironment(pid), MarkerName) }

// SelectorKind is the relation between a Selector's leader and the processes that it matches.
type SelectorKind int

// The kinds of Selector.
const (
	// SelectTree matches the leader, its session and their descendants.
	SelectTree SelectorKind = iota
	// SelectChildren is for a leader that serves many tasks in turn, such as a shell. It
	// matches the trees started in its session after Since, but not the leader.
	SelectChildren
	// SelectLeader matches only the leader.
	SelectLeader
	// SelectOrphans matches the trees in Group that have Marker and whose parent has exited.
	SelectOrphans
)

// A Selector describes processes of one task. A task may have several.
type Selector struct {
	Kind   SelectorKind
	Leader ID
	// Since and Until bound the time in which Leader executed the task. After Until, it
	// serves other tasks, or its pid may have been reused. A zero Until is no bound.
	Since, Until ID
	// Group, if not 0, is the process group to match instead of Leader's session.
	Group int
	// ExcludedGroups are the process groups of jobs that have become other tasks.
	ExcludedGroups []int
	// Marker is the value of MarkerName in the task's processes.
	Marker string
	// IncludesNohup is set if ignoring SIGHUP does not let a process outlive cortex.
	IncludesNohup bool
	// StopSignal, if not 0, replaces SIGTERM in Terminate.
	StopSignal syscall.Signal `json:",omitempty"`
}

// A Filter reports whether to include p, which is in the tree of root, matched by s.
type Filter func(s Selector, root, p Process) bool

// MatchAll is the Filter that includes every process.
func MatchAll(Selector, Process, Process) bool { return true }

// IsOnTerminal is the Filter that excludes processes in another session than root.
func IsOnTerminal(_ Selector, root, p Process) bool { return p.Session == root.Session }

// DependsOnTerminal is like IsOnTerminal, but also excludes processes under nohup.
func DependsOnTerminal(s Selector, root, p Process) bool {
	return IsOnTerminal(s, root, p) && (s.IncludesNohup || !p.IsNohup())
}

// SelectMembers returns the live processes of selectors, parents first.
func (t *Table) SelectMembers(selectors []Selector) []Process { return t.Select(selectors, MatchAll) }

// Select returns the processes of selectors, parents first. It skips each process that filter
// rejects, together with its descendants.
func (t *Table) Select(selectors []Selector, filter Filter) (processes []Process) {
	isVisited := map[int]bool{}
	var leaders []Process
	var addTree func(s Selector, root, p Process)
	addTree = func(s Selector, root, p Process) {
		if isVisited[p.Pid] || !filter(s, root, p) || t.isExcluded(s, p) {
			return
		}
		isVisited[p.Pid] = true
		processes = append(processes, p)
		for _, child := range t.byParent[p.Pid] {
			addTree(s, root, child)
		}
	}
	for _, s := range selectors {
		for _, root := range t.findRoots(s) {
			if s.Kind == SelectLeader {
				leaders = append(leaders, root)
			} else {
				addTree(s, root, root)
			}
		}
	}
	for _, p := range leaders {
		if !isVisited[p.Pid] {
			processes = append(processes, p)
		}
	}
	return processes
}

func (t *Table) isExcluded(s Selector, p Process) bool {
	for ; len(s.ExcludedGroups) > 0 && p.Pid != 0 && p.Pid != s.Leader.Pid; p = t.byPid[p.Parent] {
		if slices.Contains(s.ExcludedGroups, p.Pid) || slices.Contains(s.ExcludedGroups, p.Group) {
			return true
		}
	}
	return false
}

// findRoots returns the roots of the process trees of s. None can be older than the leader. A
// selector without a leader matches nothing, since session 0 belongs to init and the kernel.
func (t *Table) findRoots(s Selector) []Process {
	if s.Leader.Pid <= 1 {
		return nil
	}
	return slices.DeleteFunc(t.findRootCandidates(s), func(p Process) bool { return p.StartTime < s.Leader.StartTime || p.Pid <= 1 })
}

func (t *Table) findRootCandidates(s Selector) (roots []Process) {
	leader, isAlive := t.byPid[s.Leader.Pid]
	if isAlive && leader.ID != s.Leader {
		return nil // a pid is reused only once its session and group are empty
	}
	if s.Kind == SelectOrphans {
		return slices.DeleteFunc(slices.Clone(t.indexGroupRoots(s.Group)[s.Marker]), func(p Process) bool { return p.ID == s.Leader })
	}
	if s.Kind != SelectChildren && s.Until != (ID{}) && !slices.ContainsFunc(t.bySession[s.Leader.Pid], func(p Process) bool {
		return !p.startedAfter(s.Until) || readMarker(p.Pid) == s.Marker
	}) {
		return nil
	}
	if isAlive && s.Kind != SelectChildren {
		roots = append(roots, leader)
	}
	if s.Kind == SelectLeader {
		return roots
	}
	if s.Group != 0 {
		return append(roots, slices.DeleteFunc(slices.Clone(t.byGroup[s.Group]), func(p Process) bool {
			return s.Kind == SelectChildren && p.Session != s.Leader.Pid
		})...)
	}
	for _, p := range t.bySession[s.Leader.Pid] {
		if p.Pid != s.Leader.Pid && (s.Kind != SelectChildren || t.isStartedBy(s, p)) {
			roots = append(roots, p)
		}
	}
	return roots
}

// isStartedBy reports whether p is the root of a tree that the task of s started, in a session
// that several tasks have used.
func (t *Table) isStartedBy(s Selector, p Process) bool {
	if !p.startedAfter(s.Since) {
		return false
	}
	isInTimeRange := func(p Process) bool { return s.Until == ID{} || !p.startedAfter(s.Until) }
	if p.Parent == s.Leader.Pid {
		return isInTimeRange(p)
	}
	if t.byPid[p.Parent].Session == p.Session {
		return false // it belongs to its parent's tree
	}
	if marker := readMarker(p.Pid); marker != "" {
		return marker == s.Marker
	}
	if p.Group == s.Leader.Pid {
		return isInTimeRange(p)
	}
	peers := t.byGroup[p.Group]
	return slices.ContainsFunc(peers, isInTimeRange) && !slices.ContainsFunc(peers, func(peer Process) bool { return !peer.startedAfter(s.Since) })
}

// findDaemons returns the processes that have the marker of one of selectors, but have left
// its session and process tree.
func (t *Table) findDaemons(selectors []Selector) (daemons []Process) {
	for _, s := range selectors {
		if s.Marker == "" || s.Leader.Pid <= 1 {
			continue
		}
		for _, p := range t.byMarker()[s.Marker] {
			if p.Session != s.Leader.Pid && readMarker(p.Parent) != s.Marker && !slices.Contains(daemons, p) {
				daemons = append(daemons, p)
			}
		}
	}
	return daemons
}
