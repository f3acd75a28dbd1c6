package script

import (
	"io"
	"strings"
	"time"

	"cortex/repl/commands"
	"cortex/tasks/shell/script"
)

// readChunks returns a channel with the result of each read from source. The channel
// closes at EOF or on an error.
func readChunks(source io.Reader) <-chan string {
	chunks := make(chan string, 16)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 64<<10)
		for {
			n, err := source.Read(buffer)
			chunks <- string(buffer[:n])
			if err != nil {
				return
			}
		}
	}()

	return chunks
}

// readAhead returns firstChunk followed by the chunks that arrive within 50 ms, up to about
// half of commands.MaxStatementBytes. hasMore is false if chunks has closed.
func readAhead(firstChunk string, chunks <-chan string) (text string, hasMore bool) {
	parts := []string{firstChunk}
	timeout := time.After(50 * time.Millisecond)
	for size := len(firstChunk); size < commands.MaxStatementBytes/2; {
		select {
		case chunk, isOpen := <-chunks:
			if !isOpen {
				return strings.Join(parts, ""), false
			}
			parts = append(parts, chunk)
			size += len(chunk)
		case <-timeout:
			return strings.Join(parts, ""), true
		}
	}
	return strings.Join(parts, ""), true
}

// readInitialText returns the text that is available at startup. isWhole is set if that
// is the entire script and long enough to run faster from a file, which bash reads in
// blocks, than from a pipe, which it reads one byte at a time.
func readInitialText(chunks <-chan string) (text string, isWhole bool) {
	const minFileBytes = 4 << 10
	select {
	case text = <-chunks:
	case <-time.After(10 * time.Millisecond):
	}
	if len(text) < minFileBytes || isUTF16(text) || !script.CanUseFileSource() {
		return text, false
	}
	text, hasMore := readAhead(text, chunks)
	return text, !hasMore
}
