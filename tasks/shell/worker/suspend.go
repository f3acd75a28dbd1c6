package worker

import "syscall"

// resumeAfterSuspend continues a bash that has stopped during a line, since no parent shell
// would. It first writes a notice to w.Terminal, which blocks while output is suspended.
func resumeAfterSuspend(w *Worker) {
	const notice = "cortex: the shell cannot be suspended, so it continues; use /detach to return to the parent shell\n"
	_, _ = w.Terminal.Slave.WriteString(notice) // fails if the terminal has been closed
	_ = w.Process.Signal(syscall.SIGCONT)       // fails if bash has already exited
}
