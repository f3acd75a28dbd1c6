package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks"
)

const (
	requestTimeout      = 2 * time.Second
	socketCheckInterval = 3 * time.Second
	acceptRetryDelay    = 100 * time.Millisecond
	maxCommandCount     = 256
)

// A Call is a command that a client has sent.
type Call struct {
	Args        []string
	ExecContext tasks.ExecContext
	Stdin       io.Reader // the client's standard input is untouched until the first Read
	Out         io.Writer
	Stderr      io.Writer // each write becomes one line
	Width       int       // 0 unless the client's stdout is a terminal
}

// A Handler serves the requests that do not attach a terminal. Its methods are called concurrently.
type Handler interface {
	// Describe returns the session's state. The Server sets ID, Name and ClientPID.
	Describe() SessionInfo
	// Run runs call. ctx is cancelled when the client disconnects.
	Run(ctx context.Context, call Call) (status int, err error)
}

// A Server implements the session's side of the protocol.
type Server struct {
	listener

	// Messages delivers attach requests and signals. The first is the attach request of
	// the client that started the session.
	Messages chan Message
	// ID is the session's pid, with a suffix if a socket already has that ID.
	ID string
	// IsNamed reports whether the session was started with a name.
	IsNamed bool

	handler      Handler
	ready        chan struct{} // closed once handler is set
	commandSlots chan struct{} // a semaphore of size maxCommandCount
	clientPID    atomic.Int64  // the pid of the most recently attached client
}

// NewServer serves the client whose socket is stdin, which it replaces with /dev/null, and
// listens if it can create a socket. Requests block until Serve is called.
func NewServer() (*Server, error) {
	conn, err := newFileConnection(os.Stdin)
	if err != nil {
		return nil, err
	}
	nullFD, _ := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	_ = unix.Dup2(nullFD, unix.Stdin) // so that no child inherits the socket
	_ = unix.Close(nullFD)
	var request Request
	if err := conn.receive(&request); err != nil {
		return nil, err
	}
	return startServer(conn, os.Getppid(), request), nil
}

// startServer is NewServer for a connection to the client with clientPID, which has sent request.
func startServer(conn *connection, clientPID int, request Request) *Server {
	s := &Server{
		Messages: make(chan Message, 16), IsNamed: request.SessionName != "",
		ready: make(chan struct{}), commandSlots: make(chan struct{}, maxCommandCount),
	}
	s.listener = listener{serve: s.serveConnection, name: request.SessionName, id: strconv.Itoa(os.Getpid())}
	if s.IsNamed {
		s.nameLock = conn.takeFile()
	}
	if request.SessionID != "" {
		s.adoptSocket(request.SessionID, conn.takeFile())
	}
	s.ID, _ = s.Listen() // /detach reports the error
	go func() {
		defer conn.close()
		s.forwardMessages(conn, clientPID, request)
	}()
	return s
}

// Serve starts to pass requests to handler, and to recreate the socket whenever it is removed.
func (s *Server) Serve(handler Handler) {
	s.handler = handler
	close(s.ready)
	go func() {
		for range time.Tick(socketCheckInterval) {
			if _, err := s.Listen(); errors.Is(err, net.ErrClosed) {
				return
			}
		}
	}()
}

// runAcceptLoop calls serve on a new goroutine for each connection, until socket is closed. It sends
// the error of serve, if any, to the client, and then closes the connection.
func runAcceptLoop(socket *net.UnixListener, serve func(*connection) error) {
	for {
		acceptedSocket, err := socket.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // such as EMFILE
			time.Sleep(acceptRetryDelay)
		default:
			go func() {
				conn := newConnection(acceptedSocket)
				defer conn.close()
				if err := serve(conn); err != nil {
					conn.sendError(err)
				}
			}()
		}
	}
}

// serveConnection serves one request, or returns the reason to reject it.
func (s *Server) serveConnection(conn *connection, id string) error {
	if conn.peerUID != os.Geteuid() {
		return errors.New("the session belongs to another user")
	}
	<-s.ready
	var request Request
	_ = conn.socket.SetReadDeadline(time.Now().Add(requestTimeout)) // sockets support deadlines
	err := conn.receive(&request)
	_ = conn.socket.SetReadDeadline(time.Time{})
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no request arrived within the timeout of %v", requestTimeout)
	case err != nil:
		return errMalformed
	case request.Version < 1 || request.Version > ProtocolVersion:
		return fmt.Errorf("the session implements version %d of the protocol, not %d", ProtocolVersion, request.Version)
	case conn.isPeerClosed(): // the client timed out while this process was stopped, and has reported a failure
	case request.Kind == kindDescribe:
		info := s.handler.Describe()
		info.ID = id
		info.Name = s.GetName()
		info.ClientPID = int(s.clientPID.Load())
		_ = conn.send(Reply{Session: &info, Status: new(0)}) // the client may have disconnected
	case request.Kind == kindCommand:
		return s.serveCommand(conn, request)
	case request.Kind != kindAttach:
		return fmt.Errorf("the session does not support the request kind %.40q", request.Kind)
	case hasAncestor(conn.peerPID, os.Getpid(), nil):
		return errors.New("a session cannot attach to itself; run cortex attach in another terminal")
	default:
		s.forwardMessages(conn, conn.peerPID, request)
	}
	return nil
}

// serveCommand runs request, and sends its output and status. It fails if maxCommandCount commands are running.
func (s *Server) serveCommand(conn *connection, request Request) error {
	select {
	case s.commandSlots <- struct{}{}:
		defer func() { <-s.commandSlots }()
	default:
		return fmt.Errorf("the session is running %d commands, which is the limit; terminate some of them", maxCommandCount)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stdinReader, stdinWriter := io.Pipe()
	defer func() { _ = stdinReader.Close() }() // Close returns no error for this pipe
	go func() {
		conn.receiveStdin(stdinWriter)
		cancel()
		stdinWriter.CloseWithError(io.ErrUnexpectedEOF)
	}()

	output := tasks.WriterFunc(func(chunk []byte) (int, error) {
		if len(chunk) == 0 {
			return 0, nil
		}
		return len(chunk), conn.send(Reply{Output: chunk})
	})
	stderr := tasks.WriterFunc(func(line []byte) (int, error) {
		return len(line), conn.send(Reply{Message: strings.TrimSuffix(string(line), "\n")})
	})
	execContext := tasks.ExecContext{
		Dir: string(request.Dir), Env: convertStrings[string](request.Env), Umask: request.Umask & 0o777,
	}
	status, err := s.handler.Run(ctx, Call{
		Args: convertStrings[string](request.Args), ExecContext: execContext,
		Stdin: &stdinRequester{conn: conn, data: stdinReader}, Out: output, Stderr: stderr, Width: int(request.Width),
	})
	reply := Reply{Status: &status}
	if err != nil {
		reply.Message = "cortex: " + err.Error()
	}
	_ = conn.send(reply) // the client may have disconnected
	return nil
}
