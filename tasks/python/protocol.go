package python

import (
	"encoding/hex"
	"encoding/json"
	"os"
)

// cortex and the Python package cortex_py exchange one JSON object per line.
//
// Each runner has a socket; the main runner's is descriptor 3. cortex sends a request. The runner
// sends "started" once the line can be interrupted, and then "done", or "exit" for SystemExit.
// It can also send these messages at any time:
//
//	add, remove   the widget called Name was added or removed
//	reading       input() has started or returned, according to IsReading
//	listening     the line is listening on Port
//	child         a secondary runner has started the subprocess Pid
//	interrupting  all subprocesses that the current interrupt applies to have been reported
//	threads       the interrupted line's threads in Name are still running
//
// Descriptor 4 is the control socket. It receives notifications, which have no reply, and queries,
// whose reply has the kind "answer". The query "runner" starts a secondary runner, whose stdin,
// stdout, stderr and socket cortex has sent on descriptor 5.

// A request holds the source of a line and the environment changes since the previous request.
// A value that Python code has set therefore persists until the shell changes the same one.
type request struct {
	Text      string             `json:"text"`
	Marker    string             `json:"marker"`
	Widgets   []string           `json:"widgets,omitempty"`
	Dir       string             `json:"dir,omitempty"` // hex-encoded
	Umask     *int               `json:"umask,omitempty"`
	Env       map[string]*string `json:"env,omitempty"` // hex-encoded; nil unsets the variable
	Variables map[string]any     `json:"names,omitempty"`
}

// A notification interrupts, pauses or resumes the line that has Marker.
type notification struct {
	Kind   string `json:"kind"` // "interrupt", "pause" or "resume"
	Marker string `json:"marker"`
}

// A query has the Kind "widget", "variables", "runner" or "drop_traceback", or one from newCompletionQuery.
type query struct {
	Kind string `json:"kind"`
	ID   int    `json:"id"`
	Text string `json:"text,omitempty"`
	Dir  string `json:"dir,omitempty"` // hex-encoded; the next line's working directory, if it differs
}

// A message is any object that Python sends. Kind determines which fields are set.
type message struct {
	Kind         string
	Status       int
	HasVariables bool `json:"names"`
	Name         string
	IsReading    bool `json:"reading"`
	Pid          int
	Port         int
	ID           int
	Value        json.RawMessage
	Error        string
}

// encodeHex encodes text that may be invalid UTF-8, which JSON cannot represent.
func encodeHex(text string) string { return hex.EncodeToString([]byte(text)) }

func sendMessage(socket *os.File, value any) {
	_ = json.NewEncoder(socket).Encode(value) // it fails only if Python has exited, which Child.Exited reports
}

// receiveMessages calls handle for each message from socket, until the socket closes.
func receiveMessages(socket *os.File, handle func(message)) {
	decoder := json.NewDecoder(socket)
	for {
		var receivedMessage message
		if err := decoder.Decode(&receivedMessage); err != nil {
			return
		}
		handle(receivedMessage)
	}
}
