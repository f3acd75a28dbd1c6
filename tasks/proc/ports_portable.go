//go:build !linux || portable

package proc

import (
	"fmt"
	"strings"

	"github.com/shirou/gopsutil/v3/net"
)

// FindListeners returns the listening TCP sockets, keyed by "PID/FD". It returns none on error.
func FindListeners() Listeners {
	listeners := Listeners{}
	sockets, _ := net.Connections("tcp")
	for _, socket := range sockets {
		if socket.Status == "LISTEN" {
			listeners[fmt.Sprintf("%d/%d", socket.Pid, socket.Fd)] = int(socket.Laddr.Port)
		}
	}
	return listeners
}

func (l Listeners) findProcessPorts(pid int) (ports []int) {
	for name, port := range l {
		if strings.HasPrefix(name, fmt.Sprintf("%d/", pid)) {
			ports = append(ports, port)
		}
	}
	return ports
}
