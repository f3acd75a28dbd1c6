package sanitize

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

func TestRenderLines(t *testing.T) {
	output := "\x1b[1;31mred\x1b[0m\r\n\x1b]0;title\a10%\r99%\r\n\x1bPq\x1b\\bell\a\u009b\r\n\x1b]never ends\nshown"
	expected := []string{"red", "99%", "bell␇\uFFFD", "", "shown"}
	if actual := RenderLines([]byte(output)); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

// FuzzScanner checks that the result is independent of chunk boundaries, and that control characters are escaped.
func FuzzScanner(f *testing.F) {
	f.Add([]byte("a\x1b[31mb\r\n\x1b]8;;x\x1b\\c\x1b(0\r"), uint8(3))
	f.Fuzz(func(t *testing.T, output []byte, size uint8) {
		var unchunkedOutput, chunkedOutput strings.Builder
		_, _ = NewColorWriter(&unchunkedOutput).Write(output)
		w := NewColorWriter(&chunkedOutput)
		for chunk := range slices.Chunk(output, int(size)+1) {
			_, _ = w.Write(chunk)
		}
		if unchunkedOutput.String() != chunkedOutput.String() {
			t.Errorf("a single Write produced %q and chunked writes produced %q, expected equal output", unchunkedOutput.String(), chunkedOutput.String())
		}
		if line := EscapeLine(strings.Join(RenderLines(output), "\n")); strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("%q has a control character", line)
		}
	})
}
