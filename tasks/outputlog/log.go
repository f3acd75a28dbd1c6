// Package outputlog keeps a task's output, for any number of readers.
package outputlog

import (
	"bytes"
	"fmt"
	"io"
	"sync"
)

const (
	headSize = 1 << 20
	ringSize = 63 << 20
	// memorySize is the minimum number of recent bytes that a log keeps in memory, where a full
	// disk cannot lose them.
	memorySize = 8 << 10
)

// A Log is a task's output. Offsets count every byte ever written. Its file
// has the first headSize bytes, then a ring of the newest ringSize.
type Log struct {
	mu         sync.Mutex
	size       int64
	tailBuffer []byte // the end of the output, not yet in the file
	file       *SpillFile
	headEnd    int64 // the file has [0, headEnd)
	ringStart  int64 // and [ringStart, size-len(tailBuffer))

	terminalSizes []terminalSize // in order of offset; only appended to

	sizeChanged  chan struct{} // closed by the next write; nil without waiters
	viewers      []*Viewer
	queueDrained *sync.Cond // signalled when a viewer drains its queue or closes
}

// New returns an empty log.
func New() *Log {
	l := &Log{}
	l.queueDrained = sync.NewCond(&l.mu)
	return l
}

// Write appends chunk. It never fails, and blocks only while a Viewer's queue is full.
func (l *Log) Write(chunk []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.broadcastChunk(chunk)
	l.appendChunk(chunk)
	return len(chunk), nil
}

// WriteWithoutBroadcast appends chunk without queueing it for viewers, for output that the user has
// already seen.
func (l *Log) WriteWithoutBroadcast(chunk []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.appendChunk(chunk)
}

func (l *Log) appendChunk(chunk []byte) {
	for len(chunk) > 0 {
		if len(l.tailBuffer) == 3*memorySize {
			l.spillBlock(l.tailBuffer[:2*memorySize], l.size-3*memorySize)
			l.tailBuffer = append(l.tailBuffer[:0], l.tailBuffer[2*memorySize:]...)
		}
		n := min(len(chunk), 3*memorySize-len(l.tailBuffer))
		l.tailBuffer = append(l.tailBuffer, chunk[:n]...)
		l.size += int64(n)
		chunk = chunk[n:]
	}
	if l.sizeChanged != nil {
		close(l.sizeChanged)
		l.sizeChanged = nil
	}
}

// spillBlock writes block, which starts at offset, to the file. The block size divides
// headSize and ringSize. A block that cannot be written is recorded as missing.
func (l *Log) spillBlock(block []byte, offset int64) {
	if l.file == nil {
		l.file = NewSpillFile()
	}
	end := offset + int64(len(block))
	_, err := l.file.WriteAt(block, computeFileOffset(offset))
	switch {
	case err != nil:
		l.ringStart = end
	case end <= headSize && l.headEnd == offset:
		l.headEnd = end
		l.ringStart = end
	case end-ringSize > headSize:
		l.ringStart = max(l.ringStart, end-ringSize)
	}
}

// computeFileOffset maps a log offset to an offset in the file, which stores the first headSize
// bytes followed by a ring buffer of ringSize bytes.
func computeFileOffset(offset int64) int64 {
	if offset < headSize {
		return offset
	}
	return headSize + (offset-headSize)%ringSize
}

// Discard frees the log's file. Only tailBuffer is retained.
func (l *Log) Discard() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		l.file.Discard()
	}
	l.headEnd = 0
	l.ringStart = l.size - int64(len(l.tailBuffer))
}

// Size returns the number of bytes ever written.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size
}

// readAt reads from offset into buf, and returns the next offset. For output that has been
// discarded, it returns a notice line.
func (l *Log) readAt(buf []byte, offset int64) (chunk []byte, nextOffset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	spilledSize := l.size - int64(len(l.tailBuffer))
	switch {
	case offset >= spilledSize:
		n := copy(buf, l.tailBuffer[offset-spilledSize:])
		return buf[:n], offset + int64(n)
	case offset >= l.headEnd && offset < l.ringStart:
		return fmt.Appendf(nil, "\r\n[cortex: %s of output is missing here]\r\n", FormatBytes(l.ringStart-offset)), l.ringStart
	}
	limit := min(spilledSize-offset, headSize+ringSize-computeFileOffset(offset), int64(len(buf)))
	if offset < l.headEnd {
		limit = min(limit, l.headEnd-offset)
	}
	n, _ := l.file.ReadAt(buf[:limit], computeFileOffset(offset)) // a failed read is skipped
	return buf[:n], offset + limit
}

// Copy writes the output from offset to end to w, and returns the offset reached.
func (l *Log) Copy(w io.Writer, offset, end int64) (int64, error) {
	buf := make([]byte, min(max(end-offset, 0), 64<<10))
	for offset < end {
		var chunk []byte
		chunk, offset = l.readAt(buf[:min(int64(len(buf)), end-offset)], offset)
		if _, err := w.Write(chunk); err != nil {
			return offset, err
		}
	}
	return offset, nil
}

// Tail returns about the last limit bytes after offset, and the offset of their end.
func (l *Log) Tail(offset, limit int64) ([]byte, int64) {
	var tail bytes.Buffer
	size := l.Size()
	end, _ := l.Copy(&tail, max(offset, size-limit), size) // Buffer.Write returns no error
	return tail.Bytes(), end
}

// FormatBytes formats the size n in KiB, MiB or GiB.
func FormatBytes(n int64) string {
	value := float64(n) / (1 << 10)
	unit := "KiB"
	for _, largerUnit := range []string{"MiB", "GiB"} {
		if value >= 1<<10 {
			value /= 1 << 10
			unit = largerUnit
		}
	}
	return fmt.Sprintf("%.1f %s", value, unit)
}
