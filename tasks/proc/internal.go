package proc

import (
	"sync"
	"syscall"
)

// internalProcesses is the set of IDs that MarkInternal has marked.
var internalProcesses sync.Map

// MarkInternal omits id from every Table until it has exited, so that no Selector matches it, even
// between a SIGKILL and its exit. The process must have no children, and must exit by itself when
// cortex does.
func MarkInternal(id ID) {
	for markedID := range internalProcesses.Range {
		if !markedID.(ID).IsAlive() {
			internalProcesses.Delete(markedID)
		}
	}
	internalProcesses.Store(id, true)
}

// KillInternalProcesses sends SIGKILL to the processes that MarkInternal has marked.
func KillInternalProcesses() {
	for id := range internalProcesses.Range {
		_ = id.(ID).Signal(syscall.SIGKILL) // fails if the process has already exited
	}
}
