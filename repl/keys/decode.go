package keys

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"cortex/tasks/sanitize"
)

// decodeKey returns the first key in input and its length in bytes. The length is 0
// if the key is incomplete, unless isFinal declares that no more input will follow.
func decodeKey(input []byte, isFinal bool) (key Key, length int) {
	switch firstByte := input[0]; {
	case firstByte == ansi.ESC && len(input) > 1:
		key, length = decodeEscape(input, isFinal)
	case firstByte == ansi.ESC && !isFinal:
	case isControl(firstByte):
		key = newControlKey(firstByte)
		length = 1
	default:
		key, length = decodeText(input, isFinal)
	}
	key.Raw = input[:length:length]
	return key, length
}

func isControl(b byte) bool { return b < ' ' || b == ansi.DEL }

func decodeText(input []byte, isFinal bool) (key Key, length int) {
	for length < len(input) && !isControl(input[length]) && (isFinal || utf8.FullRune(input[length:])) {
		_, size := utf8.DecodeRune(input[length:])
		length += size
	}
	return newTextKey(string(input[:length])), length
}

// stringReplyPrefixes follow ESC in an OSC, DCS or APC reply. With any other
// continuation, ESC and the first byte are a key with Alt.
var stringReplyPrefixes = []string{
	"]0", "]1", "]2", "]3", "]4", "]5", "]6", "]7", "]8", "]9", "]l", "]L",
	"P0$r", "P1$r", "P0+r", "P1+r", "P>|", "P!|", "_Gi=", "_GI=",
}

// escapePrefixedNames are the keys whose sequence rxvt prefixes with ESC to encode Alt.
var escapePrefixedNames = []Name{Left, Right, Up, Down, Delete}

// decodeEscape is decodeKey for input that has ESC and at least one more byte.
func decodeEscape(input []byte, isFinal bool) (Key, int) {
	rest := input[1:]
	if rest[0] == '[' || rest[0] == 'O' {
		return decodeSequence(input, isFinal)
	}
	for _, prefix := range stringReplyPrefixes {
		if bytes.HasPrefix(rest, []byte(prefix)) {
			return decodeStringReply(input, isFinal)
		}
		if !isFinal && bytes.HasPrefix([]byte(prefix), rest) {
			return Key{}, 0
		}
	}
	if bytes.HasPrefix(rest, []byte{ansi.ESC, ansi.ESC}) {
		return newControlKey(ansi.ESC), 1
	}
	key, length := decodeKey(rest, isFinal)
	switch {
	case length == 0:
		return Key{}, 0
	case key.Name == Text && rest[0] != ansi.ESC:
		_, size := utf8.DecodeRuneInString(key.Text)
		return addAltModifier(newTextKey(key.Text[:size])), 1 + size
	case key.Legacy == "", key.Name == CtrlC, key.Name == Unknown: // these must be delivered as separate keys
		return newControlKey(ansi.ESC), 1
	case rest[0] == ansi.ESC && !slices.Contains(escapePrefixedNames, key.Name):
		return newControlKey(ansi.ESC), 1
	}
	return addAltModifier(key), 1 + length
}

// decodeStringReply decodes an OSC, DCS or APC reply. Any control character ends
// it, so that an unterminated reply cannot consume Ctrl-C.
func decodeStringReply(input []byte, isFinal bool) (Key, int) {
	sequence := sanitize.DecodeSequence(input)
	controlIndex := slices.IndexFunc(sequence.Raw, func(b byte) bool { return b < ' ' && b != ansi.ESC && b != ansi.BEL })
	switch {
	case controlIndex >= 0:
		return Key{Name: Reply}, controlIndex
	case sequence.Kind == sanitize.Incomplete && !isFinal:
		return Key{}, 0
	}
	return Key{Name: Reply}, len(sequence.Raw)
}

// decodeSequence is decodeKey for input that starts with CSI (ESC [) or SS3 (ESC O).
// The first four cases are encodings that do not follow the CSI syntax.
func decodeSequence(input []byte, isFinal bool) (Key, int) {
	const mouseReportLength = 6
	const consoleKeyLength = 4
	afterDigits := bytes.TrimLeft(input[2:], "0123456789")
	switch {
	case bytes.HasPrefix(input, pasteStart):
		return Key{Name: pasteStartName}, len(pasteStart)
	case bytes.HasPrefix(afterDigits, []byte("$")): // rxvt's Shift modifier
		length := len(input) - len(afterDigits) + 1
		return lookUpSequence(input[:length]), length
	case bytes.HasPrefix(input, []byte("\x1b[M")): // an X10 mouse report
		if len(input) >= mouseReportLength {
			return Key{Name: Unknown}, mouseReportLength
		}
	case bytes.HasPrefix(input, []byte("\x1b[[")): // a function key on the Linux console
		if len(input) >= consoleKeyLength && input[3] >= '@' && input[3] <= '~' {
			return lookUpSequence(input[:consoleKeyLength]), consoleKeyLength
		} else if len(input) >= consoleKeyLength {
			return Key{Name: Unknown}, consoleKeyLength - 1
		}
	default:
		if sequence := decodeCSIOrSS3(input); sequence.Kind != sanitize.Incomplete {
			return translateSequence(sequence), len(sequence.Raw)
		}
	}
	if !isFinal {
		return Key{}, 0
	}
	return Key{Name: Unknown}, len(input)
}

// decodeCSIOrSS3 also decodes SS3, to which terminals add parameters in the CSI syntax.
func decodeCSIOrSS3(input []byte) sanitize.Sequence {
	if input[1] == '[' {
		return sanitize.DecodeSequence(input)
	}
	const maxSS3Length = 64
	sequence := sanitize.DecodeSequence(append([]byte("\x1b["), input[2:min(len(input), maxSS3Length)]...))
	sequence.Raw = input[:len(sequence.Raw)]
	return sequence
}

// lookUpSequence returns the key for a CSI or SS3 sequence without a modifier parameter.
func lookUpSequence(raw []byte) Key {
	return Key{Name: cmp.Or(namesBySuffix[string(raw[2:])], Unknown), Legacy: string(raw)}
}
