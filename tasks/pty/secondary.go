package pty

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// OpenSecondary returns a terminal for the output of one of t's programs, which goes to sink. It
// follows the size of t. Newlines are translated here, since the kernel would deliver a line
// and its CRLF separately.
func (t *Terminal) OpenSecondary(sink io.Writer) (*Terminal, error) {
	translator := &newlineTranslator{sink: sink, primary: t}
	secondary, err := t.template.Open(translator)
	if err != nil {
		return nil, err
	}
	termios := secondary.Termios()
	termios.Oflag &^= unix.OPOST
	termios.Lflag |= unix.EXTPROC // t edits and echoes the input
	secondary.SetTermios(termios)
	translator.secondary.Store(secondary)
	t.template.mu.Lock()
	defer t.template.mu.Unlock()
	t.secondaries[secondary] = true
	go func() {
		<-secondary.Output.Done
		t.template.mu.Lock()
		defer t.template.mu.Unlock()
		delete(t.secondaries, secondary)
	}()
	return secondary, nil
}

// A newlineTranslator applies ONLCR, unless a program has disabled that on either terminal.
type newlineTranslator struct {
	sink      io.Writer
	primary   *Terminal
	secondary atomic.Pointer[Terminal]
}

func (n *newlineTranslator) Write(chunk []byte) (int, error) {
	const flags = unix.OPOST | unix.ONLCR
	if n.primary.Termios().Oflag&(n.secondary.Load().Termios().Oflag|unix.OPOST)&flags != flags {
		return n.sink.Write(chunk)
	}
	_, err := n.sink.Write(bytes.ReplaceAll(chunk, []byte("\n"), []byte("\r\n")))
	return len(chunk), err
}

// ListSecondaries returns the results of OpenSecondary that are still open.
func (t *Terminal) ListSecondaries() []*Terminal {
	t.template.mu.Lock()
	defer t.template.mu.Unlock()
	return slices.Collect(maps.Keys(t.secondaries))
}
