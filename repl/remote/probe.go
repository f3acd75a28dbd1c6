package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"cortex/tasks/proc"
)

const (
	responseTimeout = 4 * time.Second
	probeInterval   = time.Second // between the probes of monitorSession
)

var (
	errUnresponsive = errors.New("is not responding")
	errNoListener   = errors.New("no session listens on the socket")
)

// connectSession is dialSession with the errors of translateSocketError. It also fails if the session is stopped.
func connectSession(path string) (*connection, error) {
	conn, err := dialSession(path)
	if err != nil {
		return nil, translateSocketError(path, err)
	}
	if process, found := proc.Lookup(conn.peerPID); found && process.IsStopped() {
		conn.close()
		return nil, fmt.Errorf("session %s %w, because it is stopped; run kill -CONT %d to resume it",
			parseSessionID(path), errUnresponsive, conn.peerPID)
	}
	return conn, nil
}

// translateSocketError converts err, from the socket at path, to errNoListener or to an error for
// the user. It removes a stale socket of this host.
func translateSocketError(path string, err error) error {
	id := parseSessionID(path)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, syscall.EAGAIN): // EAGAIN: its listen backlog is full
		return fmt.Errorf("session %s %w; if its process is stopped, send it SIGCONT", id, errUnresponsive)
	case errors.Is(err, syscall.EPERM):
		return errors.New("this process may not use Unix sockets, as in an agent's sandbox; " +
			"run the command outside the sandbox, or allow them there")
	case errors.Is(err, syscall.ECONNREFUSED) && path == buildSocketPath(id):
		removeStaleSocket(path)
		return errNoListener
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, fs.ErrNotExist), errors.Is(err, io.EOF):
		return errNoListener
	}
	return fmt.Errorf("cannot connect to session %s: %w", id, err)
}

// probeSocket describes the session at path, or returns an error of connectSession.
func probeSocket(path string) (*SessionInfo, error) {
	conn, err := connectSession(path)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	info, err := requestSessionInfo(conn)
	if err != nil {
		return nil, translateSocketError(path, err)
	}
	info.path = path
	info.pid = conn.peerPID
	return info, nil
}

func requestSessionInfo(conn *connection) (*SessionInfo, error) {
	_ = conn.socket.SetDeadline(time.Now().Add(responseTimeout))         // sockets support deadlines
	_ = conn.send(Request{Version: ProtocolVersion, Kind: kindDescribe}) // on an error, receive fails too, or reads a rejection
	var reply Reply
	err := conn.receive(&reply)
	if err == nil && reply.Session == nil {
		err = errors.New(reply.Message)
	}
	return reply.Session, err
}

// ListSessions returns the user's responsive sessions, oldest first. err describes the others.
func ListSessions() (sessions []*SessionInfo, err error) { return probeSessions("") }

// probeSessions is ListSessions for the sessions with id, or for all if id is empty.
func probeSessions(id string) ([]*SessionInfo, error) {
	paths, err := listSockets(id)
	sessions := make([]*SessionInfo, len(paths))
	probeErrors := make([]error, len(paths))
	var group sync.WaitGroup
	for index, path := range paths {
		group.Go(func() { sessions[index], probeErrors[index] = probeSocket(path) })
	}
	group.Wait()
	sessions = slices.DeleteFunc(sessions, func(session *SessionInfo) bool { return session == nil })
	slices.SortStableFunc(sessions, func(a, b *SessionInfo) int { return cmp.Compare(a.StartedAt, b.StartedAt) })
	probeErrors = slices.DeleteFunc(probeErrors, func(err error) bool { return errors.Is(err, errNoListener) })
	return sessions, errors.Join(append(probeErrors, err)...)
}

// monitorSession probes the socket at path until this process exits, and sends an error if its
// session becomes unresponsive. Protocol version 1 has no heartbeat within a connection.
func monitorSession(path string) <-chan error {
	failure := make(chan error, 1)
	go func() {
		for range time.Tick(probeInterval) {
			if _, err := probeSocket(path); errors.Is(err, errUnresponsive) {
				failure <- err
				return
			}
		}
	}()
	return failure
}
