package pty

import (
	"cmp"
	"io"
	"os"
	"sync"
	"syscall"

	"cortex/tasks/proc"
)

// A Pump copies a child's output to a replaceable sink. It holds no buffer and no thread while
// the child is idle.
type Pump struct {
	// Done is closed when all writers have closed the source.
	Done chan struct{}

	conn syscall.RawConn
	mu   sync.Mutex
	sink io.Writer
}

var (
	buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}
	// bulkReadSemaphore limits continuous readers to one core, so that another is
	// available for key handling.
	bulkReadSemaphore = make(chan struct{}, 1)
)

// NewPump reads source, which must be non-blocking, to its end, and closes it.
func NewPump(source *os.File, sink io.Writer) *Pump {
	conn, _ := source.SyscallConn() // fails only for a nil file
	p := &Pump{Done: make(chan struct{}), conn: conn, sink: sink}
	go func() {
		defer close(p.Done)
		defer proc.CloseFiles(source)
		_ = conn.Read(func(fd uintptr) bool { return p.copyAvailableOutput(fd, -1) })
	}()

	return p
}

// Redirect flushes the pump, then sends later output to sink. The flush is needed because a child's
// exit status can arrive before the end of its output.
func (p *Pump) Redirect(sink io.Writer) {
	p.Flush()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sink = sink
}

// Write sends chunk to the sink, as if the child had written it.
func (p *Pump) Write(chunk []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sink.Write(chunk)
}

// Flush copies all output that the child has written so far.
func (p *Pump) Flush() {
	const kernelBufferSize = 256 << 10                                                   // further bytes were written after this call
	_ = p.conn.Control(func(fd uintptr) { p.copyAvailableOutput(fd, kernelBufferSize) }) // a closed source has been drained
}

// copyAvailableOutput copies until fd is empty, or limit bytes if that is positive. It reports end
// of file.
func (p *Pump) copyAvailableOutput(fd uintptr, limit int) (isEOF bool) {
	buf := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buf)
	for total := 0; limit < 0 || total < limit; total += len(buf) {
		if err := p.copyChunk(int(fd), buf[:], limit < 0 && total > 0); err != nil {
			return err != syscall.EAGAIN
		}
	}
	return false
}

// copyChunk passes the result of fillBuffer to the sink, and returns its error.
func (p *Pump) copyChunk(fd int, buf []byte, isBulkRead bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isBulkRead {
		bulkReadSemaphore <- struct{}{}
	}
	size, err := fillBuffer(fd, buf)
	if isBulkRead {
		<-bulkReadSemaphore
	}
	if size > 0 {
		_, _ = p.sink.Write(buf[:size]) // a failing sink must not block the child
	}
	return err
}

// fillBuffer reads from fd until buf is full, or returns an error such as EAGAIN. One read
// from a pty returns at most 4 KiB, and each write to a sink wakes other goroutines.
func fillBuffer(fd int, buf []byte) (size int, err error) {
	for size < len(buf) {
		n, err := syscall.Read(fd, buf[size:])
		if n <= 0 && err != syscall.EINTR {
			return size, cmp.Or(err, io.EOF)
		}
		size += max(n, 0)
	}
	return size, nil
}

// OpenPipe returns a file for a child to write to, and the Pump that reads it.
func OpenPipe(sink io.Writer) (*os.File, *Pump, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, proc.AddErrorHint(err)
	}
	return w, NewPump(r, sink), nil
}
