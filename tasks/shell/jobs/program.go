package jobs

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks"
	"cortex/tasks/environ"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/shell/syntax"
)

// leaderScript runs its arguments as the terminal's foreground process group. It writes an
// empty line to descriptor 3 before the exec, and the status after each stop or exit. After
// each write, it blocks until it reads a line from that descriptor.
//
// The program cannot be the session leader itself: its exit would send SIGHUP to its
// descendants, and the kernel would discard SIGTSTP for its orphaned process group.
const leaderScript = `set -m; umask %04o; trap : INT; exec 4>&2 2>/dev/null
(echo >&3; read -r __cx_ <&3 && exec "$@" 2>&4 3>&- 4>&- %s)
__cx_status=$?; trap '' INT QUIT TSTP
while echo $__cx_status >&3; read -r __cx_ <&3; do fg >/dev/null; __cx_status=$?; done`

// A sessionLeader is the Parent of a job that is one program. It is a /bin/sh, which starts
// faster than a worker and uses a fraction of the memory.
type sessionLeader struct {
	terminal  *pty.Terminal
	process   *proc.Child
	socket    *os.File
	lines     chan string // from socket; closed at EOF
	program   proc.ID
	isBlocked bool // it has reported a stop, and waits for resumeProgram
}

// StartProgram starts program as the job of run, on a new pty with the settings in termios.
// If it returns an error, the program has not been executed.
func StartProgram(run *tasks.Run, program snapshot.Program, termios *unix.Termios) (*Job, error) {
	terminal, err := run.Table.Options.Terminals.Open(run.Task.Log)
	if err != nil {
		return nil, err
	}
	terminal.SetTermios(termios)
	leader := &sessionLeader{terminal: terminal, lines: make(chan string, 1)}
	if err := leader.startShell(run, program); err != nil {
		terminal.Close()
		proc.CloseFiles(leader.socket)
		return nil, err
	}
	go leader.readLines()
	if _, isReady := <-leader.lines; !isReady {
		leader.Release()
		return nil, fmt.Errorf("/bin/sh exited with status %d before it ran %q", leader.process.Status, program.Path)
	}
	child, _ := proc.Lookup(terminal.ForegroundGroup()) // it is blocked until resumeProgram
	leader.program = child.ID
	job := NewJob(leader)
	job.Bind(run, Entry{Pid: child.Pid})
	selector := proc.Selector{Kind: proc.SelectChildren, Leader: leader.process.ID, Since: leader.process.ID}
	run.SetController(tasks.ShellController{Pty: terminal, Selector: selector, JobGroup: child.Pid})
	if syntax.UsesNohup(run.Task.Spec.Text) {
		ExemptFromShutdown(run, false)
	}
	leader.resumeProgram()
	return job, nil
}

func (l *sessionLeader) startShell(run *tasks.Run, program snapshot.Program) (err error) {
	files := map[int]*os.File{}
	l.socket, files[3], err = proc.OpenSocketPair()
	if err != nil {
		return err
	}
	defer proc.CloseFiles(files[3])
	files[1], _ = run.Table.Options.Stdout.(*os.File)
	var redirects strings.Builder
	for _, r := range program.Redirects {
		fmt.Fprintf(&redirects, " %s%s'%s'", r.Descriptor, r.Operator, strings.ReplaceAll(r.Target, "'", `'\''`))
	}
	script := fmt.Sprintf(leaderScript, program.ExecContext.Umask, &redirects)
	env := environ.Set(program.ExecContext.Env, "_", program.Path)
	l.process, err = l.terminal.StartLeader(proc.Command{
		Path: "/bin/sh", Args: append([]string{"sh", "-c", script, "sh"}, program.Words...),
		Env: environ.Set(env, proc.MarkerName, run.Marker), Dir: program.ExecContext.Dir, Files: files,
	})
	return err
}

func (l *sessionLeader) readLines() {
	defer close(l.lines)
	scanner := bufio.NewScanner(l.socket)
	scanner.Buffer(make([]byte, 8), 8) // a line is at most one exit status
	for scanner.Scan() {
		l.lines <- scanner.Text()
	}
}

func (l *sessionLeader) resumeProgram() {
	l.isBlocked = false
	_, _ = l.socket.WriteString("\n") // if sh has exited, readLines detects the EOF
}

// WaitForStatus makes sh continue a stopped program unless state is Stopped, and reads the next
// status. While sh is blocked, it polls the program, which another process may continue or kill.
func (l *sessionLeader) WaitForStatus(state tasks.State, cancel <-chan struct{}) Status {
	if l.isBlocked && state != tasks.Stopped {
		l.resumeProgram()
	}
	var poll <-chan time.Time
	if l.isBlocked {
		poll = time.After(pollInterval)
	}
	select {
	case <-cancel:
	case <-poll:
		if process, _ := l.program.Inspect(); !process.IsStopped() && !proc.IsHidden(l.program.Pid) {
			return Status{Kind: Continued}
		}
	case line, isOpen := <-l.lines:
		if !isOpen {
			return Status{Kind: ParentExited}
		}
		if !l.program.IsAlive() && !proc.IsHidden(l.program.Pid) {
			return Status{Kind: Exited, ExitCode: parseInt(line)}
		}
		l.isBlocked = true
		return Status{Kind: Stopped, ExitCode: parseInt(line)}
	}
	return Status{}
}

// Release kills sh and closes its pty.
func (l *sessionLeader) Release() {
	_ = l.process.Signal(syscall.SIGKILL) // fails if sh has already exited
	<-l.process.Exited
	proc.CloseFiles(l.socket)
	for range l.lines { // unblocks readLines
	}
	l.terminal.Output.Flush()
	l.terminal.Close()
}
