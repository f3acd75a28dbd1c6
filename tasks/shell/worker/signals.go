package worker

import (
	"os"

	"golang.org/x/sys/unix"
)

// disableReadRestart makes any handled signal interrupt a read from socket, so that a trap
// ends `wait`. bash handles SIGWINCH with SA_RESTART, which does not apply to a socket that
// has a receive timeout.
func disableReadRestart(socket *os.File) {
	const timeoutSeconds = 365 * 24 * 60 * 60
	// On failure, only a WINCH trap is delayed.
	_ = unix.SetsockoptTimeval(int(socket.Fd()), unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: timeoutSeconds})
}
