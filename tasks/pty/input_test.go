package pty

import (
	"bytes"
	"io"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestSendKeysQueuesInputBeyondThePtyBuffer(t *testing.T) {
	var rawTermios unix.Termios
	rawTermios.Cflag = unix.CREAD | unix.CS8 | unix.B38400
	rawTermios.Cc[unix.VMIN] = 1
	terminal, err := NewTemplate(rawTermios, unix.Winsize{}).Open(io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	expected := bytes.Repeat([]byte("0123456789"), 50_000)
	terminal.Input.SendKeys(expected)
	receivedKeys := make(chan []byte)
	go func() {
		actual := make([]byte, len(expected))
		_, _ = io.ReadFull(terminal.Slave, actual)
		receivedKeys <- actual
	}()
	select {
	case actual := <-receivedKeys:
		if !bytes.Equal(actual, expected) {
			t.Error("the keys read differ from the keys sent")
		}
	case <-time.After(30 * time.Second):
		t.Error("timed out reading the queued keys")
	}
}
