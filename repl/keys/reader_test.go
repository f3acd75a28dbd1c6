package keys

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"
)

func TestIncompleteInputIsDecodedAfterTimeout(t *testing.T) {
	for _, test := range []struct {
		input    string
		timeout  time.Duration
		expected Name
	}{
		{"\x1b", escapeTimeout, Escape},
		{"\x1b[1;", sequenceTimeout, Unknown},
		{"\x1b[200~text", pasteTimeout, Paste},
	} {
		synctest.Test(t, func(t *testing.T) {
			reader := NewReader()
			reader.Feed([]byte(test.input))
			<-reader.Ready()
			startTime := time.Now()
			if key, ok := reader.TryReadKey(false); ok {
				t.Fatalf("with input %q, TryReadKey returned %s, expected no key before the timeout", test.input, key.Name)
			}
			<-reader.Ready()
			key, _ := reader.TryReadKey(false)
			if elapsed := time.Since(startTime); key.Name != test.expected || elapsed != test.timeout {
				t.Errorf("%q: got %q after %v, expected %q after %v", test.input, key.Name, elapsed, test.expected, test.timeout)
			}
		})
	}
}

func TestOversizedPasteIsDiscarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := NewReader()
		reader.Feed(pasteStart)
		for _, length := range []int{MaxPasteBytes + 100, 1, 100} {
			reader.Feed(bytes.Repeat([]byte("x"), length))
			if _, ok := reader.TryReadKey(false); ok || len(reader.input) > 100 {
				t.Fatalf("TryReadKey returned ok=%t with %d bytes buffered, expected false and at most 100 bytes", ok, len(reader.input))
			}
		}
		reader.Feed([]byte("\x1b[201~\r"))
		for _, expected := range []Name{OversizedPaste, Enter} {
			if key, _ := reader.TryReadKey(false); key.Name != expected {
				t.Errorf("got %q, expected %q", key.Name, expected)
			}
		}
	})
}
