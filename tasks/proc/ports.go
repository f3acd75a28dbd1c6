package proc

import (
	"context"
	"maps"
	"time"
)

// portPollInterval is the minimum interval at which WaitForListeners polls.
const portPollInterval = 15 * time.Millisecond

// Listeners maps a platform-specific key of each listening TCP socket to its port.
type Listeners map[string]int

// WaitForListeners returns the listeners on port once they differ from knownListeners,
// or when ctx is done.
func WaitForListeners(ctx context.Context, port int, knownListeners Listeners) Listeners {
	for {
		start := time.Now()
		listeners := FindListeners().FilterByPort(port)
		if !maps.Equal(listeners, knownListeners) {
			return listeners
		}
		select {
		case <-time.After(max(portPollInterval, 4*time.Since(start))): // limits CPU usage on systems where listing sockets is slow
		case <-ctx.Done():
			return listeners
		}
	}
}

// FindPorts returns the ports on which processes listen, with duplicates.
func (l Listeners) FindPorts(processes []Process) (ports []int) {
	if len(l) == 0 {
		return nil
	}
	for _, p := range processes {
		ports = append(ports, l.findProcessPorts(p.Pid)...)
	}
	return ports
}

// FilterByPort returns the listeners on port.
func (l Listeners) FilterByPort(port int) Listeners {
	matchingListeners := maps.Clone(l)
	maps.DeleteFunc(matchingListeners, func(_ string, listenerPort int) bool { return listenerPort != port })
	return matchingListeners
}

// FindOwner returns a process that has one of the sockets open, if cortex can inspect it. It searches
// all processes of the system.
func (l Listeners) FindOwner() (Process, bool) {
	for _, p := range readAllProcesses() {
		if len(l.findProcessPorts(p.Pid)) > 0 {
			return p, true
		}
	}
	return Process{}, false
}

// DescribeOwner returns the name and pid of FindOwner's result, or HiddenName.
func (l Listeners) DescribeOwner() string {
	if p, found := l.FindOwner(); found {
		return p.String()
	}
	return HiddenName
}
