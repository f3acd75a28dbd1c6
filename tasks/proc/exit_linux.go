//go:build !portable

package proc

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// OpenPidfd returns a pidfd for ReadExitStatus, or nil if pid has been reaped or the kernel refuses.
func OpenPidfd(pid int) *os.File {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), "pidfd")
}

// sleepUntilExit sleeps for timeout, but returns as soon as id exits if the kernel provides a pidfd.
func sleepUntilExit(id ID, timeout time.Duration) {
	fd, err := unix.PidfdOpen(id.Pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		if err != unix.ESRCH {
			time.Sleep(timeout)
		}
		return
	}
	pidfd := os.NewFile(uintptr(fd), "pidfd")
	defer CloseFiles(pidfd)
	conn, _ := pidfd.SyscallConn()                             // fails only for a nil file
	_ = pidfd.SetReadDeadline(time.Now().Add(timeout))         // a pidfd is pollable
	_ = conn.Read(func(uintptr) bool { return !id.IsAlive() }) // fails at the deadline
}

// ReadExitStatus returns the exit status, as in $?, of the process of pidfd, which need not be a
// child. ok is false until the process has been reaped, if pidfd is nil, and before Linux 6.15.
func ReadExitStatus(pidfd *os.File) (status int, ok bool) {
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	if unix.IoctlPidfdInfo(int(pidfd.Fd()), &info) != nil || info.Mask&unix.PIDFD_INFO_EXIT == 0 {
		return 0, false
	}
	return convertWaitStatus(syscall.WaitStatus(info.Exit_code)), true
}
