package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

type jsonFields = map[string]any

// An exchange is one recorded connection of protocol version 1. Sessions of released versions still
// use it, so testdata/protocol-1.jsonl must never change.
type exchange struct {
	SubcommandArgs []string `json:"verb"`
	Request        jsonFields
	Signal         jsonFields // the message that an attached client sends
	Replies        []jsonFields
	OutputPattern  string `json:"shows"` // a regular expression for the subcommand's output
}

func loadExchanges(f *fixture) (exchanges []exchange) {
	recording, err := os.ReadFile("testdata/protocol-1.jsonl")
	f.requireNoError(err)
	for line := range bytes.Lines(recording) {
		var e exchange
		f.requireNoError(json.Unmarshal(line, &e))
		exchanges = append(exchanges, e)
	}
	return exchanges
}

// createSocketAddress returns the socket address of session id, through a symbolic link that keeps the
// path within the sun_path limit.
func createSocketAddress(f *fixture, id int) *net.UnixAddr {
	directory := f.home + "/.local/state/cortex/sessions"
	f.requireNoError(os.MkdirAll(directory, 0o700))
	linkDirectory, err := os.MkdirTemp("/tmp", "cortex-")
	f.requireNoError(err)
	f.t.Cleanup(func() { _ = os.RemoveAll(linkDirectory) })
	f.requireNoError(errors.Join(os.Chmod(linkDirectory, 0o755), os.Symlink(directory, linkDirectory+"/s")))
	host, _ := os.Hostname()
	return &net.UnixAddr{Net: "unix", Name: filepath.Join(linkDirectory, "s", fmt.Sprint(id, "@", host))}
}

// sendRequest connects to the session and sends request, with the descriptors of files.
func sendRequest(f *fixture, request string, files ...*os.File) *net.UnixConn {
	f.t.Helper()
	conn, err := net.DialUnix("unix", nil, createSocketAddress(f, f.findSession().Pid))
	f.requireNoError(err)
	f.t.Cleanup(func() { _ = conn.Close() })
	f.requireNoError(conn.SetDeadline(time.Now().Add(ptytest.WaitTimeout)))
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	if len(files) > 0 {
		_, _, err = conn.WriteMsgUnix([]byte(request), unix.UnixRights(descriptors...), nil)
		f.requireNoError(err)
	} else {
		_, _ = io.WriteString(conn, request) // the session may close conn during the write
	}
	return conn
}

// readReplies reads replies from conn, up to the first that has a status.
func readReplies(conn net.Conn) (replies []jsonFields) {
	for decoder := json.NewDecoder(conn); ; {
		var reply jsonFields
		if decoder.Decode(&reply) != nil {
			return replies
		}
		replies = append(replies, reply)
		if reply["status"] != nil {
			return replies
		}
	}
}

func encodeJSONLine(message jsonFields) string {
	line, _ := json.Marshal(message)
	return string(line) + "\n"
}

func TestSessionAcceptsProtocol1Client(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil).startCortex()
	master, slave, err := pty.OpenPair()
	f.requireNoError(err)
	defer proc.CloseFiles(master, slave)
	for _, e := range loadExchanges(f) {
		var conn net.Conn
		if e.Signal == nil {
			conn = sendRequest(f, encodeJSONLine(e.Request))
		} else {
			conn = sendRequest(f, encodeJSONLine(e.Request)+encodeJSONLine(e.Signal), slave, slave)
		}
		actual := readReplies(conn)
		if recordedSession, ok := e.Replies[0]["session"].(jsonFields); ok && len(actual) == 1 {
			session := actual[0]["session"].(jsonFields)
			for _, name := range []string{"id", "started", "dir"} { // these differ in every run
				if reflect.TypeOf(session[name]) == reflect.TypeOf(recordedSession[name]) {
					session[name] = recordedSession[name]
				}
			}
		}
		if !slices.EqualFunc(actual, e.Replies, hasFields) {
			t.Errorf("%v: replies are %v, expected %v", e.SubcommandArgs, actual, e.Replies)
		}
	}
}

// hasFields reports whether actual contains every field of expected. Additional fields are allowed,
// because an older cortex ignores them.
func hasFields(actual, expected jsonFields) bool {
	for name, value := range expected {
		isMatch := reflect.DeepEqual(actual[name], value)
		if expectedObject, isObject := value.(jsonFields); isObject {
			actualObject, isActualObject := actual[name].(jsonFields)
			isMatch = isActualObject && hasFields(actualObject, expectedObject)
		}
		if !isMatch {
			return false
		}
	}
	return true
}

// serveRecordedExchange acts as a session of protocol version 1. It rejects a request that is not in
// exchanges.
func serveRecordedExchange(conn *net.UnixConn, exchanges []exchange) {
	defer func() { _ = conn.Close() }()
	firstByte := make([]byte, 1)
	controlBuffer := make([]byte, unix.CmsgSpace(8))
	_, controlSize, _, _, _ := conn.ReadMsgUnix(firstByte, controlBuffer)
	decoder := json.NewDecoder(bufio.NewReader(io.MultiReader(bytes.NewReader(firstByte), conn)))
	var request, signal jsonFields
	_ = decoder.Decode(&request)
	for _, e := range exchanges {
		expected := maps.Clone(e.Request)
		delete(expected, "env") // the test's environment has more variables
		if !hasFields(request, expected) || request["env"] == nil && e.Request["env"] != nil {
			continue
		}
		if e.Signal != nil {
			messages, _ := unix.ParseSocketControlMessage(controlBuffer[:controlSize])
			terminalDescriptors, _ := unix.ParseUnixRights(&messages[0])
			_, _ = unix.Write(terminalDescriptors[1], []byte("attached"))
			_ = unix.Close(terminalDescriptors[0])
			_ = unix.Close(terminalDescriptors[1])
			if decoder.Decode(&signal) != nil || !hasFields(signal, e.Signal) {
				break
			}
		}
		for _, reply := range e.Replies {
			_, _ = io.WriteString(conn, encodeJSONLine(reply))
		}
		return
	}
	_, _ = io.WriteString(conn, encodeJSONLine(jsonFields{"status": 99, "version": 1,
		"message": fmt.Sprint("not recorded: ", request, signal)}))
}

func TestClientSupportsProtocol1Session(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	exchanges := loadExchanges(f)
	listener, err := net.ListenUnix("unix", createSocketAddress(f, 4242))
	f.requireNoError(err)
	defer func() { _ = listener.Close() }()
	go func() {
		for conn, err := listener.AcceptUnix(); err == nil; conn, err = listener.AcceptUnix() {
			go serveRecordedExchange(conn, exchanges)
		}
	}()
	for _, e := range exchanges {
		command := append([]string{"sh", "-c", `cd /; umask 022; exec cortex "$@"`, "sh"}, e.SubcommandArgs...)
		status := int(e.Replies[len(e.Replies)-1]["status"].(float64))
		if e.Signal != nil {
			f.startOnNewTerminal(command...)
			f.expectScreen("^attached")
			f.requireNoError(f.Cmd.Process.Signal(syscall.SIGTERM))
			f.expectExitStatus(f.Terminal, status)
			continue
		}
		cmd := f.newCommand(command...)
		output, _ := cmd.CombinedOutput()
		if !regexp.MustCompile(e.OutputPattern).Match(output) || cmd.ProcessState.ExitCode() != status {
			t.Errorf("%v: %v and output %q, expected status %d and %q", e.SubcommandArgs, cmd.ProcessState, output, status, e.OutputPattern)
		}
	}
}

func TestInvalidRequestsAreRejectedWithoutSideEffects(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil).startCortex()
	f.runLine("x=kept; sleep 100 &")
	nullDevice, err := os.Open(os.DevNull)
	f.requireNoError(err)
	defer proc.CloseFiles(nullDevice)
	const commandRequestPrefix = `{"version":1,"kind":"command",`
	const attachRequest = `{"version":1,"kind":"attach","termios":{}}` + "\n"
	expectedErrors := map[net.Conn]string{
		sendRequest(f, ""):                                           "no request arrived within the timeout",
		sendRequest(f, `{"version":1,`):                              "no request arrived within the timeout",
		sendRequest(f, "GET / HTTP/1.1\r\n\r\n"):                     "malformed",
		sendRequest(f, "\x00\xff\n"):                                 "malformed",
		sendRequest(f, strings.Repeat("[", 20_000)+"\n"):             "malformed",
		sendRequest(f, strings.Repeat("x", 9<<20)):                   "too long|timeout", // whichever limit is reached first
		sendRequest(f, "null\n"):                                     "version 1 of the protocol, not 0",
		sendRequest(f, `{"version":99}`+"\n"):                        "version 1 of the protocol, not 99",
		sendRequest(f, `{"version":1,"kind":"new"}`+"\n"):            `request kind "new"`,
		sendRequest(f, commandRequestPrefix+`"args":[]}`+"\n"):       "has no command",
		sendRequest(f, commandRequestPrefix+`"args":["Zmc="]}`+"\n"): `has no command "fg"`,
		sendRequest(f, commandRequestPrefix+`"args":["dGFza3M="],"width":9223372036854775807}`+"\n"): "malformed",
		sendRequest(f, commandRequestPrefix+`"args":["c3RhcnQ=","dHJ1ZQ=="]}`+"\n"):                  "directory no longer exists",
		sendRequest(f, attachRequest):                                                 "requires a terminal",
		sendRequest(f, attachRequest, nullDevice, nullDevice):                         "requires a terminal",
		sendRequest(f, attachRequest, nullDevice, nullDevice, nullDevice, nullDevice): "requires a terminal",
	}
	f.runSubcommand("tasks") // while the incomplete requests are pending
	for conn, expected := range expectedErrors {
		actual := readReplies(conn)
		if len(actual) != 1 || actual[0]["status"] == 0.0 || !regexp.MustCompile(expected).MatchString(fmt.Sprint(actual[0]["message"])) {
			t.Errorf("replies are %v, expected one error that matches %q", actual, expected)
		}
	}
	f.runLine("echo $x; jobs")
	f.expectScreen(`^kept\n\[1\].*Running`)
}

func TestCommandLimitDoesNotBlockAttach(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil).startCortex()
	f.runLine("{ echo ready; sleep 100; } &")
	f.detachSession()
	const followRequest = `{"version":1,"kind":"command","args":["bG9ncw==","LWY=","MQ=="]}` + "\n"
	var lastConnection net.Conn
	for range 256 {
		f.requireNoError(f.WaitForCondition("a command to be served", func() bool { // under load, a request can time out
			lastConnection = sendRequest(f, followRequest)
			var firstReply jsonFields
			return json.NewDecoder(lastConnection).Decode(&firstReply) == nil && firstReply["output"] != nil
		}))
	}
	if actual := fmt.Sprint(readReplies(sendRequest(f, followRequest))); !strings.Contains(actual, "which is the limit") {
		t.Errorf("replies to command 257 are %s, expected the limit error", actual)
	}
	f.startOnNewTerminal("cortex", "attach")
	f.requireNoError(f.WaitForCondition("the prompt", f.IsAtPrompt))
	f.requireNoError(lastConnection.Close())
	f.requireNoError(f.WaitForCondition("a command to be accepted again",
		func() bool { return f.newCommand("cortex", "tasks").Run() == nil }))
}

// The listener simulates a session in a frozen cgroup, or a stopped one in another pid namespace.
func TestUnresponsiveSessionTimesOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil).startCortex()
	responsiveSessionID := fmt.Sprint(f.findSession().Pid)
	listener, err := net.ListenUnix("unix", createSocketAddress(f, 99999999))
	f.requireNoError(err)
	defer func() { _ = listener.Close() }()
	output, err := f.newCommand("cortex", "sessions").CombinedOutput()
	expected := regexp.MustCompile(`^` + responsiveSessionID + `  attached.*\ncortex: session 99999999 is not responding`)
	if err == nil || !expected.Match(output) {
		t.Errorf("got %q and error %v, expected %s and a failure", output, err, expected)
	}
}
