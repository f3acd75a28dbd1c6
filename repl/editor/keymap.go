package editor

import (
	"strings"
	"time"

	"cortex/repl/keys"
	"cortex/tasks/shell/snapshot"
)

// A mode is one of readline's keymaps.
type mode string

const (
	emacs     mode = "emacs"
	viInsert  mode = "vi-insert"
	viCommand mode = "vi-command"
)

// A Keymap is the key bindings of each mode. It is immutable.
type Keymap struct {
	isVi            bool
	tables          map[mode]bindingTable
	sequenceTimeout time.Duration
}

// A bindingTable maps key sequences, encoded as in keys.Key.Legacy, to bindings.
type bindingTable struct {
	bindings map[string]binding
	prefixes map[string]bool // the proper prefixes of the keys of bindings
}

// A binding is a function, a macro, or a shell command. The zero value means unbound.
type binding struct {
	function string
	text     string // the text of the macro or the shell command
	isMacro  bool
}

func (b binding) isBound() bool { return b != binding{} }

// isSupported reports whether b is a macro, a shell command, or a function that cortex implements.
func (b binding) isSupported() bool { return b.isMacro || b.text != "" || isImplemented(b.function) }

// newDefaultKeymap returns bash's default bindings for the implemented functions. isVi selects vi mode.
func newDefaultKeymap(isVi bool) Keymap { return NewKeymap(&snapshot.Bindings{}, isVi) }

func (t bindingTable) addBinding(sequence string, b binding) {
	t.bindings[sequence] = b
	for end := 1; end < len(sequence); end++ {
		t.prefixes[sequence[:end]] = true
	}
}

// addDefaults binds each sequence in defaults, which has the format of defaultBindings,
// unless the sequence already has a supported binding.
func (t bindingTable) addDefaults(defaults map[string]string) {
	for function, sequences := range defaults {
		for sequence := range strings.FieldsSeq(sequences) {
			sequence = unescapeBinding(sequence, true)
			if !t.bindings[sequence].isSupported() {
				t.addBinding(sequence, binding{function: function})
			}
		}
	}
}

// functionsByKeyName applies in every mode to each encoding of these keys that is unbound.
var functionsByKeyName = map[keys.Name]string{
	keys.Left: "backward-char", keys.Right: "forward-char", keys.AltLeft: "backward-word", keys.AltRight: "forward-word",
	keys.Home: "beginning-of-line", keys.End: "end-of-line", keys.Up: "previous-history", keys.Down: "next-history",
	keys.Delete: "delete-char", keys.AltDelete: "kill-word", keys.Enter: "accept-line",
}

// extraBindings are added to every keymap. Older versions of bash list no function for vi's v.
var extraBindings = map[mode]map[string]string{
	emacs:     {"insert-newline": `\e\C-m \e\C-j`, "backward-word": `\e\e[D`, "forward-word": `\e\e[C`, "kill-word": `\e\e[3~`},
	viInsert:  {"clear-screen": `\C-l`, "edit-and-execute-command": `\C-x\C-e`, "vi-movement-mode": `\e`},
	viCommand: {"abort": `\e`, "edit-and-execute-command": `\C-x\C-e`, "vi-edit-and-execute-command": `v`},
}

// defaultBindings maps each function to bash's default key sequences, in inputrc syntax and separated by spaces.
var defaultBindings = map[mode]map[string]string{
	emacs: {
		"backward-char": `\C-b`, "forward-char": `\C-f`, "backward-word": `\eb`, "forward-word": `\ef`,
		"beginning-of-line": `\C-a`, "end-of-line": `\C-e`, "character-search": `\C-]`,
		"character-search-backward": `\e\C-]`,
		"backward-delete-char":      `\C-h \C-?`, "delete-char": `\C-d`, "delete-horizontal-space": `\e\\`,
		"kill-line": `\C-k`, "unix-line-discard": `\C-u`, "backward-kill-line": `\C-x\C-?`,
		"kill-word": `\ed`, "backward-kill-word": `\e\C-h \e\C-?`, "unix-word-rubout": `\C-w`,
		"yank": `\C-y`, "yank-pop": `\ey`, "yank-last-arg": `\e. \e_`, "set-mark": `\C-@ \e\040`,
		"exchange-point-and-mark": `\C-x\C-x`,
		"transpose-chars":         `\C-t`, "transpose-words": `\et`, "upcase-word": `\eu`, "downcase-word": `\el`,
		"capitalize-word": `\ec`,
		"quoted-insert":   `\C-v \C-q`, "undo": `\C-_ \C-x\C-u`, "revert-line": `\er`, "insert-comment": `\e#`,
		"abort":            `\C-g`,
		"digit-argument":   `\e- \e0 \e1 \e2 \e3 \e4 \e5 \e6 \e7 \e8 \e9`,
		"previous-history": `\C-p`, "next-history": `\C-n`, "beginning-of-history": `\e<`, "end-of-history": `\e>`,
		"reverse-search-history": `\C-r`, "forward-search-history": `\C-s`,
		"non-incremental-reverse-search-history": `\ep`, "non-incremental-forward-search-history": `\en`,
		"complete": `\C-i`, "possible-completions": `\e? \e=`, "clear-screen": `\C-l`,
		"edit-and-execute-command": `\C-x\C-e`, "shell-expand-line": `\e\C-e`,
	},
	viInsert: {
		"backward-delete-char": `\C-h \C-?`, "unix-line-discard": `\C-u`, "vi-unix-word-rubout": `\C-w`,
		"yank": `\C-y`, "transpose-chars": `\C-t`, "quoted-insert": `\C-v`, "vi-undo": `\C-_`, "vi-eof-maybe": `\C-d`,
		"reverse-search-history": `\C-r`, "forward-search-history": `\C-s`, "complete": `\C-i`,
		"menu-complete": `\C-n`, "menu-complete-backward": `\C-p`,
	},
	viCommand: {
		"backward-char": `h \C-h`, "forward-char": `l \040`, "beginning-of-line": `0`, "end-of-line": `$`,
		"vi-first-print": `^`, "vi-column": `|`, "vi-match": `%`, "vi-char-search": `f F t T ; ,`,
		"vi-next-word": `w W`, "vi-prev-word": `b B`, "vi-end-word": `e E`, "vi-arg-digit": `1 2 3 4 5 6 7 8 9`,
		"vi-insertion-mode": `i`, "vi-append-mode": `a`, "vi-insert-beg": `I`, "vi-append-eol": `A`, "vi-replace": `R`,
		"vi-delete-to": `d D`, "vi-change-to": `c C`, "vi-yank-to": `y Y`, "vi-put": `p P`, "vi-subst": `s S`,
		"vi-delete": `x`, "vi-rubout": `X`, "vi-change-char": `r`, "vi-change-case": `~`, "vi-yank-arg": `_`,
		"vi-redo": `.`, "vi-undo": `u \C-_`, "revert-line": `U`, "insert-comment": `#`, "vi-eof-maybe": `\C-d`,
		"kill-line": `\C-k`, "unix-line-discard": `\C-u`, "vi-unix-word-rubout": `\C-w`, "yank": `\C-y`,
		"transpose-chars":  `\C-t`,
		"previous-history": `k - \C-p`, "next-history": `j + \C-n`, "vi-search": `/ ?`, "vi-search-again": `n N`,
		"reverse-search-history": `\C-r`, "forward-search-history": `\C-s`, "clear-screen": `\C-l`, "abort": `\C-g`,
	},
}
