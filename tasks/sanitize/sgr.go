package sanitize

import (
	"cmp"
	"image/color"
	"strconv"

	"github.com/charmbracelet/x/ansi"
)

// An SGRState accumulates the SGR sequences that a program has printed, so that its
// text can be redrawn in the same style.
type SGRState struct {
	effects                uint16      // bit n is set for SGR parameter n
	foreground, background color.Color // nil is the terminal's default
}

// clearedEffects maps an SGR parameter to the bits of SGRState.effects that it clears.
var clearedEffects = map[int]uint16{
	22: 1<<1 | 1<<2, 23: 1 << 3, 24: 1 << 4, 25: 1<<5 | 1<<6, 27: 1 << 7, 28: 1 << 8, 29: 1 << 9,
}

// Apply returns the state after an SGR sequence with params. Empty params reset it.
func (s SGRState) Apply(params ansi.Params) SGRState {
	if len(params) == 0 {
		return SGRState{}
	}
	for len(params) > 0 {
		params = params[s.applyParams(params):]
	}
	return s
}

// applyParams applies the first attribute in params and returns the number of
// parameters that it consumed. A malformed extended color consumes all of params.
func (s *SGRState) applyParams(params ansi.Params) (count int) {
	count = 1
	for count < len(params) && params[count-1].HasMore() {
		count++
	}
	switch code := params[0].Param(0); {
	case code == 0:
		*s = SGRState{}
	case code == 4 && count > 1 && params[1].Param(0) == 0: // 4:0 is "no underline"
		s.effects &^= 1 << 4
	case code <= 9:
		s.effects |= 1 << code
	case code == 38:
		return readExtendedColor(params, &s.foreground)
	case code == 48:
		return readExtendedColor(params, &s.background)
	case code == 58: // the underline color is not tracked
		return readExtendedColor(params, new(color.Color))
	case code == 39:
		s.foreground = nil
	case code == 49:
		s.background = nil
	case code >= 30 && code <= 37, code >= 90 && code <= 97:
		s.foreground = ansi.BasicColor(code%10 + code/90*8)
	case code >= 40 && code <= 47, code >= 100 && code <= 107:
		s.background = ansi.BasicColor(code%10 + code/100*8)
	default:
		s.effects &^= clearedEffects[code]
	}
	return count
}

func readExtendedColor(params ansi.Params, target *color.Color) (count int) {
	return cmp.Or(ansi.ReadStyleColor(params, target), len(params))
}

// FormatSequence returns the sequence that sets s after the default state, or "" if s is that state.
func (s SGRState) FormatSequence() string {
	if s == (SGRState{}) {
		return ""
	}
	var style ansi.Style
	if s.foreground != nil {
		style = style.ForegroundColor(s.foreground)
	}
	if s.background != nil {
		style = style.BackgroundColor(s.background)
	}
	for code := 1; code <= 9; code++ {
		if s.effects&(1<<code) != 0 {
			style = append(style, strconv.Itoa(code))
		}
	}
	return style.String()
}
