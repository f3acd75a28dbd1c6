package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

func checkError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// createHome sets HOME to a temporary directory that has a socket directory.
func createHome(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv(SessionVariable, "")
	checkError(t, createSocketDirectory())
}

// A fakeHandler returns info from Describe, and calls run for a command.
type fakeHandler struct {
	info SessionInfo
	run  func(context.Context, Call) (int, error)
}

func (h fakeHandler) Describe() SessionInfo { return h.info }

func (h fakeHandler) Run(ctx context.Context, call Call) (int, error) { return h.run(ctx, call) }

// openConnectionPair returns both ends of the connection between a session and the client that starts it.
func openConnectionPair(t *testing.T) (clientConn, sessionConn *connection) {
	clientSocket, sessionSocket, err := proc.OpenSocketPair()
	checkError(t, err)
	defer proc.CloseFiles(clientSocket, sessionSocket)
	clientConn, err = newFileConnection(clientSocket)
	checkError(t, err)
	t.Cleanup(clientConn.close)
	sessionConn, err = newFileConnection(sessionSocket)
	checkError(t, err)
	return clientConn, sessionConn
}

// sendTerminal sends request as an attach request, with startFiles and a new pty.
func sendTerminal(t *testing.T, conn *connection, request Request, startFiles ...*os.File) {
	master, slave, err := pty.OpenPair()
	checkError(t, err)
	t.Cleanup(func() { proc.CloseFiles(master, slave) })
	request.Version = ProtocolVersion
	request.Kind = kindAttach
	request.Env = [][]byte{[]byte("A=b")}
	request.Termios = &unix.Termios{}
	checkError(t, conn.send(request, append(startFiles, slave, slave)...))
}

// receiveAndStartServer starts a server for the next request on conn. It does not call Serve.
func receiveAndStartServer(t *testing.T, conn *connection) *Server {
	var request Request
	checkError(t, conn.receive(&request))
	server := startServer(conn, os.Getpid(), request)
	t.Cleanup(server.Close)
	return server
}

// expectAttachment fails unless the next message of server is the attach request of sendTerminal.
func expectAttachment(t *testing.T, server *Server, expectedResumed bool) {
	t.Helper()
	attachment := (<-server.Messages).Attach
	if attachment == nil || attachment.Resumed != expectedResumed || !slices.Equal(attachment.Env, []string{"A=b"}) {
		t.Fatalf("got %+v, expected an attachment with Resumed %t", attachment, expectedResumed)
	}
	proc.CloseFiles(attachment.In, attachment.Out)
}

// startTestServer returns a server for handler, and the connection of its first client.
func startTestServer(t *testing.T, handler fakeHandler) (*Server, *connection) {
	clientConn, sessionConn := openConnectionPair(t)
	sendTerminal(t, clientConn, Request{})
	server := receiveAndStartServer(t, sessionConn)
	expectAttachment(t, server, false)
	server.Serve(handler)
	return server, clientConn
}

// sendLine sends line on a new connection to server.
func sendLine(t *testing.T, server *Server, line string) *connection {
	conn, err := dialSession(buildSocketPath(server.ID))
	checkError(t, err)
	t.Cleanup(conn.close)
	_, err = io.WriteString(conn.socket, line+"\n")
	checkError(t, err)
	return conn
}

func TestMessagesKeepVersion1FieldNames(t *testing.T) {
	for expected, message := range map[string]any{
		`{"version":1,"kind":"command","env":["QQ=="],"args":["/w=="],"dir":"Lw==","umask":18,"width":80}`: Request{
			Version: ProtocolVersion, Kind: kindCommand, Env: [][]byte{{'A'}}, Args: convertStrings[[]byte]([]string{"\xff"}),
			Dir: []byte("/"), Umask: 0o22, Width: 80,
		},
		`{"signal":"SIGINT"}`: signalMessage{"SIGINT"},
		`{"output":"QQ==","released":true,"status":0,"message":"m","version":1,"reset":true}`: Reply{
			Output: []byte("A"), Released: true, Status: new(0), Message: "m", Version: 1, Reset: true,
		},
		`{"session":{"id":"7","attached":true,"started":1,"detached":2,"dir":"/","tasks":3,"client":4}}`: Reply{
			Session: &SessionInfo{ID: "7", Attached: true, StartedAt: 1, DetachedAt: 2, Dir: "/", TaskCount: 3, ClientPID: 4},
		},
	} {
		if actual, err := json.Marshal(message); err != nil || string(actual) != expected {
			t.Errorf("got %s and %v, expected %s", actual, err, expected)
		}
	}
}

func TestServerRejectsInvalidRequests(t *testing.T) {
	createHome(t)
	server, _ := startTestServer(t, fakeHandler{})
	for line, expected := range map[string]string{
		`not JSON`:                        "malformed",
		`{"kind":"describe"}`:             "not 0",
		`{"version":2,"kind":"describe"}`: "not 2",
		`{"version":1,"kind":"other"}`:    `"other"`,
		`{"version":1,"kind":"attach"}`:   "cannot attach to itself",
	} {
		reply := <-sendLine(t, server, line).receiveReplies()
		if reply.Status == nil || *reply.Status != 1 || reply.Version != ProtocolVersion || !strings.Contains(reply.Message, expected) {
			t.Errorf("%s: got %+v, expected status 1 and %q", line, reply, expected)
		}
	}
}

func TestCommandSendsOutputAndStatus(t *testing.T) {
	createHome(t)
	server, _ := startTestServer(t, fakeHandler{run: func(_ context.Context, call Call) (int, error) {
		_, err := fmt.Fprintf(call.Out, "%q %s %o %d", call.Args, call.ExecContext.Dir, call.ExecContext.Umask, call.Width)
		return 3, errors.Join(err, errors.New("failure"))
	}})
	replies := sendLine(t, server, `{"version":1,"kind":"command","args":["/w=="],"dir":"Lw==","umask":4095,"width":80}`).receiveReplies()
	if actual := string((<-replies).Output); actual != `["\xff"] / 777 80` {
		t.Errorf("the reply's Output = %q, expected %q", actual, `["\xff"] / 777 80`)
	}
	if reply := <-replies; reply.Status == nil || *reply.Status != 3 || reply.Message != "cortex: failure" {
		t.Errorf("got %+v, expected status 3 and the error", reply)
	}
}

func TestDisconnectCancelsCommand(t *testing.T) {
	createHome(t)
	started := make(chan struct{})
	cancelled := make(chan struct{})
	server, _ := startTestServer(t, fakeHandler{run: func(ctx context.Context, _ Call) (int, error) {
		close(started)
		<-ctx.Done()
		close(cancelled)
		return 0, nil
	}})
	conn := sendLine(t, server, `{"version":1,"kind":"command"}`)
	<-started
	conn.close()
	select {
	case <-cancelled:
	case <-time.After(time.Minute):
		t.Error("the command's context was not cancelled")
	}
}

// A client closes its connection when it reports that the session is not responding.
func TestRequestOfDisconnectedClientIsDiscarded(t *testing.T) {
	clientConn, sessionConn := openConnectionPair(t)
	defer sessionConn.close()
	checkError(t, clientConn.send(Request{Version: ProtocolVersion, Kind: kindCommand}))
	clientConn.close()
	server := &Server{ready: make(chan struct{}), commandSlots: make(chan struct{}, 1)}
	close(server.ready)
	server.handler = fakeHandler{run: func(context.Context, Call) (int, error) {
		t.Error("the handler ran a command, expected none after the client has disconnected")
		return 0, nil
	}}
	checkError(t, server.serveConnection(sessionConn, ""))
}

func TestServerForwardsClientMessages(t *testing.T) {
	createHome(t)
	server, conn := startTestServer(t, fakeHandler{})
	sendTerminal(t, conn, Request{})
	expectAttachment(t, server, true)
	checkError(t, conn.send(signalMessage{"SIGWINCH"}))
	if message := <-server.Messages; message.Signal != syscall.SIGWINCH || !message.Client.IsForeground() {
		t.Errorf("got %+v, expected SIGWINCH from a foreground client", message)
	}
	conn.close()
	if message := <-server.Messages; message.Signal != syscall.SIGHUP || !message.Client.IsDisconnected() {
		t.Errorf("got %+v, expected SIGHUP from a disconnected client", message)
	}
}

func TestSelectSession(t *testing.T) {
	createHome(t)
	if _, err := connectSelectedSession(""); err == nil {
		t.Error("connectSelectedSession returned nil without a session, expected an error")
	}
	firstServer, _ := startTestServer(t, fakeHandler{})
	if session, err := connectSelectedSession(""); err != nil || parseSessionID(session.path) != firstServer.ID {
		t.Errorf("got %+v and %v, expected session %s", session, err, firstServer.ID)
	}
	secondServer, _ := startTestServer(t, fakeHandler{}) // has the same pid, so its ID gets a suffix
	if _, err := connectSelectedSession(""); !errors.Is(err, ErrMultipleSessions) {
		t.Errorf("got %v, expected ErrMultipleSessions", err)
	}
	if session, err := connectSelectedSession(secondServer.ID); err != nil || parseSessionID(session.path) != secondServer.ID || secondServer.ID == firstServer.ID {
		t.Errorf("got %+v and %v, expected session %s", session, err, secondServer.ID)
	}
}

func TestFindLatestDetachedSession(t *testing.T) {
	createHome(t)
	attachedServer, _ := startTestServer(t, fakeHandler{info: SessionInfo{Attached: true}})
	if _, err := findLatestDetachedSession(); err == nil || !strings.HasSuffix(err.Error(), "cortex attach "+attachedServer.ID) {
		t.Errorf("got %v, expected an error with the attached session's ID", err)
	}
	expected, _ := startTestServer(t, fakeHandler{info: SessionInfo{StartedAt: 1, DetachedAt: 9}})
	startTestServer(t, fakeHandler{info: SessionInfo{StartedAt: 2, DetachedAt: 5}})
	if session, err := findLatestDetachedSession(); err != nil || session.ID != expected.ID {
		t.Errorf("got %+v and %v, expected %q", session, err, expected.ID)
	}
}

func TestListenRecreatesSocketUntilClose(t *testing.T) {
	t.Setenv("HOME", filepath.Join(t.TempDir(), strings.Repeat("x", maxAddressSize)))
	checkError(t, os.Mkdir(os.Getenv("HOME"), 0o700))
	server, _ := startTestServer(t, fakeHandler{})
	checkError(t, os.Remove(buildSocketPath(server.ID)))
	id, err := server.Listen()
	checkError(t, err)
	_, err = connectSelectedSession(id)
	checkError(t, err)
	server.Close()
	if _, err := server.Listen(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v, expected net.ErrClosed", err)
	}
	if paths, _ := listSockets(""); len(paths) > 0 {
		t.Errorf("listSockets returned %q after Close, expected none", paths)
	}
}

func TestProbeRemovesOnlyStaleSocketsOfThisHost(t *testing.T) {
	createHome(t)
	for _, test := range []struct {
		path            string
		age             time.Duration
		expectedRemoved bool
	}{
		{buildSocketPath("1"), time.Hour, true},
		{buildSocketPath("2"), -time.Hour, false},
		{buildSocketPath("3") + "-other", time.Hour, false},
	} {
		socket, err := listenUnix(test.path)
		checkError(t, err)
		checkError(t, socket.Close())
		checkError(t, os.Chtimes(test.path, time.Time{}, time.Now().Add(-test.age)))
		_, probeErr := probeSocket(test.path)
		if _, err := os.Lstat(test.path); !errors.Is(probeErr, errNoListener) || (err != nil) != test.expectedRemoved {
			t.Errorf("case %+v: probeSocket returned %v and Lstat returned %v, expected errNoListener and removed=%t", test, probeErr, err, test.expectedRemoved)
		}
	}
}

func TestSocketDirectoryMustBePrivate(t *testing.T) {
	createHome(t)
	directory := getSocketDirectory()
	checkError(t, os.Chmod(directory, 0o750))
	if _, err := ListSessions(); err == nil || !strings.Contains(err.Error(), "chmod 700") {
		t.Errorf("ListSessions with directory mode 750 returned %v, expected an error containing \"chmod 700\"", err)
	}
	checkError(t, os.Remove(directory))
	checkError(t, os.Symlink(t.TempDir(), directory))
	if _, err := ListSessions(); err == nil || !strings.Contains(err.Error(), "not a directory") {
		t.Errorf("ListSessions with a symbolic link returned %v, expected an error containing \"not a directory\"", err)
	}
}

func TestHasAncestorTerminatesOnCycle(t *testing.T) {
	pid := os.Getpid()
	const unusedPID = 1 << 30
	if !hasAncestor(pid, unusedPID, map[int]int{pid: unusedPID}) {
		t.Error("hasAncestor = false, expected true for a parent set in the override map")
	}
	if hasAncestor(pid, unusedPID, map[int]int{pid: pid}) {
		t.Error("hasAncestor = true for a parent cycle, expected false")
	}
}

func TestRequestQueuesUntilSessionAdoptsSocket(t *testing.T) {
	createHome(t)
	const name = "work"
	nameLock, err := lockName(name)
	checkError(t, err)
	id, socket, err := createSocketFile(4242)
	checkError(t, err)
	earlyConn, err := connectSelectedSession("") // it requires no response
	checkError(t, err)
	defer earlyConn.close()
	clientConn, sessionConn := openConnectionPair(t)
	sendTerminal(t, clientConn, Request{SessionName: name, SessionID: id}, nameLock, socket)
	proc.CloseFiles(nameLock, socket)

	server := receiveAndStartServer(t, sessionConn)
	server.Serve(fakeHandler{})
	if info, err := requestSessionInfo(earlyConn); err != nil || info.ID != "4242" || info.Name != name {
		t.Errorf("got %+v and %v, expected ID 4242 and the name", info, err)
	}
	if _, err := lockName(name); !errors.Is(err, syscall.EWOULDBLOCK) {
		t.Errorf("got %v from lockName, expected EWOULDBLOCK", err)
	}
	expectAttachment(t, server, false)
}
