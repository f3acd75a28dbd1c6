// Package keys decodes the input of a terminal in raw mode into keys.
package keys

import (
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// A Name identifies a key independently of its encoding. Every control character
// has a name such as "ctrl-b", and the prefix "alt-" denotes the Alt modifier.
type Name string

// The names of input other than a single key press.
const (
	Text           Name = "text" // one or more printable characters, or invalid UTF-8
	Paste          Name = "paste"
	OversizedPaste Name = "oversized-paste" // a paste longer than MaxPasteBytes; its text is discarded
	Reply          Name = "reply"           // the terminal's response to a query, or a focus report
	NoPress        Name = "no-press"        // a key release, or a modifier key alone
	Unknown        Name = "unknown"
	HangUp         Name = "hang-up" // the terminal has closed

	pasteStartName Name = "paste-start" // internal to this package
)

// The names of the keys that cortex refers to.
const (
	Enter     Name = "enter"
	Tab       Name = "tab"
	ShiftTab  Name = "shift-tab"
	Escape    Name = "esc"
	Backspace Name = "backspace"
	Delete    Name = "delete"
	Up        Name = "up"
	Down      Name = "down"
	Left      Name = "left"
	Right     Name = "right"
	Home      Name = "home"
	End       Name = "end"
	PageUp    Name = "page-up"
	PageDown  Name = "page-down"
	AltLeft   Name = "alt-left"
	AltRight  Name = "alt-right"
	AltDelete Name = "alt-delete"
	CtrlC     Name = "ctrl-c"
	CtrlD     Name = "ctrl-d"
	CtrlG     Name = "ctrl-g"
	CtrlN     Name = "ctrl-n"
	CtrlO     Name = "ctrl-o"
	CtrlP     Name = "ctrl-p"
	CtrlR     Name = "ctrl-r"
	CtrlS     Name = "ctrl-s"
	CtrlU     Name = "ctrl-u"
	CtrlW     Name = "ctrl-w"
	CtrlZ     Name = "ctrl-z"
)

// A Key is one key press, a run of text, or another unit of terminal input.
type Key struct {
	Name Name
	Text string // set for Text and Paste
	Raw  []byte // the bytes that the terminal sent
	// Legacy is the encoding of the press without a keyboard protocol, which key
	// bindings refer to. It is empty for a paste and for input that is not a press.
	Legacy      string
	ArrivalTime time.Time // zero if the key was queued by UnreadInput or UnreadInputAsText
}

// IsUserInput reports whether the key is a press or a paste.
func (k Key) IsUserInput() bool { return k.Name != Reply && k.Name != NoPress && k.Name != HangUp }

var controlNames = map[byte]Name{
	'\r': Enter, '\n': Enter, '\t': Tab, ansi.DEL: Backspace, '\b': Backspace, ansi.ESC: Escape,
}

func newControlKey(control byte) Key {
	name, ok := controlNames[control]
	if !ok {
		name = "ctrl-" + Name(unicode.ToLower(rune(control+'@')))
	}
	return Key{Name: name, Legacy: string(rune(control))}
}

func newTextKey(text string) Key { return Key{Name: Text, Text: text, Legacy: text} }

func addAltModifier(key Key) Key {
	if key.Name == Text {
		key.Name = Name(key.Text)
	}
	return Key{Name: "alt-" + key.Name, Legacy: "\x1b" + key.Legacy}
}
