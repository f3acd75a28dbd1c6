// Package snapshot parses the serialized state of a bash, and formats the commands
// that restore that state in another.
package snapshot

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"cortex/tasks"
	"cortex/tasks/shell/syntax"
)

// summaryVariables are the names of the variables that a Snapshot has without its contents.
var summaryVariables = strings.Fields(`PS0 PS1 PS2 MAIL MAILCHECK MAILPATH HISTFILE HISTFILESIZE HISTSIZE HISTTIMEFORMAT
	LANG LC_ALL LC_CTYPE VIRTUAL_ENV PATH EXECIGNORE BASH_CMDS BASH_VERSION __cx_saved_hooks __cx_saved_editing __cx_saved_timeout`)

// summaryQueryFormat makes a worker print a summary, given the quoted optionsKey of the previous one.
// It runs at top level, because a subshell misreports options and a function hides the ERR trap.
var summaryQueryFormat = `__cx_send_summary %s ${1+"$@"}; __cx_send_field declare -p ` + strings.Join(summaryVariables, " ") + "; " + trapsQuery

// lineOptionReplacer disables the options that a worker enables only while it runs a line.
// The __cx_saved_ variables have their values.
var lineOptionReplacer = strings.NewReplacer(
	"set -o history\n", "set +o history\n", "set -o emacs\n", "set +o emacs\n", "set -o vi\n", "set +o vi\n",
	"shopt -s promptvars\n", "shopt -u promptvars\n",
)

// A Snapshot is the state of a worker. Its fields are a summary of nearly constant size. A
// checkpoint holds the other contents until a method needs them, which then blocks. The exported
// fields may be set only before it is shared between goroutines.
type Snapshot struct {
	Directory   WorkingDirectory
	Traps       Traps
	Descriptors string // those that the user has opened or redirected, separated by spaces
	Bindings    *BindingsListing
	CreatedAt   time.Time
	*Contents

	startedAt      time.Time // when $SECONDS was 0
	pid            int
	tty            string
	directoryStack string // one quoted directory per line
	aliasCommands  string
	aliases        map[string]string
	settings       string // the commands that set umask and positional parameters
	optionsKey     string // changes whenever options does
	options        string // the output of `shopt -p` and `set +o`
}

// A QueryFunc runs commands in a worker, like worker.Worker.Query. fields is nil on failure.
type QueryFunc func(commands string) (fields []string)

// A Source describes the worker of which a snapshot is taken.
type Source struct {
	Query    QueryFunc
	Pid      int
	Tty      string
	Previous *Snapshot // may be nil
	// ListDescriptors returns the user's descriptors that a summary omits, each after a space.
	ListDescriptors func() string
}

// Take returns a snapshot of source, or nil if a query fails. Call Discard or Retain on it.
func Take(source Source) *Snapshot {
	previous := cmp.Or(source.Previous, &Snapshot{Bindings: &BindingsListing{}})
	fields := source.Query(fmt.Sprintf(summaryQueryFormat, syntax.Quote(previous.optionsKey)))
	if len(fields) != 10 {
		return nil
	}
	uptime, _ := time.ParseDuration(fields[3] + "s") // 0 if the user has unset SECONDS
	umaskCommand, aliasCommands, _ := strings.Cut(fields[7], "\n")
	s := &Snapshot{
		optionsKey:     fields[1],
		options:        cmp.Or(lineOptionReplacer.Replace(fields[0]), previous.options),
		Directory:      readWorkingDirectory(source.Pid, fields[2]),
		startedAt:      time.Now().Add(-uptime),
		directoryStack: fields[4],
		aliasCommands:  aliasCommands,
		aliases:        splitAliases(aliasCommands),
		settings:       umaskCommand + "\n" + fields[5],
		Descriptors:    previous.Descriptors,
		Traps:          Traps(fields[9]),
		pid:            source.Pid,
		tty:            source.Tty,
		Bindings:       previous.Bindings,
		CreatedAt:      time.Now(),
	}
	if !strings.HasPrefix(fields[6], "temporary") { // in a DEBUG trap, they include the command's pipes and redirections
		s.Descriptors = strings.TrimSpace(fields[6]) + source.ListDescriptors()
	}
	if s.Traps.NeedsWrapping() {
		source.Query(`__cx_wrap_traps "$(__cx_= builtin trap -p DEBUG EXIT)"`)
		s.Traps = Traps(strings.Join(source.Query(trapsQuery), ""))
	}
	if s.Traps.contains("CHLD\n") { // it would run for the subshell that forks the checkpoint
		trapCommand := strings.Join(source.Query(`__cx_= \builtin trap -p CHLD >&50; __cx_= \builtin trap - CHLD`), "")
		defer source.Query(`__cx_= \builtin eval ` + syntax.Quote(trapCommand))
	}
	if s.Contents = forkCheckpoint(source, SplitVariables(fields[8]), s.Descriptors); s.Contents == nil {
		return nil
	}
	return s
}

// ExecContext returns the directory, environment and umask for commands of other modes.
// pid is passed to WorkingDirectory.ResolvePath.
func (s *Snapshot) ExecContext(pid int) tasks.ExecContext {
	return tasks.ExecContext{Dir: s.Directory.ResolvePath(pid), Env: s.load().getEnv(), Umask: s.Umask()}
}

// Umask returns the shell's file mode creation mask.
func (s *Snapshot) Umask() int { return ParseUmask(s.settings) }

// Hooks returns PROMPT_COMMAND as an argument for syntax.UnquoteArray, or "" if it is unset.
func (s *Snapshot) Hooks() string {
	hooks := s.findVariable("__cx_saved_hooks").value
	if strings.Trim(hooks, "()'") == "" {
		return ""
	}
	return hooks
}

// IsViMode reports whether the editing mode is vi.
func (s *Snapshot) IsViMode() bool { return s.Value("__cx_saved_editing") == "vi" }

// Version returns bash's version, such as 502 for 5.2, or 0 if BASH_VERSION is invalid.
func (s *Snapshot) Version() int {
	var major, minor int
	_, _ = fmt.Sscanf(s.Value("BASH_VERSION"), "%d.%d", &major, &minor)
	return 100*major + minor
}

// HasOption reports whether the set or shopt option name is enabled.
func (s *Snapshot) HasOption(name string) bool {
	return strings.Contains(s.options, "set -o "+name+"\n") || strings.Contains(s.options, "shopt -s "+name+"\n")
}

// IsOverridden reports whether the command name is an alias or a function.
func (s *Snapshot) IsOverridden(name string) bool {
	_, isAlias := s.aliases[name]
	return isAlias || s.findFunction(name) != ""
}

// splitAliases parses the output of `alias -p` into unquoted values by name.
func splitAliases(dump string) map[string]string {
	aliases := map[string]string{}
	for definition := range strings.SplitSeq("\n"+strings.TrimSuffix(dump, "\n"), "\nalias ") {
		if name, value, ok := strings.Cut(strings.TrimPrefix(definition, "-- "), "='"); ok {
			aliases[name] = strings.ReplaceAll(strings.TrimSuffix(value, "'"), `'\''`, "'")
		}
	}
	return aliases
}

// ParseUmask returns the mask in text, which contains the output of `umask -p`.
func ParseUmask(text string) int {
	var mask int
	_, _ = fmt.Sscanf(text[max(strings.Index("\n"+text, "\numask "), 0):], "umask %o", &mask) // bash always prints it
	return mask
}
