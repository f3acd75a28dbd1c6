package proc

import (
	"context"
	"strings"

	"github.com/shirou/gopsutil/v3/common"
	"github.com/shirou/gopsutil/v3/process"
)

// gopsutilContext overrides $HOST_PROC, which would make gopsutil resolve pids in
// another PID namespace.
var gopsutilContext = context.WithValue(context.Background(), common.EnvKey, common.EnvMap{common.HostProcEnvKey: "/proc"})

// newHandle avoids process.NewProcess, which also reads the start and boot times.
func newHandle(pid int) *process.Process { return &process.Process{Pid: int32(pid)} }

// ReadCommandLine returns the arguments of pid joined by spaces, or "" if it has exited.
func ReadCommandLine(pid int) string {
	line, _ := newHandle(pid).CmdlineWithContext(gopsutilContext)
	return strings.TrimSpace(line)
}

// ReadDirectory returns the working directory of pid, or "" if it is unreadable, as it
// always is on macOS without cgo.
func ReadDirectory(pid int) string {
	directory, _ := newHandle(pid).CwdWithContext(gopsutilContext)
	return directory
}
