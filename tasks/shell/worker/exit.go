package worker

import (
	"fmt"
	"syscall"
	"time"
)

// MarkHistorySaved is a command that marks all history entries as saved without writing them.
const MarkHistorySaved = `__cx_= \builtin history -a /dev/null || : __cx_`

// HangUp sends SIGHUP and waits up to 500 ms for bash to run its EXIT trap, which the SIGHUP
// from closing the terminal would abort. Any goroutine may call it, just before cortex exits.
func (w *Worker) HangUp() {
	if !w.IsAlive() || w.exitTrapDisabled.Load() { // its jobs may have to outlive cortex
		return
	}
	w.hungUp.Store(true)
	w.conn.channel.Reply("exit", MarkHistorySaved)
	_ = w.Process.Signal(syscall.SIGHUP) // fails if bash has just exited
	select {
	case <-w.Process.Exited:
	case <-time.After(500 * time.Millisecond):
	}
}

// DisableExitTrap prevents w from running the user's EXIT trap. w may be running a line.
func (w *Worker) DisableExitTrap() {
	w.exitTrapDisabled.Store(true)
	w.conn.channel.Reply("exit", `builtin kill -KILL $$`)
}

// ResumeFatalSignal lets a bash that a fatal signal has blocked in its EXIT trap terminate without
// running the user's trap. It returns the exit status, since $? in that trap omits the signal.
func (w *Worker) ResumeFatalSignal() (status int) {
	w.conn.channel.Reply("exit", MarkHistorySaved+"; builtin exit") // bash then raises the signal again
	select {
	case <-w.Process.Exited:
	case <-time.After(5 * time.Second):
		w.Kill()
		<-w.Process.Exited
	}
	return w.Process.Status
}

// Exit makes bash exit with status, or resumes an exit in progress, and waits for it to
// terminate. It calls onPause, which may use Query, before and after the user's EXIT trap.
// trapFinished reports whether that trap ran to completion.
func (w *Worker) Exit(status int, onPause func(), onBuiltinCall func(BuiltinCall)) (trapFinished bool) {
	// Descriptor 47 is the channel if the exit came from a line, which already has the terminal.
	const resumeCommands = "__cx_enable_exit_queries; [[ /dev/fd/47 -ef /dev/fd/50 ]] || exec <&47 2>&49"
	if w.exiting {
		w.conn.channel.Reply("exit", resumeCommands)
	} else {
		w.conn.beginRequest()
		w.conn.sendText(fmt.Sprintf("__cx_defer_command '__cx_= builtin exit %d <&47 2>&49'\n", status))
	}
	for w.conn.waitForExitRecord(onBuiltinCall) {
		trapFinished = w.exiting
		w.exiting = true
		onPause()
		w.conn.channel.Reply("exit", resumeCommands)
	}
	w.Terminal.Output.Flush()
	return trapFinished
}
