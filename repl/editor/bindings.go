package editor

import (
	"iter"
	"strconv"
	"strings"
	"time"

	"cortex/tasks/shell/snapshot"
)

// NewKeymap returns the Keymap for the bindings that bash has listed. isVi selects vi mode.
func NewKeymap(bindings *snapshot.Bindings, isVi bool) Keymap {
	keymap := Keymap{isVi: isVi, tables: map[mode]bindingTable{}, sequenceTimeout: 500 * time.Millisecond}
	for mode := range defaultBindings {
		keymap.tables[mode] = newBindingTable(mode, bindings.Keymaps[string(mode)])
	}
	for line := range strings.Lines(bindings.Settings) {
		if value, isTimeout := strings.CutPrefix(line, "set keyseq-timeout "); isTimeout {
			milliseconds, _ := strconv.Atoi(strings.TrimSpace(value)) // 0 disables the timeout
			keymap.sequenceTimeout = time.Duration(milliseconds) * time.Millisecond
		}
	}
	return keymap
}

// newBindingTable returns the bindings of listings for mode, and bash's defaults if they have no function.
func newBindingTable(mode mode, listings snapshot.Keymap) bindingTable {
	table := bindingTable{map[string]binding{}, map[string]bool{}}
	for sequence, function := range parseListing(listings.Functions) {
		table.addBinding(sequence, newFunctionBinding(sequence, function))
	}
	for sequence, macro := range parseListing(listings.Macros) {
		table.addBinding(sequence, binding{text: unquoteValue(macro), isMacro: true})
	}
	// Older versions of bash also list commands of other keymaps, and of keys that have been rebound.
	for sequence, command := range parseListing(listings.Commands) {
		if _, isBound := table.bindings[sequence]; !isBound {
			table.addBinding(sequence, binding{text: unquoteValue(command)})
		}
	}
	if listings.Functions == "" {
		table.addDefaults(defaultBindings[mode])
	}
	table.addDefaults(extraBindings[mode])
	return table
}

// newFunctionBinding returns the zero binding for self-insert on a single byte other than
// tab: text is inserted by default, and a control character only by quoted-insert.
func newFunctionBinding(sequence, function string) binding {
	if function == "self-insert" && len(sequence) == 1 && sequence != "\t" {
		return binding{}
	}
	return binding{function: function}
}

// parseListing yields the key sequence and the value of each binding in the output of `bind`.
func parseListing(listing string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(listing) {
			if sequence, value := splitBinding(strings.TrimRight(line, "\r\n")); sequence != "" && !yield(sequence, value) {
				return
			}
		}
	}
}

// splitBinding parses `"SEQUENCE": VALUE`, or returns empty strings. In `bind -X`, bash 5.3 omits the colon.
func splitBinding(line string) (sequence, value string) {
	if !strings.HasPrefix(line, `"`) {
		return "", ""
	}
	end := 1
	for end < len(line) && line[end] != '"' {
		if line[end] == '\\' {
			end++
		}
		end++
	}
	if end >= len(line) {
		return "", ""
	}
	// readline 8.0 to 8.2 append \000 to a sequence that is a prefix of other bindings.
	sequence = unescapeBinding(strings.TrimSuffix(line[1:end], `\000`), true)
	return sequence, strings.TrimLeft(line[end+1:], ": ")
}

func unquoteValue(quotedValue string) string {
	return unescapeBinding(strings.TrimSuffix(strings.TrimPrefix(quotedValue, `"`), `"`), false)
}

// unescapeBinding decodes readline's backslash escapes in escapedText. \M- denotes an ESC
// prefix if isKeySequence is set, and otherwise the high bit.
func unescapeBinding(escapedText string, isKeySequence bool) string {
	var output []byte
	for escapedText != "" {
		rest, hasMeta := strings.CutPrefix(escapedText, `\M-`)
		if hasMeta && isKeySequence {
			output = append(output, esc...)
			escapedText = rest
			continue
		}
		rest, hasControl := strings.CutPrefix(rest, `\C-`)
		if rest == "" {
			break
		}
		b, length := unescapeByte(rest)
		if hasControl && b == '?' {
			b = 0x7f
		} else if hasControl {
			b &= 0x1f
		}
		if hasMeta {
			b |= 0x80
		}
		output = append(output, b)
		escapedText = rest[length:]
	}
	return string(output)
}

// unescapeByte decodes the start of escapedText: \e, an octal escape, or a byte with an optional backslash.
func unescapeByte(escapedText string) (b byte, length int) {
	switch {
	case escapedText[0] != '\\' || len(escapedText) == 1:
		return escapedText[0], 1
	case escapedText[1] == 'e':
		return esc[0], 2
	case len(escapedText) >= 4 && strings.Trim(escapedText[1:4], "01234567") == "":
		octal, _ := strconv.ParseUint(escapedText[1:4], 8, 8)
		return byte(octal), 4
	}
	return escapedText[1], 2
}
