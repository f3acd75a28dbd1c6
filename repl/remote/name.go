package remote

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"cortex/tasks"
	"cortex/tasks/proc"
)

const (
	nameLockTimeout       = 2 * socketCheckInterval // the owner may have to recreate its socket
	nameLockRetryInterval = 20 * time.Millisecond
)

// IsSessionID reports whether selector has the form of a session ID, which no valid name has.
func IsSessionID(selector string) bool {
	isID, _ := regexp.MatchString(`^[0-9]+(-[a-z0-9]{5})?$`, selector) // the pattern is valid
	return isID
}

func isSessionName(selector string) bool { return tasks.ValidateName(selector) == nil }

// buildNameLockPath returns the directory that the session with name locks while it runs. Unlike
// that of a file, a directory's flock is local to one kernel on NFS: containers that share a home
// directory share the names, and hosts do not. It is never removed, as that would race with lockName.
func buildNameLockPath(name string) string {
	return filepath.Join(getSocketDirectory(), "../session-names", name)
}

// lockName returns a file with the lock of name, or EWOULDBLOCK if name is already locked.
func lockName(name string) (*os.File, error) {
	path := buildNameLockPath(name)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		proc.CloseFiles(lock)
		return nil, err
	}
	return lock, nil
}

// findSessionOrLockName returns the session with name or, if there is none, the lock of name.
// It waits up to nameLockTimeout for a session that has the lock but does not listen yet.
func findSessionOrLockName(name string) (session *SessionInfo, lock *os.File, err error) {
	if err := createSocketDirectory(); err != nil {
		return nil, nil, fmt.Errorf("session %s requires a socket: %w", name, err)
	}
	for deadline := time.Now().Add(nameLockTimeout); ; time.Sleep(nameLockRetryInterval) {
		session, probeErr := findSession(name)
		if session != nil {
			return session, nil, nil
		}
		lock, err := lockName(name)
		switch {
		case err == nil:
			return nil, lock, nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, nil, fmt.Errorf("cannot lock the session name %s: %w", name, err)
		case time.Now().After(deadline):
			return nil, nil, errors.Join(
				fmt.Errorf("session %s exists but has not responded within %v; resume it, or use another name", name, nameLockTimeout), probeErr)
		}
	}
}
