package remote

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

const (
	maxMessageSize = 8 << 20 // exceeds the kernel's limit on arguments and environment
	maxFileCount   = 4       // a name's lock, a listening socket, and the terminal's input and output
)

var errMalformed = errors.New("the message is malformed or too long")

// A connection sends and receives messages and file descriptors.
type connection struct {
	socket  *net.UnixConn
	scanner *bufio.Scanner
	sendMu  sync.Mutex
	encoder *json.Encoder // reuses its buffer for each chunk of output
	files   []*os.File    // received and not yet taken; close closes them
	path    string        // the path of the session's socket; set only in a client
	peerUID int           // -1 if it is unavailable
	peerPID int           // 0 if the peer is in another pid namespace
}

func newConnection(socket *net.UnixConn) *connection {
	c := &connection{socket: socket, encoder: json.NewEncoder(socket), peerUID: -1}
	rawConn, _ := socket.SyscallConn() // fails only for a nil socket
	_ = rawConn.Control(func(fd uintptr) { c.peerUID, c.peerPID = getPeerCredentials(int(fd)) })
	c.scanner = bufio.NewScanner(c)
	c.scanner.Buffer(nil, maxMessageSize)
	return c
}

// newFileConnection duplicates file, which must be a connected Unix socket.
func newFileConnection(file *os.File) (*connection, error) {
	socket, err := net.FileConn(file)
	if err != nil {
		return nil, proc.AddErrorHint(err)
	}
	unixSocket, isUnix := socket.(*net.UnixConn)
	if !isUnix {
		return nil, fmt.Errorf("file %q is not a Unix socket", file.Name())
	}
	return newConnection(unixSocket), nil
}

// Read implements io.Reader. It appends received descriptors to c.files, and closes any beyond maxFileCount.
func (c *connection) Read(buffer []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(4*maxFileCount))
	byteCount, controlSize, _, _, err := c.socket.ReadMsgUnix(buffer, control)
	messages, _ := unix.ParseSocketControlMessage(control[:controlSize]) // the kernel's control messages are well-formed
	for _, message := range messages {
		descriptors, _ := unix.ParseUnixRights(&message) // fails for other types of message
		for _, fd := range descriptors {
			if len(c.files) < maxFileCount {
				c.files = append(c.files, os.NewFile(uintptr(fd), "terminal"))
			} else {
				_ = unix.Close(fd)
			}
		}
	}
	return max(byteCount, 0), err
}

// takeFile removes the first file from c.files and returns it, or nil if there is none.
func (c *connection) takeFile() (file *os.File) {
	if len(c.files) > 0 {
		file = c.files[0]
		c.files = c.files[1:]
	}
	return file
}

// receive decodes the next line into message. The error is errMalformed, or else wraps io.EOF.
func (c *connection) receive(message any) error {
	scanned := c.scanner.Scan()
	err := c.scanner.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return errMalformed
	case err != nil || !scanned:
		return errors.Join(err, io.EOF)
	case json.Unmarshal(c.scanner.Bytes(), message) != nil:
		return errMalformed
	}
	return nil
}

// receiveReplies returns a channel of replies, which is closed at EOF or an error.
func (c *connection) receiveReplies() <-chan Reply {
	replies := make(chan Reply)
	go func() {
		defer close(replies)
		for {
			var reply Reply
			if c.receive(&reply) != nil {
				return
			}
			replies <- reply
		}
	}()
	return replies
}

// send writes message as one line. The descriptors of files are attached to a leading space.
func (c *connection) send(message any, files ...*os.File) error {
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	if len(files) > 0 {
		var descriptors []int
		for _, file := range files {
			pty.WithDescriptor(file, func(fd int) { descriptors = append(descriptors, fd) }) // File.Fd would set file to blocking mode
		}
		if _, _, err := c.socket.WriteMsgUnix([]byte(" "), unix.UnixRights(descriptors...), nil); err != nil {
			return err
		}
	}
	return c.encoder.Encode(message)
}

// sendWithTimeout is send with a write deadline of responseTimeout.
func (c *connection) sendWithTimeout(message any, files ...*os.File) error {
	_ = c.socket.SetWriteDeadline(time.Now().Add(responseTimeout)) // sockets support deadlines
	return c.send(message, files...)
}

// isPeerClosed reports whether the other end has closed the connection, which fails even an empty write.
func (c *connection) isPeerClosed() bool {
	_, err := c.socket.Write(nil)
	return err != nil
}

// sendError rejects a request with status 1. It ignores a client that has disconnected.
func (c *connection) sendError(cause error) {
	_ = c.send(Reply{Status: new(1), Message: "cortex: " + cause.Error(), Version: ProtocolVersion})
}

func (c *connection) close() {
	_ = c.socket.Close() // writes are unbuffered
	proc.CloseFiles(c.files...)
}
