package journal

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func openJournal(t *testing.T, path string) *Journal {
	return Open(path, func(err error) { t.Error(err) })
}

func (j *Journal) addRecord(r Record) { j.enqueueRecords(encodeRecord(r)) }

// Every release must open this sample, unchanged.
func TestVersion1Opens(t *testing.T) {
	records := slices.Collect(openJournal(t, "testdata/version-1.jsonl").Backward())
	expected := Record{
		Version: 1, Time: time.Date(2027, 1, 2, 10, 0, 3, 301e6, time.UTC), Event: EventEnd, Mode: "sh", Dir: "/srv/app",
		Text: `make -j8 && echo "日本"`, Task: "4242.1", Number: 1, State: "killed", Status: new(143), Seconds: 3.2,
	}
	if len(records) != 4 || !reflect.DeepEqual(records[0], expected) || records[3].Text != "make -j8 &&\necho \"日本\"" {
		t.Errorf("read records %+v, expected 4, with %+v first and a multi-line text last", records, expected)
	}
}

func TestConcurrentWritersKeepAllRecordsAcrossRotation(t *testing.T) {
	if testing.Short() {
		t.Skip("writes 32 MiB")
	}
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	if err := os.WriteFile(path, append(make([]byte, rotationSize-20_000), '\n'), 0o600); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			j := openJournal(t, path)
			for n := range 200 {
				j.addRecord(Record{Mode: fmt.Sprint(writer), Number: n})
				j.Flush()
			}
		})
	}
	writers.Wait()
	recordCounts := map[string]int{}
	for r := range openJournal(t, path).Backward() {
		if recordCounts[r.Mode]++; r.Number != 200-recordCounts[r.Mode] {
			t.Fatalf("writer %s: record %d is out of order", r.Mode, r.Number)
		}
	}
	expected := map[string]int{"0": 200, "1": 200, "2": 200, "3": 200}
	if info, err := os.Stat(path); err != nil || info.Size() > rotationSize/2 || !reflect.DeepEqual(recordCounts, expected) {
		t.Errorf("got record counts %v and file info %v (error %v), expected %v and at most %d bytes", recordCounts, info, err, expected, rotationSize/2)
	}
}

func TestTruncatedRecordDoesNotCorruptOthers(t *testing.T) {
	if path := os.Getenv("WRITE_FOREVER"); path != "" {
		for j := openJournal(t, path); ; j.Flush() {
			j.addRecord(Record{Text: strings.Repeat("x", 100_000)})
		}
	}
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	j := openJournal(t, path)
	j.addRecord(Record{Text: "before"})
	j.Flush()
	writer := exec.Command(os.Args[0], "-test.run", t.Name())
	writer.Env = []string{"WRITE_FOREVER=" + path}
	if err := writer.Start(); err != nil {
		t.Fatal(err)
	}
	getSize := func() int64 { info, _ := os.Stat(path); return info.Size() }
	for deadline := time.Now().Add(time.Minute); getSize() < 300_000 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	_ = writer.Process.Kill()
	_ = writer.Wait()
	if err := os.Truncate(path, getSize()-7); err != nil { // the kill may have occurred between two writes
		t.Fatal(err)
	}
	j.addRecord(Record{Text: "after"})
	records := slices.Collect(j.Backward())
	if len(records) < 4 || records[0].Text != "after" || records[len(records)-1].Text != "before" {
		t.Errorf("Backward returned %d records, expected at least 4, from \"after\" to \"before\"", len(records))
	}
}

func TestRotationWaitsForTheLockButWritesDoNot(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 32 MiB")
	}
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	lockedFile, err := openForAppend(path)
	if err != nil || lockedFile.Truncate(rotationSize) != nil || !tryLock(lockedFile) {
		t.Fatal("cannot lock a full journal:", err)
	}
	j := openJournal(t, path)
	for _, text := range []string{"locked", "unlocked"} {
		j.NewEntry("sh", "/", text).Commit()
		j.Flush()
		if _, err := os.Stat(j.rotatedPath()); (err == nil) != (text == "unlocked") {
			t.Errorf("while %s, os.Stat of the rotated file returned %v, expected the file to exist only when unlocked", text, err)
		}
		_ = lockedFile.Close()
	}
	if records := slices.Collect(j.Backward()); len(records) != 2 {
		t.Errorf("got %+v, expected both records", records)
	}
}

func TestEachSeriesOfFailedWritesIsReportedOnce(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "state")
	var reportCount atomic.Int64
	j := Open(filepath.Join(directory, "journal.jsonl"), func(error) { reportCount.Add(1) })
	for _, isWritable := range []bool{false, false, true, false} {
		err := os.RemoveAll(directory)
		if !isWritable {
			err = os.WriteFile(directory, nil, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		j.NewEntry("sh", "/", "text").Commit()
		j.Flush()
	}
	if reportCount.Load() != 2 {
		t.Errorf("got %d reports, expected 2", reportCount.Load())
	}
}
