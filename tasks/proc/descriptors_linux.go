//go:build !portable

package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ListDescriptors returns the open descriptors of pid by number, or nil if they cannot be read.
func ListDescriptors(pid int) map[int]Descriptor {
	entries, err := os.ReadDir(formatProcPath(pid, "fd"))
	if err != nil {
		return nil
	}
	descriptors := map[int]Descriptor{}
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name()) // every name is a number
		if descriptor, isOpen := readDescriptor(pid, fd); isOpen {
			descriptors[fd] = descriptor
		}
	}
	return descriptors
}

func readDescriptor(pid, fd int) (descriptor Descriptor, isOpen bool) {
	var stat unix.Stat_t
	if unix.Stat(formatProcPath(pid, "fd/"+strconv.Itoa(fd)), &stat) != nil {
		return Descriptor{}, false
	}
	flags, isOpen := readOctalField(pid, "fdinfo/"+strconv.Itoa(fd), "flags")
	file := FileIdentity{Device: stat.Dev, Inode: stat.Ino, SpecialDevice: stat.Rdev, AccessMode: flags & (unix.O_ACCMODE | unix.O_APPEND)}
	return Descriptor{File: file, CloseOnExec: flags&unix.O_CLOEXEC != 0}, isOpen
}

// readOctalField parses the field name of fileName in /proc/pid.
func readOctalField(pid int, fileName, name string) (value int, ok bool) {
	_, text, _ := strings.Cut(readProcFile(pid, fileName), "\n"+name+":\t")
	text, _, _ = strings.Cut(text, "\n")
	number, err := strconv.ParseInt(text, 8, 32)
	return int(number), err == nil
}

// CopyDescriptor returns a file that shares the open file description of fd in pid. It returns
// nil if fd does not refer to expected, or if the kernel refuses pidfd_getfd.
func CopyDescriptor(pid, fd int, expected FileIdentity) *os.File {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(pidfd) }()
	duplicateFd, err := unix.PidfdGetfd(pidfd, fd, 0)
	if err != nil {
		return nil
	}
	if actual, _ := readDescriptor(os.Getpid(), duplicateFd); actual.File != expected {
		_ = unix.Close(duplicateFd)
		return nil
	}
	return os.NewFile(uintptr(duplicateFd), fmt.Sprintf("descriptor %d", fd))
}

// ReadUmask returns the file mode creation mask of pid.
func ReadUmask(pid int) (mask int, ok bool) { return readOctalField(pid, "status", "Umask") }

// ReadLimits returns a function that gives another process the current resource limits of pid.
func ReadLimits(pid int) (applyLimits func(targetPid int)) {
	limits := map[int]*unix.Rlimit{}
	for resource := range unix.RLIMIT_RTTIME + 1 {
		if limit := new(unix.Rlimit); unix.Prlimit(pid, resource, nil, limit) == nil {
			limits[resource] = limit
		}
	}
	return func(targetPid int) {
		for resource, limit := range limits {
			_ = unix.Prlimit(targetPid, resource, limit, nil) // fails if targetPid has exited
		}
	}
}
