package shell

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	parser "mvdan.cc/sh/v3/syntax"

	"cortex/tasks"
	"cortex/tasks/environ"
	"cortex/tasks/shell/syntax"
)

// variables maps names to values. An empty value counts as unset.
type variables map[string]string

const (
	// shellVariables are glob patterns for the state of a client's parent shell, such as its
	// directory and its active toolchains. They are never copied from a client.
	shellVariables = "_* *PATH PWD OLDPWD SHLVL HOME SHELL SHELLOPTS BASH* PS[0-9] PROMPT_COMMAND HIST* " +
		"LINES COLUMNS CORTEX* VIRTUAL_ENV* CONDA* DIRENV*"
	// connectionVariables are glob patterns for variables that become invalid when their
	// terminal or login closes.
	connectionVariables = "SSH SSH_* TERM TERM_* TMUX TMUX_* ZELLIJ ZELLIJ_* " +
		"VSCODE VSCODE_* KITTY KITTY_* WEZTERM WEZTERM_* ITERM ITERM_* " +
		"COLORTERM STY DISPLAY WAYLAND_DISPLAY XAUTHORITY WINDOWID KRB5CCNAME GIT_ASKPASS"
)

// matchesAnyPattern reports whether name matches one of the space-separated glob patterns.
func matchesAnyPattern(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // Match fails only for a malformed pattern
		return matches
	})
}

// parseClientVariables returns the variables of env that may be copied when a client attaches.
func parseClientVariables(env []string) variables {
	clientVariables := variables{}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); parser.ValidName(name) && !matchesAnyPattern(shellVariables, name) {
			clientVariables[name] = value
		}
	}
	return clientVariables
}

// clientEnvironments is the immutable input of a three-way merge between the
// environments of a session's clients and that of its shell or of a task.
type clientEnvironments struct {
	firstEnv, latestEnv []string
	// inheritedVariables are the values that clients have supplied. The user has set any other value.
	inheritedVariables variables
	mergedAt           time.Time
	previous           *clientEnvironments // nil until a second client attaches
}

// computeChanges returns the variables that the latest client has changed, among those
// for which getValue still returns the value in inheritedVariables. A variable that the
// session started with, such as an API key, is unset only if it matches connectionVariables.
func (c *clientEnvironments) computeChanges(inheritedVariables variables, getValue func(name string) string) variables {
	changes := variables{}
	latestVariables := parseClientVariables(c.latestEnv)
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(inheritedVariables)), maps.Keys(latestVariables)) {
		value := latestVariables[name]
		if value == "" && !matchesAnyPattern(connectionVariables, name) {
			value = environ.Get(c.firstEnv, name)
		}
		if value != inheritedVariables[name] && getValue(name) == inheritedVariables[name] {
			changes[name] = value
		}
	}
	return changes
}

// formatCommands returns the bash commands that export or unset v, each followed by a semicolon.
func (v variables) formatCommands() string {
	var commands strings.Builder
	for name, value := range v {
		command := "export " + syntax.Quote(name+"="+value)
		if value == "" {
			command = "unset -v " + name
		}
		commands.WriteString(`__cx_= \builtin ` + command + " 2>/dev/null || :; ") // the variable may be read-only
	}
	return commands.String()
}

// MergeClientEnvironment applies the variables in env, from a newly attached client, to later
// lines and restarts, except those that the user has set or unset in the session.
func (s *Shell) MergeClientEnvironment(env []string) {
	s.requests <- func(d *dispatcher) {
		clients := *s.clients.Load()
		clients.latestEnv = env
		clients.previous = s.clients.Load()
		clients.mergedAt = time.Now()
		if w := d.ensureWorker(); w != nil {
			changes := clients.computeChanges(clients.inheritedVariables, d.state.snapshot.Value)
			clients.inheritedVariables = maps.Clone(clients.inheritedVariables)
			maps.Copy(clients.inheritedVariables, changes)
			w.RunCommands(changes.formatCommands())
		}
		s.clients.Store(&clients)
		d.preparePrompt(workerRelease{snapshotStale: true, hooksRan: true})
	}
}

// TrackClientChanges returns a function that returns env, updated with the variables changed by
// clients that attach to s after this call.
func TrackClientChanges(s *Shell, env []string) tasks.EnvFunc {
	readAt := time.Now()
	return func() []string { return s.clients.Load().refreshEnvironment(env, readAt) }
}

// refreshEnvironment returns env, which was read at readAt, updated with the variables changed by
// clients that have attached since.
func (c *clientEnvironments) refreshEnvironment(env []string, readAt time.Time) []string {
	for name, value := range c.computeChangesSince(readAt, func(name string) string { return environ.Get(env, name) }) {
		env = environ.Unset(env, name)
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// computeChangesSince is computeChanges for variables that were read at readAt.
func (c *clientEnvironments) computeChangesSince(readAt time.Time, getValue func(name string) string) variables {
	if !c.mergedAt.After(readAt) {
		return nil
	}
	base := c
	for base.mergedAt.After(readAt) {
		base = base.previous
	}
	return c.computeChanges(base.inheritedVariables, getValue)
}
