package pty

import (
	"cmp"
	"io"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// OpenOutput is OpenPipe with a pty, so that the child does not block-buffer its output. The pty
// does not translate newlines, and a read from it returns end of file. It has the width of
// template, or 80 if that is nil, and the maximum height, so that a pager does not paginate.
func (template *Template) OpenOutput(sink io.Writer) (*os.File, *Pump, error) {
	master, slave, err := OpenPair()
	if err != nil {
		return nil, nil, err
	}
	columnCount, _ := template.Size()
	size := unix.Winsize{Col: uint16(cmp.Or(columnCount, 80)), Row: math.MaxInt16}
	WithDescriptor(slave, func(fd int) {
		_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &size) // IoctlSetWinsize returns no error for an open pty
		if termios, err := GetTermios(fd); err == nil {
			termios.Oflag &^= unix.OPOST
			termios.Lflag &^= unix.ICANON
			termios.Cc[unix.VMIN] = 0
			termios.Cc[unix.VTIME] = 0
			SetTermios(fd, termios)
		}
	})
	return slave, NewPump(master, sink), nil
}
