// Package sanitize decodes escape sequences, and converts untrusted text and program
// output to text that cannot control a terminal.
package sanitize

import (
	"bytes"
	"io"
	"strings"
	"unicode"
)

// EscapeControls replaces each control character in text, except newline and tab, with a printable symbol.
func EscapeControls(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || !unicode.IsControl(r):
			return r
		case r < ' ':
			return '␀' + r
		}
		return unicode.ReplacementChar
	}, text)
}

// EscapeLine is EscapeControls, and also replaces each newline and tab with a space.
func EscapeLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(EscapeControls(text), "\n", " "), "\t", " ")
}

// BlankBidiControls replaces each bidirectional control in text with a space, since it could
// reorder the text that shares its row.
func BlankBidiControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

func movesToLineStart(sequence Sequence) bool {
	return sequence.IsCSI('G') && sequence.Param(0, 1) <= 1
}

// A Writer removes escape sequences from terminal output and converts CRLF to LF.
// A move to column 0 becomes CR. Unlike a Renderer, it passes text on immediately and keeps
// the text that is later overwritten, as live output and pattern matching require.
type Writer struct {
	out             io.Writer
	preservesColors bool
	scanner         Scanner
	filteredOutput  []byte
	hasPendingCR    bool // the previous chunk ended in CR, which may begin a CRLF
}

// NewWriter returns a Writer that writes plain text to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// NewColorWriter returns a Writer that preserves SGR and line erasure, so that output
// can be replayed without its cursor movements, queries and mode changes.
func NewColorWriter(out io.Writer) *Writer { return &Writer{out: out, preservesColors: true} }

// Write filters chunk, which may end inside a sequence, and makes one write to the underlying writer.
func (w *Writer) Write(chunk []byte) (int, error) {
	w.filteredOutput = w.filteredOutput[:0]
	if w.hasPendingCR {
		w.filteredOutput = append(w.filteredOutput, '\r')
	}
	w.scanner.Scan(chunk, func(text []byte) { w.filteredOutput = append(w.filteredOutput, text...) }, func(sequence Sequence) {
		switch {
		case w.preservesColors && (sequence.IsSGR() || sequence.IsCSI('K') && sequence.Param(0, 0) != 1):
			w.filteredOutput = append(w.filteredOutput, sequence.Raw...)
		case movesToLineStart(sequence):
			w.filteredOutput = append(w.filteredOutput, '\r')
		}
	})
	w.filteredOutput, w.hasPendingCR = bytes.CutSuffix(w.filteredOutput, []byte("\r"))
	_, err := w.out.Write(bytes.ReplaceAll(w.filteredOutput, []byte("\r\n"), []byte("\n")))
	return len(chunk), err
}
