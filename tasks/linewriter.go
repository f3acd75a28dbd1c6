package tasks

import "bytes"

// A LineWriter buffers its input and passes it to OnLines in complete lines.
type LineWriter struct {
	// Limit is the maximum number of buffered bytes; a longer line is passed in fragments.
	Limit int
	// OnLines receives one or more lines. Only a fragment or the final line lacks a newline.
	OnLines func([]byte)

	partialLine []byte
}

func (w *LineWriter) Write(chunk []byte) (int, error) {
	lineEnd := bytes.LastIndexByte(chunk, '\n') + 1
	if lineEnd > 0 {
		w.partialLine = append(w.partialLine, chunk[:lineEnd]...)
		w.Flush()
	}
	w.partialLine = append(w.partialLine, chunk[lineEnd:]...)
	if len(w.partialLine) >= w.Limit {
		w.Flush()
	}
	return len(chunk), nil
}

// Flush passes an incomplete line to OnLines.
func (w *LineWriter) Flush() {
	if len(w.partialLine) > 0 {
		w.OnLines(w.partialLine)
		w.partialLine = w.partialLine[:0]
	}
}
