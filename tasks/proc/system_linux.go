//go:build !portable

package proc

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const portable = false

// CanInspectPipes is whether InspectStdinPipe works on this platform.
const CanInspectPipes = true

func readUsage(p Process) Usage { return p.usage }

func writesToTerminal(pid int) bool {
	output, _ := os.Readlink(formatProcPath(pid, "fd/1"))
	return strings.HasPrefix(output, "/dev/pts/") || strings.HasPrefix(output, "/dev/tty")
}

// IsPolling reports whether pid is blocked in select, poll or epoll.
func IsPolling(pid int) bool {
	function := readProcFile(pid, "wchan")
	return strings.Contains(function, "poll") || strings.Contains(function, "select")
}

// isWaitingForChild reports whether pid is blocked in wait4.
func isWaitingForChild(pid int) bool { return readProcFile(pid, "wchan") == "do_wait" }

// IsReadingScript reports whether the bash with this pid is blocked reading its script, which
// is descriptor 255.
func IsReadingScript(pid int) bool {
	return strings.HasPrefix(readProcFile(pid, "syscall"), strconv.Itoa(unix.SYS_READ)+" 0xff ")
}

// InspectStdinPipe reports whether the standard input of pid is a pipe without writers, and
// how many bytes it still holds.
func InspectStdinPipe(pid int) (unreadByteCount int, isClosed bool) {
	if target, _ := os.Readlink(formatProcPath(pid, "fd/0")); !strings.HasPrefix(target, "pipe:") {
		return 0, false
	}
	fd, err := unix.Open(formatProcPath(pid, "fd/0"), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, false
	}
	defer func() { _ = unix.Close(fd) }()
	unreadByteCount, _ = unix.IoctlGetInt(fd, unix.TIOCINQ) // IoctlGetInt returns no error for a pipe
	return unreadByteCount, PollDescriptor(fd, unix.POLLIN)&unix.POLLHUP != 0
}

// listWaitTargets returns the pid arguments for wait4; -1 is any child.
func listWaitTargets() []int { return []int{-1} }

// Executable returns a path to this program that stays valid after an upgrade replaces its
// file.
func Executable() string { return "/proc/self/exe" }
