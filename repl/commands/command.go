// Package commands contains what the prompt, scripts and the command line share: the
// statement splitter, the table of commands, their execution, and the formatting of
// task events.
package commands

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/pflag"

	"cortex/tasks"
)

// StatusUsageError is the exit status for an invalid command line or configuration.
const StatusUsageError = 2

var errNoDirectory = errors.New("the working directory no longer exists; cd to another directory")

// A Scope is a set of the ways in which a command can be invoked.
type Scope int

// The members of a Scope.
const (
	Slash             Scope = 1 << iota // /NAME, at the prompt or in a script
	SessionSubcommand                   // cortex NAME, forwarded to a running session
	ClientSubcommand                    // cortex NAME, run by the calling process
)

// unlimitedArgs is the Command.MaxArgs of a command that checks its own arguments.
const unlimitedArgs = math.MaxInt

// A Command is the single definition of a command, from which parsing, execution,
// help and completion are derived.
type Command struct {
	Name     string
	Operands string // the positional arguments, as help shows them
	Summary  string // if empty, /help omits the command
	// Description and Example follow the usage in `/help NAME`. Example omits the slash.
	Description, Example string
	Scope                Scope
	IsFreeText           bool // the argument is the rest of the line, unless that has | or >
	MaxArgs              int  // the limit on positional arguments
	// DefineFlags declares the command's flags. The usage of a string flag is the
	// placeholder for its value. If DefineFlags is nil, every word is positional.
	DefineFlags func(*pflag.FlagSet)
	// TaskFilter, if not nil, means that the operands are tasks, and selects those that Tab completes.
	TaskFilter func(tasks.Info) bool
	// Complete, if not nil, returns the completers of other operands.
	Complete func(*Executor) completers

	// Mode, if not empty, makes the command a prefix for code of that mode. Run is then nil.
	Mode string
	// MayBlock makes a front end call Run in an interruptible task, instead of on its own goroutine.
	MayBlock bool
	// Run executes the command. An *ExitError selects the exit status; any other error gives 1.
	Run func(context.Context, *Invocation) error
}

// NewFlagSet returns the flags of c with their default values.
func (c *Command) NewFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet(c.Name, pflag.ContinueOnError)
	flags.Usage = func() {}
	if c.DefineFlags != nil {
		c.DefineFlags(flags)
	}
	return flags
}

// Streams are the standard input and output of a command.
type Streams struct {
	Stdin    io.Reader // read only by askAgent; nil is an empty input
	Stdout   io.Writer
	Stderr   io.Writer // for diagnostics, one line for each write; nil unless a client invoked the command
	UseColor bool      // Stdout accepts SGR sequences
	Width    int       // the width of Stdout in cells, or 0 for no limit
}

// An Invocation is one execution of a command.
type Invocation struct {
	*Executor // nil for a ClientSubcommand
	Streams
	Command *Command
	Text    string         // all arguments, unsplit
	Args    []string       // the positional arguments
	Flags   *pflag.FlagSet // already parsed

	sourceMode string             // the mode in which a slash command was entered
	detach     func() error       // see Request.Detach
	caller     *tasks.ExecContext // the context of the process that invoked a SessionSubcommand or a function, else nil
	sessionID  string             // the value of --session, for a ClientSubcommand
	outcome    Outcome            // set by a command that puts a task in the foreground
}

// parseArguments sets Text, Args and Flags from words, or from Text if words is nil.
func (invocation *Invocation) parseArguments(words []string) (err error) {
	command := invocation.Command
	if words == nil {
		words = strings.Fields(invocation.Text)
	} else {
		invocation.Text = strings.Join(words, " ")
	}
	invocation.Flags = command.NewFlagSet()
	invocation.Args = words
	if invocation.Flags.HasFlags() {
		err = invocation.Flags.ParseAll(words, func(flag *pflag.Flag, value string) error {
			if flag.Changed && flag.NoOptDefVal == "" {
				return fmt.Errorf("--%s is given twice, and each value needs a separate /%s", flag.Name, command.Name)
			}
			return invocation.Flags.Set(flag.Name, value)
		})
		invocation.Args = invocation.Flags.Args()
	}
	if err == nil && len(invocation.Args) > command.MaxArgs {
		err = fmt.Errorf("unexpected argument %q", invocation.Args[command.MaxArgs])
	}
	if err != nil {
		return command.newUsageError(err)
	}
	return nil
}

// firstArg returns the first positional argument, or "" if there is none.
func (invocation *Invocation) firstArg() string {
	if len(invocation.Args) == 0 {
		return ""
	}
	return invocation.Args[0]
}

// printLines writes lines to Stdout in one call, each followed by a newline.
func (invocation *Invocation) printLines(lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(invocation.Stdout, strings.Join(lines, "\n")+"\n")
	return err
}

// printTable writes rows to Stdout in aligned columns, with control characters escaped.
func (invocation *Invocation) printTable(rows ...[]string) error {
	return invocation.printLines(FormatColumns(rows)...)
}

// An ExitError ends a command with Status. Err, if not nil, is reported to the user.
type ExitError struct {
	Status int
	Err    error
}

// Error implements error.
func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d: %v", e.Status, e.Err) }

// resolveExitStatus converts err, the result of Command.Run under ctx, to an exit
// status and the error to report, if any.
func resolveExitStatus(ctx context.Context, err error) (int, error) {
	exit, hasStatus := errors.AsType[*ExitError](err)
	switch {
	case err == nil:
		return 0, nil
	case ctx.Err() != nil:
		return tasks.StatusInterrupted, nil
	case hasStatus:
		return exit.Status, exit.Err
	}
	return 1, err
}
