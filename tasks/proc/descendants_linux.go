//go:build !portable

package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// IsSubreaper is whether every descendant of cortex remains one after its parent exits.
const IsSubreaper = true

// hasBecomeSubreaper is false in the watchdog, which selects the processes of another parent.
var hasBecomeSubreaper atomic.Bool

// becomeSubreaper makes cortex the parent of its orphaned descendants, which init may not reap.
func becomeSubreaper() {
	hasBecomeSubreaper.Store(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil)
}

// readDescendants returns this process and its descendants. isComplete is false if it is not a
// subreaper, if the kernel lacks CONFIG_PROC_CHILDREN, or if hidepid hides part of the tree.
func readDescendants() (processes []Process, isComplete bool) {
	if !hasBecomeSubreaper.Load() || unix.Access("/proc/thread-self/children", unix.R_OK) != nil {
		return nil, false
	}
	walker := treeWalker{isVisited: map[int]bool{}}
	walker.visitTree(os.Getpid())
	return walker.processes, !walker.hasHiddenProcess
}

// A treeWalker collects a process tree from /proc/PID/task/TID/children.
type treeWalker struct {
	processes        []Process
	isVisited        map[int]bool
	hasHiddenProcess bool
}

// visitTree adds pid and its descendants. It lists the children until two consecutive lists are equal,
// since a list may skip a child when another is reaped, and pid may inherit orphans during the walk.
func (w *treeWalker) visitTree(pid int) {
	const maxListCount = 10 // for a process that forks continuously
	w.isVisited[pid] = true
	p, isVisible := Lookup(pid)
	if !isVisible {
		w.hasHiddenProcess = w.hasHiddenProcess || IsHidden(pid)
		return
	}
	w.processes = append(w.processes, p)
	var previousChildren []int
	for range maxListCount {
		currentChildren := listChildren(p)
		if slices.Equal(currentChildren, previousChildren) {
			return
		}
		for _, child := range currentChildren {
			if !w.isVisited[child] {
				w.visitTree(child)
			}
		}
		previousChildren = currentChildren
	}
}

// listChildren returns the pids of the children of all threads of p.
func listChildren(p Process) (pids []int) {
	threadIDs := []string{strconv.Itoa(p.Pid)}
	if p.threadCount > 1 {
		threadIDs = listDirectory(formatProcPath(p.Pid, "task"))
	}
	for _, threadID := range threadIDs {
		for field := range strings.FieldsSeq(readProcFile(p.Pid, "task/"+threadID+"/children")) {
			pid, _ := strconv.Atoi(field) // every field is a number
			pids = append(pids, pid)
		}
	}
	return pids
}
