package screen

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cortex/tasks/sanitize"
)

const (
	resetStyle        = "\x1b[0m"
	resetScrollRegion = "\x1b7\x1b[r\x1b8" // preserves the cursor position
)

// privateModeDefaults has the default value of each DEC private mode that the prompt
// depends on: cursor keys, keypad, autowrap, cursor visibility, alternate screen, mouse,
// focus, bracketed paste, synchronized output, color and size reports, and win32 input.
var privateModeDefaults = map[int]bool{
	1: false, 66: false, 7: true, 25: true, 47: false, 1047: false, 1049: false, 9: false, 1000: false, 1001: false,
	1002: false, 1003: false, 1004: false, 1005: false, 1006: false, 1015: false, 1016: false, 2004: false,
	2026: false, 2031: false, 2048: false, 9001: false,
}

// cursorMovingModes are private modes that cannot be replayed, because setting or
// resetting them moves the cursor: 132 columns, origin mode and the saved cursor.
var cursorMovingModes = []int{3, 6, 1048}

// A modeTracker records how a program's output has changed the terminal from its default state.
type modeTracker struct {
	privateModes map[int]bool      // the modes that differ from privateModeDefaults
	settings     map[string]string // maps the sequence that resets a setting to the one that set it
	style        sanitize.SGRState // the result of all SGR sequences
	// persistentSettings is the state that is replayed but never reset, such as the title and the palette, oldest first.
	persistentSettings []persistentSetting
	// The kitty keyboard protocol has separate flags for the main and the alternate screen.
	mainKeyboard, alternateKeyboard keyboardFlags
}

// A persistentSetting is the last sequence that set the state that key identifies.
type persistentSetting struct{ key, sequence string }

// maxPersistentSettings suffices for a palette of 256 colors and all other settings.
const maxPersistentSettings = 512

func newModeTracker() modeTracker {
	return modeTracker{privateModes: map[int]bool{}, settings: map[string]string{}}
}

func (m *modeTracker) isAlternateScreen() bool {
	return m.privateModes[47] || m.privateModes[1047] || m.privateModes[1049]
}

// setPersistentSetting replaces the sequence that is replayed for key.
func (m *modeTracker) setPersistentSetting(key, sequence string) {
	otherSettings := slices.DeleteFunc(m.persistentSettings, func(setting persistentSetting) bool { return setting.key == key })
	m.persistentSettings = appendWithLimit(otherSettings, persistentSetting{key, sequence}, maxPersistentSettings)
}

// updateSetting records sequence as the value of the setting that resetSequence resets.
func (m *modeTracker) updateSetting(sequence sanitize.Sequence, resetSequence string, isDefault bool) {
	if isDefault {
		delete(m.settings, resetSequence)
	} else {
		m.settings[resetSequence] = string(sequence.Raw)
	}
}

// trackOSC records an OSC sequence that sets state. It ignores those that perform
// an action, such as a notification or a write to the clipboard.
func (m *modeTracker) trackOSC(sequence sanitize.Sequence) {
	command, payload := sequence.ParseOSC()
	key := "]" + strconv.Itoa(command)
	switch command {
	case 0, 1, 2, 7, 10, 11, 12, 17, 19, 22, 110, 111, 112, 117, 119: // title, directory, dynamic color or pointer
	case 4, 5: // pairs of a palette index and a color
		for pair := range slices.Chunk(strings.Split(payload, ";"), 2) {
			key += ";" + pair[0]
		}
	case 104, 105: // the palette indexes to reset
		key += ";" + payload
	default:
		return
	}
	m.setPersistentSetting(key, string(sequence.Raw))
}

func (m *modeTracker) trackEscape(sequence sanitize.Sequence) {
	switch command := sequence.Command(); command[0] {
	case '=', '>': // keypad mode
		m.updateSetting(sequence, "\x1b>", command == ">")
	case '(': // character set G0
		m.updateSetting(sequence, "\x1b(B", command == "(B")
	case ')', '*', '+': // character sets G1 to G3
		m.setPersistentSetting(command[:1], string(sequence.Raw))
	case 'c': // full reset
		*m = newModeTracker()
	}
}

func (m *modeTracker) trackCSI(sequence sanitize.Sequence) {
	firstParam := sequence.Param(0, 0)
	switch command := sequence.Command(); command {
	case "m":
		m.updateSetting(sequence, resetStyle, firstParam == 0 && len(sequence.Params) <= 1)
		m.style = m.style.Apply(sequence.Params)
	case "t":
		if firstParam == 23 { // restores the title from the terminal's stack
			for _, key := range []string{"]0", "]1", "]2"} {
				m.setPersistentSetting(key, "")
			}
		}
	case "?h", "?l":
		for _, mode := range sequence.Params {
			m.setPrivateMode(mode.Param(0), command == "?h")
		}
	case "h", "l":
		if len(sequence.Params) == 1 && (firstParam == 4 || firstParam == 20) { // insert mode and newline mode
			m.updateSetting(sequence, fmt.Sprintf("\x1b[%dl", firstParam), command == "l")
		}
	case "r":
		m.updateSetting(sequence, resetScrollRegion, len(sequence.Params) == 0)
	case ">u", "<u", "=u":
		if m.isAlternateScreen() {
			m.alternateKeyboard.trackSequence(sequence)
		} else {
			m.mainKeyboard.trackSequence(sequence)
		}
	case ">m", ">f": // xterm's key modifier and format options; only option 4 defaults to 0
		value := sequence.Param(1, -1)
		m.updateSetting(sequence, fmt.Sprintf("\x1b[>%d%s", firstParam, command[1:]), value < 0 || value == 0 && firstParam == 4)
	case " q": // cursor shape
		m.updateSetting(sequence, "\x1b[0 q", firstParam == 0)
	}
}

func (m *modeTracker) setPrivateMode(mode int, isEnabled bool) {
	defaultValue, hasDefault := privateModeDefaults[mode]
	switch {
	case hasDefault && isEnabled != defaultValue:
		m.privateModes[mode] = isEnabled
	case hasDefault:
		delete(m.privateModes, mode)
	case !slices.Contains(cursorMovingModes, mode):
		m.setPersistentSetting(strconv.Itoa(mode), formatPrivateMode(mode, isEnabled))
	}
}

func formatPrivateMode(mode int, isEnabled bool) string {
	if isEnabled {
		return fmt.Sprintf("\x1b[?%dh", mode)
	}
	return fmt.Sprintf("\x1b[?%dl", mode)
}

// formatReplay returns the sequences that change a terminal from its default state to the recorded state.
func (m *modeTracker) formatReplay() string {
	var out strings.Builder
	out.WriteString(m.mainKeyboard.formatReplay() + formatPrivateModes(m.privateModes, m.privateModes))
	if m.isAlternateScreen() {
		out.WriteString(m.alternateKeyboard.formatReplay())
	}
	for _, setting := range m.persistentSettings {
		out.WriteString(setting.sequence)
	}
	out.WriteString(m.style.FormatSequence())
	for _, resetSequence := range slices.Sorted(maps.Keys(m.settings)) {
		if resetSequence != resetScrollRegion { // programs assume that a resize resets the region
			out.WriteString(m.settings[resetSequence])
		}
	}
	return out.String()
}

// formatReset returns the sequences that restore the default state, except for persistent settings.
func (m *modeTracker) formatReset() string {
	out := strings.Join(slices.Sorted(maps.Keys(m.settings)), "")
	if m.isAlternateScreen() {
		out += m.alternateKeyboard.formatReset()
	}
	return out + formatPrivateModes(m.privateModes, privateModeDefaults) + m.mainKeyboard.formatReset()
}

// formatPrivateModes sets each key of modes to its value in values. The order is
// descending, so that the screen is switched before the cursor's visibility is set.
func formatPrivateModes(modes, values map[int]bool) (out string) {
	for _, mode := range slices.Backward(slices.Sorted(maps.Keys(modes))) {
		out += formatPrivateMode(mode, values[mode])
	}
	return out
}

// keyboardFlags is the state of the kitty keyboard protocol: the base flags and the pushed flags.
type keyboardFlags struct {
	base  int
	stack []int
}

// maxKeyboardStackDepth exceeds the depth that any terminal supports.
const maxKeyboardStackDepth = 256

// trackSequence applies a push (CSI > u), a pop (CSI < u) or an assignment (CSI = u).
func (k *keyboardFlags) trackSequence(sequence sanitize.Sequence) {
	value := sequence.Param(0, 0)
	top := &k.base
	if len(k.stack) > 0 {
		top = &k.stack[len(k.stack)-1]
	}
	switch operator := sequence.Cmd.Prefix(); {
	case operator == '>' && len(k.stack) < maxKeyboardStackDepth:
		k.stack = append(k.stack, value)
	case operator == '<':
		k.stack = k.stack[:max(len(k.stack)-max(value, 1), 0)]
	case operator == '=' && sequence.Param(1, 1) == 2:
		*top |= value
	case operator == '=' && sequence.Param(1, 1) == 3:
		*top &^= value
	case operator == '=':
		*top = value
	}
}

func (k *keyboardFlags) formatReplay() (out string) {
	if k.base != 0 {
		out = fmt.Sprintf("\x1b[=%du", k.base)
	}
	for _, flags := range k.stack {
		out += fmt.Sprintf("\x1b[>%du", flags)
	}
	return out
}

func (k *keyboardFlags) formatReset() string {
	out := strings.Repeat("\x1b[<u", len(k.stack))
	if k.base != 0 {
		out += "\x1b[=0u"
	}
	return out
}
