package remote

import "golang.org/x/sys/unix"

// getPeerCredentials returns the uid and pid of socket's peer. uid is -1 on an error.
func getPeerCredentials(socket int) (uid, pid int) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return -1, 0
	}
	return int(peer.Uid), int(peer.Pid)
}
