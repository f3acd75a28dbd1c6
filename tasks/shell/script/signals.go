package script

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/chanutil"
)

// SignalGroup sends sig to bash's process group, as a terminal would.
func (s *Script) SignalGroup(sig syscall.Signal) {
	if !chanutil.IsClosed(s.Process.Exited) {
		_ = syscall.Kill(-s.Process.Pid, sig) // the group may have just exited
	}
}

// Terminate sends sig and SIGCONT to the process group, and SIGKILL to bash after gracePeriod.
func (s *Script) Terminate(sig syscall.Signal, gracePeriod time.Duration) {
	s.SignalGroup(sig)
	s.SignalGroup(syscall.SIGCONT)
	time.AfterFunc(gracePeriod, func() { _ = s.Process.Signal(syscall.SIGKILL) })
}

// HandleStop responds to sig having stopped bash, which has a separate process group so that
// it receives each signal once. For SIGTTIN and SIGTTOU, that group becomes the foreground
// group. If that fails, or for SIGTSTP, cortex also stops.
func (s *Script) HandleStop(sig syscall.Signal) {
	if sig == syscall.SIGSTOP {
		return
	}
	if sig == syscall.SIGTSTP || !swapForegroundGroup(syscall.Getpgrp(), s.Process.Pid) {
		s.RestoreForegroundGroup()
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // returns after SIGCONT
	}
	s.SignalGroup(syscall.SIGCONT)
}

// RestoreForegroundGroup returns the terminal to cortex, if HandleStop transferred it to bash.
func (s *Script) RestoreForegroundGroup() { swapForegroundGroup(s.Process.Pid, syscall.Getpgrp()) }

// swapForegroundGroup sets the terminal's foreground process group to newGroup if it is
// oldGroup. It reports whether newGroup is then in the foreground.
func swapForegroundGroup(oldGroup, newGroup int) bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(tty) }()
	if currentGroup, _ := unix.IoctlGetInt(tty, unix.TIOCGPGRP); currentGroup != oldGroup {
		return currentGroup == newGroup
	}
	signal.Ignore(syscall.SIGTTOU) // cortex may be in a background group
	return unix.IoctlSetPointerInt(tty, unix.TIOCSPGRP, newGroup) == nil
}
