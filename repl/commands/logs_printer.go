package commands

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// A logPrinter merges logStreams, so that no line has text from two of them.
type logPrinter struct {
	ctx   context.Context // writes fail once ctx is done
	out   io.Writer
	width int // the terminal's width in cells, or 0 if out is not a terminal

	mu        sync.Mutex
	lineOwner *logStream // the stream that wrote the incomplete last line, if any
	preview   []byte     // the incomplete last line, if previewLine wrote it
}

// A logStream writes the rendered lines of one log to printer, each after label.
type logStream struct {
	printer         *logPrinter
	label           string
	lastPartialLine string // the argument of previewLine since the last Write
}

// Write writes text, which replaces the stream's preview.
func (s *logStream) Write(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	}
	s.lastPartialLine = ""
	return len(text), s.printer.printText(s, text, false)
}

// previewLine shows partialLine, the current form of a line that Write will receive later.
func (s *logStream) previewLine(partialLine string) error {
	if partialLine == s.lastPartialLine {
		return nil
	}
	s.lastPartialLine = partialLine
	return s.printer.printText(s, []byte(partialLine), true)
}

// endLabelledLine adds the newline that the last line of a labelled stream lacks.
func (s *logStream) endLabelledLine() error {
	s.printer.mu.Lock()
	defer s.printer.mu.Unlock()
	if s.label == "" || s.printer.lineOwner != s {
		return nil
	}
	s.printer.lineOwner = nil
	s.printer.preview = nil
	_, err := io.WriteString(s.printer.out, "\n")
	return err
}

func (p *logPrinter) printText(stream *logStream, text []byte, isPreview bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	continuesLine := p.lineOwner == stream && p.preview == nil
	if p.ctx.Err() != nil || continuesLine && isPreview {
		return p.ctx.Err()
	}
	text = labelLines(text, stream.label, continuesLine)
	output := text
	switch {
	case p.lineOwner == nil || continuesLine:
	case p.lineOwner == stream && bytes.HasPrefix(text, p.preview):
		output = text[len(p.preview):]
	case p.lineOwner == stream && p.width > 0:
		rowCount := (ansi.StringWidth(string(p.preview)) - 1) / p.width
		output = append([]byte("\r"+strings.Repeat(ansi.CUU1, rowCount)+ansi.EraseScreenBelow), text...)
	default:
		output = append([]byte("\n"), text...)
	}
	p.lineOwner = nil
	p.preview = nil
	if len(text) > 0 && text[len(text)-1] != '\n' {
		p.lineOwner = stream
		if isPreview {
			p.preview = text
		}
	}
	_, err := p.out.Write(output)
	return err
}

// labelLines returns text with label before each line, except before the first if continuesLine is set.
func labelLines(text []byte, label string, continuesLine bool) (labelledText []byte) {
	if label == "" {
		return text
	}
	for line := range bytes.Lines(text) {
		if !continuesLine {
			labelledText = append(labelledText, label...)
		}
		labelledText = append(labelledText, line...)
		continuesLine = false
	}
	return labelledText
}
