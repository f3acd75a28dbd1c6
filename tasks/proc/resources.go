package proc

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// AddErrorHint appends a hint to an error that means resource exhaustion, and returns any other
// unchanged.
func AddErrorHint(err error) error {
	for errno, hint := range map[syscall.Errno]string{
		syscall.EMFILE: "terminate some tasks, or raise `ulimit -n` before starting cortex",
		syscall.ENFILE: "the system's file descriptor limit is reached; terminate some tasks",
		syscall.EAGAIN: "too many processes; terminate some tasks, or raise `ulimit -u`",
		syscall.ENOMEM: "terminate some tasks",
		syscall.E2BIG:  "the command or a variable is too long; pass it in a file",
	} {
		if errors.Is(err, errno) {
			return fmt.Errorf("%w: %s", errno, hint)
		}
	}
	return err
}

// CheckDescriptorReserve returns EMFILE if fd is among the highest descriptors that RLIMIT_NOFILE
// allows. Those are reserved for reading the process table when a task is killed.
func CheckDescriptorReserve(fd int) error {
	const reservedCount = 24
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(fd)+reservedCount > limit.Cur {
		return syscall.EMFILE
	}
	return nil
}

// OpenSocketPair returns a non-blocking local end and a blocking end for a child. Unlike
// pipes, sockets have no per-user quota.
func OpenSocketPair() (local, remote *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, AddErrorHint(err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	_ = syscall.SetNonblock(fds[0], true) // SetNonblock returns no error for an open socket
	local = os.NewFile(uintptr(fds[0]), "socket")
	remote = os.NewFile(uintptr(fds[1]), "socket")
	if err = CheckDescriptorReserve(fds[1]); err != nil {
		CloseFiles(local, remote)
		return nil, nil, AddErrorHint(err)
	}
	return local, remote, nil
}

// CloseFiles closes files and ignores errors. Any of them may be nil.
func CloseFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// PollDescriptor returns which of events are ready on fd, without blocking.
func PollDescriptor(fd int, events int16) (readyEvents int16) {
	request := []unix.PollFd{{Fd: int32(fd), Events: events}}
	for {
		if _, err := unix.Poll(request, 0); err != unix.EINTR {
			return request[0].Revents
		}
	}
}
