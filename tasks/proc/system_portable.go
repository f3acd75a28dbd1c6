//go:build !linux || portable

package proc

import (
	"encoding/binary"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

const portable = true

// CanInspectPipes is whether InspectStdinPipe works on this platform.
const CanInspectPipes = false

func readUsage(p Process) Usage {
	handle := newHandle(p.Pid)
	if times, err := handle.TimesWithContext(gopsutilContext); err == nil {
		p.usage.CPU = time.Duration((times.User + times.System) * float64(time.Second))
	}
	if memory, err := handle.MemoryInfoWithContext(gopsutilContext); err == nil {
		p.usage.Memory = memory.RSS
	}
	return p.usage
}

// parseProcargsEnvironment extracts the environment from macOS's kern.procargs2: argc,
// the executable's path, NUL padding, then the NUL-terminated arguments and variables.
func parseProcargsEnvironment(procargs []byte) []string {
	var argc uint32
	offset, err := binary.Decode(procargs, binary.NativeEndian, &argc)
	if err != nil {
		return nil
	}
	_, afterPath, _ := strings.Cut(string(procargs[offset:]), "\x00")
	entries := strings.Split(strings.TrimLeft(afterPath, "\x00"), "\x00")
	entries = entries[min(int(argc), len(entries)):]
	return entries[:max(slices.Index(entries, ""), 0)]
}

func writesToTerminal(int) bool { return false }

func isWaitingForChild(int) bool { return false }

// IsPolling returns false, since this platform does not report it.
func IsPolling(int) bool { return false }

// IsReadingScript assumes that a bash without children is reading its script.
func IsReadingScript(pid int) bool { return len(ReadTable().byParent[pid]) == 0 }

// InspectStdinPipe reports no pipe, since this platform cannot inspect one.
func InspectStdinPipe(int) (unreadByteCount int, isClosed bool) { return 0, false }

// IsSubreaper is whether every descendant of cortex remains one after its parent exits.
const IsSubreaper = false

func becomeSubreaper() {}

// readDescendants fails, since orphans leave the process tree on this platform.
func readDescendants() (processes []Process, isComplete bool) { return nil, false }

// listWaitTargets returns the pid arguments for wait4. It lists each tracked child, since
// gopsutil waits for its own.
func listWaitTargets() []int {
	children.Lock()
	defer children.Unlock()
	return slices.Collect(maps.Keys(children.byPid))
}

// Executable returns the path of this program.
func Executable() string {
	path, _ := os.Executable() // on failure, Start reports an error
	return path
}
