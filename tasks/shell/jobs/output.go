package jobs

import (
	"bytes"
	"sync"
	"time"

	"cortex/tasks/outputlog"
	"cortex/tasks/pty"
)

// An incomplete line is withheld from the worker's terminal for up to partialLineDelay and
// maxPartialLine bytes. A read can end within a line that the job has written atomically.
const (
	partialLineDelay = 50 * time.Millisecond
	maxPartialLine   = 4096
)

// An Output is the pty of one job of a line. It records the job's output, and until the job
// becomes a task also forwards it to the worker's terminal.
type Output struct {
	terminal     *pty.Terminal
	workerOutput *pty.Pump

	mu          sync.Mutex
	log         *outputlog.Log
	isTask      bool // set by StopForwarding
	partialLine []byte
	deadline    time.Time // for forwarding partialLine
}

// Write receives the output of o.terminal.
func (o *Output) Write(chunk []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isTask {
		o.workerOutput.Flush() // the echo of the job's input precedes its response
		return o.log.Write(chunk)
	}
	_, _ = o.log.Write(chunk) // Log.Write returns no error
	hasTimer := len(o.partialLine) > 0
	o.partialLine = append(o.partialLine, chunk...)
	length := bytes.LastIndexByte(o.partialLine, '\n') + 1
	if len(o.partialLine)-length > maxPartialLine {
		length = len(o.partialLine)
	}
	o.forwardBytes(length)
	if len(o.partialLine) > 0 && (!hasTimer || length > 0) {
		o.deadline = time.Now().Add(partialLineDelay)
		time.AfterFunc(partialLineDelay, o.forwardExpiredLine)
	}
	return len(chunk), nil
}

// forwardBytes forwards the first length bytes of partialLine. It requires o.mu.
func (o *Output) forwardBytes(length int) {
	if length > 0 {
		_, _ = o.workerOutput.Write(o.partialLine[:length]) // a failing sink must not block the job
		o.partialLine = append(o.partialLine[:0], o.partialLine[length:]...)
	}
}

func (o *Output) forwardExpiredLine() {
	o.terminal.Output.Flush() // the rest of the line may be unread
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Until(o.deadline) <= 0 {
		o.forwardBytes(len(o.partialLine))
	}
}

// Flush copies all that the job has written so far.
func (o *Output) Flush() {
	o.terminal.Output.Flush()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.forwardBytes(len(o.partialLine))
}

// StopForwarding makes later output go only to the job's log.
func (o *Output) StopForwarding() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.forwardBytes(len(o.partialLine))
	o.isTask = true
}

// MoveToLog copies the recorded output to log, which also receives all later output.
func (o *Output) MoveToLog(log *outputlog.Log) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = o.log.Copy(log, 0, o.log.Size()) // the destination's Write returns no error
	o.log.Discard()
	o.log = log
}
