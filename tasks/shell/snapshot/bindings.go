package snapshot

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"cortex/tasks/shell/syntax"
)

// keymapNames are the keymaps that Bindings include.
var keymapNames = []string{"emacs", "vi-insert", "vi-command"}

// Bindings are readline's settings and keys, as `bind` prints them.
type Bindings struct {
	Settings string // bind -v
	Keymaps  map[string]Keymap
}

// A Keymap is the output of `bind -p`, `bind -s` and `bind -X`.
type Keymap struct{ Functions, Macros, Commands string }

// A BindingsListing is the result of one query for Bindings, which may still be running.
type BindingsListing struct {
	pendingQuery sync.WaitGroup
	bindings     Bindings
}

// ListBindings reads a worker's key bindings synchronously with query, and returns them as a completed
// BindingsListing. The bindings are empty if query fails.
func ListBindings(query QueryFunc) *BindingsListing {
	return &BindingsListing{bindings: queryBindings(query)}
}

// StartBindingsListing returns a listing that the checkpoint produces, so that the worker can run
// a line meanwhile. It must precede any other use of c.
func (c *Contents) StartBindingsListing() *BindingsListing {
	listing := &BindingsListing{}
	listing.pendingQuery.Add(1)
	c.bindingsListing = listing
	go c.Load()
	return listing
}

// Wait returns the bindings once they are listed.
func (l *BindingsListing) Wait() *Bindings {
	l.pendingQuery.Wait()
	return &l.bindings
}

func queryBindings(query QueryFunc) Bindings {
	fields := query("__cx_send_bindings " + strings.Join(keymapNames, " "))
	if len(fields) != 1+3*len(keymapNames) {
		return Bindings{}
	}
	b := Bindings{Settings: fields[0], Keymaps: map[string]Keymap{}}
	for i, name := range keymapNames {
		dumps := fields[1+3*i:]
		b.Keymaps[name] = Keymap{filterUserBindings(dumps[0]), filterUserBindings(dumps[1]), filterUserBindings(dumps[2])}
	}
	return b
}

// filterUserBindings returns dump without comments and without the keys that the worker
// binds for completion.
func filterUserBindings(dump string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(dump)), func(line string) bool {
		return !strings.HasPrefix(line, `"`) || strings.HasPrefix(line, `"\e[90`)
	}), "")
}

// unescapeCommand decodes the escapes that `bind -X` prints, which `bind -x` does not decode.
func unescapeCommand(command string) string {
	escapePattern := regexp.MustCompile(`\\M-(\\C-)?\\?.|\\C-\\?.|\\.`)
	return escapePattern.ReplaceAllStringFunc(command, func(escape string) string {
		decodedByte := escape[len(escape)-1]
		switch {
		case strings.HasSuffix(escape, `\e`):
			decodedByte = 0x1b
		case strings.HasSuffix(escape, `\C-?`):
			decodedByte = 0x7f
		case strings.Contains(escape, `\C-`):
			decodedByte &= 0x1f
		}
		if strings.HasPrefix(escape, `\M-`) {
			decodedByte |= 0x80
		}
		return string([]byte{decodedByte})
	})
}

// FormatRestoreCommands returns the commands that change a worker's bindings from current to b.
func (b *Bindings) FormatRestoreCommands(current *Bindings) string {
	var commands strings.Builder
	bind := func(options string, lines ...string) {
		for _, line := range lines {
			commands.WriteString(`__cx_= \builtin bind ` + options + syntax.Quote(strings.TrimSpace(line)) + " || : __cx_\n")
		}
	}
	bind("", subtractLines(b.Settings, current.Settings)...)
	for name, keymap := range b.Keymaps {
		currentKeymap := current.Keymaps[name]
		for _, line := range subtractLines(currentKeymap.Functions+currentKeymap.Macros, keymap.Functions+keymap.Macros) {
			keys, _, _ := strings.Cut(line[1:], `": `)
			bind("-m "+name+" -r ", keys)
		}
		bind("-m "+name+" ", subtractLines(keymap.Functions+keymap.Macros, currentKeymap.Functions+currentKeymap.Macros)...)
		for _, line := range subtractLines(keymap.Commands, currentKeymap.Commands) {
			keys, command, _ := strings.Cut(strings.Replace(line, `": "`, `" "`, 1), `" "`)
			bind("-m "+name+" -x ", keys+`": `+unescapeCommand(strings.TrimSuffix(command, "\"\n")))
		}
	}
	return commands.String()
}
