package keys

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"cortex/tasks/sanitize"
)

// namesBySuffix maps the bytes after CSI or SS3 to a name, for xterm, tmux, rxvt and the Linux console.
var namesBySuffix = map[string]Name{
	"A": Up, "B": Down, "C": Right, "D": Left, "H": Home, "F": End, "Z": ShiftTab,
	"1~": Home, "7~": Home, "4~": End, "8~": End, "3~": Delete, "5~": PageUp, "6~": PageDown,
	"c": AltRight, "d": AltLeft, "3$": Delete, "7$": Home, "8$": End, "3^": AltDelete, "7^": Home, "8^": End,
}

// A modifierSet is a sequence's modifier parameter minus 1.
type modifierSet int

const (
	shift modifierSet = 1 << iota
	alt
	ctrl
	super
	hyper
	meta
	capsLock
	numLock
)

// getSubparameter returns a number from params, or 0 if it is omitted. fieldIndex
// counts semicolons, and partIndex counts the colons within that field.
func getSubparameter(params ansi.Params, fieldIndex, partIndex int) int {
	for _, param := range params {
		switch {
		case fieldIndex == 0 && partIndex == 0:
			return param.Param(0)
		case !param.HasMore():
			fieldIndex--
		case fieldIndex == 0:
			partIndex--
		}
	}
	return 0
}

// isReply reports whether sequence is a report of the cursor position, the device
// attributes or status, a mode, the window size, or focus.
func isReply(sequence sanitize.Sequence) bool {
	paramCount := len(sequence.Params)
	switch sequence.Command() {
	case "R":
		return paramCount == 2
	case "n", "t":
		return paramCount > 0
	case "I", "O":
		return paramCount == 0
	case "$y":
		return true
	}
	return sequence.Cmd.Prefix() != 0 && sequence.Cmd.Prefix() != '<'
}

// translateSequence returns the key that a CSI or SS3 sequence encodes.
func translateSequence(sequence sanitize.Sequence) Key {
	const releaseEvent = 3
	params := sequence.Params
	modifiers := modifierSet(max(getSubparameter(params, 1, 0)-1, 0)) &^ numLock
	switch {
	case sequence.Kind == sanitize.Malformed:
		return Key{Name: Unknown}
	case ansi.HasCsiPrefix(sequence.Raw) && isReply(sequence):
		return Key{Name: Reply}
	case getSubparameter(params, 1, 1) == releaseEvent:
		return Key{Name: NoPress}
	case string(sequence.Raw) == "\x1bOM": // the keypad's Enter
		return newControlKey('\r')
	case sequence.IsCSI('u'):
		return translateKittyKey(params, modifiers)
	case sequence.IsCSI('~') && sequence.Param(0, 0) == 27: // xterm's modifyOtherKeys
		return newCharacterKey(rune(getSubparameter(params, 2, 0)), modifiers)
	case sequence.Cmd.Prefix() != 0, !bytes.ContainsRune(sequence.Raw, ';'):
		return lookUpSequence(sequence.Raw)
	case sequence.IsCSI('~'):
		return newFunctionKey(strconv.Itoa(sequence.Param(0, 0))+"~", modifiers)
	}
	return newFunctionKey(string(rune(sequence.Cmd.Final())), modifiers)
}

// newFunctionKey returns the key with this suffix in namesBySuffix, with modifiers applied.
func newFunctionKey(suffix string, modifiers modifierSet) Key {
	modifiers &^= capsLock
	key := lookUpSequence([]byte("\x1b[" + suffix))
	if modifiers != 0 {
		finalIndex := len(suffix) - 1
		key.Legacy = fmt.Sprintf("\x1b[%s;%d%s", cmp.Or(suffix[:finalIndex], "1"), modifiers+1, suffix[finalIndex:])
	}
	if modifiers&^shift != 0 && (key.Name == Left || key.Name == Right || key.Name == Delete) {
		key.Name = "alt-" + key.Name // Ctrl, Alt and Meta all select the operation on words
	}
	return key
}

// The kitty keyboard protocol assigns private-use code points to functional keys.
const (
	firstPrivateCode  = 57344
	lastPrivateCode   = 63743
	firstLockCode     = 57358
	lastLockCode      = 57360
	firstModifierCode = 57441
	lastModifierCode  = 57454
	firstKeypadCode   = 57399
	keypadCharacters  = "0123456789./*-+\r=," // indexed by code - firstKeypadCode
)

var keypadSuffixes = map[rune]string{
	57417: "D", 57418: "C", 57419: "A", 57420: "B", 57421: "5~", 57422: "6~", 57423: "H", 57424: "F", 57426: "3~",
}

// translateKittyKey returns the key for the params of "CSI code:shifted:base ; modifiers:event ; text u".
func translateKittyKey(params ansi.Params, modifiers modifierSet) Key {
	code := rune(getSubparameter(params, 0, 0))
	baseCode := rune(getSubparameter(params, 0, 2))
	keypadIndex := int(code) - firstKeypadCode
	switch {
	case code >= firstLockCode && code <= lastLockCode, code >= firstModifierCode && code <= lastModifierCode:
		return Key{Name: NoPress}
	case keypadSuffixes[code] != "":
		return newFunctionKey(keypadSuffixes[code], modifiers)
	case keypadIndex >= 0 && keypadIndex < len(keypadCharacters):
		code = rune(keypadCharacters[keypadIndex])
	case code >= firstPrivateCode && code <= lastPrivateCode:
		return Key{Name: Unknown}
	case modifiers&(ctrl|alt) != 0 && code > ansi.DEL && baseCode != 0: // such as Ctrl-C on a Cyrillic layout
		code = baseCode
	case modifiers&(ctrl|alt) == 0 && getSubparameter(params, 2, 0) >= ' ':
		var text []rune
		for index := 0; getSubparameter(params, 2, index) >= ' '; index++ {
			text = append(text, rune(getSubparameter(params, 2, index)))
		}
		return newTextKey(string(text))
	case modifiers&shift != 0:
		code = cmp.Or(rune(getSubparameter(params, 0, 1)), unicode.ToUpper(code))
	case modifiers&capsLock != 0 && modifiers&alt == 0:
		code = unicode.ToUpper(code)
	}
	return newCharacterKey(code, modifiers)
}

// nonLetterControls maps a key other than a letter to the control character that it produces with Ctrl.
var nonLetterControls = map[rune]rune{
	' ': 0, '2': 0, '6': 0x1e, '-': 0x1f, '/': 0x1f, '7': 0x1f, '?': ansi.DEL, ansi.DEL: '\b',
}

// newCharacterKey returns the key that a terminal without a keyboard protocol reports for code and modifiers.
func newCharacterKey(code rune, modifiers modifierSet) (key Key) {
	if code <= 0 || modifiers&(super|hyper) != 0 {
		return Key{Name: Unknown}
	}
	if modifiers&ctrl != 0 {
		if control, ok := nonLetterControls[code]; ok {
			code = control
		} else if code >= '@' && code <= 'z' {
			code &= 0x1f
		}
	}
	switch {
	case code == '\t' && modifiers&shift != 0:
		return newFunctionKey("Z", 0)
	case code < ' ' || code == ansi.DEL:
		key = newControlKey(byte(code))
	default:
		key = newTextKey(string(code))
	}
	if modifiers&(alt|meta) != 0 {
		return addAltModifier(key)
	}
	return key
}
