package snapshot

import (
	"slices"
	"strings"
)

// Traps is the output of `trap -p`. A worker always has an EXIT trap, which is listed first.
type Traps string

// trapsQuery makes a worker print its Traps.
const trapsQuery = `__cx_= \builtin trap -p >&50`

func (t Traps) contains(text string) bool { return strings.Contains(string(t), text) }

// ExitCommand returns the trap command that sets the EXIT trap.
func (t Traps) ExitCommand() string {
	command, _, _ := strings.Cut(string(t), "' EXIT\n")
	return command + "' EXIT"
}

// HasSignalTrap reports whether a signal is trapped. POSIX mode omits the SIG prefix.
func (t Traps) HasSignalTrap() bool {
	prefixes := []string{"SIG", "HUP", "INT", "QUIT", "TERM", "USR", "ALRM", "CHLD", "WINCH", "RT"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return t.contains("' " + prefix) })
}

// HasDebugTrap reports whether a DEBUG trap is set and not empty.
func (t Traps) HasDebugTrap() bool { return t.contains("' DEBUG\n") && !t.contains("-- '' DEBUG\n") }

// NeedsWrapping reports whether the EXIT or DEBUG trap lacks what __cx_wrap_traps adds.
func (t Traps) NeedsWrapping() bool {
	hasGuard := t.contains("trap -- 'case $BASH_COMMAND${FUNCNAME-} in *__cx_") && t.contains("\nesac' DEBUG\n")
	return !t.contains("trap -- '__cx_begin_exit_trap") || t.HasDebugTrap() && !hasGuard
}

func (t Traps) hasOnlyExitTrap() bool { return strings.HasSuffix(string(t), "' EXIT\n") }
