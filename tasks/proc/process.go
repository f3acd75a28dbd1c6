// Package proc starts processes, finds the ones that belong to a task, and
// terminates them, even after cortex itself has crashed.
package proc

import (
	"fmt"
	"sync"
	"syscall"
	"time"
)

// An ID identifies one process permanently: a reused pid has a later StartTime.
type ID struct {
	Pid       int
	StartTime int64 // on the clock of Now
}

// startedAfter reports whether id started after other. If their StartTime is equal, it compares the
// pids; a pid difference too large for one clock tick means that the pids have wrapped around.
func (id ID) startedAfter(other ID) bool {
	const wraparoundThreshold = 1 << 14
	if id.StartTime != other.StartTime {
		return id.StartTime > other.StartTime
	}
	pidDifference := id.Pid - other.Pid
	return pidDifference > 0 && pidDifference < wraparoundThreshold || pidDifference < -wraparoundThreshold
}

// Inspect rereads the process, and reports whether it is running and not a zombie.
func (id ID) Inspect() (p Process, isRunning bool) {
	p, ok := Lookup(id.Pid)
	return p, ok && p.ID == id && !p.isZombie
}

// IsAlive reports whether the process still runs.
func (id ID) IsAlive() bool {
	_, isRunning := id.Inspect()
	return isRunning
}

// IsStopped reports whether the process is stopped now.
func (id ID) IsStopped() bool {
	p, isRunning := id.Inspect()
	return isRunning && p.isStopped
}

// Signal sends sig, or returns ESRCH if the pid now belongs to another process.
func (id ID) Signal(sig syscall.Signal) error {
	if p, ok := Lookup(id.Pid); !ok || p.ID != id || id.Pid <= 1 {
		return syscall.ESRCH
	}
	return syscall.Kill(id.Pid, sig)
}

var selfID = sync.OnceValue(func() ID {
	p, _ := Lookup(syscall.Getpid())
	return p.ID
})

// A Process is one row of the system's process table.
type Process struct {
	ID
	Parent, Group, Session int
	IsRunnable             bool // known not to be sleeping
	IgnoresInterrupt       bool
	IsForkOnly             bool // it has not called exec since its fork
	Name                   string

	ignoresHangUp bool // the process ignores SIGHUP, but not SIGTERM
	isStopped     bool
	isZombie      bool
	threadCount   int
	usage         Usage
}

// IsNohup reports whether p has the attributes that nohup(1) sets: it ignores SIGHUP, and its
// standard output is not a terminal.
func (p Process) IsNohup() bool { return p.ignoresHangUp && !writesToTerminal(p.Pid) }

// HiddenName describes a process that the system hides from cortex.
const HiddenName = "another user's process"

// IsHidden reports whether pid exists although the process table omits it, as under hidepid.
func IsHidden(pid int) bool {
	_, isVisible := Lookup(pid)
	return pid > 1 && !isVisible && syscall.Kill(pid, 0) != syscall.ESRCH
}

// RemainsHidden reports whether pid is still hidden after 200 ms, which lets it exit on
// SIGHUP.
func RemainsHidden(pid int) bool {
	for range 20 {
		if !IsHidden(pid) {
			return false
		}
		time.Sleep(10 * time.Millisecond)
	}
	return true
}

// GroupExists reports whether the process group has a member, even a hidden one.
func GroupExists(group int) bool { return group > 1 && syscall.Kill(-group, 0) != syscall.ESRCH }

// IsStarting reports whether p has not yet called exec, and either was forked within the last
// 200 ms or is still waiting for its first tick of CPU time.
func (p Process) IsStarting() bool {
	if !p.IsForkOnly {
		return false
	}
	isRecent := time.Duration(Now().StartTime-p.StartTime)*tick <= 200*time.Millisecond
	return isRecent || p.IsRunnable && p.usage.CPU == 0
}

func (p Process) String() string { return fmt.Sprintf("%s (pid %d)", p.Name, p.Pid) }

// Usage is the resource consumption of a set of processes.
type Usage struct {
	CPU    time.Duration // including reaped children
	Memory uint64        // resident bytes
}
