package proc

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of times in /proc, which the kernel's ABI fixes.
const tick = 10 * time.Millisecond

// forkedNoExec is the kernel's PF_FORKNOEXEC.
const forkedNoExec = 0x40

// loadavg is the descriptor of /proc/loadavg, whose last field is the newest pid. It stays
// open, since every line reads it.
var loadavg = sync.OnceValue(func() int {
	fd, _ := unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0) // on error, reads return no data
	return fd
})

// Now returns an ID that precedes every process started later.
func Now() ID {
	var clock unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &clock) // ClockGettime returns no error for this clock
	var buf [128]byte
	n, _ := unix.Pread(loadavg(), buf[:], 0)
	load := bytes.TrimSpace(buf[:max(n, 0)])
	lastPid, _ := strconv.Atoi(string(load[bytes.LastIndexByte(load, ' ')+1:]))
	return ID{Pid: lastPid, StartTime: clock.Nano() / int64(tick)}
}

// Lookup reads one process.
func Lookup(pid int) (Process, bool) {
	stat := readProcFile(pid, "stat")
	nameStart := strings.IndexByte(stat, '(')
	nameEnd := strings.LastIndexByte(stat, ')')
	fields := slices.AppendSeq(make([]string, 0, 52), strings.FieldsSeq(stat[nameEnd+1:])) // the fixed capacity avoids a heap allocation
	if nameStart < 0 || len(fields) < 31 {
		return Process{}, false
	}
	parseField := func(n int) int64 { // numbered as in proc_pid_stat(5)
		value, _ := strconv.ParseInt(fields[n-3], 10, 64)
		return value
	}
	ignoresSignal := func(sig syscall.Signal) bool { return parseField(33)&(1<<(sig-1)) != 0 }
	p := Process{
		Pid: pid, StartTime: parseField(22),
		Parent: int(parseField(4)), Group: int(parseField(5)), Session: int(parseField(6)),
		Name: strings.Clone(stat[nameStart+1 : nameEnd]),
		// A process whose first thread has ended shows as Z while others run.
		isZombie:    fields[0] == "X" || fields[0] == "Z" && parseField(20) <= 1,
		isStopped:   fields[0] == "T",
		threadCount: int(parseField(20)),
		IsForkOnly:  parseField(9)&forkedNoExec != 0,
		usage: Usage{
			CPU:    time.Duration(parseField(14)+parseField(15)+parseField(16)+parseField(17)) * tick,
			Memory: uint64(parseField(24)) * uint64(os.Getpagesize()),
		},
	}
	if !portable { // the portable build omits the fields that macOS does not report
		p.IsRunnable = fields[0] != "S"
		p.ignoresHangUp = ignoresSignal(syscall.SIGHUP) && !ignoresSignal(syscall.SIGTERM)
		p.IgnoresInterrupt = ignoresSignal(syscall.SIGINT)
	}
	return p, true
}

// readAllProcesses returns every process that /proc lists.
func readAllProcesses() (processes []Process) {
	for _, name := range listDirectory("/proc") {
		pid, _ := strconv.Atoi(name) // 0, which does not exist, for any other entry
		if p, exists := Lookup(pid); exists {
			processes = append(processes, p)
		}
	}
	return processes
}

// ReadEnvironment returns the initial environment of pid, or nil if it is unreadable.
func ReadEnvironment(pid int) []string {
	entries, _ := newHandle(pid).EnvironWithContext(gopsutilContext)
	return entries[:max(len(entries)-1, 0)] // the last element follows the final NUL
}

func formatProcPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readProcFile returns the contents of /proc/pid/name, or "" on error. Unlike os.ReadFile, it makes
// only one read for a file of less than 2 KiB.
func readProcFile(pid int, name string) (contents string) {
	fd, err := unix.Open(formatProcPath(pid, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = unix.Close(fd) }()
	var buf [2048]byte // below a page, so that the kernel fills it unless the file ends
	for n := len(buf); n == len(buf); {
		n, _ = unix.Read(fd, buf[:])
		contents += string(buf[:max(n, 0)])
	}
	return contents
}

func listDirectory(dir string) []string {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	names, _ := f.Readdirnames(math.MaxInt32)
	return names
}
