package sanitize

import (
	"slices"
	"strings"
	"testing"
)

func TestDecodeSequence(t *testing.T) {
	for _, test := range []struct {
		raw, rest string
		kind      Kind
	}{
		{"\x1b[?25h", "x", CSI},
		{"\x1b(B", "x", Escape},
		{"\x1b]0;✜\a", "x", OSC}, // the UTF-8 encoding contains the 8-bit ST
		{"\x1b]0;title\x1b\\", "x", OSC},
		{"\x1bP+q54\x1b\\", "x", ControlString},
		{"\x1b_Ga=q\a", "x", ControlString},
		{"\x1b", "", Incomplete},
		{"\x1b[1;", "", Incomplete},
		{"\x1b]0;title\x1b", "", Incomplete},
		{"\x1b", "\x1b[m", Malformed},
		{"\x1b[1", "\x03", Malformed},
		{"\x1b[<0;-5;10M", "x", Malformed},
		{"\x1b]0;title", "\x1b[m", Malformed},
	} {
		actual := DecodeSequence([]byte(test.raw + test.rest))
		if actual.Kind != test.kind || string(actual.Raw) != test.raw {
			t.Errorf("%q: got kind %d and %q, expected kind %d and %q",
				test.raw+test.rest, actual.Kind, actual.Raw, test.kind, test.raw)
		}
	}
}

func TestScannerDiscardsOversizedSequenceInBoundedMemory(t *testing.T) {
	output := []byte("a\x1b]0;" + strings.Repeat("✜", maxSequenceBytes) + "\x1b\\b")
	for _, chunkSize := range []int{7, 1000, len(output)} {
		var scanner Scanner
		var text []byte
		for chunk := range slices.Chunk(output, chunkSize) {
			scanner.Scan(chunk,
				func(part []byte) { text = append(text, part...) },
				func(sequence Sequence) {
					t.Errorf("Scan reported a sequence of %d bytes, expected none", len(sequence.Raw))
				})
			if len(scanner.incompleteSequence) > maxSequenceBytes+4 {
				t.Fatalf("chunk size %d: the scanner buffers %d bytes, expected at most %d", chunkSize, len(scanner.incompleteSequence), maxSequenceBytes+4)
			}
		}
		if string(text) != "ab" {
			t.Errorf("chunk size %d: got text %q, expected \"ab\"", chunkSize, text)
		}
	}
}

func TestExtractTitleReturnsLastTitleEscaped(t *testing.T) {
	if actual := ExtractTitle([]byte("\x1b]0;old\a\x1b]2;a;b\x01\x1b\\\x1b]1;icon\a")); actual != "a;b␁" {
		t.Errorf("ExtractTitle = %q, expected \"a;b␁\"", actual)
	}
}
