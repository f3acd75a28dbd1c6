package remote

import (
	"cmp"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"cortex/tasks/proc"
)

// isRunByStartupFile reports whether a session's bash runs this process from an rc file or
// PROMPT_COMMAND: it is on that bash's terminal, but has no task marker. A session started
// there would read the same file, and recurse.
func isRunByStartupFile() bool {
	if os.Getenv(SessionVariable) == "" || os.Getenv(proc.MarkerName) != "" {
		return false
	}
	leaderPID, _ := unix.Getsid(0) // Getsid returns no error for the calling process
	leader, found := proc.Lookup(leaderPID)
	return found && strings.Contains(proc.ReadCommandLine(leader.Parent), SessionFlag)
}

// isNestedIn reports whether this process runs in a session whose client descends from
// target. Attaching target would then connect each session's output to the other.
func isNestedIn(target *SessionInfo) bool {
	if currentID := os.Getenv(SessionVariable); currentID == "" || currentID == target.ID {
		return false // target rejects its descendants itself
	}
	sessions, _ := ListSessions() // an unresponsive session is treated as detached
	clientPIDs := map[int]int{}   // by session pid
	for _, session := range sessions {
		if session.Attached {
			clientPIDs[session.pid] = session.ClientPID
		}
	}
	return hasAncestor(os.Getppid(), target.pid, clientPIDs)
}

// hasAncestor reports whether ancestorPID is pid or one of its ancestors. parentOverrides
// maps a pid to a substitute parent; each entry is deleted when used, so cycles terminate.
func hasAncestor(pid, ancestorPID int, parentOverrides map[int]int) bool {
	for pid > 1 {
		if pid == ancestorPID {
			return true
		}
		process, _ := proc.Lookup(pid) // Parent is 0 if pid has exited
		parentPID := cmp.Or(parentOverrides[pid], process.Parent)
		delete(parentOverrides, pid)
		pid = parentPID
	}
	return false
}
