package graph

import (
	"bytes"
	"fmt"
	"io"

	"cortex/tasks/outputlog"
)

// maxSpoolMemory is the size above which a spool moves its data to a temporary file.
const maxSpoolMemory = 16 << 10

// A spool stores a step's complete output for its dependents.
type spool struct {
	memory []byte
	file   *outputlog.SpillFile
	size   int64
	err    error // the first write error, which fails the step
}

// Write always succeeds, so that the step's output is still displayed. It stores an error in s.err.
func (s *spool) Write(chunk []byte) (int, error) {
	s.memory = append(s.memory, chunk...)
	s.size += int64(len(chunk))
	if s.size <= maxSpoolMemory {
		return len(chunk), nil
	}
	if s.file == nil {
		s.file = outputlog.NewSpillFile()
	}
	if _, err := s.file.WriteAt(s.memory, s.size-int64(len(s.memory))); err != nil && s.err == nil {
		s.err = fmt.Errorf("cannot store the output for dependent steps: %w; free some space in TMPDIR", err)
	}
	s.memory = s.memory[:0]
	return len(chunk), nil
}

// newReader returns a reader of the output from offset to its end.
func (s *spool) newReader(offset int64) io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.memory[offset:])
	}
	return io.NewSectionReader(s.file, offset, s.size-offset)
}

func (s *spool) discard() {
	if s.file != nil {
		s.file.Discard()
	}
	s.memory = nil
}
