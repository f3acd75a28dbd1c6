package remote

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/term"

	"cortex/repl/terminal"
	"cortex/tasks"
	"cortex/tasks/sanitize"
)

// CommandFlag, followed by a socket address and a command, makes cortex call RunCommandAt.
const CommandFlag = "--internal-command"

// RunCommand runs args, which must not be empty, in a session and prints the output. The session
// is the one whose ID or name is selector, else the one in SessionVariable, else the only one.
func RunCommand(selector string, args []string) (status int, err error) {
	conn, err := connectSelectedSession(cmp.Or(selector, os.Getenv(SessionVariable)))
	if err != nil {
		return 1, err
	}
	return requestCommand(conn, args)
}

// RunCommandAt is RunCommand for the session that listens at address.
func RunCommandAt(address string, args []string) (status int, err error) {
	conn, err := dialSession(address)
	if err != nil {
		return 1, err
	}
	return requestCommand(conn, args)
}

// requestCommand sends args on conn, and prints the replies until one has the exit status.
func requestCommand(conn *connection, args []string) (status int, err error) {
	caller := GetExecContext()
	request := Request{
		Version: ProtocolVersion, Kind: kindCommand, Args: convertStrings[[]byte](args),
		Dir: []byte(caller.Dir), Env: convertStrings[[]byte](caller.Env), Umask: caller.Umask,
	}
	if term.IsTerminal(syscall.Stdout) {
		request.Width = terminal.GetSize(os.Stdout).Col
	}
	_ = conn.sendWithTimeout(request) // it fails after an early rejection, which is read below
	probeErrors := monitorSession(conn.path)
	replies := conn.receiveReplies()
	for {
		select {
		case err := <-probeErrors:
			return 1, err
		case reply, open := <-replies:
			if !open {
				return 1, errors.New("the session has ended")
			}
			if _, err := os.Stdout.Write(reply.Output); err != nil {
				return 1, err
			}
			reply.printMessage()
			if reply.ReadsStdin {
				go conn.sendStdin(GetPipedStdin())
			}
			if reply.Status != nil {
				return *reply.Status, nil
			}
		}
	}
}

// HasSession reports whether RunCommand would find a session without a selector.
func HasSession() bool {
	conn, err := connectSelectedSession(os.Getenv(SessionVariable))
	if err == nil {
		conn.close()
	}
	return err == nil
}

// GetExecContext returns the working directory, environment and umask of this process. Dir is
// empty if the directory has been removed.
func GetExecContext() tasks.ExecContext {
	dir, _ := os.Getwd()
	umask := syscall.Umask(0)
	syscall.Umask(umask)
	return tasks.ExecContext{Dir: dir, Env: os.Environ(), Umask: umask}
}

// printMessage prints reply.Message to stderr, unless it is empty.
func (reply Reply) printMessage() {
	if reply.Message != "" {
		fmt.Fprintln(os.Stderr, sanitize.EscapeControls(reply.Message))
	}
}
