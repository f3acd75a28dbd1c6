package pty

import (
	"bytes"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Input writes keys to a terminal, and reclaims those that no program has read.
type Input struct {
	terminal *Terminal

	mu              sync.Mutex
	queue           []byte // keys that did not fit in the pty's buffer
	isWriting       bool   // flushQueueWhenWritable is running
	hasReceivedKeys bool   // keys were sent since the last program exited
	partialLine     []byte // the line being typed
	nonSecretCount  int    // bytes typed since the last password prompt
}

// SendKeys writes keys to the terminal, and queues what does not fit. It does not block.
func (in *Input) SendKeys(keys []byte) {
	if len(keys) == 0 {
		return
	}
	settings := in.terminal.Settings()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.hasReceivedKeys = true
	in.nonSecretCount += len(keys)
	if settings.Password {
		in.nonSecretCount = 0
	}
	in.partialLine = append(in.partialLine, keys...)
	in.partialLine = in.partialLine[bytes.LastIndexAny(in.partialLine, "\r\n\x04")+1:]
	if settings.NonCanonical {
		in.partialLine = nil
	}
	in.queue = append(in.queue, keys...)
	in.startKeyRelay()
	if in.isWriting {
		return
	}
	WithDescriptor(in.terminal.Master, in.writeQueue)
	if len(in.queue) > 0 {
		in.isWriting = true
		go in.flushQueueWhenWritable()
	}
}

func (in *Input) writeQueue(fd int) {
	for len(in.queue) > 0 {
		n, _ := unix.Write(fd, in.queue)
		if n <= 0 {
			return
		}
		in.queue = in.queue[n:]
	}
}

func (in *Input) flushQueueWhenWritable() {
	_ = in.terminal.Output.conn.Write(func(fd uintptr) bool { // fails only if the terminal is closed
		in.mu.Lock()
		defer in.mu.Unlock()
		in.writeQueue(int(fd))
		in.isWriting = len(in.queue) > 0
		return !in.isWriting
	})
}

// SendControlCharacter writes the character for sig, SIGINT or SIGTSTP, and reports whether
// the terminal turns it into a signal. If so, unread input is discarded.
func (in *Input) SendControlCharacter(sig syscall.Signal) (isSignal bool) {
	termios := in.terminal.Termios()
	key := byte('C' - '@')
	index := unix.VINTR
	if sig == syscall.SIGTSTP {
		key = 'Z' - '@'
		index = unix.VSUSP
	}
	isUndefined := termios.Cc[index] == 0 || termios.Cc[index] == 0xff
	if termios.Lflag&unix.ISIG == 0 || isUndefined {
		in.SendKeys([]byte{key})
		return false
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.hasReceivedKeys {
		in.discardInput()
	}
	in.queue = []byte{termios.Cc[index]}
	in.partialLine = nil
	WithDescriptor(in.terminal.Master, in.writeQueue)
	return true
}

// HasReceivedKeys reports whether any key was sent since the last program exited.
func (in *Input) HasReceivedKeys() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.hasReceivedKeys
}

// DrainUnreadKeys removes and returns the keys that no program has read, except those typed at or
// before a password prompt. isProgramRunning is set if the program has not exited.
func (in *Input) DrainUnreadKeys(isProgramRunning bool) (unreadKeys []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.hasReceivedKeys {
		return nil
	}
	if isProgramRunning { // clearing ICANON would deliver the partial line to the program
		unreadKeys = append(in.readPendingKeys(), in.partialLine...)
		in.discardInput()
	} else {
		originalTermios := in.terminal.Termios()
		nonCanonicalTermios := *originalTermios
		nonCanonicalTermios.Lflag &^= unix.ICANON
		nonCanonicalTermios.Cc[unix.VMIN] = 0
		nonCanonicalTermios.Cc[unix.VTIME] = 0
		in.terminal.SetTermios(&nonCanonicalTermios)
		defer in.terminal.SetTermios(originalTermios)
		// A terminal holds an unread Ctrl-D as a zero byte.
		unreadKeys = append(bytes.ReplaceAll(in.readPendingKeys(), []byte{0}, []byte{'D' - '@'}), in.queue...)
	}
	unreadKeys = unreadKeys[max(len(unreadKeys)-in.nonSecretCount, 0):]
	in.queue = nil
	in.partialLine = nil
	in.nonSecretCount = 0
	in.hasReceivedKeys = isProgramRunning
	return unreadKeys
}

// discardInput calls tcflush. TCSAFLUSH would wait for a program that is blocked in a write,
// which may in turn be waiting for cortex.
func (in *Input) discardInput() { WithDescriptor(in.terminal.Slave, flushInput) }

func (in *Input) readPendingKeys() (keys []byte) {
	in.callWithSlaveDescriptor(func(fd int) {
		buf := make([]byte, 4096)
		for {
			n, _ := unix.Read(fd, buf)
			if n <= 0 {
				return
			}
			keys = append(keys, buf[:n]...)
		}
	})
	return keys
}

// IsBeingRead reports whether a program is blocked reading the terminal. Linux allows one reader at a
// time, so a concurrent non-blocking read fails with EAGAIN, even for zero bytes.
func (in *Input) IsBeingRead() (hasReader bool) {
	in.callWithSlaveDescriptor(func(fd int) {
		_, err := unix.Read(fd, nil)
		hasReader = err == unix.EAGAIN
	})
	return hasReader
}

// callWithSlaveDescriptor calls read with a new non-blocking descriptor of the slave.
func (in *Input) callWithSlaveDescriptor(read func(fd int)) {
	fd, err := unix.Open(in.terminal.Slave.Name(), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err == nil {
		read(fd)
		_ = unix.Close(fd)
	}
}
