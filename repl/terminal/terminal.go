// Package terminal reads and writes the terminal whose descriptors a client has passed to the session.
// No call blocks indefinitely on that terminal, which may be disconnected or not reading.
package terminal

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// ResetModes restores a terminal whose state is unknown.
const ResetModes = "\x18" + // cancel an incomplete sequence
	"\x1b7\x1b[?1049l" + // main screen
	"\x1b[?25h\x1b[0m" + // visible cursor, default colors
	"\x1b[?1l\x1b>\x1b[=0u\x1b[>4m" + // default key encodings
	"\x1b[?1000;1002;1003;1004;1006l\x1b[?2004l" + // no mouse, focus or paste reports
	"\x1b7\x1b[r\x1b8\x1b[J" // no scrolling region; erase below the cursor

// A Client is the process that owns the terminal.
type Client interface {
	// IsForeground is false if the client has stopped or exited, so that its parent shell may be using the terminal.
	IsForeground() bool
	// IsDisconnected reports whether the client's connection has closed.
	IsDisconnected() bool
}

// Options configure Open.
type Options struct {
	In, Out         *os.File
	Client          Client
	OriginalTermios unix.Termios // the settings before the client enabled raw mode
	Dumb            bool         // the terminal supports no escape sequences
	// OnInput receives the typed bytes. It must not retain the slice.
	OnInput func([]byte)
	// OnHangup is called when reading reaches end of file or fails.
	OnHangup func()
}

// A Terminal is a terminal that its client has put in raw mode.
type Terminal struct {
	*Output
	options    Options
	rawTermios unix.Termios
	stop       chan struct{} // closed by StopReading
}

// Reopen returns a non-blocking file description for the terminal of file, which is not
// shared with the parent shell. If none can be opened, it returns file.
func Reopen(file *os.File) *os.File {
	if runtime.GOOS == "linux" {
		for _, path := range []string{fmt.Sprint("/proc/self/fd/", file.Fd()), "/dev/tty"} { // opening the /proc path fails after su
			fd, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
			if err == nil {
				return os.NewFile(uintptr(fd), "terminal")
			}
		}
	}
	return file
}

// GetTermios returns file's terminal settings, or nil if file is not a terminal or has hung up.
func GetTermios(file *os.File) (termios *unix.Termios) {
	pty.WithDescriptor(file, func(fd int) {
		if currentTermios, err := pty.GetTermios(fd); err == nil {
			termios = currentTermios
		}
	})
	return termios
}

// GetSize returns the window size of file, or 80 by 24 if it has none.
func GetSize(file *os.File) unix.Winsize {
	size := unix.Winsize{Col: 80, Row: 24}
	pty.WithDescriptor(file, func(fd int) {
		if currentSize, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ); err == nil && currentSize.Col > 0 && currentSize.Row > 0 {
			size = *currentSize
		}
	})
	return size
}

// Open starts reading and writing a terminal. It delivers type-ahead to options.OnInput
// before it returns, so that those keys are older than any output.
func Open(options Options) *Terminal {
	t := &Terminal{options: options, stop: make(chan struct{})}
	if termios := GetTermios(options.In); termios != nil {
		t.rawTermios = *termios
	}
	t.Output = newOutput(options.Out, t.ensureRawMode)
	buffer := make([]byte, chunkSize)
	pty.WithDescriptor(options.In, func(fd int) {
		if isReady(fd, unix.POLLIN, 0) {
			n, _ := unix.Read(fd, buffer) // readInput gets the same error
			options.OnInput(buffer[:max(n, 0)])
		}
	})
	go t.readInput(buffer)
	return t
}

// ensureRawMode restores raw mode if another process has changed the settings. It returns false instead
// if the client is not in the foreground, since the parent shell then owns the terminal.
func (t *Terminal) ensureRawMode() bool {
	currentTermios := GetTermios(t.options.In)
	if currentTermios == nil || *currentTermios == t.rawTermios {
		return true
	}
	if !t.options.Client.IsForeground() {
		return false
	}
	pty.WithDescriptor(t.options.In, func(fd int) { pty.SetTermios(fd, &t.rawTermios) })
	return true
}

// readInput delivers input until StopReading or a hangup. It polls before each read,
// because a blocked read would consume a key intended for the terminal's next reader.
func (t *Terminal) readInput(buffer []byte) {
	conn, _ := t.options.In.SyscallConn() // fails only for a nil file
	hasHungUp := false
	readAvailableInput := func(fd uintptr) (done bool) {
		for isReady(int(fd), unix.POLLIN, 0) {
			if chanutil.IsClosed(t.stop) || !t.ensureRawMode() {
				return true
			}
			n, err := unix.Read(int(fd), buffer)
			hasHungUp = n <= 0 && err != unix.EINTR && err != unix.EAGAIN
			if hasHungUp {
				return true
			}
			t.options.OnInput(buffer[:max(n, 0)])
		}
		return false
	}
	for conn.Read(readAvailableInput) != nil && !chanutil.IsClosed(t.stop) {
		waitUntilReady(t.options.In, unix.POLLIN)
	}
	if hasHungUp {
		t.options.OnHangup()
	}
}

// isReady polls fd for event, for up to timeoutMillis.
func isReady(fd int, event int16, timeoutMillis int) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: event}}, timeoutMillis)
		if err != unix.EINTR {
			return n > 0
		}
	}
}

// waitUntilReady waits up to 100 ms for event on a blocking file, which the runtime's poller does not manage.
func waitUntilReady(file *os.File, event int16) {
	pty.WithDescriptor(file, func(fd int) { isReady(fd, event, 100) })
}

// Size returns the current window size.
func (t *Terminal) Size() unix.Winsize { return GetSize(t.options.Out) }

// StopReading stops consuming input, which remains for the terminal's next reader.
func (t *Terminal) StopReading() { close(t.stop) }

// Close drains the output, closes the descriptors, and reports whether all output was written.
// It restores the terminal only if the client, which normally does so, has disconnected.
func (t *Terminal) Close() (flushed bool) {
	defer proc.CloseFiles(t.options.In, t.options.Out)
	flushed = t.drain()
	if !t.options.Client.IsDisconnected() {
		return flushed
	}
	if currentTermios := GetTermios(t.options.In); currentTermios != nil && *currentTermios == t.rawTermios {
		pty.WithDescriptor(t.options.In, func(fd int) { pty.SetTermios(fd, &t.options.OriginalTermios) })
	}
	pty.WithDescriptor(t.options.Out, func(fd int) {
		if !flushed && !t.options.Dumb && isReady(fd, unix.POLLOUT, 0) {
			_, _ = unix.Write(fd, []byte(ResetModes)) // the terminal may have hung up too
		}
	})
	return flushed
}
