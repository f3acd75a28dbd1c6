package remote

import "golang.org/x/sys/unix"

// getPeerCredentials returns the uid and pid of socket's peer. uid is -1 on an error.
func getPeerCredentials(socket int) (uid, pid int) {
	peer, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return -1, 0
	}
	pid, _ = unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID) // 0 on an error
	return int(peer.Uid), pid
}
