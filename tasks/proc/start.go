package proc

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"cortex/tasks/chanutil"
)

// A Command describes a child process. It leads a new session, or a new process group if
// SameSession is set.
type Command struct {
	Args        []string
	Path        string // found from Args[0] and Env if empty
	Env         []string
	Dir         string
	Files       map[int]*os.File // keyed by descriptor; a nil file closes it, and omitted descriptors are inherited
	Terminal    bool             // descriptor 2 becomes its controlling terminal
	SameSession bool
}

// A Child is a process that cortex started.
type Child struct {
	ID
	Exited  chan struct{}
	Stopped chan syscall.Signal
	Status  int  // the exit status in the shell's convention; valid after Exited
	Killed  bool // a signal terminated the process; valid after Exited
}

var (
	// startLock is held for reading from a fork until its pid is in children.
	startLock sync.RWMutex
	children  = struct {
		sync.Mutex
		byPid map[int]*Child
	}{byPid: map[int]*Child{}}
	startReaper = sync.OnceValue(func() chan os.Signal {
		becomeSubreaper()
		changed := make(chan os.Signal, 1)
		signal.Notify(changed, syscall.SIGCHLD)
		go func() {
			for range changed {
				reapChildren()
			}
		}()
		return changed
	})
)

// Start starts a child. One goroutine reaps all children, whereas os/exec would block a thread
// for each.
func Start(cmd Command) (*Child, error) {
	wakeReaper := startReaper()
	startLock.RLock()
	defer startLock.RUnlock()
	pid, err := StartUntracked(cmd)
	if err != nil {
		return nil, err
	}
	p, isRunning := Lookup(pid)
	if !isRunning {
		p.StartTime = selfID().StartTime // a lower bound for its descendants that matches no later process
	}
	child := TrackChild(ID{pid, p.StartTime})
	chanutil.TrySend(wakeReaper, os.Signal(syscall.SIGCHLD))
	return child, nil
}

// StartUntracked starts a process without waiting for it or reporting its status.
func StartUntracked(cmd Command) (pid int, err error) {
	if cmd.Path == "" {
		cmd.Path, err = LookPath(cmd.Args[0], cmd.Env, cmd.Dir)
		if err != nil {
			return 0, err
		}
	}
	pid, err = syscall.ForkExec(cmd.Path, cmd.Args, &syscall.ProcAttr{
		Dir: cmd.Dir, Env: cmd.Env, Files: listDescriptors(cmd.Files),
		Sys: &syscall.SysProcAttr{Setsid: !cmd.SameSession, Setpgid: cmd.SameSession, Setctty: cmd.Terminal, Ctty: 2},
	})
	if err == nil {
		return pid, nil
	}
	if _, statErr := os.Stat(cmp.Or(cmd.Dir, "/")); statErr != nil {
		return 0, fmt.Errorf("the working directory %s no longer exists; cd to another directory", cmd.Dir)
	}
	return 0, fmt.Errorf("cannot start %s: %w", cmd.Args[0], AddErrorHint(err))
}

// TrackChild returns a Child that reports the exit of id, provided that cortex is then its parent,
// as it is for orphans on Linux. Only Start may track a newly forked child.
func TrackChild(id ID) *Child {
	child := &Child{ID: id, Exited: make(chan struct{}), Stopped: make(chan syscall.Signal, 1)}
	children.Lock()
	defer children.Unlock()
	children.byPid[id.Pid] = child
	return child
}

// inheritedDescriptors marks the low descriptors that cortex inherited and passes on. It is computed at
// start-up, since later a new socket may briefly lack FD_CLOEXEC.
var inheritedDescriptors = func() (open [20]bool) {
	for fd := range open {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		open[fd] = err == nil && flags&unix.FD_CLOEXEC == 0
	}
	return open
}()

func listDescriptors(files map[int]*os.File) (descriptors []uintptr) {
	const closedDescriptor = ^uintptr(0)
	listedCount := 0
	for fd := 0; listedCount < len(files); fd++ {
		source := closedDescriptor
		if file, ok := files[fd]; ok {
			source = file.Fd() // a nil file returns -1, which closes the descriptor in the child
			listedCount++
		} else if fd < len(inheritedDescriptors) && inheritedDescriptors[fd] {
			source = uintptr(fd)
		}
		descriptors = append(descriptors, source)
	}
	return descriptors
}

func reapChildren() {
	for _, target := range listWaitTargets() {
		for {
			var status syscall.WaitStatus
			pid, _ := syscall.Wait4(target, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
			if pid <= 0 {
				break
			}
			if !deliverStatus(pid, status) { // an orphan, or a child that Start has not yet tracked
				startLock.Lock()
				deliverStatus(pid, status)
				startLock.Unlock()
			}
		}
	}
}

func deliverStatus(pid int, status syscall.WaitStatus) bool {
	children.Lock()
	defer children.Unlock()
	child, isTracked := children.byPid[pid]
	switch {
	case !isTracked:
	case status.Stopped():
		chanutil.TrySend(child.Stopped, status.StopSignal())
	default:
		child.Status = convertWaitStatus(status)
		child.Killed = status.Signaled()
		delete(children.byPid, pid)
		close(child.Exited)
	}
	return isTracked
}

// convertWaitStatus returns the value of $? for status.
func convertWaitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
