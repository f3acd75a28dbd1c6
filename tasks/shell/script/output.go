package script

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
	"cortex/tasks/shell/syntax"
)

// An output copies a job's stdout and stderr to its log and to their original destinations.
type output struct {
	streams      []*stream
	redirections string // the commands that open streams in bash
	isMerged     bool   // one stream carries both outputs, which preserves their order
	isTerminal   bool   // that stream is a pty
}

// A stream is a FIFO or a pty that a job writes to.
type stream struct {
	reader      *os.File
	path        string
	releasePath func() // call it once bash has opened path
	// destination is os.Stdout or os.Stderr. It is nil if the script has redirected that
	// descriptor; tee then writes to the original destination.
	destination *os.File
	pump        *pty.Pump
}

// openOutput opens the streams for a job. bashPid must be blocked in __cx_begin_job, with the
// script's stdout and stderr on descriptors 46 and 47.
func openOutput(bashPid int) (*output, error) {
	stdout := statDescriptor(bashPid, 46, os.Stdout)
	stderr := statDescriptor(bashPid, 47, os.Stderr)
	o := &output{isMerged: os.SameFile(stdout, stderr)}
	o.isTerminal = o.isMerged && isSameFile(os.Stdout, stdout) && term.IsTerminal(1)
	err := o.addStream(48, 1, stdout, os.Stdout)
	if o.isMerged {
		o.redirections += "exec 49>&48"
	} else if err == nil {
		err = o.addStream(49, 47, stderr, os.Stderr)
	}
	if err != nil && len(o.streams) > 0 {
		o.streams[0].discard()
	}
	return o, proc.AddErrorHint(err)
}

// statDescriptor describes descriptor fd of process pid, or fallback if /proc is unavailable.
func statDescriptor(pid, fd int, fallback *os.File) os.FileInfo {
	info, err := os.Stat(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
	if err != nil {
		info, _ = fallback.Stat() // os.SameFile is false for nil
	}
	return info
}

func isSameFile(file *os.File, other os.FileInfo) bool {
	info, _ := file.Stat() // os.SameFile is false for nil
	return os.SameFile(info, other)
}

// addStream adds a stream that bash opens as fd, to replace originalFd, which refers to target.
// If target is standardFile, cortex forwards the output; otherwise tee does.
func (o *output) addStream(fd, originalFd int, target os.FileInfo, standardFile *os.File) error {
	openStream := openFIFOStream
	if o.isTerminal { // programs block-buffer their output to a pipe
		openStream = openPtyStream
	}
	s, err := openStream()
	if err != nil {
		return err
	}
	o.streams = append(o.streams, s)
	o.redirections += fmt.Sprintf("exec %d>%s && ", fd, syntax.Quote(s.path))
	if isSameFile(standardFile, target) {
		s.destination = standardFile
		o.redirections += ":; "
	} else {
		o.redirections += fmt.Sprintf("exec %[1]d> >(exec tee /dev/fd/%[1]d >&%[2]d); ", fd, originalFd)
	}
	return nil
}

// openFIFOStream creates a named pipe in a private directory.
func openFIFOStream() (*stream, error) {
	directory, err := createTempDirectory()
	if err != nil {
		return nil, err
	}
	s := &stream{path: filepath.Join(directory, "output"), releasePath: func() { _ = os.RemoveAll(directory) }}
	fd := -1
	if err = unix.Mkfifo(s.path, 0o600); err == nil {
		fd, err = unix.Open(s.path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	}
	if err == nil {
		s.reader = os.NewFile(uintptr(fd), s.path)
		err = proc.CheckDescriptorReserve(fd)
	}
	if err != nil {
		s.discard()
		return nil, err
	}
	return s, nil
}

// discard frees a stream that bash will not open.
func (s *stream) discard() {
	s.releasePath()
	proc.CloseFiles(s.reader)
}

func openPtyStream() (*stream, error) {
	master, slave, err := pty.OpenPair()
	if err != nil {
		return nil, err
	}
	_, _ = term.MakeRaw(int(slave.Fd())) // MakeRaw returns no error for a new pty
	if size, err := unix.IoctlGetWinsize(1, unix.TIOCGWINSZ); err == nil {
		_ = unix.IoctlSetWinsize(int(slave.Fd()), unix.TIOCSWINSZ, size)
	}
	return &stream{reader: master, path: slave.Name(), releasePath: func() { proc.CloseFiles(slave) }}, nil
}

// startPumps starts copying the streams to run. Call it after the job has been forked.
func (o *output) startPumps(run *tasks.Run) {
	for _, s := range o.streams {
		var writer io.Writer = tasks.WriterFunc(func(text []byte) (int, error) {
			return run.Task.Log.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
		})
		switch s.destination {
		case os.Stdout:
			writer = run.Out
		case os.Stderr:
			writer = run.Out.Stderr()
		}
		s.releasePath()
		s.pump = pty.NewPump(s.reader, writer)
	}
}

// drainStreams forwards the remaining output of a job that has exited.
func (o *output) drainStreams() {
	for _, s := range o.streams {
		if s.destination == nil {
			select {
			case <-s.pump.Done:
			case <-time.After(200 * time.Millisecond): // an orphan of the job keeps tee running
			}
		}
		s.pump.Flush()
	}
}

// transferToCat replaces the pump with a cat process, if the stream still has a writer.
func (s *stream) transferToCat() {
	s.pump.Flush()
	duplicateFd := -1
	pty.WithDescriptor(s.reader, func(fd int) { // the pump closes reader at EOF
		if proc.PollDescriptor(fd, unix.POLLIN)&unix.POLLHUP == 0 {
			duplicateFd, _ = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		}
	})
	if duplicateFd < 0 {
		return
	}
	proc.CloseFiles(s.reader)
	<-s.pump.Done
	_ = syscall.SetNonblock(duplicateFd, false) // SetNonblock returns no error for an open descriptor
	null, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	files := map[int]*os.File{0: os.NewFile(uintptr(duplicateFd), s.path), 1: cmp.Or(s.destination, null), 2: null}
	// cortex is exiting, so it cannot recover from an error.
	_, _ = proc.StartUntracked(proc.Command{Args: []string{"cat"}, Env: os.Environ(), Dir: "/", Files: files})
	proc.CloseFiles(files[0], null)
}
