// Package tasks runs lines as tasks: it numbers them, keeps their output, and
// interrupts and kills them. It decodes no keys and draws nothing.
//
// A Spec describes what to run. A Task is its entry in the Table, with a State. A Run
// is one execution of a task, and is a mode's only interface to it.
package tasks

import (
	"fmt"
	"os"
	"strings"

	"cortex/tasks/environ"
	"cortex/tasks/journal"
	"cortex/tasks/outputlog"
)

// The names of the modes.
const (
	Shell  = "sh"
	Python = "py"
	Ask    = "ask"
	Graph  = "graph"
)

// Modes lists the modes in the order that Shift-Tab cycles through them.
var Modes = []string{Shell, Python, Ask, Graph}

// A Mode executes lines of one language.
type Mode interface {
	// ParseStatement reports whether text is complete, and whether it starts in the background.
	ParseStatement(text string) Statement
	// Prepare returns the Job that executes spec, or an error to reject it. It must not block.
	Prepare(spec Spec) (Job, error)
}

// A Job executes one run on its own goroutine, and is called again for a restart. It registers
// its processes with Run.SetController or CommandRunner.ExecCommand. When Run.Killed closes, it
// must call Run.TerminateProcesses and return. An error is printed and fails the task.
type Job func(run *Run) (status int, err error)

// Kind is the origin of a task.
type Kind int

// The kinds of task.
const (
	KindLine      Kind = iota // text that the user entered, in any mode
	KindAdopted               // processes that a line or a script left running
	KindCommand               // a slash command
	KindShellHook             // user code in the interactive shell: an rc file, hook, key binding or EXIT trap
)

// IsInternal reports whether tasks of kind k are hidden from the user: they have no
// number, notice or journal record, and cannot be suspended or sent to the background.
func (k Kind) IsInternal() bool { return k == KindCommand || k == KindShellHook }

// A Spec describes what to run.
type Spec struct {
	Mode       string
	Text       string
	Label      string // displayed instead of Text, unless it is empty
	Dir        string // the working directory when it was entered
	Background bool   // the task starts in the background
	// ExecContext resolves the shell's directory and environment as of this line.
	ExecContext ExecContextFunc
	// Entry is the journal entry of the typed line. If it is nil, the task is not recorded.
	Entry *journal.Entry

	Parent          *Task // set by StartChild, otherwise nil
	Kind            Kind
	NoRestartReason string         // if not empty, why Restart is refused
	Log             *outputlog.Log // an existing log to use, or nil
	SharesLog       bool           // other tasks write to the same log
}

// A Statement is typed text as parsed by its mode.
type Statement struct {
	Text       string
	Incomplete bool // it continues on the next line
	Background bool // it had a trailing &, which Text omits
}

// ParseSingleLine parses text for a mode in which every line is a complete statement.
func ParseSingleLine(text string) Statement {
	body, background := strings.CutSuffix(strings.TrimRight(text, " \t\n"), "&")
	if !background || strings.HasSuffix(body, "&") {
		return Statement{Text: text}
	}
	return Statement{Text: strings.TrimRight(body, " \t"), Background: true}
}

// An ExecContext is the shell's working directory and exported variables, which all
// modes share.
type ExecContext struct {
	Dir   string
	Env   []string
	Umask int
}

// Getenv returns the value of the variable name, or "" if it is unset.
func (c ExecContext) Getenv(name string) string { return environ.Get(c.Env, name) }

// An ExecContextFunc blocks until earlier lines finish, then returns the shell's directory and
// environment. If cancel closes first, it returns the latest known values.
type ExecContextFunc func(cancel <-chan struct{}) ExecContext

// Resolve returns c immediately. It is the ExecContextFunc of a fixed context.
func (c ExecContext) Resolve(<-chan struct{}) ExecContext { return c }

// CheckDirectory returns an error if dir is set and no longer exists.
func CheckDirectory(dir string) error {
	if _, err := os.Stat(dir); dir != "" && err != nil {
		return fmt.Errorf("working directory %s no longer exists; run the command again from another directory", dir)
	}
	return nil
}
