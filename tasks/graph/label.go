package graph

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"time"

	"cortex/tasks/sanitize"
)

const (
	// partialLineDelay is how long a line without a newline is buffered before it is written.
	partialLineDelay = 100 * time.Millisecond
	// lineUpdateDelay applies to each later part of that line. It is longer, because an update
	// may repeat the whole line.
	lineUpdateDelay = time.Second
	// maxLineSize is the number of buffered bytes at which a line is split.
	maxLineSize = 64 << 10
)

// A lineOutput is a run's Out or Out.Stderr().
type lineOutput interface {
	WriteLines(owner any, text []byte, writtenSize int)
}

// A labelWriter copies lines to out with a prefix. It writes a partial line after a delay, and
// continues it on the same row unless other output has intervened. In that case it repeats the
// line from its start, so that every line appears whole.
type labelWriter struct {
	label string
	out   lineOutput

	mu          sync.Mutex
	partialLine []byte      // the input since the last newline
	writtenLine []byte      // the labelled text that has been written for partialLine
	timer       *time.Timer // nil unless a call of writePartialLine is pending
}

// newLabelWriter returns a writer that gives each line the prefix "[name] ". The caller must
// call Flush after the last write.
func newLabelWriter(name string, out lineOutput) *labelWriter {
	return &labelWriter{label: sanitize.EscapeLine(name), out: out}
}

func (w *labelWriter) Write(chunk []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	lineEnd := bytes.LastIndexByte(chunk, '\n') + 1
	if lineEnd > 0 {
		w.partialLine = append(w.partialLine, chunk[:lineEnd]...)
		w.writeCompleteLines()
	}
	w.partialLine = append(w.partialLine, chunk[lineEnd:]...)
	if len(w.partialLine) >= maxLineSize {
		w.writeCompleteLines()
	}
	if len(w.partialLine) > 0 && w.timer == nil {
		delay := partialLineDelay
		if w.writtenLine != nil {
			delay = lineUpdateDelay
		}
		w.timer = time.AfterFunc(delay, w.writePartialLine)
	}
	return len(chunk), nil
}

// Flush terminates a partial line.
func (w *labelWriter) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.partialLine) > 0 {
		w.writeCompleteLines()
	}
}

// writeCompleteLines writes and clears the buffer, and ends its last line with a newline.
func (w *labelWriter) writeCompleteLines() {
	var text []byte
	for line := range bytes.Lines(w.partialLine) {
		text = fmt.Appendf(text, "[%s] %s\n", w.label, trimOverwrittenText(line))
	}
	w.writeText(text)
	w.partialLine = w.partialLine[:0]
	w.writtenLine = nil
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
}

func (w *labelWriter) writePartialLine() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = nil
	line := trimOverwrittenText(w.partialLine)
	text := fmt.Appendf(nil, "[%s] %s", w.label, line)
	isBlank := strings.TrimSpace(strings.Join(sanitize.RenderLines(line), "")) == ""
	if !isBlank && !bytes.Equal(text, w.writtenLine) {
		w.writeText(text)
		w.writtenLine = text
	}
}

// writeText writes text, which replaces writtenLine and normally starts with it.
func (w *labelWriter) writeText(text []byte) {
	writtenSize := 0
	if bytes.HasPrefix(text, w.writtenLine) {
		writtenSize = len(w.writtenLine)
	}
	w.out.WriteLines(w, text, writtenSize)
}

// trimOverwrittenText returns the text of line after its last carriage return, which would
// overwrite the label. It omits the line ending.
func trimOverwrittenText(line []byte) []byte {
	line = bytes.TrimRight(line, "\r\n")
	return line[bytes.LastIndexByte(line, '\r')+1:]
}
