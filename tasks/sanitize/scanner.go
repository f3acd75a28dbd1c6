package sanitize

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// maxSequenceBytes bounds a Scanner's memory. It discards longer sequences, such as images.
const maxSequenceBytes = 4096

// A Scanner splits terminal output into text and escape sequences, independently
// of chunk boundaries. The zero value is ready to use.
type Scanner struct {
	parser             *ansi.Parser
	incompleteSequence []byte // the sequence in which the previous chunk ended
}

// IsMidSequence reports whether the previous chunk ended inside a sequence.
func (s *Scanner) IsMidSequence() bool { return len(s.incompleteSequence) > 0 }

// Scan calls onText and onSequence for the parts of chunk, in order, and skips malformed
// sequences. The arguments of the callbacks are valid only during the call.
func (s *Scanner) Scan(chunk []byte, onText func([]byte), onSequence func(Sequence)) {
	if s.IsMidSequence() {
		chunk = append(s.incompleteSequence, chunk...)
		s.incompleteSequence = nil
	}
	for {
		text, _, hasSequence := bytes.Cut(chunk, []byte{ansi.ESC})
		if len(text) > 0 {
			onText(text)
		}
		if !hasSequence {
			return
		}
		if s.parser == nil {
			s.parser = newParser()
		}
		chunk = chunk[len(text):]
		sequence := decodeSequence(chunk, s.parser)
		length := len(sequence.Raw)
		switch {
		case sequence.Kind != CSI && bytes.IndexByte(sequence.Raw, '\n') >= 0:
			length = bytes.IndexByte(sequence.Raw, '\n') // an unterminated string must not consume later lines
		case sequence.Kind == Incomplete:
			s.incompleteSequence = copyTruncatedSequence(sequence.Raw)
		case sequence.Kind != Malformed && length <= maxSequenceBytes:
			onSequence(sequence)
		}
		chunk = chunk[length:]
	}
}

// copyTruncatedSequence copies the first maxSequenceBytes of sequence and its last rune, which
// determines how the next byte is decoded.
func copyTruncatedSequence(sequence []byte) []byte {
	tailStart := len(sequence) - 1
	for tailStart > len(sequence)-utf8.UTFMax && !utf8.RuneStart(sequence[tailStart]) {
		tailStart--
	}
	return slices.Concat(sequence[:min(tailStart, maxSequenceBytes)], sequence[tailStart:])
}

// EndsInSequence reports whether output ends in a sequence other than SGR, such as a terminal query.
func EndsInSequence(output []byte) (endsInSequence bool) {
	new(Scanner).Scan(output,
		func([]byte) { endsInSequence = false },
		func(sequence Sequence) { endsInSequence = !sequence.IsSGR() })
	return endsInSequence
}

// ExtractTitle returns the last window title that output sets, escaped, or "" if it sets none.
func ExtractTitle(output []byte) (lastTitle string) {
	new(Scanner).Scan(output, func([]byte) {}, func(sequence Sequence) {
		if command, payload := sequence.ParseOSC(); command == 0 || command == 2 {
			lastTitle = payload
		}
	})
	return EscapeLine(lastTitle)
}
