package sanitize

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"charm.land/cvt"
)

func renderInChunks(output string, chunkSize, width int, useColor bool) string {
	var text strings.Builder
	r := NewRenderer(&text, useColor)
	r.Resize(width, 0)
	for chunk := range slices.Chunk([]byte(output), chunkSize) {
		_, _ = r.Write(chunk)
	}
	_ = r.Close()
	return text.String()
}

func TestRenderer(t *testing.T) {
	for _, testCase := range []struct{ name, output, expected string }{
		{"carriage return", "10%\r99%\r\nabcdef\rxy", "99%\nxycdef"},
		{"erase line", "kept\r\na\r\nb\r\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gc\r\n", "kept\nc\n"},
		{"erase down", "kept\r\na\r\nb\r\n\x1b[2A\x1b[Jc", "kept\nc"},
		{"one row of several", "a 1\r\nb 1\r\n\x1b[2A\x1b[2Ka 2\r\x1b[2Bend", "a 2\nb 1\nend"},
		{"wrapped frame", "kept\r\n0123456789abc\r\n\x1b[2A\x1b[Jnew", "kept\nnew"},
		{"wrapped line", "\r0123456789abc\r\n", "0123456789abc\n"},
		{"saved cursor", "a\x1b7b\r\nc\x1b8\x1b[Jd", "ad"},
		{"clear", "run 1\r\n\x1b[H\x1b[2J\x1b[3Jrun 2\x1b[H\x1b[2Jrun 3", "run 1\nrun 2\nrun 3"},
		{"reset", "run 1\x1bcrun 2\r\n\x1b[9A\x1b[Krun 3", "run 1\nrun 3"},
		{"clear after scrolling", "run 1\r\n\r\n\r\n\r\n\x1b[1;1H\x1b[0Jrun 2\r\n\x1b[1;1H\x1b[0Jrun 3", "run 1\n\nrun 2\nrun 3"},
		{"alternate screen", "a\r\n\x1b[?1049h1\x1b[H\x1b[2J2\x1b[2;2H3\x1b[?1049lb", "a\n2\n 3\nb"},
		{"wide character", "日本\rx\té", "x 本    é"},
		{"colors", "\x1b[31ma\r\nb\x1b[1mc\x1b[0m\rd", "\x1b[31ma\x1b[m\nd\x1b[31;1mc\x1b[m"},
		{"invalid UTF-8", "x\r\xc2\x00\x9b", "\uFFFD\uFFFD"},
		{"control characters", "a\x00\x05\u009bb\x1b[6n\r\n\r\x0e\u009bc", "ab\nc"},
	} {
		for _, chunkSize := range []int{1, 1000} {
			if actual := renderInChunks(testCase.output, chunkSize, 10, true); actual != testCase.expected {
				t.Errorf("%s in chunks of %d: got %q, expected %q", testCase.name, chunkSize, actual, testCase.expected)
			}
		}
	}
}

// emulateTerminal returns the rows, with colors, of a terminal of width columns after output.
func emulateTerminal(output string, width int) string {
	const height = 90
	emulator := cvt.NewEmulator(width, height)
	_, _ = emulator.WriteString(output)
	var screen strings.Builder
	for y := range height {
		var line string
		for x := range width {
			if c := emulator.CellAt(x, y); strings.TrimSpace(c.Content) != "" {
				line += c.Style.String() + c.Content
			} else if c.Width > 0 {
				line += " "
			}
		}
		screen.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return strings.TrimRight(screen.String(), "\n")
}

// TestRendererMatchesEmulator checks that random output and its rendering produce the same screen.
func TestRendererMatchesEmulator(t *testing.T) {
	const width = 12
	operations := []string{
		"a", "bc", "defgh", "0123456789ABCDEFG", "\r日本", "é", " ", "\r\n", "\r\n", "\r\n", "\r", "\r1\b", "\r2\t3",
		"\x1b[A", "\x1b[3A", "\x1b[2F", "\r\n\r\n\x1b[2A\x1b[B", "\x1b[G", "\x1b[5G", "\r\x1b[3C", "\x1b[7G\x1b[2D",
		"\r\x1b[K", "\x1b[4G\x1b[K", "\x1b[4G\x1b[1K", "\x1b[2K\r", "\r\x1b[J", "\x1b[6G\x1b[J", "\x1b[3G\x1b[2X",
		"\x1b[31m", "\x1b[1m", "\x1b[38;5;200m", "\x1b[22m", "\x1b[39m", "\x1b[m",
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var output string
		for range 1 + random.IntN(40) {
			output += operations[random.IntN(len(operations))]
		}
		rendered := renderInChunks(output, 1+random.IntN(30), width, true)
		actual := emulateTerminal(strings.ReplaceAll(rendered, "\n", "\r\n"), width)
		if expected := emulateTerminal(output, width); actual != expected {
			t.Fatalf("seed %d: %q is rendered as %q\ngot      %q\nexpected %q", seed, output, rendered, actual, expected)
		}
	}
}

func TestRendererFlushRetainsFrame(t *testing.T) {
	var text strings.Builder
	r := NewRenderer(&text, false)
	for _, step := range []struct {
		output, expectedText, expectedPartialLine string
		redrawTimeout                             time.Duration
	}{
		{"a\r\n1%\r2%", "a\n", "2%", time.Hour},
		{"\r\n\x1b[?25lframe 1\r\n", "2%\n", "", time.Hour},
		{"\x1b[A\x1b[Jb\r\nframe 2\r\n", "", "", time.Hour},
		{"\x1b[A\x1b[Jframe 3\r\n", "b\n", "", time.Hour},
		{"frame 3, row 2\r\n\x1b[A\x1b[K", "", "", time.Hour},
		{"\x1b[A\x1b[Kframe 4\r\n", "", "", time.Hour},
		{"> ", "frame 4\n", "> ", 0},
		{"\r\n\r\n\r\n\r\n", "> \n", "", 0},
		{"\x1b[H\x1b[Jc\r\n", "\nc\n", "", 0},
	} {
		text.Reset()
		_, _ = r.Write([]byte(step.output))
		if partialLine, _ := r.Flush(step.redrawTimeout); text.String() != step.expectedText || partialLine != step.expectedPartialLine {
			t.Errorf("after %q: got %q and %q, expected %q and %q", step.output, text.String(), partialLine, step.expectedText, step.expectedPartialLine)
		}
	}
}

var repeatedOutputs = []string{
	"a line of the kind that a build or a server prints, more or less\r\n", "y\r\n", "\x00", "x", "x\b\bxxx", "\r\u0301",
	"\x1b[32mok\x1b[39m a line with colors, as a test runner prints\r\n", "\x1b[2K\ra line that starts with an erasure\r\n",
	"\x1b[99A\x1b[99Bx\r\n", "x\x1b[5;1H", "\x1b7x\r\n", "x\x1b[2J", "x\x1b[C",
}

func TestRendererMemoryIsBounded(t *testing.T) {
	for _, output := range repeatedOutputs {
		r := NewRenderer(io.Discard, true)
		r.Resize(80, 24)
		for range 16 {
			_, _ = r.Write(bytes.Repeat([]byte(output), 32<<10/len(output)))
		}
		if textSize := len(r.grid.buffer.text); textSize > 4*retainedBytes || len(r.grid.rows) > 2000 {
			t.Errorf("repeating %q retains %d bytes and %d rows, expected at most %d bytes and 2000 rows", output, textSize, len(r.grid.rows), 4*retainedBytes)
		}
	}
}

func FuzzRenderer(f *testing.F) {
	f.Add("a\x1b7\r\n日\t\x1b[2A\x1b8\x1b[H\x1b[31m\u0301b\x1b[J\x1b[3X", uint8(3), uint8(5))
	f.Fuzz(func(t *testing.T, output string, chunkSize, width uint8) {
		var text strings.Builder
		r := NewRenderer(&text, true)
		for chunk := range slices.Chunk([]byte(output), int(chunkSize)+1) {
			r.Resize(int(width+chunk[0])%16, int(chunk[0])%5)
			_, _ = r.Write(chunk)
			_, _ = r.Flush(time.Duration(chunk[0]%3) * time.Hour)
		}
		_ = r.Close()
		new(Scanner).Scan([]byte(text.String()), func(plainText []byte) {
			if bytes.ContainsFunc(bytes.ReplaceAll(plainText, []byte("\n"), nil), func(r rune) bool { return removeControl(r) < 0 }) {
				t.Errorf("%q has a control character", plainText)
			}
		}, func(sequence Sequence) {
			if !sequence.IsSGR() {
				t.Errorf("%q is not SGR", sequence.Raw)
			}
		})
	})
}

func BenchmarkRenderer(b *testing.B) {
	for _, output := range repeatedOutputs {
		b.Run(fmt.Sprintf("%.12q", output), func(b *testing.B) {
			chunk := bytes.Repeat([]byte(output), 64<<10/len(output))
			b.SetBytes(int64(len(chunk)))
			r := NewRenderer(io.Discard, false)
			r.Resize(80, 24)
			for b.Loop() {
				_, _ = r.Write(chunk)
			}
		})
	}
}
