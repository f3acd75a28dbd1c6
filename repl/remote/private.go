package remote

import (
	"crypto/rand"
	"errors"
	"net"
	"os"

	"cortex/tasks/proc"
)

// ListenPrivately creates a socket that `cortex sessions` does not list, and that needs no socket
// directory. On Linux its address is abstract, so it has no file that could be removed or become stale.
func ListenPrivately() (socket *net.UnixListener, address string, err error) {
	address = "/tmp/cortex-" + rand.Text()
	if proc.IsSubreaper {
		address = "@cortex-" + rand.Text()
	}
	socket, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
	return socket, address, err
}

// ServePrivately passes the commands that arrive on socket to handler, until socket is closed.
func ServePrivately(socket *net.UnixListener, handler Handler) {
	s := &Server{handler: handler, ready: make(chan struct{}), commandSlots: make(chan struct{}, maxCommandCount)}
	close(s.ready)
	runAcceptLoop(socket, s.servePrivateConnection)
}

// servePrivateConnection serves one request. An abstract socket is reachable from any container that
// shares the network namespace, so it serves only descendants, for which cortex is the subreaper.
func (s *Server) servePrivateConnection(conn *connection) error {
	if proc.IsSubreaper && !hasAncestor(conn.peerPID, os.Getpid(), nil) {
		return errors.New("a slash command works only in a descendant process of its session")
	}
	return s.serveConnection(conn, "")
}
