package tasks

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"cortex/tasks/outputlog"
	"cortex/tasks/sanitize"
)

// Output receives the text of a run that has not passed through a pty.
type Output struct {
	Stream // the standard output

	log        *outputlog.Log
	options    *Options
	state      func() State
	writeError atomic.Pointer[error]

	mu                sync.Mutex
	partialLineOwner  any // nil unless the last write was a partial line of WriteLines
	partialLineWriter io.Writer
}

// A Stream is the standard output or the standard error of an Output.
type Stream struct {
	output *Output
	writer io.Writer
}

func newOutput(log *outputlog.Log, options *Options, state func() State) *Output {
	o := &Output{log: log, options: options, state: state}
	o.Stream = Stream{o, options.Stdout}
	return o
}

// Stderr returns the writer for diagnostics, which is a separate stream in a script.
func (o *Output) Stderr() Stream { return Stream{o, o.options.Stderr} }

func (s Stream) Write(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	}
	s.output.mu.Lock()
	s.output.terminatePartialLine()
	s.output.mu.Unlock()
	return s.output.writeText(s.writer, text)
}

// WriteLines writes text, which may end in a partial line that any other write terminates.
// The first writtenSize bytes of text are the partial line from the previous call by owner.
// They are repeated only if that line has been terminated since, and text adds to it.
func (s Stream) WriteLines(owner any, text []byte, writtenSize int) {
	o := s.output
	o.mu.Lock()
	defer o.mu.Unlock()
	if writtenSize > 0 && o.partialLineOwner == owner {
		text = text[writtenSize:]
		o.partialLineOwner = nil
	} else if rest, ok := bytes.CutPrefix(text[writtenSize:], []byte("\n")); ok && writtenSize > 0 {
		text = rest
	}
	if len(text) == 0 {
		return
	}
	o.terminatePartialLine()
	_, _ = o.writeText(s.writer, text) // Output.Err reports any write error
	if !bytes.HasSuffix(text, []byte("\n")) {
		o.partialLineOwner = owner
		o.partialLineWriter = s.writer
	}
}

func (o *Output) terminatePartialLine() {
	if o.partialLineOwner != nil {
		_, _ = o.writeText(o.partialLineWriter, []byte("\n")) // Output.Err reports any write error
		o.partialLineOwner = nil
	}
}

// Noticef writes one sanitized line to Stderr.
func (o *Output) Noticef(format string, args ...any) {
	_, _ = fmt.Fprintln(o.Stderr(), sanitize.EscapeControls(fmt.Sprintf(format, args...))) // Output.Err reports any write error
}

// writeText appends text to the log. It also writes it to stream, unless that is nil or
// the task is in the background of an interactive session.
func (o *Output) writeText(stream io.Writer, text []byte) (int, error) {
	terminalText := bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	if stream == nil || o.options.Terminals != nil && !o.state().IsForeground() {
		_, _ = o.log.Write(terminalText) // Log.Write returns no error
		return len(text), nil
	}
	n, err := stream.Write(text)
	o.log.WriteWithoutBroadcast(terminalText) // last, so that /wait matches only printed text
	if err != nil {
		o.writeError.Store(&err)
	}
	return n, err
}

// Err returns the last write error. Such an error fails the task, since the task's command cannot
// detect it.
func (o *Output) Err() error {
	if err := o.writeError.Load(); err != nil {
		return *err
	}
	return nil
}

// WriterFunc adapts a function to io.Writer.
type WriterFunc func([]byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }
