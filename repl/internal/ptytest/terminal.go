// Package ptytest runs a program on a pty, and reads its screen
// through a terminal emulator. Its wait functions poll until WaitTimeout expires.
package ptytest

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"charm.land/cvt"
	"golang.org/x/sys/unix"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// WaitTimeout is the timeout of each wait. The default tolerates high system load.
var WaitTimeout = 30 * time.Second

func init() {
	flag.DurationVar(&WaitTimeout, "wait-timeout", WaitTimeout, "timeout of each wait for a condition")
}

// WaitUntil polls until check returns nil, or returns its last error after WaitTimeout.
func WaitUntil(check func() error) error {
	deadline := time.Now().Add(WaitTimeout)
	for interval := time.Millisecond; ; interval = min(2*interval, 25*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(interval)
	}
}

// A Terminal is a pty with an emulator on the master side and one program on the slave side.
type Terminal struct {
	Cmd    *exec.Cmd
	Exited chan struct{} // closed when Cmd has been reaped

	program        proc.ID
	master, slave  *os.File
	initialTermios *unix.Termios

	mu              sync.Mutex
	emulator        *cvt.Emulator
	output          []byte
	wasAtPrompt     bool          // at the last ClearOutput
	outputUnblocked chan struct{} // nil unless output is blocked
}

// Start runs cmd as a session leader on a new terminal of 80 columns and 24 rows.
func Start(cmd *exec.Cmd) (*Terminal, error) {
	t := &Terminal{Cmd: cmd, Exited: make(chan struct{}), emulator: cvt.NewEmulator(80, 24)}
	var err error
	if t.master, t.slave, err = pty.OpenPair(); err != nil {
		return nil, err
	}
	t.Resize(80, 24)
	t.initialTermios, _ = pty.GetTermios(int(t.slave.Fd()))
	cmd.Stdin = t.slave
	cmd.Stderr = t.slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if cmd.Stdout == nil {
		cmd.Stdout = t.slave
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	program, _ := proc.Lookup(cmd.Process.Pid) // the zero ID if it has already exited
	t.program = program.ID
	go func() { _, _ = io.Copy(tasks.WriterFunc(t.consumeOutput), t.master) }()
	sendReply := func(reply []byte) (int, error) { // answers a terminal query from the program
		t.SendText(string(reply))
		return len(reply), nil
	}
	go func() { _, _ = io.Copy(tasks.WriterFunc(sendReply), t.emulator) }()
	go func() {
		_ = cmd.Wait() // WaitForExit reads ProcessState
		close(t.Exited)
	}()
	return t, nil
}

func (t *Terminal) consumeOutput(output []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if outputUnblocked := t.outputUnblocked; outputUnblocked != nil {
		t.mu.Unlock()
		<-outputUnblocked
		t.mu.Lock()
	}
	t.output = append(t.output, output...)
	return t.emulator.Write(output)
}

// SetOutputBlocked stops or resumes reading the program's output.
func (t *Terminal) SetOutputBlocked(isBlocked bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outputUnblocked != nil {
		close(t.outputUnblocked)
		t.outputUnblocked = nil
	}
	if isBlocked {
		t.outputUnblocked = make(chan struct{})
	}
}

// SendText writes keys to the pty as keyboard input.
func (t *Terminal) SendText(keys string) {
	if strings.IndexAny(keys, "\x03\x1a") == 0 && !HasProcFS() {
		waitForCommandStart(t)
	}
	_, _ = t.master.WriteString(keys)
}

var keySequences = map[string]string{
	"enter": "\r", "tab": "\t", "esc": "\x1b", "space": " ", "backspace": "\x7f", "shift-tab": "\x1b[Z",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "home": "\x1b[H", "end": "\x1b[F", "delete": "\x1b[3~",
}

// PressKeys types keys by name, such as "ctrl-c", "alt-enter" or "q". It sends them in one write,
// so that system load does not change the intervals between them.
func (t *Terminal) PressKeys(names ...string) {
	var keys strings.Builder
	for _, name := range names {
		name, hasAlt := strings.CutPrefix(name, "alt-")
		key := name
		if letter, ok := strings.CutPrefix(name, "ctrl-"); ok {
			key = string(letter[0] & 0x1f)
		} else if keySequences[name] != "" {
			key = keySequences[name]
		}
		if hasAlt {
			key = "\x1b" + key
		}
		keys.WriteString(key)
	}
	t.SendText(keys.String())
}

// Resize sets the window size of the emulator and the pty.
func (t *Terminal) Resize(columnCount, rowCount int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(columnCount, rowCount)
	size := unix.Winsize{Col: uint16(columnCount), Row: uint16(rowCount), Xpixel: uint16(9 * columnCount), Ypixel: uint16(20 * rowCount)}
	pty.WithDescriptor(t.slave, func(fd int) { _ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &size) })
}

// ScreenText returns the scrollback and the screen, without trailing whitespace.
func (t *Terminal) ScreenText() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	if !t.emulator.IsAltScreen() {
		for _, line := range t.emulator.Scrollback().Lines() {
			text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
		}
	}
	for row := range strings.SplitSeq(t.emulator.String(), "\n") {
		text.WriteString(strings.TrimRight(row, " ") + "\n")
	}
	return strings.TrimRight(text.String(), "\n")
}

// RawOutput returns the bytes that the program has written since the last ClearOutput.
func (t *Terminal) RawOutput() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.output)
}

// ClearOutput clears the scrollback and the raw output.
func (t *Terminal) ClearOutput() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.ClearScrollback()
	t.wasAtPrompt = isAtPromptLocked(t)
	t.output = nil
}

// Cursor returns the text of the cursor's row, and the cursor's column.
func (t *Terminal) Cursor() (row string, column int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	position := t.emulator.CursorPosition()
	rows := strings.Split(t.emulator.String(), "\n")
	return strings.TrimRight(rows[min(position.Y, len(rows)-1)], " "), position.X
}

// WaitForScreen waits until ScreenText matches pattern, in which ^ and $ match at each line.
func (t *Terminal) WaitForScreen(pattern string) error {
	expected := regexp.MustCompile("(?m)" + pattern)
	return t.WaitForCondition(fmt.Sprintf("%q", pattern), func() bool { return expected.MatchString(t.ScreenText()) })
}

// WaitForCondition polls until condition is true. On a timeout, the error has description and the screen.
func (t *Terminal) WaitForCondition(description string, condition func() bool) error {
	check := func() error {
		if condition() {
			return nil
		}
		return io.EOF
	}
	if WaitUntil(check) == nil {
		return nil
	}
	text := t.ScreenText()
	return fmt.Errorf("timed out after %v waiting for %s; screen:\n%s", WaitTimeout, description, text[max(len(text)-1500, 0):])
}

// IsAtPrompt reports whether cortex has drawn a prompt since it last ran a line.
func (t *Terminal) IsAtPrompt() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return isAtPromptLocked(t)
}

func isAtPromptLocked(t *Terminal) bool {
	findLastIndex := func(sequence string) int { return bytes.LastIndex(t.output, []byte(sequence)) }
	lineIndex := max(findLastIndex("\x1b]133;C"), findLastIndex("\x1b]133;D"), findLastIndex("\x1b[?2004l"))
	return findLastIndex("\x1b]133;A") > lineIndex || lineIndex < 0 && t.wasAtPrompt
}

// WaitForPrompt waits until IsAtPrompt is true.
func WaitForPrompt(t *Terminal) error { return t.WaitForCondition("a prompt", t.IsAtPrompt) }

// RunLine submits line at a prompt, and waits for the next prompt.
func (t *Terminal) RunLine(line string) error {
	if err := WaitForPrompt(t); err != nil { // otherwise the end of the previous line would count as that of line
		return err
	}
	return t.FinishLine(func() { t.SendText(line + "\r") })
}

// FinishLine calls action, which must make a line finish, and waits for the next prompt. If that
// takes over one second, it also sleeps for the interval in which cortex ignores Ctrl-C.
func (t *Terminal) FinishLine(action func()) error {
	countFinishedLines := func() int {
		t.mu.Lock()
		defer t.mu.Unlock()
		return bytes.Count(t.output, []byte("\x1b]133;D"))
	}
	initialCount := countFinishedLines()
	startTime := time.Now()
	action()
	err := t.WaitForCondition("the next prompt", func() bool { return countFinishedLines() > initialCount && t.IsAtPrompt() })
	if time.Since(startTime) > time.Second {
		time.Sleep(time.Second / 2)
	}
	return err
}

// WaitForExit waits for the program to exit, and returns its exit status, or 128 plus the signal number.
func (t *Terminal) WaitForExit() (int, error) {
	if err := t.WaitForCondition("the program to exit", func() bool { return chanutil.IsClosed(t.Exited) }); err != nil {
		return 0, err
	}
	status := t.Cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return status.ExitStatus(), nil
}

// IsMainScreen reports whether the main screen is active and the cursor is visible.
func (t *Terminal) IsMainScreen() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.emulator.IsAltScreen() && !t.emulator.CursorHidden()
}

// IsRestored reports whether termios, bracketed paste and the screen have their initial state.
func (t *Terminal) IsRestored() bool {
	termios, err := pty.GetTermios(int(t.slave.Fd()))
	rawOutput := t.RawOutput()
	isPasteDisabled := strings.LastIndex(rawOutput, "\x1b[?2004l") >= strings.LastIndex(rawOutput, "\x1b[?2004h")
	return err == nil && *termios == *t.initialTermios && isPasteDisabled && t.IsMainScreen()
}

// HangUp closes the pty, as closing a terminal window does.
func (t *Terminal) HangUp() { proc.CloseFiles(t.master, t.slave) }

// Close hangs up the terminal, and kills the program if it has not exited within WaitTimeout.
func (t *Terminal) Close() {
	t.SetOutputBlocked(false)
	t.HangUp()
	select {
	case <-t.Exited:
	case <-time.After(WaitTimeout):
		_ = t.Cmd.Process.Kill()
	}
	_ = t.emulator.InputPipe().(io.Closer).Close()
}
