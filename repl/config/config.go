// Package config reads config.toml.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cortex/tasks"
	"cortex/tasks/tomlfile"
	"cortex/widgets"
)

// Channels lists the output channels of the Ctrl-O menu.
var Channels = append(slices.Clone(tasks.Modes), "debug")

// Config contains every setting. buildDecoders maps the TOML keys to its fields.
type Config struct {
	RequireDoubleCtrlC bool
	ConfirmTimeout     time.Duration
	KillAllWindow      time.Duration
	KillGracePeriod    time.Duration
	BackgroundKey      string
	Mode               string
	Channels           []string
	Bell               bool
	Suggestions        bool
	OnHangup           string // auto, keep or end

	TaskRows        int
	Widgets         []string
	RefreshInterval time.Duration
	WidgetCommands  map[string]string

	Bash, RC     string
	Python       string
	Agent        string
	AgentCommand []string
	AgentTimeout time.Duration
	Journal      bool
}

// Default returns the configuration that applies without a file.
func Default() Config {
	return Config{
		ConfirmTimeout: 2 * time.Second, KillAllWindow: 400 * time.Millisecond, KillGracePeriod: 15 * time.Second,
		BackgroundKey: "ctrl-b", Mode: tasks.Shell, Channels: []string{}, Bell: true, Suggestions: true, OnHangup: "auto",
		Widgets: []string{"mode", "tasks", "load", "cost", "last", "venv", "cwd"}, RefreshInterval: time.Second,
		WidgetCommands: map[string]string{}, TaskRows: 5,
		Bash: "bash", RC: "~/.bashrc", Python: "python3",
		Agent: "claude", AgentTimeout: 600 * time.Second, Journal: true,
	}
}

const (
	confirmKey        = "tui.require_double_ctrl_c"
	confirmTimeoutKey = "tui.double_ctrl_c_timeout_secs"
)

// buildDecoders returns, for each key, the decoder that sets its field of c.
func (c *Config) buildDecoders() map[string]decoder {
	const secondsPerDay = 24 * 60 * 60
	return map[string]decoder{
		confirmKey:               newDecoder(&c.RequireDoubleCtrlC, tomlfile.Value.Bool),
		confirmTimeoutKey:        newDurationDecoder(&c.ConfirmTimeout, time.Second, 0.05, 3600),
		"tui.kill_all_window_ms": newDurationDecoder(&c.KillAllWindow, time.Millisecond, 0, 60_000),
		"tui.kill_grace_secs":    newDurationDecoder(&c.KillGracePeriod, time.Second, 0, secondsPerDay),
		"tui.background_key":     newDecoder(&c.BackgroundKey, parseControlKey),
		"tui.mode":               newStringDecoder(&c.Mode, tasks.Modes...),
		"tui.channels":           newListDecoder(&c.Channels, Channels...),
		"tui.bell":               newDecoder(&c.Bell, tomlfile.Value.Bool),
		"tui.suggestions":        newDecoder(&c.Suggestions, tomlfile.Value.Bool),
		"tui.on_hangup":          newStringDecoder(&c.OnHangup, "auto", "keep", "end"),
		"status.task_rows":       newDecoder(&c.TaskRows, parseRowCount),
		"status.widgets":         newListDecoder(&c.Widgets),
		"status.refresh_secs":    newDurationDecoder(&c.RefreshInterval, time.Second, 0.05, secondsPerDay),
		"status.commands":        newDecoder(&c.WidgetCommands, parseStringMap),
		"sh.command":             newStringDecoder(&c.Bash),
		"sh.rc":                  newDecoder(&c.RC, parseOptionalString),
		"py.command":             newStringDecoder(&c.Python),
		"ask.agent":              newStringDecoder(&c.Agent, "claude", "codex", "plain"),
		"ask.command":            newListDecoder(&c.AgentCommand),
		"ask.timeout_secs":       newDurationDecoder(&c.AgentTimeout, time.Second, 0.05, secondsPerDay),
		"journal.enabled":        newDecoder(&c.Journal, tomlfile.Value.Bool),
	}
}

// Keys returns every key in the form table.name, sorted.
func Keys() []string { return slices.Sorted(maps.Keys(new(Config).buildDecoders())) }

// Load reads the file at path, or the user's file if path is empty, and then the keys that
// a config.toml in the working directory may set. An unknown key is a warning.
func Load(path string) (c Config, warnings []string, err error) {
	c = Default()
	isDefaultPath := path == ""
	if isDefaultPath {
		path = filepath.Join(ResolveXDGDirectory("XDG_CONFIG_HOME", ".config"), "config.toml")
	}
	// An inaccessible home directory must not prevent the start.
	if _, statErr := os.Stat(path); statErr == nil || !isDefaultPath {
		warnings, err = c.loadFile(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s does not exist; check the path after --config", path)
	}
	if err != nil {
		return c, nil, err
	}
	warnings = append(warnings, c.loadLocalFile(path)...)
	return c, warnings, nil
}

// ResolveXDGDirectory returns the cortex subdirectory of the path in the environment
// variable, or of ~/homeRelativeDefault if that path is not absolute.
func ResolveXDGDirectory(variable, homeRelativeDefault string) string {
	base := os.Getenv(variable)
	if !filepath.IsAbs(base) {
		base = ExpandHome("~/" + homeRelativeDefault)
	}
	return filepath.Join(base, "cortex")
}

// ExpandHome expands a leading ~/, $HOME/ or ${HOME}/ in path.
func ExpandHome(path string) string {
	firstComponent, rest, found := strings.Cut(path, "/")
	if found && slices.Contains([]string{"~", "$HOME", "${HOME}"}, firstComponent) {
		return filepath.Join("/", os.Getenv("HOME"), rest)
	}
	return path
}

// loadFile sets the fields of c from the file at path, and stops at the first invalid value.
func (c *Config) loadFile(path string) (warnings []string, err error) {
	root, err := tomlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	const maxWarningCount = 20
	decoders := c.buildDecoders()
	values := map[string]tomlfile.Value{}
	for _, value := range flattenTables(root, decoders) {
		switch decode := decoders[value.Key()]; {
		case decode != nil:
			err = decode(value)
		case len(value.Path) == 1 && isTableName(value.Name()):
			_, err = value.Table() // fails, as flattenTables has expanded every table
		case len(warnings) < maxWarningCount:
			warnings = append(warnings, formatUnknownKeyWarning(value))
		}
		if err != nil {
			return nil, err
		}
		values[value.Key()] = value
	}
	return warnings, c.resolveDependencies(values)
}

func isTableName(name string) bool {
	return slices.ContainsFunc(Keys(), func(key string) bool { return strings.HasPrefix(key, name+".") })
}

// resolveDependencies validates the settings that depend on others, and appends each
// unlisted widget command to c.Widgets. values are the file's values by key.
func (c *Config) resolveDependencies(values map[string]tomlfile.Value) error {
	if c.Agent == "plain" && len(c.AgentCommand) == 0 {
		return values["ask.agent"].Errorf(`plain requires a program; add command = ["program"] below it`)
	}
	if value, isSet := values["status.widgets"]; isSet {
		if _, err := value.List(slices.AppendSeq(widgets.ListBuiltins(), maps.Keys(c.WidgetCommands))...); err != nil {
			return err
		}
	}
	if value, isSet := values["status.commands"]; isSet {
		entries, _ := value.Table() // parseStringMap has checked the type
		for _, entry := range entries {
			if !slices.Contains(c.Widgets, entry.Name()) {
				c.Widgets = append(c.Widgets, entry.Name())
			}
		}
	}
	return nil
}

// flattenTables returns the leaf values of table. A table that has a decoder, or is at
// maxDepth, counts as a leaf.
func flattenTables(table tomlfile.Value, decoders map[string]decoder) (leaves []tomlfile.Value) {
	const maxDepth = 3
	entries, _ := table.Table() // callers pass only tables
	for _, entry := range entries {
		if _, isTable := entry.Data.(map[string]any); isTable && decoders[entry.Key()] == nil && len(entry.Path) < maxDepth {
			leaves = append(leaves, flattenTables(entry, decoders)...)
		} else {
			leaves = append(leaves, entry)
		}
	}
	return leaves
}

// findNearestKey returns the key whose name is most similar to that of value. The table name breaks ties.
func findNearestKey(value tomlfile.Value) string {
	if len(value.Path) > 2 { // as in [status.command]
		return tomlfile.FindNearestCandidate(strings.Join(value.Path[:2], "."), Keys())
	}
	keysByName := map[string][]string{}
	for _, key := range Keys() {
		_, name, _ := strings.Cut(key, ".")
		keysByName[name] = append(keysByName[name], key)
	}
	nearestName := tomlfile.FindNearestCandidate(value.Name(), slices.Sorted(maps.Keys(keysByName)))
	return tomlfile.FindNearestCandidate(value.Key(), keysByName[nearestName])
}

func formatUnknownKeyWarning(value tomlfile.Value) string {
	table, name, _ := strings.Cut(findNearestKey(value), ".")
	if name == value.Name() {
		return value.Errorf("ignored; move this key to the table [%s]", table).Error()
	}
	return value.Errorf("unknown key, ignored; did you mean %s under [%s]?", name, table).Error()
}
