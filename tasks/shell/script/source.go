package script

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/proc"
)

// A source is the pipe or the file from which bash reads the script.
type source struct {
	writer        *os.File
	childFile     *os.File // descriptor 18 in bash
	prologue      string   // commands that must run first
	readAheadSize int      // the maximum number of bytes that bash buffers
	// isConsumed reports whether bash, which has exited with exitStatus, read all of the input.
	isConsumed func(exitStatus int) bool
}

// openPipeSource creates a pipe, and a symbolic link at path through which bash opens it.
func openPipeSource(path string) (source, error) {
	if err := os.Symlink("/dev/fd/18", path); err != nil {
		return source{}, err
	}
	reader, writer, err := os.Pipe()
	return source{writer: writer, childFile: reader, isConsumed: func(int) bool {
		if proc.PollDescriptor(int(reader.Fd()), unix.POLLIN) == 0 {
			return false
		}
		_, err := reader.Read(make([]byte, 1))
		return err == io.EOF
	}}, err
}

// forkOffsetProbe forks a subshell that shares the script's descriptor, 255, so that the file
// offset outlives bash. After reading a line from descriptor 18, the subshell replies with 1
// if the offset is at EOF, and its pid. With <& instead of >&, bash 4.4 would free a buffer twice.
const forkOffsetProbe = `{ : "$({ builtin read -u 18; builtin read -r -d '' -n 1 -u 47; ` +
	`builtin echo "$? $BASHPID" >&18; } >/dev/null &)"; } 2>/dev/null 47>&255; `

// CanUseFileSource reports whether Options.IsInputComplete may be set: RLIMIT_NOFILE must allow descriptor 255.
func CanUseFileSource() bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && limit.Cur > 255
}

// openFileSource creates a regular file at path, and the socket for forkOffsetProbe.
func openFileSource(path string) (source, error) {
	writer, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return source{}, err
	}
	socket, childSocket, err := proc.OpenSocketPair()
	isConsumed := func(exitStatus int) bool {
		proc.CloseFiles(childSocket)
		_ = socket.SetDeadline(time.Now().Add(time.Second)) // the probe may have been stopped
		_, _ = socket.WriteString("\n")                     // fails if the probe has been killed
		var readStatus int
		var probePid string
		if fieldCount, _ := fmt.Fscan(socket, &readStatus, &probePid); fieldCount == 0 {
			return exitStatus == 0
		}
		excludeFromAdoption(probePid)
		return readStatus == 1
	}
	return source{
		writer: writer, childFile: childSocket, prologue: forkOffsetProbe, readAheadSize: 8 << 10, isConsumed: isConsumed,
	}, err
}
