package graph

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"cortex/tasks/outputlog"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
)

const (
	minProbeInterval = 10 * time.Millisecond
	maxProbeInterval = 200 * time.Millisecond
	minLikelyPort    = 80 // a smaller number in a probe is rarely a port
)

// waitUntilReady runs s.readyProbe repeatedly until it succeeds or s.readyTimeout expires.
func (r *run) waitUntilReady(ctx context.Context, s *step) error {
	ctx, cancel := context.WithTimeout(ctx, s.readyTimeout)
	defer cancel()
	outcome := "has not returned"
	for interval := minProbeInterval; ctx.Err() == nil; interval = min(2*interval, maxProbeInterval) {
		output := outputlog.New()
		probe := r.newCommand(ctx, s.readyProbe, r.buildExecContext(r.task, s))
		probe.Stdout = output
		probe.Stderr = output
		status, err := r.task.Commands.ExecCommand(probe)
		if err != nil || status == 0 && ctx.Err() == nil {
			return err
		}
		if ctx.Err() == nil {
			outcome = fmt.Sprint("last exited with status ", status, formatLastLine(output))
		}
		output.Discard()
		select {
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
	return fmt.Errorf("not ready after %v: `%s` %s; check it, or increase ready_timeout_secs",
		s.readyTimeout, s.readyProbe, outcome)
}

// formatLastLine returns the last line of output in parentheses, or "" if output is blank.
func formatLastLine(output *outputlog.Log) string {
	tail, _ := output.Tail(0, 200)
	lines := sanitize.RenderLines(bytes.TrimSpace(tail))
	if len(lines) == 0 {
		return ""
	}
	return " (" + lines[len(lines)-1] + ")"
}

// warnAboutPortsInUse reports other processes that listen on a port in s.readyProbe, since they
// would make the probe succeed. It does not fail the step, because the listener may be a proxy.
func (r *run) warnAboutPortsInUse(s *step) {
	command, err := shell.Expand(s.readyProbe, r.buildExecContext(r.task, s).Getenv)
	if err != nil {
		command = s.readyProbe
	}
	for number := range strings.FieldsFuncSeq(command, func(r rune) bool { return r < '0' || r > '9' }) {
		port, _ := strconv.Atoi(number)
		if port < minLikelyPort {
			continue
		}
		listeners := proc.FindListeners().FilterByPort(port)
		if len(listeners) > 0 && !r.task.HasListener(listeners, proc.ReadTable()) {
			r.task.Out.Noticef("[%s] cortex: %s already listens on :%d, and may respond to the ready probe",
				s.name, listeners.DescribeOwner(), port)
		}
	}
}
