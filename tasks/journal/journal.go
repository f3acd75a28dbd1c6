// Package journal records typed lines and tasks in a JSON Lines file that concurrent cortex
// processes share. The line history is loaded from it.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
	"unicode/utf8"

	"cortex/tasks/proc"
)

const (
	// Version is the version of the record format.
	Version = 1
	// rotationSize is the size in bytes at which the file is rotated.
	rotationSize = 32 << 20
	// lockTimeout limits the wait for the file's lock, whose holder may be stopped.
	lockTimeout = 100 * time.Millisecond
	// flushDelay batches the records of a short command into one write, after it has run.
	flushDelay = 5 * time.Millisecond
)

// The values of Record.Event.
const (
	EventLine   = "line"
	EventStart  = "start"
	EventCancel = "cancel"
	EventEnd    = "end"
)

// A Record is one line of the file.
type Record struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Event   string    `json:"event"`
	Mode    string    `json:"mode"`
	Dir     string    `json:"dir"`
	Text    string    `json:"text"`
	Raw     []byte    `json:"raw,omitempty"`  // Text, if it is not valid UTF-8
	Task    string    `json:"task,omitempty"` // the task's ID
	Number  int       `json:"number,omitempty"`
	State   string    `json:"state,omitempty"`
	Status  *int      `json:"status,omitempty"`
	Seconds float64   `json:"seconds,omitempty"`
}

// A Journal writes in the background, so a slow disk never delays the prompt.
// A nil Journal records nothing and has no records.
type Journal struct {
	path       string
	onError    func(error)
	writeMutex sync.Mutex // serializes Flush, and guards file and isFailing
	file       *os.File
	isFailing  bool // the last write failed

	mu            sync.Mutex
	queuedRecords []byte
}

// Open returns the journal at path, without creating the file. onError is called for the
// first of consecutive write errors, and for each error in Erase.
func Open(path string, onError func(error)) *Journal {
	return &Journal{path: path, onError: onError}
}

// encodeRecord returns r as a line of JSON, with Version and the current time.
func encodeRecord(r Record) []byte {
	r.Version = Version
	r.Time = time.Now().Truncate(time.Millisecond)
	r.Raw = nil
	if !utf8.ValidString(r.Text) {
		r.Raw = []byte(r.Text)
	}
	return encodeJSON(r)
}

// enqueueRecords schedules the encoded records for writing within flushDelay.
func (j *Journal) enqueueRecords(records []byte) {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.queuedRecords) == 0 {
		time.AfterFunc(flushDelay, j.Flush)
	}
	j.queuedRecords = append(j.queuedRecords, records...)
}

// Flush writes the queued records, and blocks until the write returns.
func (j *Journal) Flush() {
	if j == nil {
		return
	}
	j.writeMutex.Lock()
	defer j.writeMutex.Unlock()
	j.mu.Lock()
	batch := j.queuedRecords
	j.queuedRecords = nil
	j.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	err := j.appendBatch(batch)
	if err != nil && !j.isFailing {
		const hint = "fix the error, or set enabled = false under [journal]"
		j.onError(fmt.Errorf("the journal is not being saved: %w; %s", err, hint))
	}
	j.isFailing = err != nil
}

// encodeJSON returns value as one line of JSON. Records and search terms must both use it,
// because Backward compares their encoded bytes.
func encodeJSON(value any) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // records and strings always encode
	return line.Bytes()
}

// appendBatch appends batch to the file in a single write.
func (j *Journal) appendBatch(batch []byte) error {
	size, err := j.openCurrentFile()
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Flock(int(j.file.Fd()), syscall.LOCK_UN) }()
	lastByte := []byte{'\n'}
	_, _ = j.file.ReadAt(lastByte, max(size-1, 0)) // lastByte is unchanged if the file is empty
	if lastByte[0] != '\n' {                       // terminate a truncated record, or it would corrupt the next one
		batch = append([]byte{'\n'}, batch...)
	}
	_, err = j.file.Write(batch)
	return err
}

// openCurrentFile sets j.file to the file at j.path, which another process may have rotated,
// and tries to lock it. Without the lock, O_APPEND still makes writes atomic on a local
// file system, so only rotation is postponed.
func (j *Journal) openCurrentFile() (size int64, err error) {
	for {
		if j.file == nil {
			j.file, err = openForAppend(j.path)
			if err != nil {
				return 0, err
			}
		}
		isLocked := tryLock(j.file)
		fileInfo, err := j.file.Stat()
		if err != nil {
			return 0, err
		}
		if pathInfo, _ := os.Stat(j.path); os.SameFile(fileInfo, pathInfo) {
			if fileInfo.Size() < rotationSize || !isLocked || os.Rename(j.path, j.rotatedPath()) != nil {
				return fileInfo.Size(), nil
			}
		}
		proc.CloseFiles(j.file)
		j.file = nil
	}
}

// tryLock reports whether it has locked file within lockTimeout.
func tryLock(file *os.File) bool {
	deadline := time.Now().Add(lockTimeout)
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err != syscall.EWOULDBLOCK || time.Now().After(deadline) {
			return err == nil
		}
		time.Sleep(time.Millisecond)
	}
}

func (j *Journal) rotatedPath() string { return j.path + ".1" }

func openForAppend(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
}
