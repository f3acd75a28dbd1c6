package styled

import (
	"slices"
	"testing"

	"cortex/tasks/sanitize"
)

// applySequences returns the style after one SGR sequence for each element of parameterLists.
func applySequences(parameterLists ...string) Style {
	var state sanitize.SGRState
	for _, parameters := range parameterLists {
		state = state.Apply(sanitize.DecodeSequence([]byte("\x1b[" + parameters + "m")).Params)
	}
	return NewSGRStyle(state)
}

func TestStyleRender(t *testing.T) {
	t.Setenv("NO_COLOR", "1") // the attached client's environment decides, not the session's
	for name, test := range map[string]struct {
		style    Style
		expected string
	}{
		"default":            {Style{}, "x"},
		"predefined":         {Prompt, "\x1b[36;1mx\x1b[0m"},
		"color names":        {ParseStyle("fg:ansired bg:blue bold"), "\x1b[31;44;1mx\x1b[0m"},
		"RGB":                {ParseStyle("#010203 bg:#ff0000"), "\x1b[38;2;1;2;3;48;2;255;0;0mx\x1b[0m"},
		"unknown word":       {ParseStyle("class:toolbar"), "x"},
		"SGR accumulates":    {applySequences("1", "38;5;208"), "\x1b[38;5;208;1mx\x1b[0m"},
		"SGR clears effects": {applySequences("1;4;31", "22;39"), "\x1b[4mx\x1b[0m"},
		"SGR resets":         {applySequences("31", ""), "x"},
		"SGR bright colors":  {applySequences("97;100"), "\x1b[97;100mx\x1b[0m"},
		"SGR subparameters":  {applySequences("38:2::1:2:3;4:3;58;5;1"), "\x1b[38;2;1;2;3;4mx\x1b[0m"},
		"SGR no underline":   {applySequences("4;1", "4:0"), "\x1b[1mx\x1b[0m"},
		"malformed SGR":      {applySequences("38;2;1"), "x"},
	} {
		if actual := test.style.Render("x"); actual != test.expected {
			t.Errorf("%s: Render = %q, expected %q", name, actual, test.expected)
		}
	}
}

func TestMeasureWidth(t *testing.T) {
	for text, expected := range map[string]int{
		"": 0, "abc": 3, "日本": 4, "e\u0301": 1, "👍🏽": 2, "👩‍👩‍👧": 2, "a\tb\n": 4, "\x1b[31m": 5, "m\xfcller": 6, "日\xe6": 3,
		"कि": 2, "स्ते": 2, "น้ำ": 2, "\u1112\u1161\u11ab": 2,
	} {
		if actual := MeasureWidth(text); actual != expected {
			t.Errorf("MeasureWidth(%q) = %d, expected %d", text, actual, expected)
		}
	}
}

func TestTruncateEscapesAndPreservesGraphemes(t *testing.T) {
	line := slices.Concat(NewPlainLine("\a\x7f"), Bold.FormatLine("日本"))
	for maxWidth, expected := range []string{"", "…", "␇…", "␇\ufffd…", "␇\ufffd…", "␇\ufffd日…", "␇\ufffd日本"} {
		truncatedLine, width := line.Truncate(maxWidth)
		if truncatedLine.String() != expected || width != MeasureWidth(expected) {
			t.Errorf("Truncate(%d) = %q with width %d, expected %q", maxWidth, truncatedLine, width, expected)
		}
	}
}
