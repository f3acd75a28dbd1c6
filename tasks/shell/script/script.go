// Package script runs piped input in a non-interactive bash.
package script

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/shell/channel"
	"cortex/tasks/shell/syntax"
)

// Options configure a Script.
type Options struct {
	Table   *tasks.Table
	Bash    syntax.Bash
	Stdin   *os.File // the standard input of the script's commands
	Args    []string // $0, $1 and so on; may be empty
	Login   bool
	SetArgs []string // arguments for set, such as -e
	// Functions is one line of bash that defines FunctionNames, and __cx_run_client for them.
	Functions     string
	FunctionNames syntax.FunctionNames
	// IsInputComplete is set if all input is written before Start. bash then reads blocks from a file
	// instead of single bytes from a pipe, which runs a script of builtins three times as fast.
	IsInputComplete bool
}

// A Script is a bash that reads the input as its script file, so the semantics are exactly
// bash's, as they would not be with an eval of each statement.
type Script struct {
	Input *Input
	// Calls delivers each Call when bash reaches it.
	Calls chan Call
	// Process and Jobs are set by Start.
	Process *proc.Child
	Jobs    *JobTracker

	options         Options
	directory       string // contains the script file
	removeDirectory func()
	channel         *channel.Channel
}

// New returns a script whose Input is ready for writing. It does not start bash.
func New(options Options) (*Script, error) {
	if _, err := options.Bash(); err != nil {
		return nil, err
	}
	directory, err := createTempDirectory()
	if err != nil {
		return nil, err
	}
	removeDirectory := sync.OnceFunc(func() { _ = os.RemoveAll(directory) })
	openSource := openPipeSource
	if options.IsInputComplete {
		openSource = openFileSource
	}
	// bash prefixes error messages with the script's path, so it starts in directory and runs "bash".
	source, err := openSource(filepath.Join(directory, "bash"))
	if err != nil {
		removeDirectory()
		return nil, proc.AddErrorHint(err)
	}
	prefix := source.prologue + formatPrologue(options)
	return &Script{
		Input: &Input{source: source, options: options, prefix: prefix, isDefined: map[string]bool{}},
		Calls: make(chan Call), options: options, directory: directory, removeDirectory: removeDirectory,
	}, nil
}

func createTempDirectory() (string, error) {
	directory, err := os.MkdirTemp("", "cortex-")
	if err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a writable directory", err)
	}
	return directory, nil
}

// Start starts bash.
func (s *Script) Start() error {
	bashPath, _ := s.options.Bash() // New has checked the error
	if err := s.startProcess(bashPath); err != nil {
		s.removeDirectory()
		return err
	}
	s.Jobs = newJobTracker(s.options.Table, s.Process, bashPath, s.channel)
	go s.dispatchRecords()
	return nil
}

func (s *Script) startProcess(bashPath string) (err error) {
	if s.options.IsInputComplete && s.Input.writeErr != nil {
		return fmt.Errorf("%w; free disk space in TMPDIR", s.Input.writeErr)
	}
	cmd := proc.Command{Path: bashPath, Args: []string{"bash", "bash"}, Env: os.Environ(), Dir: s.directory, SameSession: true}
	// The prologue cannot return to a removed directory, and a login profile may change directory.
	if _, err := os.Getwd(); err != nil || s.options.Login {
		cmd.Args[1] = filepath.Join(s.directory, "bash")
		cmd.Dir = ""
	}
	if s.options.Login {
		cmd.Args = slices.Insert(cmd.Args, 1, "-l")
	}
	s.channel, cmd.Files, err = channel.Open()
	if err != nil {
		return err
	}
	cmd.Files[0] = s.options.Stdin
	cmd.Files[18] = s.Input.source.childFile
	s.Process, err = proc.Start(cmd)
	proc.CloseFiles(cmd.Files[19])
	return err
}

// formatPrologue returns the prefix of the script's first line. It opens the channel, restores
// the working directory, $OLDPWD and $_, and applies the arguments in options.
func formatPrologue(options Options) string {
	commands := []string{channel.StripComments(channel.Script)[0] + " 18<&-"}
	if directory, err := os.Getwd(); err == nil {
		commands = append(commands, "builtin cd -- "+syntax.Quote(directory)+" || exit")
	}
	if info, err := os.Stat(os.Getenv("OLDPWD")); err == nil && info.IsDir() {
		commands = append(commands, "OLDPWD="+syntax.Quote(os.Getenv("OLDPWD")))
	} else {
		commands = append(commands, "unset OLDPWD; export OLDPWD")
	}
	commands = append(commands, `builtin printf "\0\036\035started\0\036\035\0" >&50`)
	if args := options.Args; len(args) > 0 {
		commands = append(commands, "BASH_ARGV0="+syntax.Quote(args[0]), "set -- "+syntax.QuoteAll(args[1:]))
	}
	commands = append(commands, `: "$BASH"`)
	if len(options.SetArgs) > 0 {
		commands = append(commands, "set "+syntax.QuoteAll(options.SetArgs))
	}
	return strings.Join(commands, "; ") + "; "
}

// ReachedEOF reports whether bash exited because its input had ended. Call it after the exit.
func (s *Script) ReachedEOF() bool {
	s.removeDirectory()
	return s.Input.source.isConsumed(s.Process.Status) && !s.Process.Killed
}
