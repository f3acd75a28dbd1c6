// Package remote connects client processes to a session.
//
// A session is a separate process. The cortex that the user starts is a client: it
// passes its terminal to the session, forwards signals, and exits with the status
// that the session sends. The session reads and writes the terminal directly.
//
// # The protocol
//
// Each message is one line of JSON on a Unix socket. The client sends a Request,
// and the session sends Replies, the last of which has Status. After an attach
// request, which carries the terminal's input and output as SCM_RIGHTS, the client
// also sends signal messages. During a command, it sends its standard input, but only after a
// Reply has requested it. Unknown fields are ignored, so new ones need no new version.
// A session rejects a Version above ProtocolVersion with a Reply that has the supported
// one, which a newer client must then use.
package remote

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// ProtocolVersion is the highest version that this package implements.
const ProtocolVersion = 1

// The values of Request.Kind.
const (
	kindAttach   = "attach"
	kindDescribe = "describe"
	kindCommand  = "command"
)

// A Request is the first message of a connection. Its strings are byte slices, since they need not be UTF-8.
type Request struct {
	Version int           `json:"version"`
	Kind    string        `json:"kind"`
	Env     [][]byte      `json:"env,omitempty"`
	Termios *unix.Termios `json:"termios,omitempty"` // for kindAttach: the settings before raw mode

	// For the first request of the client that has started the session, and so runs the same version. The lock
	// of SessionName and then the listening socket of SessionID precede the terminal, each unless its field is empty.
	SessionName string `json:"session_name,omitempty"`
	SessionID   string `json:"session_id,omitempty"`

	// For kindCommand.
	Args  [][]byte `json:"args,omitempty"`
	Dir   []byte   `json:"dir,omitempty"`
	Umask int      `json:"umask,omitempty"`
	Width uint16   `json:"width,omitempty"` // 0 unless stdout is a terminal
}

// A signalMessage reports a signal that an attached client has received.
type signalMessage struct {
	Name string `json:"signal"` // such as SIGINT
}

// A stdinMessage is a chunk of a client's standard input. The last one has no Data.
type stdinMessage struct {
	Data  []byte `json:"stdin,omitempty"`
	Error string `json:"error,omitempty"` // in the last message, if reading failed
}

// A Reply is a message from the session.
type Reply struct {
	Output  []byte       `json:"output,omitempty"`
	Session *SessionInfo `json:"session,omitempty"`
	// Released acknowledges SIGTSTP: the session has closed the terminal, and waits
	// for another attach request.
	Released bool `json:"released,omitempty"`
	// ReadsStdin requests the client's standard input, at most once for each command.
	ReadsStdin bool `json:"reads_stdin,omitempty"`

	Status  *int   `json:"status,omitempty"`
	Message string `json:"message,omitempty"` // a line for the client's stderr
	Version int    `json:"version,omitempty"` // with a rejection: ProtocolVersion
	Reset   bool   `json:"reset,omitempty"`   // with Status: the client must reset the terminal's modes
}

// SessionInfo is one row of `cortex sessions`.
type SessionInfo struct {
	ID         string `json:"id"`
	Attached   bool   `json:"attached"`
	StartedAt  int64  `json:"started"`  // Unix time in milliseconds
	DetachedAt int64  `json:"detached"` // Unix time in milliseconds; 0 while attached
	Dir        string `json:"dir"`
	TaskCount  int    `json:"tasks"`
	ClientPID  int    `json:"client,omitempty"` // the pid of the most recently attached client
	Name       string `json:"name,omitempty"`

	path string // the path of the session's socket
	pid  int    // 0 if the session is in another pid namespace
}

// Specifier returns the argument that selects the session in a command: its name, else its ID.
func (info SessionInfo) Specifier() string { return cmp.Or(info.Name, info.ID) }

// convertStrings converts between strings and the byte slices of a Request.
func convertStrings[To, From string | []byte](values []From) (convertedValues []To) {
	for _, value := range values {
		convertedValues = append(convertedValues, To(value))
	}
	return convertedValues
}
