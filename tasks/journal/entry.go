package journal

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
)

// excerptLength is the number of characters of text in a task's record.
const excerptLength = 30

// An Entry holds the records of one typed line and of the tasks that it starts. They are
// buffered until Commit, because bash's history settings may still exclude the line.
// A nil Entry records nothing.
type Entry struct {
	journal   *Journal
	typedText string

	mu          sync.Mutex
	records     []byte
	isCommitted bool
	isErased    bool
}

// NewEntry returns an entry with the record of typedText, entered in mode and directory.
func (j *Journal) NewEntry(mode, directory, typedText string) *Entry {
	line := Record{Event: EventLine, Mode: mode, Dir: directory, Text: typedText}
	return &Entry{journal: j, typedText: typedText, records: encodeRecord(line)}
}

// AddTaskRecord adds r with an excerpt of r.Text. If that text is not part of the
// typed line, it may hold expanded values, so the typed line replaces it.
func (e *Entry) AddTaskRecord(r Record) {
	if e == nil {
		return
	}
	if !strings.Contains(e.typedText, r.Text) {
		r.Text = e.typedText
	}
	r.Text = sanitize.EscapeLine(fmt.Sprintf("%.*s", excerptLength, r.Text))
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.isErased {
		return
	}
	record := encodeRecord(r)
	e.records = append(e.records, record...)
	if e.isCommitted {
		e.journal.enqueueRecords(record)
	}
}

// Commit writes the buffered records, and makes AddTaskRecord write later ones.
func (e *Entry) Commit() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.isCommitted = true
	e.journal.enqueueRecords(e.records)
}

// Erase removes entries from the journal files. It overwrites their records with spaces,
// so file offsets stay valid for concurrent readers and writers.
func (j *Journal) Erase(entries []*Entry) {
	erasedRecords := map[string]bool{}
	for _, e := range entries {
		e.mu.Lock()
		if e.isCommitted {
			for record := range bytes.Lines(e.records) {
				erasedRecords[string(record)] = true
			}
		}
		e.records = nil
		e.isErased = true
		e.mu.Unlock()
	}
	if j == nil || len(erasedRecords) == 0 {
		return
	}
	j.Flush()
	for _, path := range []string{j.path, j.rotatedPath()} {
		if err := overwriteRecords(path, erasedRecords); err != nil && !os.IsNotExist(err) {
			j.onError(fmt.Errorf("cannot erase the lines from the journal: %w", err))
		}
	}
}

// overwriteRecords overwrites each line of the file at path that is a key of erasedRecords.
func overwriteRecords(path string, erasedRecords map[string]bool) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer proc.CloseFiles(file)
	contents, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	offset := 0
	for record := range bytes.Lines(contents) {
		if erasedRecords[string(record)] {
			if _, err := file.WriteAt(bytes.Repeat([]byte(" "), len(record)-1), int64(offset)); err != nil {
				return err
			}
		}
		offset += len(record)
	}
	return nil
}
