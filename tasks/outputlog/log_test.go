package outputlog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"testing"

	"cortex/tasks/testseed"
)

func TestLogRetainsHeadAndTail(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	if testing.Short() {
		t.Skip("writes 70 MiB")
	}
	random := testseed.NewRand(t)
	output := make([]byte, 70<<20)
	_, _ = rand.NewChaCha8([32]byte{byte(random.Uint32())}).Read(output)
	log := New()
	writtenSize := 0
	for _, size := range []int{0, 100, 3 * memorySize, headSize + 1, headSize + ringSize, len(output)} {
		for writtenSize < size {
			n, _ := log.Write(output[writtenSize:min(size, writtenSize+1+int(random.Uint64()%100_000))])
			writtenSize += n
		}
		var retainedOutput bytes.Buffer
		_, _ = log.Copy(&retainedOutput, 0, log.Size())
		head, tail, isTruncated := bytes.Cut(retainedOutput.Bytes(), []byte("\r\n[cortex: 6.0 MiB of output is missing here]\r\n"))
		switch {
		case size <= headSize+ringSize && !bytes.Equal(retainedOutput.Bytes(), output[:size]):
			t.Errorf("at %d bytes, the log differs from the written output", size)
		case size > headSize+ringSize && (!isTruncated || !bytes.Equal(head, output[:headSize]) || len(tail) < ringSize || !bytes.HasSuffix(output, tail)):
			t.Errorf("at %d bytes: isTruncated=%v, head has %d bytes, tail has %d; expected true, the first %d bytes and at least the last %d", size, isTruncated, len(head), len(tail), headSize, ringSize)
		}
	}
	if log.Discard(); DiskUsage() != 0 {
		t.Errorf("DiskUsage is %d after Discard, expected 0", DiskUsage())
	}
}

func TestBlockedReaderDoesNotAffectOtherReaders(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	log := New()
	writesDone := make(chan struct{})
	expected := bytes.Repeat([]byte("0123456789"), 100_000)
	pipeReader, blockedWriter := io.Pipe()
	defer func() { _ = pipeReader.Close() }()
	go func() { _ = log.Follow(t.Context(), blockedWriter, 0, writesDone) }()
	var readers sync.WaitGroup
	for range 3 {
		viewer, _ := log.OpenViewer()
		readers.Go(func() {
			var actual []byte
			for len(actual) < len(expected) {
				<-viewer.Ready()
				output, _ := viewer.Drain()
				actual = append(actual, output...)
			}
			if !bytes.Equal(actual, expected) {
				t.Error("a viewer's output differs from the written output")
			}
		})
		readers.Go(func() {
			var actual bytes.Buffer
			if err := log.Follow(t.Context(), &actual, 0, writesDone); err != nil || !bytes.Equal(actual.Bytes(), expected) {
				t.Errorf("Follow wrote %d bytes and returned %v, expected the %d written bytes and nil", actual.Len(), err, len(expected))
			}
		})
	}
	for offset := 0; offset < len(expected); offset += 1000 {
		_, _ = log.Write(expected[offset : offset+1000])
	}
	close(writesDone)
	readers.Wait()
}

func TestSpillFilesReuseFreedBlocksWithoutMixingData(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	const chunkSize = blockSize + 1000
	const chunkCount = 3
	appendChunk := func(file *SpillFile, value byte, index int64) {
		if _, err := file.WriteAt(bytes.Repeat([]byte{value}, chunkSize), index*chunkSize); err != nil {
			t.Fatal(err)
		}
	}
	files := map[byte]*SpillFile{'a': NewSpillFile(), 'b': NewSpillFile()}
	discardedFile := NewSpillFile()
	for index := range int64(chunkCount) {
		appendChunk(discardedFile, 'x', index)
		appendChunk(files['a'], 'a', index)
	}
	peakSize := store.size
	discardedFile.Discard()
	for index := range int64(chunkCount) {
		appendChunk(files['b'], 'b', index)
	}
	if store.size > peakSize {
		t.Errorf("the store grew from %d to %d bytes", peakSize, store.size)
	}
	for value, file := range files {
		data, err := io.ReadAll(io.NewSectionReader(file, 0, chunkCount*chunkSize))
		if count := bytes.Count(data, []byte{value}); err != nil || count != chunkCount*chunkSize {
			t.Errorf("file %c contains %d of its written bytes (error %v), expected %d", value, count, err, chunkCount*chunkSize)
		}
		file.Discard()
	}
}

// A cancellingWriter calls cancel on each write.
type cancellingWriter struct {
	cancel     context.CancelFunc
	writeCount int
}

func (w *cancellingWriter) Write(chunk []byte) (int, error) {
	w.writeCount++
	w.cancel()
	return len(chunk), nil
}

func TestFollowReturnsWithinTheBacklogOnCancel(t *testing.T) {
	log := New()
	defer log.Discard()
	_, _ = log.Write(make([]byte, 1<<20))
	ctx, cancel := context.WithCancel(t.Context())
	writer := &cancellingWriter{cancel: cancel}
	if err := log.Follow(ctx, writer, 0, nil); !errors.Is(err, context.Canceled) || writer.writeCount != 1 {
		t.Errorf("Follow returned %v after %d writes, expected context.Canceled after 1", err, writer.writeCount)
	}
}
