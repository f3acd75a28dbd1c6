package repl

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cortex/repl/commands"
	"cortex/repl/config"
	"cortex/repl/remote"
	"cortex/repl/terminal"
	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/pty"
	"cortex/tasks/session"
)

// A fakeTerminal is both a terminalDevice and its remote.Client.
type fakeTerminal struct {
	drained chan struct{}

	mu            sync.Mutex
	onInput       func([]byte)
	output        strings.Builder
	stallDuration time.Duration
	exitStatus    *int
}

func (f *fakeTerminal) runWithLock(function func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	function()
}

func (f *fakeTerminal) Write(output []byte) (n int, err error) {
	f.runWithLock(func() { n, err = f.output.Write(output) })
	return n, err
}

func (f *fakeTerminal) readOutput() (output string) {
	f.runWithLock(func() { output = f.output.String() })
	return output
}

func (f *fakeTerminal) StallDuration() (duration time.Duration) {
	f.runWithLock(func() { duration = f.stallDuration })
	return duration
}

func (f *fakeTerminal) SendExit(status int, _ string, _ bool) {
	f.runWithLock(func() { f.exitStatus = &status })
}

func (f *fakeTerminal) Size() unix.Winsize       { return unix.Winsize{Col: 80, Row: 24} }
func (f *fakeTerminal) IsBusy() bool             { return f.StallDuration() > 0 }
func (f *fakeTerminal) Drained() <-chan struct{} { return f.drained }
func (f *fakeTerminal) Abort() []byte            { return nil }
func (f *fakeTerminal) StopReading()             {}
func (f *fakeTerminal) Close() bool              { return true }
func (f *fakeTerminal) IsForeground() bool       { return true }
func (f *fakeTerminal) IsDisconnected() bool     { return false }
func (f *fakeTerminal) NotifyReleased()          {}

// A fakeMode's tasks print each line received on output, and end on an empty one.
type fakeMode struct{ output chan string }

func (fakeMode) ParseStatement(text string) tasks.Statement { return tasks.ParseSingleLine(text) }

func (m fakeMode) Prepare(spec tasks.Spec) (tasks.Job, error) {
	return func(run *tasks.Run) (int, error) {
		_, _ = fmt.Fprintf(run.Out, "ran %s.\n", spec.Text)
		for {
			select {
			case line := <-m.output:
				if line == "" {
					return 0, nil
				}
				_, _ = fmt.Fprintln(run.Out, line)
			case <-run.Context().Done():
				return tasks.StatusInterrupted, nil
			}
		}
	}, nil
}

// A fixture is a running loop with a fakeMode and a fakeTerminal.
type fixture struct {
	*fakeTerminal
	t          *testing.T
	session    *session.Session
	messages   chan remote.Message
	taskOutput chan string
}

// newFixture starts a loop and waits for its prompt. configure, unless it is nil, changes the settings.
func newFixture(t *testing.T, configure func(*config.Config)) *fixture {
	t.Setenv("HOME", t.TempDir())
	settings := config.Default()
	settings.Mode = tasks.Graph
	settings.Bash = "/no/bash"
	settings.Journal = false
	settings.TaskRows = 0 // a row would repeat the output of background tasks
	settings.Widgets = []string{"tasks", "last"}
	if configure != nil {
		configure(&settings)
	}
	options := tasks.Options{DisableWatchdog: true, Terminals: pty.NewTemplate(unix.Termios{}, unix.Winsize{})}
	executor := commands.NewExecutor(settings, session.Options{Tasks: options})
	f := &fixture{t: t, session: executor.Session, messages: make(chan remote.Message), taskOutput: make(chan string)}
	f.session.Modes[tasks.Graph] = fakeMode{f.taskOutput}
	server := &remote.Server{ID: "1", Messages: f.messages}
	l := newLoop(loopSpec{executor: executor, server: server, openTerminal: func(options terminal.Options) terminalDevice {
		device := options.Client.(*fakeTerminal)
		device.runWithLock(func() { device.onInput = options.OnInput })
		return device
	}})
	done := chanutil.RunAsync(func() {
		l.run()
		<-l.connection.disconnectClient(l.shutdown.status, "")
	})
	t.Cleanup(func() {
		l.signals <- syscall.SIGTERM
		<-done
		server.Close()
	})
	f.attachTerminal()
	f.expectOutput("graph>")
	return f
}

// attachTerminal replaces f.fakeTerminal with a new client.
func (f *fixture) attachTerminal() {
	f.fakeTerminal = &fakeTerminal{drained: make(chan struct{}, 1)}
	f.messages <- remote.Message{Client: f.fakeTerminal, Attach: &remote.Attachment{}}
	f.waitUntil("the terminal to open", func() (isOpen bool) {
		f.runWithLock(func() { isOpen = f.onInput != nil })
		return isOpen
	})
}

func (f *fixture) sendKeys(input string) { f.onInput([]byte(input)) }

func (f *fixture) waitUntil(description string, condition func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("timed out waiting for %s; the output is %.2000q", description, f.readOutput())
		}
	}
}

func (f *fixture) expectOutput(expected string) {
	f.t.Helper()
	f.waitUntil(expected, func() bool { return strings.Contains(f.readOutput(), expected) })
}

func (f *fixture) expectExitStatus(expected int) {
	f.t.Helper()
	f.waitUntil(fmt.Sprint("exit status ", expected), func() (matches bool) {
		f.runWithLock(func() { matches = f.exitStatus != nil && *f.exitStatus == expected })
		return matches
	})
}
