package repl

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cortex/repl/keys"
	"cortex/repl/remote"
	"cortex/repl/screen"
	"cortex/repl/terminal"
	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/environ"
	"cortex/tasks/proc"
	"cortex/tasks/session"
)

// A terminalDevice is a *terminal.Terminal, which documents the methods, or a fake in tests.
type terminalDevice interface {
	io.Writer
	Size() unix.Winsize
	IsBusy() bool
	StallDuration() time.Duration
	Drained() <-chan struct{}
	Abort() (unwritten []byte)
	StopReading()
	Close() (flushed bool)
}

// A clientConnection attaches clients and their terminals to the session, one at a time.
type clientConnection struct {
	server       *remote.Server
	openTerminal func(terminal.Options) terminalDevice
	hangupPolicy string // the on_hangup setting
	session      *session.Session
	foreground   *foreground
	screen       *screen.Screen
	keys         *keys.Reader
	async        asyncQueue

	client     remote.Client  // nil while detached
	terminal   terminalDevice // nil while detached, and while the client is suspended
	clientEnv  []string       // the environment of the latest client
	stalled    bool           // the terminal accepts no output, and tasks continue without it
	detachedAt atomic.Int64   // in Unix milliseconds; 0 while attached
}

// handleMessage handles an attach request or a forwarded signal. Signals from a previous client are ignored.
func (c *clientConnection) handleMessage(message remote.Message) action {
	switch {
	case message.Attach != nil && !message.Attach.Resumed:
		return c.replaceClient(message.Client, message.Attach)
	case message.Client != c.client && message.Attach != nil: // another client attached while this one was suspended
		proc.CloseFiles(message.Attach.In, message.Attach.Out)
	case message.Client != c.client:
	case message.Attach != nil:
		return c.resumeClient(message.Attach)
	case message.Signal == syscall.SIGINT:
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // so that the loop has a single path for SIGINT
	case message.Signal == syscall.SIGWINCH:
		c.syncSize()
	case message.Signal == syscall.SIGTSTP:
		c.releaseTerminal(func(bool) { message.Client.NotifyReleased() })
	case message.Signal == syscall.SIGHUP:
		return hangupAction{}
	case message.Signal != 0:
		return signalAction{message.Signal}
	}
	return nil
}

// replaceClient disconnects the current client, if there is one, and attaches client.
func (c *clientConnection) replaceClient(client remote.Client, attachment *remote.Attachment) action {
	hadClient := c.client != nil
	if hadClient {
		c.disconnectClient(0, "cortex: another terminal has attached to session "+cmp.Or(c.server.GetName(), c.server.ID))
		c.foreground.retainUnacknowledgedOutput()
		c.foreground.rewindOneScreen(c.foreground.topTask())
	}
	attachedAction := c.attachClient(client, attachment, nil)
	attachedAction.replacesClient = hadClient
	return attachedAction
}

// resumeClient reattaches the current client after SIGCONT. If SIGSTOP had suspended it,
// the old terminal is still open, and its unwritten output moves to the new one.
func (c *clientConnection) resumeClient(attachment *remote.Attachment) action {
	var unwrittenOutput []byte
	if c.terminal != nil {
		unwrittenOutput = append(c.terminal.Abort(), '\r')
		c.foreground.pauseOutput(0)
		c.closeTerminal(func(bool) {})
	}
	return c.attachClient(c.client, attachment, unwrittenOutput)
}

// attachClient opens the terminal of attachment, writes unwrittenOutput to it, and replays missed output.
func (c *clientConnection) attachClient(
	client remote.Client, attachment *remote.Attachment, unwrittenOutput []byte,
) clientAttachedAction {
	env := attachment.Env
	if c.clientEnv != nil && !slices.Equal(c.clientEnv, env) {
		c.session.Shell.MergeClientEnvironment(env)
	}
	isDumb := environ.Get(env, "TERM") == "dumb"
	var device terminalDevice
	handleHangup := func() action {
		if c.terminal != device {
			return nil
		}
		return hangupAction{}
	}
	device = c.openTerminal(terminal.Options{
		In: attachment.In, Out: attachment.Out, Client: client, OriginalTermios: attachment.Termios, Dumb: isDumb,
		OnInput: c.keys.Feed, OnHangup: func() { c.async <- handleHangup },
	})
	_, _ = device.Write(unwrittenOutput) // Write only queues the output, and returns no error
	c.client = client
	c.terminal = device
	c.clientEnv = env
	c.detachedAt.Store(0)
	c.screen.Attach(screen.Terminal{Out: device, Dumb: isDumb, NoColor: environ.Get(env, "NO_COLOR") != ""})
	c.syncSize()
	c.foreground.resumeOutput()
	return clientAttachedAction{inTmux: environ.Get(env, "TMUX") != ""}
}

// syncSize applies the terminal's current size to the screen and to the tasks' ptys.
func (c *clientConnection) syncSize() {
	if c.terminal == nil {
		return
	}
	size := c.terminal.Size()
	c.screen.Resize(int(size.Col), int(size.Row))
	c.session.Table.Options.Terminals.Resize(size)
	c.foreground.resizeTerminals()
}

// isBusy reports whether more output must wait for the terminal.
func (c *clientConnection) isBusy() bool { return c.terminal != nil && c.terminal.IsBusy() }

// isWritable reports whether a terminal is attached and accepts output.
func (c *clientConnection) isWritable() bool {
	return c.terminal != nil && !c.stalled && !c.terminal.IsBusy()
}

// drainedChannel returns a channel that is ready when a busy or stalled terminal has accepted output.
func (c *clientConnection) drainedChannel() <-chan struct{} {
	if c.terminal == nil || c.isWritable() {
		return nil
	}
	return c.terminal.Drained()
}

// hasStallTimedOut reports whether the terminal has blocked the tasks for longer than stallTimeout.
func (c *clientConnection) hasStallTimedOut() bool {
	return c.isBusy() && !c.stalled && c.terminal.StallDuration() > stallTimeout
}

// markTerminalStalled lets the foreground tasks continue without the terminal, until clearStall.
func (c *clientConnection) markTerminalStalled() {
	c.stalled = true
	c.foreground.assignNumber(c.foreground.topTask())
	c.foreground.pauseOutput(0)
}

// clearStall replays the output since markTerminalStalled, if the terminal was stalled.
func (c *clientConnection) clearStall() {
	if c.stalled {
		c.stalled = false
		c.foreground.resumeOutput()
	}
}

// shouldKeepSession reports whether the session should outlive its terminal: hangupPolicy allows it,
// the session has tasks or Python variables, and a socket exists on which to attach again.
func (c *clientConnection) shouldKeepSession() bool {
	overSSH := environ.Get(c.clientEnv, "SSH_CONNECTION") != "" || environ.Get(c.clientEnv, "SSH_TTY") != ""
	isAllowed := c.hangupPolicy == "keep" || c.hangupPolicy == "auto" && (overSSH || c.server.IsNamed)
	c.session.Table.AdoptOrphans()
	hasTasks := len(c.session.Table.List(tasks.IsActive)) > 0 || c.foreground.hasUserTask()
	if !isAllowed || !hasTasks && !c.session.Python.HasVariables() {
		return false
	}
	_, err := c.server.Listen()
	return err == nil
}

// detachClient implements /detach. Queued keys were intended for the parent shell, so they are
// inserted into the editor as text, and not executed.
func (c *clientConnection) detachClient() error {
	id, err := c.server.Listen()
	if err != nil {
		return fmt.Errorf("this session cannot detach, since it has no socket for cortex attach: %w", err)
	}
	c.disconnectClient(0, "cortex: detached; cortex attach "+cmp.Or(c.server.GetName(), id)+" reattaches the session")
	var typeAhead []byte
	for key, ok := c.keys.TryReadKey(true); ok; key, ok = c.keys.TryReadKey(true) {
		typeAhead = append(typeAhead, key.Raw...)
	}
	c.keys.UnreadInputAsText(typeAhead)
	c.session.Shell.FlushHistory()
	return nil
}

// detachAfterHangup disconnects the client, and retains the output that it may not have displayed.
func (c *clientConnection) detachAfterHangup() {
	c.disconnectClient(128+int(syscall.SIGHUP), "")
	c.foreground.retainUnacknowledgedOutput()
	c.session.Shell.FlushHistory()
}

// disconnectClient makes the client print message and exit with status. The returned channel
// closes when that request has been sent.
func (c *clientConnection) disconnectClient(status int, message string) <-chan struct{} {
	client := c.client
	if client == nil {
		return chanutil.AlreadyClosed
	}
	c.detachedAt.Store(time.Now().UnixMilli())
	exitSent := c.releaseTerminal(func(flushed bool) { client.SendExit(status, message, !flushed) })
	c.client = nil
	return exitSent
}

// releaseTerminal resets the terminal's modes, if it still accepts output, and then calls closeTerminal.
func (c *clientConnection) releaseTerminal(onClosed func(flushed bool)) <-chan struct{} {
	if c.terminal != nil {
		var unwrittenOutput []byte
		if !c.client.IsForeground() || c.terminal.StallDuration() > terminal.DrainTimeout {
			unwrittenOutput = c.terminal.Abort()
		}
		c.foreground.pauseOutput(len(unwrittenOutput))
		c.screen.Detach()
	}
	return c.closeTerminal(onClosed)
}

// closeTerminal closes the terminal on a new goroutine, and calls onClosed there with whether all
// output was written. The returned channel closes after that call.
func (c *clientConnection) closeTerminal(onClosed func(flushed bool)) <-chan struct{} {
	device := c.terminal
	c.terminal = nil
	c.stalled = false
	if device == nil {
		return chanutil.RunAsync(func() { onClosed(true) })
	}
	device.StopReading()
	return chanutil.RunAsync(func() { onClosed(device.Close()) })
}
