package outputlog

import (
	"context"
	"io"
	"slices"

	"cortex/tasks/chanutil"
)

// maxQueueSize is the number of bytes in a Viewer's queue above which writes block.
const maxQueueSize = 128 << 10

// NotifyAfter returns a channel that is closed once the log is longer than offset.
func (l *Log) NotifyAfter(offset int64) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size > offset {
		return chanutil.AlreadyClosed
	}
	if l.sizeChanged == nil {
		l.sizeChanged = make(chan struct{})
	}
	return l.sizeChanged
}

// Follow copies the output from offset to w as it arrives. It returns when w fails, when ctx
// is done, or once ended is closed and the output so far is copied. A slow w blocks neither
// the task nor other readers.
func (l *Log) Follow(ctx context.Context, w io.Writer, offset int64, ended <-chan struct{}) error {
	for {
		isFinalCopy := chanutil.IsClosed(ended)
		var err error
		offset, err = l.Copy(contextWriter{ctx, w}, offset, l.Size())
		if err != nil || isFinalCopy {
			return err
		}
		select {
		case <-l.NotifyAfter(offset):
		case <-ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A contextWriter fails once ctx is done, which ends the copy of a long backlog.
type contextWriter struct {
	ctx context.Context
	out io.Writer
}

func (w contextWriter) Write(chunk []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(chunk)
}

// A Viewer receives every byte that is written. As on a terminal, writes block while its queue
// is full.
type Viewer struct {
	log           *Log
	ready         chan struct{}
	queue         []byte // guarded by log.mu
	drainedOutput []byte
}

// OpenViewer returns a viewer, and the offset at which its output starts.
func (l *Log) OpenViewer() (v *Viewer, offset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	v = &Viewer{log: l, ready: make(chan struct{}, 1)}
	l.viewers = append(l.viewers, v)
	return v, l.size
}

// broadcastChunk blocks until no viewer's queue is full, then appends chunk to each.
// It requires l.mu.
func (l *Log) broadcastChunk(chunk []byte) {
	isQueueFull := func(v *Viewer) bool { return len(v.queue) > maxQueueSize }
	for slices.ContainsFunc(l.viewers, isQueueFull) {
		l.queueDrained.Wait()
	}
	for _, v := range l.viewers {
		v.queue = append(v.queue, chunk...)
		chanutil.TrySend(v.ready, struct{}{})
	}
}

// Ready returns a channel that receives when Drain may have output.
func (v *Viewer) Ready() <-chan struct{} { return v.ready }

// Drain returns the output since the last call, valid until the next, and the
// offset at which it ends.
func (v *Viewer) Drain() (output []byte, end int64) {
	v.log.mu.Lock()
	defer v.log.mu.Unlock()
	return v.drainLocked()
}

// Close unregisters the viewer, and returns the same as Drain.
func (v *Viewer) Close() (output []byte, end int64) {
	v.log.mu.Lock()
	defer v.log.mu.Unlock()
	v.log.viewers = slices.DeleteFunc(v.log.viewers, func(other *Viewer) bool { return other == v })
	return v.drainLocked()
}

func (v *Viewer) drainLocked() (output []byte, end int64) {
	emptyBuffer := v.drainedOutput[:0]
	v.drainedOutput = v.queue
	v.queue = emptyBuffer
	v.log.queueDrained.Broadcast()
	return v.drainedOutput, v.log.size
}
