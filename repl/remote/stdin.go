package remote

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"cortex/tasks"
)

// GetPipedStdin returns the standard input of this process, or an empty reader if that is a terminal.
func GetPipedStdin() io.Reader {
	if term.IsTerminal(syscall.Stdin) {
		return strings.NewReader("")
	}
	return os.Stdin
}

// sendStdin sends stdin to the session until EOF or an error.
func (c *connection) sendStdin(stdin io.Reader) {
	_ = c.socket.SetWriteDeadline(time.Time{}) // clears the deadline that was set for the request
	_, err := io.Copy(tasks.WriterFunc(func(chunk []byte) (int, error) {
		return len(chunk), c.send(stdinMessage{Data: chunk})
	}), stdin)
	var lastMessage stdinMessage
	if err != nil {
		lastMessage.Error = err.Error()
	}
	_ = c.send(lastMessage) // RunCommand detects a disconnect
}

// receiveStdin writes the client's standard input to pipe, and returns when the client disconnects.
func (c *connection) receiveStdin(pipe *io.PipeWriter) {
	for {
		var message stdinMessage
		switch {
		case c.receive(&message) != nil:
			return
		case len(message.Data) > 0:
			_, _ = pipe.Write(message.Data) // fails once the command has returned
		case message.Error != "":
			pipe.CloseWithError(errors.New(message.Error))
		default:
			pipe.CloseWithError(io.EOF)
		}
	}
}

// A stdinRequester reads data, after it has requested the client's standard input on the first Read.
type stdinRequester struct {
	conn        *connection
	data        io.Reader
	isRequested bool
}

// Read implements io.Reader.
func (r *stdinRequester) Read(buffer []byte) (int, error) {
	if !r.isRequested {
		r.isRequested = true
		if err := r.conn.send(Reply{ReadsStdin: true}); err != nil {
			return 0, err
		}
	}
	return r.data.Read(buffer)
}
