package screen

import (
	"bytes"
	"slices"
	"strings"

	"cortex/tasks/sanitize"
	"cortex/widgets/styled"
)

// A Program tracks the terminal state that one task's output sets, so that the state can be
// reset when the task moves to the background and replayed when it returns to the foreground.
type Program struct {
	scanner        sanitize.Scanner
	modes          modeTracker
	pendingQueries []string // not sent to a terminal and not followed by text, oldest first
	isMidLine      bool     // the cursor's row contains text
	followsCR      bool     // the last text ended in a carriage return
	rowsAboveEnd   int      // the distance from the cursor to the last row of output
}

// maxPendingQueries suffices to query a palette of 256 colors. Older queries are discarded.
const maxPendingQueries = 300

// NewProgram returns a Program in the terminal's default state.
func NewProgram() *Program { return &Program{modes: newModeTracker()} }

// IsFullScreen reports whether the program uses the alternate screen.
func (p *Program) IsFullScreen() bool { return p.modes.isAlternateScreen() }

// NeedsRedraw reports whether the program has state that cannot be replayed: the
// contents of the alternate screen, or a scroll region.
func (p *Program) NeedsRedraw() bool {
	return p.IsFullScreen() || p.modes.settings[resetScrollRegion] != ""
}

// FormatModeReset returns the sequences with which EndProgram would change the terminal's state.
func (p *Program) FormatModeReset() string {
	if p.modes.style == (sanitize.SGRState{}) { // as after SGR 39, which restores the default color
		return strings.Replace(p.modes.formatReset(), resetStyle, "", 1)
	}
	return p.modes.formatReset()
}

// Write tracks a chunk of output that is not sent to the terminal. It returns no error.
func (p *Program) Write(chunk []byte) (int, error) {
	p.trackOutput(chunk, false)
	return len(chunk), nil
}

// TakeQueries removes and returns the terminal queries at the end of the output that
// was passed to Write. A program that printed text after a query no longer waits for it.
func (p *Program) TakeQueries() []byte {
	queries := strings.Join(p.pendingQueries, "")
	p.pendingQueries = nil
	return []byte(queries)
}

// isQuery reports whether the terminal replies to sequence.
func isQuery(sequence sanitize.Sequence) bool {
	switch sequence.Kind {
	case sanitize.CSI:
		return isCSIQuery(sequence)
	case sanitize.OSC: // a color or the clipboard
		_, payload := sequence.ParseOSC()
		return strings.HasSuffix(";"+payload, ";?")
	case sanitize.ControlString: // a setting, a terminfo capability or kitty graphics support
		body := string(sequence.Raw[1:])
		graphicsOptions, isGraphics := strings.CutPrefix(body, "_G")
		return strings.HasPrefix(body, "P$q") || strings.HasPrefix(body, "P+q") ||
			isGraphics && strings.Contains(","+graphicsOptions, ",a=q")
	}
	return false
}

func isCSIQuery(sequence sanitize.Sequence) bool {
	firstParam := sequence.Param(0, 0)
	switch sequence.Command() {
	case "n": // device status or cursor position
		return firstParam == 5 || firstParam == 6
	case "?n", "?m", "$p", "?$p": // a private status, a key modifier option or a mode
		return len(sequence.Params) == 1
	case "c", ">c", "=c", ">q", "?u": // device attributes, version or keyboard flags
		return firstParam == 0
	case "t": // window state, size or title
		return slices.Contains([]int{11, 13, 14, 15, 16, 18, 19, 20, 21}, firstParam)
	case "?S": // the value or the maximum of a graphics attribute
		return sequence.Param(1, 0) == 1 || sequence.Param(1, 0) == 4
	}
	return false
}

// trackOutput updates the state from chunk. Queries become pending unless isDisplayed is set.
func (p *Program) trackOutput(chunk []byte, isDisplayed bool) {
	p.scanner.Scan(chunk, p.trackText, func(sequence sanitize.Sequence) {
		switch {
		case isQuery(sequence):
			if !isDisplayed {
				p.pendingQueries = appendWithLimit(p.pendingQueries, string(sequence.Raw), maxPendingQueries)
			}
		case sequence.Kind == sanitize.CSI:
			p.modes.trackCSI(sequence)
			p.trackCursor(sequence)
		case sequence.Kind == sanitize.OSC:
			p.modes.trackOSC(sequence)
		case sequence.Kind == sanitize.Escape:
			p.modes.trackEscape(sequence)
			if sequence.Command() == "c" { // full reset
				p.resetCursor()
			}
		}
	})
}

func (p *Program) trackText(text []byte) {
	p.pendingQueries = nil
	if p.IsFullScreen() {
		return
	}
	if p.rowsAboveEnd > 0 {
		p.rowsAboveEnd = max(p.rowsAboveEnd-bytes.Count(text, []byte("\n")), 0)
	}
	p.followsCR = bytes.HasSuffix(text, []byte("\r"))
	text = bytes.TrimRight(text, "\r\a\x0f")
	if len(text) > 0 {
		p.isMidLine = text[len(text)-1] != '\n'
	}
}

// trackCursor applies a CSI sequence that moves the cursor or erases text on the main screen.
func (p *Program) trackCursor(sequence sanitize.Sequence) {
	if sequence.Cmd.Prefix() == '>' || p.IsFullScreen() {
		return
	}
	switch sequence.Cmd.Final() {
	case 'A', 'F':
		p.rowsAboveEnd += max(sequence.Param(0, 1), 1)
	case 'B', 'E':
		p.rowsAboveEnd = max(p.rowsAboveEnd-max(sequence.Param(0, 1), 1), 0)
	case 'J': // erases the rows below the cursor, as fzf does on exit
		p.isMidLine = p.isMidLine && !p.followsCR
		p.rowsAboveEnd = 0
	case 'K':
		p.isMidLine = p.isMidLine && (!p.followsCR || p.rowsAboveEnd > 0)
	case 'H', 'f':
		p.isMidLine = sequence.Param(0, 1) != 1 || sequence.Param(1, 1) != 1
		p.rowsAboveEnd = 0
	}
}

func (p *Program) resetCursor() {
	p.isMidLine = false
	p.rowsAboveEnd = 0
}

// BeginProgram erases the frame and replays the modes of program, whose output then starts at column 0.
func (s *Screen) BeginProgram(program *Program) {
	s.EraseFrame()
	s.EndProgram()
	s.buffer.setBracketedPaste(false)
	s.program = program
	program.resetCursor()
	s.buffer.WriteString(program.modes.formatReplay())
}

// WriteOutput displays a chunk of the current program's output. It requires BeginProgram.
func (s *Screen) WriteOutput(chunk []byte) {
	if len(chunk) > 0 {
		s.ShowHint("")
		s.program.trackOutput(chunk, true)
		s.buffer.Write(chunk)
	}
}

// ShowHint displays text below the program's output, provided that the cursor is on an
// empty last row, where the hint can be erased again. Empty text erases the hint.
func (s *Screen) ShowHint(text string) {
	p := s.program
	if s.Dumb || len(text) >= s.Cols || p.isMidLine || p.rowsAboveEnd > 0 || p.IsFullScreen() || p.scanner.IsMidSequence() {
		text = ""
	}
	if text == s.hint {
		return
	}
	s.hint = text
	if !s.NoColor && p.modes.settings[resetStyle] == "" {
		text = styled.Dim.Render(text)
	}
	s.buffer.WriteString(eraseRow + text + "\r")
}

// EndProgram resets the modes of the current program, if any, and moves the cursor to an empty row.
func (s *Screen) EndProgram() {
	p := s.program
	if p == nil {
		return
	}
	s.ShowHint("")
	if p.scanner.IsMidSequence() {
		s.buffer.writeControl("\x18") // CAN aborts the sequence, which would otherwise consume the prompt
	}
	s.buffer.WriteString(p.modes.formatReset() + strings.Repeat("\n", min(p.rowsAboveEnd, s.Rows)))
	if p.isMidLine {
		s.buffer.WriteString("\r\n")
	}
	s.program = nil
	s.title = ""
}
