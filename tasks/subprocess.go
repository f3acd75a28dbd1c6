package tasks

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"cortex/tasks/proc"
	"cortex/tasks/pty"
	"cortex/tasks/sanitize"
)

// A Command describes a program to run without a controlling terminal.
type Command struct {
	Args           []string
	ExecContext    ExecContext
	Stdin          io.Reader // nil means /dev/null
	Stdout, Stderr io.Writer
	// UsePty connects both outputs to one pty, which is copied to Stdout, since
	// programs block-buffer their output to a pipe.
	UsePty bool
	// OpenStdout, if not nil, opens a pty for the standard output alone. If it fails, as at the
	// system's limit of ptys, the command gets a pipe.
	OpenStdout func(sink io.Writer) (*os.File, *pty.Pump, error)
	// Abort, if not nil, terminates the command and its descendants when it is done.
	Abort context.Context
	// DrainOutput makes ExecCommand also wait for output that is written after the command
	// has exited, as by a process substitution. It requires Abort.
	DrainOutput bool
	// WaitForFilters exempts an output filter from the timeout of DrainOutput.
	WaitForFilters bool
}

// A Subprocess is a started Command.
type Subprocess struct {
	*proc.Child
	pumps        []*pty.Pump
	stdinInfo    os.FileInfo
	hasStdoutPty bool
}

// StartSubprocess starts cmd as the leader of a new session.
func StartSubprocess(cmd Command) (*Subprocess, error) {
	s := &Subprocess{}
	files := map[int]*os.File{}
	defer func() { proc.CloseFiles(files[0], files[1], files[2]) }()
	err := s.openOutputs(cmd, files)
	if err == nil {
		files[0], err = openStdin(cmd.Stdin)
	}
	if err != nil {
		return nil, proc.AddErrorHint(err)
	}
	s.stdinInfo, _ = files[0].Stat() // nil on error, which os.SameFile never matches
	s.Child, err = proc.Start(proc.Command{Args: cmd.Args, Env: cmd.ExecContext.Env, Dir: cmd.ExecContext.Dir, Files: files})
	return s, err
}

// openOutputs sets files[1] and files[2], and starts the pumps that read them.
func (s *Subprocess) openOutputs(cmd Command, files map[int]*os.File) error {
	if cmd.UsePty {
		master, slave, err := pty.OpenPair()
		if err != nil {
			return err
		}
		files[1] = slave
		files[2] = slave
		s.pumps = []*pty.Pump{pty.NewPump(master, cmd.Stdout)}
		return nil
	}
	if cmd.OpenStdout != nil {
		if slave, pump, err := cmd.OpenStdout(cmd.Stdout); err == nil {
			files[1] = slave
			s.pumps = []*pty.Pump{pump}
			s.hasStdoutPty = true
		}
	}
	for i, sink := range []io.Writer{cmd.Stdout, cmd.Stderr} {
		if files[1+i] != nil {
			continue
		}
		writer, pump, err := pty.OpenPipe(sink)
		if err != nil {
			return err
		}
		files[1+i] = writer
		s.pumps = append(s.pumps, pump)
	}
	return nil
}

// openStdin returns a file from which a child can read input, which may be nil.
func openStdin(input io.Reader) (*os.File, error) {
	if input == nil {
		return os.Open(os.DevNull)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		defer proc.CloseFiles(writer)
		_, _ = io.Copy(writer, input) // fails if the child closes its stdin early
	}()
	return reader, nil
}

// Wait returns the exit status once the output so far has been copied. It does not wait
// for descendants, whose further output goes to laterOutput.
func (s *Subprocess) Wait(laterOutput io.Writer) int {
	<-s.Exited
	for _, pump := range s.pumps {
		if s.hasStdoutPty {
			pump.Redirect(sanitize.NewWriter(laterOutput))
		} else {
			pump.Redirect(laterOutput)
		}
	}
	return s.Status
}

// Terminate sends SIGTERM to the subprocess and its descendants, and SIGKILL after
// gracePeriod or when ctx is done.
func (s *Subprocess) Terminate(ctx context.Context, gracePeriod time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, gracePeriod)
	defer cancel()
	proc.Terminate(ctx, []proc.Selector{{Leader: s.ID}}, proc.MatchAll)
}

// isOutputFilter reports whether p only has buffered input left to process, like a process
// substitution that is about to exit: its stdin is a pipe that has no writer and is not the command's
// own stdin. Where pipes cannot be inspected, every process counts as a filter.
func (s *Subprocess) isOutputFilter(p proc.Process) bool {
	stdinInfo, _ := os.Stat(fmt.Sprintf("/proc/%d/fd/0", p.Pid)) // nil on error, which os.SameFile never matches
	_, hasNoWriter := proc.InspectStdinPipe(p.Pid)
	return !proc.CanInspectPipes || hasNoWriter && !os.SameFile(stdinInfo, s.stdinInfo)
}
