package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/chzyer/readline"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"cortex/repl/terminal"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// As the first argument, these flags make the program run as a session. With
// RedirectedSessionFlag, its commands write to its stdout instead of the terminal.
const (
	SessionFlag           = "--serve-session"
	RedirectedSessionFlag = "--serve-session-redirected"
)

// backgroundResumeDelay postpones the attach after a SIGCONT in the background. A shell's
// kill also sends SIGCONT to a stopped job, and the termination signal may arrive second.
const backgroundResumeDelay = 200 * time.Millisecond

var terminationSignals = []os.Signal{syscall.SIGHUP, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGABRT}

// An attachClient passes this process's terminal to a session, and forwards signals to it.
type attachClient struct {
	conn            *connection
	output          *os.File // the first terminal among stdout, stderr and stdin
	originalTermios *unix.Termios
	signals         chan os.Signal
}

// newAttachClient fails unless stdin is a terminal.
func newAttachClient() (*attachClient, error) {
	termios, err := pty.GetTermios(syscall.Stdin)
	if err != nil {
		return nil, errors.New("standard input is not a terminal; over ssh, use ssh -t")
	}
	client := &attachClient{output: os.Stdin, originalTermios: termios, signals: make(chan os.Signal, 16)}
	for _, file := range []*os.File{os.Stderr, os.Stdout} {
		if term.IsTerminal(int(file.Fd())) {
			client.output = file
		}
	}
	return client, nil
}

// StartSession starts a session with args, attaches the terminal, and returns the exit status.
// prompt is displayed until the session redraws it; input remains in the terminal's buffer.
// If name is not empty and a session has it, that session is attached instead.
// In a session's rc file, which runs at every start, it returns status 1 without an error.
func StartSession(name string, args []string, prompt string) (status int, err error) {
	if isRunByStartupFile() {
		return 1, nil
	}
	client, err := newAttachClient()
	if err != nil {
		return 1, err
	}
	var startFiles []*os.File
	if name != "" {
		session, nameLock, err := findSessionOrLockName(name)
		if err != nil {
			return 1, err
		}
		if session != nil {
			return client.attachSession(session)
		}
		startFiles = append(startFiles, nameLock)
	}
	enterRawMode()
	pid, sessionStderr, err := client.spawnSession(args)
	if err != nil {
		client.restoreTermios()
		return 1, err
	}
	request := Request{SessionName: name}
	// Connections queue on the socket, so the prompt need not wait for the session. After an
	// error the session retries, and /detach reports the error.
	if id, socket, err := createSocketFile(pid); err == nil {
		request.SessionID = id
		startFiles = append(startFiles, socket)
	}
	client.conn.path = buildSocketPath(cmp.Or(request.SessionID, strconv.Itoa(pid)))
	client.subscribeToSignals()
	if os.Getenv("TERM") != "dumb" {
		_, _ = client.output.WriteString(prompt) // the session detects a hangup
	}
	client.sendAttachRequest(request, startFiles...)
	return client.runEventLoop(sessionStderr)
}

// spawnSession starts the session process and sets c.conn. stderr is a pipe from that of the process.
func (c *attachClient) spawnSession(args []string) (pid int, stderr *os.File, err error) {
	clientSocket, sessionSocket, err := proc.OpenSocketPair()
	if err != nil {
		return 0, nil, err
	}
	defer proc.CloseFiles(clientSocket, sessionSocket)
	c.conn, err = newFileConnection(clientSocket)
	if err != nil {
		return 0, nil, err
	}
	stderrReader, stderrWriter, err := os.Pipe()
	if err != nil {
		return 0, nil, proc.AddErrorHint(err)
	}
	defer proc.CloseFiles(stderrWriter)
	flag := SessionFlag
	var stdout *os.File
	if c.output != os.Stdout {
		flag = RedirectedSessionFlag
		stdout = os.Stdout
	}
	pid, err = proc.StartUntracked(proc.Command{
		Path: proc.Executable(), Args: slices.Concat([]string{"cortex", flag}, args), Env: os.Environ(),
		Files: map[int]*os.File{0: sessionSocket, 1: stdout, 2: stderrWriter},
	})
	return pid, stderrReader, err
}

// Attach attaches the terminal to the session whose ID or name is selector, or to the most recently detached
// one if selector is empty, and returns the exit status. In a session's rc file it behaves like StartSession.
func Attach(selector string) (status int, err error) {
	if isRunByStartupFile() {
		return 1, nil
	}
	var session *SessionInfo
	if selector == "" {
		session, err = findLatestDetachedSession()
	} else {
		session, err = findSession(selector)
	}
	if session == nil {
		return 1, cmp.Or(err, newNoSessionError(selector))
	}
	client, err := newAttachClient()
	if err != nil {
		return 1, err
	}
	return client.attachSession(session)
}

// attachSession attaches the terminal to session, which disconnects any other client.
func (c *attachClient) attachSession(session *SessionInfo) (status int, err error) {
	if isNestedIn(session) {
		return 1, fmt.Errorf("this terminal is already inside session %s; run /detach to return to it", session.Specifier())
	}
	if c.conn, err = dialSession(session.path); err != nil {
		return 1, err
	}
	enterRawMode()
	c.subscribeToSignals()
	c.sendAttachRequest(Request{})
	return c.runEventLoop(nil)
}

// enterRawMode puts stdin in raw mode. In a background process group, it blocks on SIGTTOU.
func enterRawMode() {
	_, _ = readline.MakeRaw(syscall.Stdin) // the session detects a hangup
	if termios, err := pty.GetTermios(syscall.Stdin); err == nil {
		termios.Oflag &^= unix.OPOST // each task's pty has already processed its output
		pty.SetTermios(syscall.Stdin, termios)
	}
}

// restoreTermios has no effect in the background, where the parent shell controls the terminal.
func (c *attachClient) restoreTermios() {
	if isForeground() {
		pty.SetTermios(syscall.Stdin, c.originalTermios)
	}
}

// isForeground reports whether stdin's foreground process group is this one, or is unknown.
func isForeground() bool {
	group, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	return err != nil || group == syscall.Getpgrp()
}

// sendAttachRequest completes request, and sends it with startFiles, which it closes, and the
// terminal. It ignores a send error, since runEventLoop then reads EOF.
func (c *attachClient) sendAttachRequest(request Request, startFiles ...*os.File) {
	request.Version = ProtocolVersion
	request.Kind = kindAttach
	request.Env = convertStrings[[]byte](os.Environ())
	request.Termios = c.originalTermios
	files := append(startFiles, terminal.Reopen(os.Stdin), terminal.Reopen(c.output))
	_ = c.conn.sendWithTimeout(request, files...)
	for _, file := range files {
		if file != os.Stdin && file != c.output {
			proc.CloseFiles(file)
		}
	}
}

func (c *attachClient) subscribeToSignals() {
	signal.Notify(c.signals, syscall.SIGINT, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT)
	signal.Notify(c.signals, terminationSignals...)
}

// runEventLoop forwards signals until the session sends a status. If the session crashes,
// it prints sessionStderr, which may be nil.
func (c *attachClient) runEventLoop(sessionStderr *os.File) (status int, err error) {
	replies := c.conn.receiveReplies()
	var probeErrors <-chan error // nil until a termination signal arrives
	var resumeTimer <-chan time.Time
	reattach := func() {
		if probeErrors == nil {
			enterRawMode()
			c.sendAttachRequest(Request{})
		}
	}
	for {
		select {
		case sig := <-c.signals:
			if probeErrors == nil && slices.Contains(terminationSignals, sig) {
				probeErrors = monitorSession(c.conn.path)
			}
			switch {
			case sig != syscall.SIGCONT:
				_ = c.conn.sendWithTimeout(signalMessage{unix.SignalName(sig.(syscall.Signal))}) // after a send error, the next read returns EOF
			case isForeground():
				resumeTimer = nil
				reattach()
			default:
				resumeTimer = time.After(backgroundResumeDelay)
			}
		case <-resumeTimer:
			reattach()
		case err := <-probeErrors:
			c.releaseTerminal(Reply{Reset: true})
			return 1, err
		case reply, open := <-replies:
			switch {
			case !open:
				c.releaseTerminal(Reply{Reset: true})
				if sessionStderr != nil {
					_, _ = io.Copy(os.Stderr, sessionStderr)
				}
				return 1, errors.New("the session has terminated unexpectedly, and its tasks are being terminated")
			case reply.Released:
				c.restoreTermios()
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // Kill returns no error for the calling process
			case reply.Status != nil:
				c.releaseTerminal(reply)
				return *reply.Status, nil
			}
		}
	}
}

// releaseTerminal restores the terminal, and applies reply.Reset and reply.Message. If the
// terminal accepts no output, it returns after terminal.DrainTimeout.
func (c *attachClient) releaseTerminal(reply Reply) {
	c.restoreTermios()
	writeDone := chanutil.RunAsync(func() {
		if reply.Reset && os.Getenv("TERM") != "dumb" && isForeground() {
			_, _ = c.output.WriteString(terminal.ResetModes + "\r\n") // fails after a hangup
		}
		reply.printMessage()
	})
	select {
	case <-writeDone:
	case <-time.After(terminal.DrainTimeout):
	}
}
