package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// A terminal is a pty without an emulator, which minimizes the measurement overhead. It only replies
// to the queries that shells block on.
type terminal struct {
	echoCount     int // the number of calls of timeKeyEcho
	cmd           *exec.Cmd
	master        *os.File
	fd            int
	pendingOutput []byte
	readBuffer    []byte
}

var queryReplies = map[string]string{
	"\x1b[6n": "\x1b[1;1R", "\x1b[c": "\x1b[?62c", "\x1b[0c": "\x1b[?62c", "\x1b]11;?": "\x1b]11;rgb:0000/0000/0000\x1b\\",
}

func openTerminal(cmd *exec.Cmd) *terminal {
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 120, Rows: 40})
	panicOnError(err)
	return &terminal{cmd: cmd, master: master, fd: int(master.Fd()), readBuffer: make([]byte, 64<<10)}
}

func (t *terminal) sendKeys(keys string) {
	_, err := t.master.WriteString(keys)
	panicOnError(err)
}

// readOutput appends one chunk to t.pendingOutput, and reports whether there was output within timeout.
func (t *terminal) readOutput(timeout time.Duration) bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(t.fd), Events: unix.POLLIN}}, int(timeout.Milliseconds()))
	if err == syscall.EINTR {
		return true
	} else if n <= 0 {
		return false
	}
	n, _ = unix.Read(t.fd, t.readBuffer)
	chunk := t.readBuffer[:max(n, 0)]
	for query, reply := range queryReplies {
		for range bytes.Count(chunk, []byte(query)) {
			t.sendKeys(reply)
		}
	}
	t.pendingOutput = append(t.pendingOutput, chunk...)
	return n > 0
}

// waitForMarkers consumes the output up to the end of each of markers, in order.
func (t *terminal) waitForMarkers(markers ...string) {
	deadline := time.Now().Add(20 * time.Second)
	for _, marker := range markers {
		for {
			if _, remainingOutput, found := bytes.Cut(t.pendingOutput, []byte(marker)); found {
				t.pendingOutput = remainingOutput
				break
			}
			outputTail := string(t.pendingOutput[max(len(t.pendingOutput)-400, 0):])
			if t.pendingOutput = append(t.pendingOutput[:0], outputTail...); time.Now().After(deadline) || !t.readOutput(time.Until(deadline)) {
				panicOnError(fmt.Errorf("%s did not print %q; its last output was %q", t.cmd.Args[0], marker, outputTail))
			}
		}
	}
}

// drainOutput discards output until there is none for idleTimeout, or for at most one second.
func (t *terminal) drainOutput(idleTimeout time.Duration) {
	for deadline := time.Now().Add(time.Second); t.readOutput(idleTimeout) && time.Now().Before(deadline); {
		t.pendingOutput = nil
	}
	t.pendingOutput = nil
}

// timeKeys sends keys, and returns the time until markers have appeared.
func (t *terminal) timeKeys(keys string, markers ...string) time.Duration {
	startTime := time.Now()
	if len(keys) < 1024 {
		t.sendKeys(keys)
	} else {
		go t.sendKeys(keys)
	}
	t.waitForMarkers(markers...)
	return time.Since(startTime)
}

// timeLine types text, and returns the time from Enter until markers have appeared.
func (t *terminal) timeLine(text string, markers ...string) time.Duration {
	t.sendKeys(text)
	t.drainOutput(10 * time.Millisecond)
	return t.timeKeys("\r", markers...)
}

func (t *terminal) close() {
	_ = t.master.Close()
	killTimer := time.AfterFunc(2*time.Second, func() { _ = t.cmd.Process.Kill() })
	defer killTimer.Stop()
	_ = t.cmd.Wait() // the error reports SIGHUP
}
