package remote

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"cortex/repl/terminal"
	"cortex/tasks/proc"
)

// A Client is the session's handle on a client process that has sent an attach request.
type Client interface {
	terminal.Client
	// NotifyReleased reports that the session has closed the terminal, so the client can stop.
	NotifyReleased()
	// SendExit makes the client print message, unless it is empty, and exit with status.
	// If reset is true, the client first resets the terminal's modes.
	SendExit(status int, message string, reset bool)
}

// A Message is an attach request or a signal from a Client.
type Message struct {
	Client Client
	Attach *Attachment
	// Signal is set if Attach is nil. A disconnect is reported as SIGHUP.
	Signal syscall.Signal
}

// An Attachment is a terminal in raw mode. The receiver closes In and Out.
type Attachment struct {
	In, Out *os.File
	Env     []string
	Termios unix.Termios // the settings before raw mode
	Resumed bool         // the client attaches again after SIGCONT
}

// forwardMessages sends request, the attach request of the client with pid, and then its later
// messages to s.Messages, until it disconnects.
func (s *Server) forwardMessages(conn *connection, pid int, request Request) {
	client := &clientProxy{pid: pid, conn: conn}
	defer func() {
		client.disconnected.Store(true)
		s.Messages <- Message{Client: client, Signal: syscall.SIGHUP}
	}()
	attachment := takeAttachment(conn, request)
	if attachment == nil {
		conn.sendError(errors.New("an attach request requires a terminal"))
		return
	}
	s.clientPID.Store(int64(pid))
	s.Messages <- Message{Client: client, Attach: attachment}
	for {
		var message struct {
			Request
			signalMessage
		}
		if conn.receive(&message) != nil {
			return
		}
		if message.Kind != kindAttach {
			s.Messages <- Message{Client: client, Signal: unix.SignalNum(message.Name)}
		} else if attachment := takeAttachment(conn, message.Request); attachment != nil {
			attachment.Resumed = true
			s.Messages <- Message{Client: client, Attach: attachment}
		} else { // after a hangup the client receives SIGCONT, and sends descriptors that are no longer terminals
			s.Messages <- Message{Client: client, Signal: syscall.SIGHUP}
		}
	}
}

// takeAttachment takes the descriptors of request from conn. It returns nil unless they are terminals.
func takeAttachment(conn *connection, request Request) *Attachment {
	in := conn.takeFile()
	out := conn.takeFile()
	if request.Termios == nil || out == nil || terminal.GetTermios(in) == nil || terminal.GetTermios(out) == nil {
		proc.CloseFiles(in, out)
		return nil
	}
	return &Attachment{In: in, Out: out, Env: convertStrings[string](request.Env), Termios: *request.Termios}
}

// A clientProxy implements Client over a connection. It ignores send errors, since
// forwardMessages reports a disconnect.
type clientProxy struct {
	pid          int // 0 if the client is in another pid namespace
	conn         *connection
	disconnected atomic.Bool
}

func (p *clientProxy) NotifyReleased() { _ = p.conn.send(Reply{Released: true}) }

func (p *clientProxy) SendExit(status int, message string, reset bool) {
	_ = p.conn.send(Reply{Status: &status, Message: message, Reset: reset})
}

func (p *clientProxy) IsDisconnected() bool { return p.disconnected.Load() }

func (p *clientProxy) IsForeground() bool {
	process, found := proc.Lookup(p.pid)
	return !p.IsDisconnected() && (p.pid == 0 || found && process.IsAlive() && !process.IsStopped())
}
