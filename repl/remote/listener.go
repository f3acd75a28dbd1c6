package remote

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// createSocket creates a session's listening socket with the ID preferredID, or with a random suffix if a socket
// has that ID: containers that share a home directory can have equal pids and hostnames.
func createSocket(preferredID string) (id string, socket *net.UnixListener, err error) {
	id = preferredID
	socket, err = bindSocket(id)
	if errors.Is(err, syscall.EADDRINUSE) {
		pid, _, _ := strings.Cut(id, "-")
		id = pid + "-" + strings.ToLower(rand.Text()[:5])
		socket, err = bindSocket(id)
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot create a socket in %s: %w", getSocketDirectory(), err)
	}
	return id, socket, nil
}

// bindSocket returns EADDRINUSE if a socket of any hostname has id. It checks after
// binding, so two sessions that start concurrently cannot both keep that ID.
func bindSocket(id string) (*net.UnixListener, error) {
	path := buildSocketPath(id)
	socket, err := listenUnix(path)
	if paths, _ := listSockets(id); err == nil && len(paths) > 1 {
		return nil, errors.Join(syscall.EADDRINUSE, os.Remove(path), socket.Close())
	}
	return socket, err
}

// createSocketFile creates the listening socket of the session with pid, for its adoptSocket.
func createSocketFile(pid int) (id string, file *os.File, err error) {
	if err := createSocketDirectory(); err != nil {
		return "", nil, err
	}
	id, socket, err := createSocket(strconv.Itoa(pid))
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = socket.Close() }() // the duplicate keeps the socket open
	file, err = socket.File()
	return id, file, err
}

// A listener owns a session's socket file and the lock of its name. It never replaces or removes
// the file of another session.
type listener struct {
	serve func(conn *connection, id string) error // see runAcceptLoop
	name  string                                  // requested with --session, or empty

	mu       sync.Mutex
	id       string
	socket   *net.UnixListener
	fileInfo fs.FileInfo // describes the socket's file; nil if the file was removed
	closed   bool
	nameLock *os.File // nil while another session has name
}

// Listen creates the session's socket unless its file exists, and returns the ID in its name. That
// changes if another session took the ID while the file was missing. After Close, it returns net.ErrClosed.
func (l *listener) Listen() (id string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return l.id, net.ErrClosed
	}
	if err := createSocketDirectory(); err != nil {
		return l.id, err
	}
	l.renewNameLock()
	if l.findBoundPath() != "" {
		return l.id, nil
	}
	l.unbind()
	id, socket, err := createSocket(l.id)
	if err == nil {
		l.startAccepting(id, socket)
	}
	return l.id, err
}

// adoptSocket serves and closes file, which createSocketFile has returned with id.
func (l *listener) adoptSocket(id string, file *os.File) {
	defer proc.CloseFiles(file)
	// On Linux, clients see the pid of the last process that has called listen.
	pty.WithDescriptor(file, func(fd int) { _ = unix.Listen(fd, unix.SOMAXCONN) })
	socket, _ := net.FileListener(file) // after an error, Listen creates another socket
	if unixSocket, isUnix := socket.(*net.UnixListener); isUnix {
		l.startAccepting(id, unixSocket)
	}
}

func (l *listener) startAccepting(id string, socket *net.UnixListener) {
	l.id = id
	l.socket = socket
	l.fileInfo, _ = os.Lstat(buildSocketPath(id))
	go runAcceptLoop(socket, func(conn *connection) error { return l.serve(conn, id) })
}

// renewNameLock locks l.name again if the locked directory was removed.
func (l *listener) renewNameLock() {
	if l.name == "" {
		return
	}
	lockInfo, _ := l.nameLock.Stat() // nil if l.nameLock is nil
	if pathInfo, _ := os.Stat(buildNameLockPath(l.name)); !os.SameFile(lockInfo, pathInfo) {
		proc.CloseFiles(l.nameLock)
		l.nameLock, _ = lockName(l.name) // the next call retries
	}
}

// GetName returns the session's name. It is empty for an unnamed session, and while another
// session has the name, which it took when the name's lock was missing.
func (l *listener) GetName() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.nameLock == nil {
		return ""
	}
	return l.name
}

// findBoundPath returns the path of the socket's file, or "" if that was removed or replaced.
func (l *listener) findBoundPath() string {
	isBound := func(path string) bool {
		info, _ := os.Lstat(path) // nil on error, which os.SameFile never matches
		return os.SameFile(info, l.fileInfo)
	}
	if path := buildSocketPath(l.id); isBound(path) {
		return path
	}
	paths, _ := listSockets(l.id) // the hostname may have changed
	if index := slices.IndexFunc(paths, isBound); index >= 0 {
		return paths[index]
	}
	return ""
}

func (l *listener) unbind() {
	if l.socket != nil {
		_ = os.Remove(l.findBoundPath()) // the file may be missing
		_ = l.socket.Close()
		l.socket = nil
		l.fileInfo = nil
	}
}

// Close closes and removes the socket. Established connections remain open.
func (l *listener) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unbind()
	proc.CloseFiles(l.nameLock)
	l.nameLock = nil
	l.closed = true
}
