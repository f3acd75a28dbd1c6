package worker

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"cortex/tasks/proc"
	"cortex/tasks/shell/channel"
)

// FormatForkQuery returns the query that forks a checkpoint, and sends its pid. descriptors
// lists those that the user has opened or redirected.
func FormatForkQuery(descriptors string) string {
	return fmt.Sprintf(`__cx_send_output printf %%s "$(__cx_fork_checkpoint '%s')"`, descriptors)
}

// checkpointTransport is shared by the checkpoints of all workers, since they outlive those.
var checkpointTransport struct {
	mu      sync.Mutex // guards the fields while they are nil
	queryMu sync.Mutex // held by Consume, so that only one checkpoint uses channel
	channel *channel.Channel
	socket  *os.File // bash's end of channel
	// Dormant checkpoints block on pipeReader. Nothing is written to pipeWriter, so they read
	// EOF when cortex exits.
	pipeReader, pipeWriter *os.File
}

// addCheckpointFiles adds the descriptors that checkpoint.bash requires to files. They must
// not be closed.
func addCheckpointFiles(files map[int]*os.File) error {
	transport := &checkpointTransport
	transport.mu.Lock()
	defer transport.mu.Unlock()
	if transport.channel == nil {
		reader, writer, err := os.Pipe()
		if err != nil {
			return proc.AddErrorHint(err)
		}
		queryChannel, channelFiles, err := channel.Open()
		if err != nil {
			proc.CloseFiles(reader, writer)
			return err
		}
		transport.channel = queryChannel
		transport.socket = channelFiles[19]
		transport.pipeReader = reader
		transport.pipeWriter = writer
	}
	files[17] = transport.pipeReader
	files[18] = transport.socket
	return nil
}

// A Checkpoint is a dormant subshell, which preserves the state that its worker had at the
// fork. It is safe for concurrent use.
type Checkpoint struct{ id proc.ID }

// NewCheckpoint returns the checkpoint with pid, the response to FormatForkQuery.
func NewCheckpoint(pid string) *Checkpoint {
	process, _ := proc.Lookup(parseInt(pid)) // if the fork has failed, a query returns nil
	proc.MarkInternal(process.ID)
	return &Checkpoint{id: process.ID}
}

// Consume calls read, and then closes the checkpoint. query is like Worker.Query, and returns nil
// if the checkpoint terminates first.
func (c *Checkpoint) Consume(read func(query func(commands string) []string)) {
	checkpointTransport.queryMu.Lock()
	defer checkpointTransport.queryMu.Unlock()
	read(c.runQuery)
	c.Close()
	for c.id.IsAlive() { // it could still read the request of the next checkpoint
		sleepBriefly()
	}
}

func (c *Checkpoint) runQuery(commands string) (fields []string) {
	transport := &checkpointTransport
	callID := strconv.Itoa(c.id.Pid)
	if c.id.IsAlive() {
		transport.channel.Reply(callID, fmt.Sprintf("__cx_begin_record answer %s; %s; __cx_end_record", callID, commands))
	}
	// The signal is repeated, since bash misses one that arrives just before it blocks.
	for c.id.IsAlive() && c.id.Signal(syscall.SIGURG) == nil {
		select {
		case r := <-transport.channel.Records:
			if len(r.Fields) > 0 && r.Fields[0] == callID {
				return r.Fields[1:]
			}
		case <-time.After(5 * time.Millisecond):
			_ = c.id.Signal(syscall.SIGCONT) // `kill -STOP 0` also stops it
		}
	}
	return nil
}

// Close kills the checkpoint.
func (c *Checkpoint) Close() {
	_ = c.id.Signal(syscall.SIGKILL) // fails if the checkpoint has already exited
}

// While a line is paused, it sends a BuiltinCall whose first argument is PauseCall, and the second
// its number. Each reply is a query, whose response follows AnswerCall in another call.
const (
	PauseCall   = "__cx_pause"
	AnswerCall  = "__cx_answer"
	ResumeReply = "__cx_resume" // ends the pause
)

// FormatPauseCommand returns a command that pauses a line to serve queries, as between lines. It
// preserves $? and $_, and does not trigger `set -e`. maySetTrap is as in Line.
func FormatPauseCommand(number int, maySetTrap bool) string {
	traps := `''`
	if maySetTrap {
		traps = `"$(__cx_= builtin trap -p DEBUG EXIT)"`
	}
	const format = `{ { __cx_begin_pause "$?" "$_" %d %s; } >/dev/null 2>&1; ` +
		`while __cx_read_query; do __cx_= \builtin eval -- "$__cx_reply"; done 49>&2 2>/dev/null 47<&0; ` +
		`{ __cx_end_pause "$__cx_pause_argument" && \builtin : "$__cx_pause_argument"; } 2>/dev/null; }`
	return fmt.Sprintf(format, number, traps)
}
