// Package pty opens pseudo-terminals with the settings of the user's terminal, and copies
// their input and output.
package pty

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"cortex/tasks/proc"
)

// A Template holds the settings and size of the user's terminal, for new ptys.
type Template struct {
	mu         sync.Mutex
	termios    unix.Termios
	size       unix.Winsize // windowSize, unless stty has changed it since the last resize
	windowSize unix.Winsize
}

// NewTemplate returns a template with the initial termios and size of the user's terminal.
func NewTemplate(termios unix.Termios, size unix.Winsize) *Template {
	termios.Lflag |= unix.NOFLSH // otherwise Ctrl-C and Ctrl-Z would discard output not yet copied to a log
	return &Template{termios: termios, size: size, windowSize: size}
}

// CopySettings copies the termios of source into the template, as after stty at the prompt,
// and its size if a program has changed that. It ignores a termios that is not Cooked, which
// a program has failed to restore.
func (template *Template) CopySettings(source *Terminal) {
	template.mu.Lock()
	defer template.mu.Unlock()
	WithDescriptor(source.Master, func(fd int) {
		if size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ); err == nil && *size != source.assignedSize {
			template.size = *size
		}
	})
	if source.Settings() != Cooked {
		return
	}
	termios := *source.Termios()
	template.termios = termios
	source.inheritedTermios = termios
	source.overrideMask = unix.Termios{}
}

// Resize records the size of the user's terminal, in cells and in pixels, if it has changed.
func (template *Template) Resize(size unix.Winsize) {
	template.mu.Lock()
	defer template.mu.Unlock()
	if size != template.windowSize {
		template.windowSize = size
		template.size = size
	}
}

// Size returns the size that terminals get, in cells, or 0 and 0 if template is nil.
func (template *Template) Size() (columnCount, rowCount int) {
	if template == nil {
		return 0, 0
	}
	size := template.getSize()
	return int(size.Col), int(size.Row)
}

func (template *Template) getSize() unix.Winsize {
	template.mu.Lock()
	defer template.mu.Unlock()
	size := template.size
	if size.Col == 2 { // readline redraws forever at this width
		size.Col = 3
	}
	return size
}

// A Terminal is a pty for a session leader and the commands that it runs.
type Terminal struct {
	Output   *Pump
	Input    *Input
	Master   *os.File
	Slave    *os.File
	template *Template
	// inheritedTermios holds the template's initial settings, and overrideMask marks those that
	// have changed since. template.mu guards both.
	inheritedTermios, overrideMask unix.Termios
	assignedSize                   unix.Winsize       // the last argument of setSize, guarded by template.mu
	secondaries                    map[*Terminal]bool // guarded by template.mu
	relay                          relay
}

// Open returns a terminal whose output goes to sink. A nil template gives the kernel's defaults.
func (template *Template) Open(sink io.Writer) (*Terminal, error) {
	master, slave, err := OpenPair()
	if errors.Is(err, syscall.ENOSPC) {
		return nil, errors.New("the system's pty limit is reached: terminate some tasks, or raise the limit")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open a pty: %w", proc.AddErrorHint(err))
	}
	if template == nil {
		template = NewTemplate(*(&Terminal{Master: master}).Termios(), unix.Winsize{})
	}
	t := &Terminal{Output: NewPump(master, sink), Master: master, Slave: slave, template: template, secondaries: map[*Terminal]bool{}}
	t.Input = &Input{terminal: t}
	t.relay.secondariesByGroup = map[int]*Terminal{}
	template.mu.Lock()
	t.inheritedTermios = template.termios
	t.SetTermios(&t.inheritedTermios)
	template.mu.Unlock()
	t.SyncWithTemplate()
	return t, nil
}

// OpenPair returns a pty whose master the runtime polls.
func OpenPair() (master, slave *os.File, err error) {
	blockingMaster, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer proc.CloseFiles(blockingMaster)
	fd := int(blockingMaster.Fd())
	err = proc.CheckDescriptorReserve(fd)
	if err == nil {
		fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	}
	if err != nil {
		proc.CloseFiles(slave)
		return nil, nil, err
	}
	_ = unix.SetNonblock(fd, true) // SetNonblock returns no error for an open pty
	return os.NewFile(uintptr(fd), "pty"), slave, nil
}

// StartLeader starts cmd as the terminal's session leader. Standard descriptors that cmd.Files
// omits are connected to the terminal.
func (t *Terminal) StartLeader(cmd proc.Command) (*proc.Child, error) {
	for fd := range 3 {
		if cmd.Files[fd] == nil {
			cmd.Files[fd] = t.Slave
		}
	}
	cmd.Terminal = true
	return proc.Start(cmd)
}

// Close closes the slave. The master stays open until all processes have closed the slave too,
// since a hang-up would terminate those that earlier lines left running.
func (t *Terminal) Close() { proc.CloseFiles(t.Slave) }

// WithDescriptor runs f on the descriptor of file, unless that has been closed.
func WithDescriptor(file *os.File, f func(fd int)) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { f(int(fd)) })
	}
}

// SyncWithTemplate applies the template's size and changed settings. t may be nil.
func (t *Terminal) SyncWithTemplate() {
	if t != nil {
		t.setSize(t.template.getSize())
		t.inheritSettings()
	}
}

// inheritSettings applies every termios setting that the user has changed since t was opened. That
// includes settings applied by earlier calls, since bash reverts them when a job stops. Other settings
// are unchanged, and a non-canonical terminal is not modified.
func (t *Terminal) inheritSettings() {
	t.template.mu.Lock()
	defer t.template.mu.Unlock()
	templateTermios := t.template.termios
	mask := &t.overrideMask
	mask.Iflag |= t.inheritedTermios.Iflag ^ templateTermios.Iflag
	mask.Oflag |= t.inheritedTermios.Oflag ^ templateTermios.Oflag
	mask.Lflag |= t.inheritedTermios.Lflag ^ templateTermios.Lflag
	for index, character := range templateTermios.Cc {
		mask.Cc[index] |= t.inheritedTermios.Cc[index] ^ character
	}
	if *mask == (unix.Termios{}) || t.Settings().NonCanonical {
		return
	}
	termios := t.Termios()
	termios.Iflag ^= (termios.Iflag ^ templateTermios.Iflag) & mask.Iflag
	termios.Oflag ^= (termios.Oflag ^ templateTermios.Oflag) & mask.Oflag
	termios.Lflag ^= (termios.Lflag ^ templateTermios.Lflag) & mask.Lflag
	for index, character := range templateTermios.Cc {
		if mask.Cc[index] != 0 {
			termios.Cc[index] = character
		}
	}
	t.SetTermios(termios)
}

// Size returns the template's size, in cells.
func (t *Terminal) Size() (columnCount, rowCount int) { return t.template.Size() }

// ShrinkWidth makes the terminal one column narrower than the user's, until SyncWithTemplate.
func (t *Terminal) ShrinkWidth() {
	size := t.template.getSize()
	size.Col = max(size.Col, 2) - 1
	t.setSize(size)
}

func (t *Terminal) setSize(size unix.Winsize) {
	t.template.mu.Lock()
	defer t.template.mu.Unlock()
	if size != t.assignedSize {
		for secondary := range t.secondaries { // before their programs receive SIGWINCH
			secondary.writeSize(size)
		}
	}
	t.writeSize(size)
}

// writeSize sets the window size of the pty to size. It requires template.mu.
func (t *Terminal) writeSize(size unix.Winsize) {
	t.assignedSize = size
	WithDescriptor(t.Master, func(fd int) { _ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &size) })
}

// ForegroundGroup returns the foreground process group, or 0 if there is none.
func (t *Terminal) ForegroundGroup() (group int) {
	WithDescriptor(t.Master, func(fd int) { group, _ = unix.IoctlGetInt(fd, unix.TIOCGPGRP) })
	return group
}

// ResumeOutput undoes Ctrl-S. The kernel resumes only what tcflow has suspended.
func (t *Terminal) ResumeOutput() { WithDescriptor(t.Slave, restartOutput) }

// ResetIO clears the state that termios does not cover: suspended output and O_NONBLOCK.
func (t *Terminal) ResetIO() {
	t.ResumeOutput()
	WithDescriptor(t.Slave, func(fd int) { _ = unix.SetNonblock(fd, false) })
}

// Termios returns the terminal's settings, or cooked settings if it is closed.
func (t *Terminal) Termios() *unix.Termios {
	termios := &unix.Termios{Oflag: unix.OPOST | unix.ONLCR, Lflag: unix.ICANON | unix.ECHO | unix.ISIG}
	WithDescriptor(t.Master, func(fd int) {
		if currentTermios, err := GetTermios(fd); err == nil {
			termios = currentTermios
		}
	})
	return termios
}

// SetTermios changes the terminal's settings.
func (t *Terminal) SetTermios(termios *unix.Termios) {
	WithDescriptor(t.Master, func(fd int) { SetTermios(fd, termios) })
}

// GetTermios reads the settings of the terminal fd.
func GetTermios(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, getTermios) }

// SetTermios changes the settings of the terminal fd, and ignores errors.
func SetTermios(fd int, termios *unix.Termios) { _ = unix.IoctlSetTermios(fd, setTermios, termios) }

// Settings summarizes how the foreground program reads its terminal.
type Settings struct {
	NonCanonical bool // it reads keys, not lines
	Password     bool // it reads a line without echo
	Signals      bool // Ctrl-C and Ctrl-Z are signals
}

// Cooked is the default: canonical input with echo and signals.
var Cooked = Settings{Signals: true}

// Settings returns the current settings, or Cooked if t is nil.
func (t *Terminal) Settings() Settings {
	if t == nil {
		return Cooked
	}
	t.syncInputModes()
	flags := t.Termios().Lflag
	return Settings{
		NonCanonical: flags&unix.ICANON == 0,
		Password:     flags&(unix.ICANON|unix.ECHO) == unix.ICANON,
		Signals:      flags&unix.ISIG != 0,
	}
}

// HasRawReader reports whether the foreground program consumes single keys. It excludes
// sudo, which only relays them to a pty whose settings cortex cannot read. t may be nil.
func (t *Terminal) HasRawReader() bool {
	if !t.Settings().NonCanonical {
		return false
	}
	group := t.ForegroundGroup()
	if leader, isVisible := proc.Lookup(group); isVisible {
		return leader.Name != "sudo"
	}
	return !proc.IsHidden(group)
}
