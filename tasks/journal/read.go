package journal

import (
	"bytes"
	"encoding/json"
	"iter"
	"os"

	"cortex/tasks/proc"
)

// Backward yields the records whose JSON contains all substrings, newest first. It reads
// lazily, so the cost depends on the records consumed and not on the file size.
func (j *Journal) Backward(substrings ...string) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		if j == nil {
			return
		}
		j.Flush()
		// Open both files first, so that a concurrent rotation does not affect the iteration.
		currentFile, _ := os.Open(j.path) // a missing file has no records
		rotatedFile, _ := os.Open(j.rotatedPath())
		defer proc.CloseFiles(currentFile, rotatedFile)
		for _, file := range []*os.File{currentFile, rotatedFile} {
			for line := range readLinesBackward(file) {
				if !containsAll(line, substrings) {
					continue
				}
				if r, isValid := decodeRecord(line); isValid && !yield(r) {
					return
				}
			}
		}
	}
}

// decodeRecord parses line. isValid is false for malformed JSON or another format version.
func decodeRecord(line []byte) (r Record, isValid bool) {
	err := json.Unmarshal(line, &r)
	if r.Raw != nil {
		r.Text = string(r.Raw)
	}
	return r, err == nil && r.Version == Version
}

func containsAll(line []byte, substrings []string) bool {
	for _, substring := range substrings {
		if !bytes.Contains(line, []byte(substring)) {
			return false
		}
	}
	return true
}

// EncodeText returns text as it is encoded within a record, for use as a substring in Backward.
func EncodeText(text string) string {
	quotedText := encodeJSON(text)
	return string(quotedText[1 : len(quotedText)-len("\"\n")])
}

// readLinesBackward yields the lines of file without newlines, last first. It stops at a read error.
func readLinesBackward(file *os.File) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		info, err := file.Stat()
		if err != nil {
			return
		}
		var pendingBytes []byte // the bytes that have been read but not yielded
		for end := info.Size(); end > 0; {
			size := min(max(64<<10, int64(len(pendingBytes))), end) // doubles for a long line, which keeps copying linear
			block := make([]byte, size, size+int64(len(pendingBytes)))
			end -= size
			if _, err := file.ReadAt(block, end); err != nil {
				return
			}
			pendingBytes = append(block, pendingBytes...)
			for {
				precedingBytes, line, found := bytes.CutLast(pendingBytes, []byte("\n"))
				if !found {
					break
				}
				if !yield(line) {
					return
				}
				pendingBytes = precedingBytes
			}
		}
		yield(pendingBytes)
	}
}
