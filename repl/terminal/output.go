package terminal

import (
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/chanutil"
)

const (
	// DrainTimeout is how long a closing terminal may accept no output before the rest is discarded.
	DrainTimeout = 300 * time.Millisecond
	// maxBacklogBytes is the amount of queued output above which IsBusy is true.
	maxBacklogBytes = 64 << 10
	// chunkSize limits one read or write, so that progress is recorded even if writes block.
	chunkSize = 16 << 10
)

// An Output queues output, and writes it to a terminal on a separate goroutine.
type Output struct {
	file      *os.File
	canWrite  func() bool // checked before each batch; false stops the writer permanently
	wake      chan struct{}
	drained   chan struct{}
	writeLock chan struct{} // held from a write until its result is recorded; a channel, so that Abort can time out

	mu               sync.Mutex
	currentBatch     []byte    // the rest of the current batch; only the writer goroutine changes it
	nextBatch        []byte    // the next batch
	lastProgressTime time.Time // when the terminal last accepted output, or had no backlog
	aborted          bool
}

func newOutput(file *os.File, canWrite func() bool) *Output {
	o := &Output{
		file: file, canWrite: canWrite,
		wake: make(chan struct{}, 1), drained: make(chan struct{}, 1), writeLock: make(chan struct{}, 1),
	}
	go o.runWriter()
	return o
}

// Write queues output. It never blocks, and returns no error.
func (o *Output) Write(output []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.currentBatch)+len(o.nextBatch) == 0 {
		o.lastProgressTime = time.Now()
	}
	o.nextBatch = append(o.nextBatch, output...)
	chanutil.TrySend(o.wake, struct{}{})
	return len(output), nil
}

// runWriter writes batches until Abort or the first error. The reader reports a hangup.
func (o *Output) runWriter() {
	var batch []byte
	for range o.wake {
		o.mu.Lock()
		emptyBuffer := batch[:0] // reuses the previous batch's memory
		batch = o.nextBatch
		o.nextBatch = emptyBuffer
		o.currentBatch = batch
		o.mu.Unlock()
		if o.isAborted() || !o.writeBatch() {
			o.mu.Lock()
			o.lastProgressTime = time.Time{} // StallDuration now exceeds every timeout
			o.mu.Unlock()
			return
		}
		chanutil.TrySend(o.drained, struct{}{})
	}
}

// writeBatch blocks until o.currentBatch is empty, and reports whether it succeeded.
func (o *Output) writeBatch() (ok bool) {
	conn, _ := o.file.SyscallConn() // fails only for a nil file
	writeAvailableOutput := func(fd uintptr) (done bool) {
		ok = o.canWrite()
		for ok && len(o.currentBatch) > 0 {
			err := o.writeChunk(int(fd))
			if err == unix.EAGAIN {
				return false
			}
			ok = err == nil || err == unix.EINTR
		}
		return true
	}
	for conn.Write(writeAvailableOutput) != nil {
		if o.isAborted() {
			return false
		}
		waitUntilReady(o.file, unix.POLLOUT)
	}
	return ok
}

// writeChunk writes up to chunkSize bytes of o.currentBatch to fd, and records the progress.
func (o *Output) writeChunk(fd int) error {
	o.writeLock <- struct{}{}
	defer func() { <-o.writeLock }()
	if o.isAborted() {
		return os.ErrClosed
	}
	n, err := unix.Write(fd, o.currentBatch[:min(len(o.currentBatch), chunkSize)])
	o.mu.Lock()
	defer o.mu.Unlock()
	if n > 0 {
		o.currentBatch = o.currentBatch[n:]
		o.lastProgressTime = time.Now()
	}
	return err
}

func (o *Output) backlogSize() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.currentBatch) + len(o.nextBatch)
}

// StallDuration returns how long the terminal has accepted none of the backlog, or 0 if there is none.
func (o *Output) StallDuration() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.currentBatch)+len(o.nextBatch) == 0 {
		return 0
	}
	return time.Since(o.lastProgressTime)
}

// IsBusy reports whether the backlog is so large that more output should wait for Drained.
func (o *Output) IsBusy() bool { return o.backlogSize() > maxBacklogBytes }

// Drained returns a channel that is ready after a batch has been written.
func (o *Output) Drained() <-chan struct{} { return o.drained }

// Abort stops the writer, and returns the backlog.
func (o *Output) Abort() (unwrittenOutput []byte) {
	select {
	case o.writeLock <- struct{}{}:
		defer func() { <-o.writeLock }()
	case <-time.After(DrainTimeout): // a write to a shared file description can block
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.aborted = true
	chanutil.TrySend(o.wake, struct{}{})
	return slices.Concat(o.currentBatch, o.nextBatch)
}

func (o *Output) isAborted() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.aborted
}

// drain waits until the backlog is empty or has stalled for DrainTimeout, stops the
// writer, and reports whether all output was written.
func (o *Output) drain() (flushed bool) {
	if o.isAborted() {
		return false
	}
	for o.backlogSize() > 0 && o.StallDuration() < DrainTimeout {
		select {
		case <-o.drained:
		case <-time.After(DrainTimeout / 3):
		}
	}
	return len(o.Abort()) == 0
}
