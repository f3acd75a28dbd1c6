package terminal

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

type foregroundClient struct{}

func (foregroundClient) IsForeground() bool   { return true }
func (foregroundClient) IsDisconnected() bool { return false }

// openTestTerminal opens a Terminal on a raw pty, and sends its input to keys. Without reopen,
// the file description is blocking, as on macOS.
func openTestTerminal(t *testing.T, reopen bool, keys chan string) (terminal *Terminal, master, slave *os.File) {
	master, slave, err := pty.OpenPair()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { proc.CloseFiles(master, slave) })
	if _, err := term.MakeRaw(int(slave.Fd())); err != nil {
		t.Fatal(err)
	}
	fd, err := unix.Dup(int(slave.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	file := os.NewFile(uintptr(fd), "terminal")
	if reopen {
		file = Reopen(file)
	}
	terminal = Open(Options{
		In: file, Out: file, Client: foregroundClient{},
		OnInput: func(input []byte) { keys <- string(input) }, OnHangup: func() {},
	})
	return terminal, master, slave
}

func TestStopReadingPreservesLaterInput(t *testing.T) {
	for _, reopen := range []bool{true, false} {
		keys := make(chan string, 2)
		terminal, master, slave := openTestTerminal(t, reopen, keys)
		_, _ = master.WriteString("a")
		consumedInput := <-keys
		terminal.StopReading()
		terminal.Close()
		_, _ = master.WriteString("bc")
		remainingInput := make([]byte, 2)
		if _, err := io.ReadFull(slave, remainingInput); err != nil || consumedInput != "a" || string(remainingInput) != "bc" {
			t.Errorf("the Terminal read %q and the next reader %q (error %v), expected a and bc", consumedInput, remainingInput, err)
		}
	}
}

func TestAbortReturnsUnwrittenOutput(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the bytes of a blocked write cannot be counted")
	}
	var output []byte
	for n := range 50_000 {
		output = fmt.Appendln(output, n)
	}
	for readSize := 1; readSize < len(output)/2; readSize *= 2 {
		terminal, master, slave := openTestTerminal(t, true, nil)
		_, _ = terminal.Write(output)
		firstChunk := make([]byte, readSize)
		_, _ = io.ReadFull(master, firstChunk)
		unwrittenOutput := terminal.Abort()
		terminal.StopReading()
		flushed := terminal.Close()
		go func() { _, _ = slave.Write(append(unwrittenOutput, 0)) }()
		rest, _ := bufio.NewReader(master).ReadBytes(0)
		if receivedOutput := append(firstChunk, rest[:len(rest)-1]...); !bytes.Equal(receivedOutput, output) || flushed {
			t.Fatalf("after %d bytes: received %d bytes, expected %d", readSize, len(receivedOutput), len(output))
		}
	}
}
