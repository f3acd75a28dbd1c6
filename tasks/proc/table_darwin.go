package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of ID.StartTime, which is wall-clock time on macOS.
const tick = time.Microsecond

// Constants of <sys/proc.h>.
const (
	stateStopped = 4      // SSTOP
	stateZombie  = 5      // SZOMB
	flagExec     = 0x4000 // P_EXEC
)

// Now returns an ID that precedes every process started later.
func Now() ID { return ID{StartTime: time.Now().UnixMicro()} }

// Lookup reads one process.
func Lookup(pid int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid <= 0 {
		return Process{}, false
	}
	return convertKinfoProc(info), true
}

// readAllProcesses returns every process, or nil if the sysctl fails.
func readAllProcesses() (table []Process) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range infos {
		table = append(table, convertKinfoProc(&infos[i]))
	}
	return table
}

// convertKinfoProc leaves IsRunnable false, since p_stat is SRUN for a sleeping process too.
// It omits ignored signals, which are ambiguous unless writesToTerminal detects nohup.
func convertKinfoProc(info *unix.KinfoProc) Process {
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid) // fails only if pid has exited
	return Process{
		Pid:        pid,
		StartTime:  info.Proc.P_starttime.Nano() / int64(tick),
		Parent:     int(info.Eproc.Ppid),
		Group:      int(info.Eproc.Pgid),
		Session:    session,
		Name:       unix.ByteSliceToString(info.Proc.P_comm[:]),
		IsForkOnly: info.Proc.P_flag&flagExec == 0,
		isStopped:  info.Proc.P_stat == stateStopped,
		isZombie:   info.Proc.P_stat == stateZombie,
	}
}

// ReadEnvironment returns the initial environment of pid, or nil if it is unreadable.
// gopsutil does not implement Environ on macOS.
func ReadEnvironment(pid int) []string {
	procargs, _ := unix.SysctlRaw("kern.procargs2", pid)
	return parseProcargsEnvironment(procargs)
}
