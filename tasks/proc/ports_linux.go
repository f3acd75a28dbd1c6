//go:build !portable

package proc

import (
	"encoding/binary"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// The layout of inet_diag_req_v2 and inet_diag_msg, from sock_diag(7).
const (
	requestSize  = 56
	statesOffset = 4
	replySize    = 72
	portOffset   = 4
	inodeOffset  = 68
)

// FindListeners returns the listening TCP sockets, keyed by their link target in
// /proc/PID/fd. It uses netlink, since /proc/net/tcp walks all connections and takes
// milliseconds. It returns none on error.
func FindListeners() Listeners {
	listeners := Listeners{}
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return listeners
	}
	defer func() { _ = unix.Close(socket) }()
	request := make([]byte, unix.NLMSG_HDRLEN+requestSize)
	header := unix.NlMsghdr{Len: uint32(len(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	_, _ = binary.Encode(request, binary.NativeEndian, header) // request is large enough
	body := request[unix.NLMSG_HDRLEN:]
	body[1] = unix.IPPROTO_TCP
	binary.NativeEndian.PutUint32(body[statesOffset:], 1<<unix.BPF_TCP_LISTEN)
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		body[0] = family
		if _, err := unix.Write(socket, request); err == nil {
			listeners.readReplies(socket)
		}
	}
	return listeners
}

// readReplies adds the sockets of one netlink dump to l.
func (l Listeners) readReplies(socket int) {
	buf := make([]byte, 8<<10)
	for {
		n, _ := unix.Read(socket, buf)
		if n <= 0 {
			return
		}
		replies, _ := syscall.ParseNetlinkMessage(buf[:n]) // the kernel's messages are well-formed
		for _, reply := range replies {
			if reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(reply.Data) < replySize {
				return
			}
			key := fmt.Sprintf("socket:[%d]", binary.NativeEndian.Uint32(reply.Data[inodeOffset:]))
			l[key] = int(binary.BigEndian.Uint16(reply.Data[portOffset:]))
		}
	}
}

func (l Listeners) findProcessPorts(pid int) (ports []int) {
	for _, fd := range listDirectory(formatProcPath(pid, "fd")) {
		target, _ := os.Readlink(formatProcPath(pid, "fd/"+fd)) // fails if fd has been closed
		if port, isListening := l[target]; isListening {
			ports = append(ports, port)
		}
	}
	return ports
}
