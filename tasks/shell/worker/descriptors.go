package worker

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

const (
	firstReservedFd = 40
	lastReservedFd  = 52
)

// getIdleFd returns the number under which bash holds the user's descriptor fd between lines.
func getIdleFd(fd int) int {
	if fd == 0 || fd == 2 {
		return 47 + fd
	}
	return fd
}

// isCoprocessFd reports whether bash uses fd for its first coprocess.
func isCoprocessFd(fd int) bool { return fd == 60 || fd == 63 }

// A descriptorTable records which files the user's descriptors in a bash refer to. It holds
// no file open, so it neither keeps a lock nor delays an EOF.
type descriptorTable struct {
	worker         *Worker
	terminalDevice uint64
	defaultStdout  unix.Stat_t
	wasCopied      atomic.Bool // another bash may depend on a process substitution of this one
	hasOutputPipe  atomic.Bool // Descriptors.HasOutputPipe of the last copy

	mu      sync.Mutex
	entries map[int]proc.Descriptor // nil if they cannot be read
}

// setDefaults stores the identities of a new worker's terminal and stdout.
func (t *descriptorTable) setDefaults(terminal, stdout *os.File) {
	var stat unix.Stat_t
	pty.WithDescriptor(terminal, func(fd int) { _ = unix.Fstat(fd, &stat) }) // Fstat returns no error for an open file
	t.terminalDevice = uint64(stat.Rdev)                                     //nolint:unconvert // Rdev is int32 on macOS
	pty.WithDescriptor(cmp.Or(stdout, terminal), func(fd int) { _ = unix.Fstat(fd, &t.defaultStdout) })
}

// RecordDescriptors records which descriptors the user has open. bash must be between two top-level
// commands, where no redirection is temporary, and must have responded to every request.
func (t *descriptorTable) RecordDescriptors() {
	// Until bash blocks on its next request, internal commands open and move descriptors.
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); sleepBriefly() {
		if process, _ := proc.Lookup(t.worker.Pid()); !process.IsRunnable || !t.worker.IsAlive() {
			break
		}
	}
	t.setEntries(proc.ListDescriptors(t.worker.Pid()))
}

// sleepBriefly blocks for 50 microseconds, which time.Sleep would round up to a millisecond.
func sleepBriefly() {
	_, _ = unix.Select(0, nil, nil, nil, &unix.Timeval{Usec: 50}) // EINTR only shortens the sleep
}

// RecordDescriptorsAfterExec is RecordDescriptors for a shell that has replaced bash and is stopped
// in its startup. That briefly opens the terminal, so new descriptors of the terminal are omitted,
// except redirectedFds.
func (t *descriptorTable) RecordDescriptorsAfterExec(redirectedFds []int) {
	previous := t.getEntries()
	open := proc.ListDescriptors(t.worker.Pid())
	maps.DeleteFunc(open, func(fd int, descriptor proc.Descriptor) bool {
		_, wasOpen := previous[fd]
		isStandard := fd <= 2 || fd == getIdleFd(0) || fd == getIdleFd(2)
		return !isStandard && !wasOpen && !slices.Contains(redirectedFds, fd) && t.isTerminal(descriptor.File)
	})
	t.setEntries(open)
}

// setEntries stores the user's descriptors among open, which it modifies.
func (t *descriptorTable) setEntries(open map[int]proc.Descriptor) {
	for _, fd := range []int{0, 2} {
		if descriptor, isOpen := open[getIdleFd(fd)]; isOpen {
			open[fd] = descriptor
		}
	}
	maps.DeleteFunc(open, func(fd int, descriptor proc.Descriptor) bool {
		return fd >= firstReservedFd && fd <= lastReservedFd || fd > 2 && descriptor.CloseOnExec && !isCoprocessFd(fd)
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries = open
}

func (t *descriptorTable) getEntries() map[int]proc.Descriptor {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.entries
}

// isTerminal reports whether file is the worker's pty, or /dev/tty.
func (t *descriptorTable) isTerminal(file proc.FileIdentity) bool {
	return file.SpecialDevice == t.terminalDevice || file.SpecialDevice == unix.Mkdev(5, 0)
}

// listOwnDescriptors includes the descriptors that cortex has inherited, and passes to every worker.
var listOwnDescriptors = sync.OnceValue(func() map[int]proc.Descriptor { return proc.ListDescriptors(os.Getpid()) })

// isDefault reports whether a new worker has file, or its own terminal in place of it, as fd.
func (t *descriptorTable) isDefault(fd int, file proc.FileIdentity) bool {
	if fd == 1 {
		return file.Device == uint64(t.defaultStdout.Dev) && file.Inode == t.defaultStdout.Ino //nolint:unconvert // Dev is int32 on macOS
	}
	if fd > 2 {
		inherited, isOpen := listOwnDescriptors()[fd]
		return isOpen && !inherited.CloseOnExec && inherited.File == file
	}
	return t.isTerminal(file)
}

// FormatOpenDescriptors returns the numbers above 2 that the user has opened, as of the last
// RecordDescriptors, each after a space.
func (t *descriptorTable) FormatOpenDescriptors() string {
	var numbers strings.Builder
	entries := t.getEntries()
	for _, fd := range slices.Sorted(maps.Keys(entries)) {
		if fd > 2 && !t.isDefault(fd, entries[fd].File) {
			fmt.Fprintf(&numbers, " %d", fd)
		}
	}
	return numbers.String()
}

// copyFile returns a duplicate of the user's descriptor fd, which referred to file, or nil.
// During a temporary redirection of fd, bash holds file on a close-on-exec descriptor.
func (t *descriptorTable) copyFile(fd int, file proc.FileIdentity) *os.File {
	const maxAttempts = 20 // a running bash may move the descriptor meanwhile
	pid := t.worker.Pid()
	for range maxAttempts {
		candidates := []int{fd, getIdleFd(fd)}
		open := proc.ListDescriptors(pid)
		for _, savedFd := range slices.Sorted(maps.Keys(open)) {
			if open[savedFd].CloseOnExec && open[savedFd].File == file {
				candidates = append(candidates, savedFd)
			}
		}
		for _, candidate := range candidates {
			if duplicate := proc.CopyDescriptor(pid, candidate, file); duplicate != nil {
				return duplicate
			}
		}
	}
	return nil
}

// Descriptors are duplicates of the descriptors that the user has opened or redirected in one
// worker, for starting another. Close them as soon as that has started.
type Descriptors struct {
	files     map[int]*os.File // a nil file denotes the new worker's terminal
	missing   []int            // could not be duplicated
	isUnknown bool             // the system does not list another process's descriptors
}

// CopyDescriptors duplicates the descriptors that RecordDescriptors has last recorded.
// Any goroutine may call it. w may be nil.
func (w *Worker) CopyDescriptors() *Descriptors {
	d := &Descriptors{files: map[int]*os.File{}}
	if w == nil {
		return d
	}
	table := &w.descriptorTable
	entries := table.getEntries()
	d.isUnknown = entries == nil
	for fd, descriptor := range entries {
		var duplicate *os.File
		if table.isDefault(fd, descriptor.File) {
			continue
		}
		if !table.isTerminal(descriptor.File) {
			if w.IsAlive() && !descriptor.CloseOnExec {
				duplicate = table.copyFile(fd, descriptor.File)
			}
			if duplicate == nil {
				d.missing = append(d.missing, fd)
				continue
			}
			table.wasCopied.Store(true)
		}
		d.files[fd] = duplicate
	}
	table.hasOutputPipe.Store(d.HasOutputPipe())
	return d
}

// Clone returns a duplicate of d that is closed separately.
func (d *Descriptors) Clone() *Descriptors {
	clone := &Descriptors{files: maps.Clone(d.files), missing: slices.Clone(d.missing), isUnknown: d.isUnknown}
	for fd, file := range d.files {
		if file == nil {
			continue
		}
		duplicateFd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			delete(clone.files, fd)
			clone.missing = append(clone.missing, fd)
			continue
		}
		clone.files[fd] = os.NewFile(uintptr(duplicateFd), file.Name())
	}
	return clone
}

// IsEmpty reports whether a worker started with d equals one started without. d may be nil.
func (d *Descriptors) IsEmpty() bool { return d == nil || len(d.files) == 0 }

// HasOutputPipe reports whether stdout or stderr is a pipe, as after `exec > >(tee log)`. Its
// reader may write to the terminal of the worker that has started it.
func (d *Descriptors) HasOutputPipe() bool {
	return slices.ContainsFunc([]*os.File{d.files[1], d.files[2]}, func(file *os.File) bool {
		info, err := file.Stat() // fails for nil
		return err == nil && info.Mode()&os.ModeNamedPipe != 0
	})
}

// ListMissing returns the numbers of the user's descriptors that d lacks. If the system does not
// list descriptors, these are the fields of reportedByBash.
func (d *Descriptors) ListMissing(reportedByBash string) (numbers []string) {
	if d.isUnknown {
		return strings.Fields(reportedByBash)
	}
	for _, fd := range slices.Sorted(slices.Values(d.missing)) {
		numbers = append(numbers, strconv.Itoa(fd))
	}
	return numbers
}

// Close closes the duplicates. d may be nil.
func (d *Descriptors) Close() {
	if d != nil {
		proc.CloseFiles(slices.Collect(maps.Values(d.files))...)
	}
}

// addToFiles adds d to the files of a new bash under unused numbers, because its startup uses or
// closes some low ones. It returns the commands that move them to their own numbers.
func (d *Descriptors) addToFiles(files map[int]*os.File, terminal *os.File) (moveCommands string) {
	if d.IsEmpty() {
		return ""
	}
	isInUse := func(fd int) bool {
		_, isTarget := d.files[fd]
		return isTarget || files[fd] != nil || isCoprocessFd(fd)
	}
	temporaryFd := lastReservedFd + 1
	for fd, file := range d.files {
		for isInUse(temporaryFd) {
			temporaryFd++
		}
		files[temporaryFd] = cmp.Or(file, terminal)
		// In a single exec, bash's saved copy of temporaryFd could occupy the target.
		moveCommands += fmt.Sprintf("exec %d<&%d; exec %[2]d<&-; ", getIdleFd(fd), temporaryFd)
	}
	return moveCommands + "\n"
}

// CloseDescriptors makes bash close the user's descriptors, once it only supervises jobs.
// Otherwise it would keep a lock or delay an EOF after the prompt and the jobs have closed them.
func (t *descriptorTable) CloseDescriptors() {
	var commands string
	for fd, descriptor := range t.getEntries() {
		switch {
		case t.isDefault(fd, descriptor.File), descriptor.CloseOnExec:
		case fd <= 2:
			commands += fmt.Sprintf(`__cx_= \exec %d<>/dev/tty`+"\n", getIdleFd(fd))
		default:
			commands += fmt.Sprintf(`__cx_= \exec %d<&-`+"\n", fd)
		}
	}
	if commands != "" {
		t.worker.RunCommands(commands)
	}
}
