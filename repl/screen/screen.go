// Package screen renders the prompt and program output. It buffers all output
// until Flush, which sends it to the terminal in one write.
package screen

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"cortex/tasks/sanitize"
	"cortex/widgets/styled"
)

const (
	eraseRow = "\r" + ansi.EraseLineRight
	// eraseBelow erases the first row separately, because tmux moves the screen's
	// contents to the scrollback when they are erased from the top-left corner.
	eraseBelow = eraseRow + "\x1b[C" + ansi.EraseScreenBelow + "\r"
)

// A Terminal describes the output device of a Screen. It must be in raw mode.
type Terminal struct {
	Out        io.Writer
	Cols, Rows int  // 80 by 24 if either is 0
	Dumb       bool // supports no escape sequences
	NoColor    bool
}

// An outputBuffer collects the bytes for the next Flush.
type outputBuffer struct {
	bytes.Buffer
	isDumb           bool
	isBracketedPaste bool
}

// writeControl appends sequence, unless the terminal is dumb.
func (b *outputBuffer) writeControl(sequence string) {
	if !b.isDumb {
		b.WriteString(sequence)
	}
}

// writeLines appends lines with CRLF line endings, including a final one.
func (b *outputBuffer) writeLines(lines string) {
	b.WriteString(strings.ReplaceAll(strings.TrimSuffix(lines, "\n")+"\n", "\n", "\r\n"))
}

func (b *outputBuffer) setBracketedPaste(isEnabled bool) {
	if isEnabled != b.isBracketedPaste {
		b.writeControl(formatPrivateMode(ansi.ModeBracketedPaste.Mode(), isEnabled))
	}
	b.isBracketedPaste = isEnabled
}

// A Screen tracks the state of a terminal. Callers may read the Terminal fields;
// only Resize and Attach may change them.
type Screen struct {
	Terminal

	buffer        *outputBuffer
	renderer      frameRenderer
	program       *Program // nil outside BeginProgram and EndProgram
	hint          string
	directory     string
	title         string
	detachedLines []string // the last arguments of PrintText since Detach
}

// New returns a Screen that is attached to terminal.
func New(terminal Terminal) *Screen {
	s := &Screen{}
	s.Attach(terminal)
	return s
}

// Attach resets the screen for terminal, and sends it the working directory and the
// lines that were printed while detached. The next DrawFrame draws a complete frame.
func (s *Screen) Attach(terminal Terminal) {
	previousScreen := *s
	terminal.NoColor = terminal.NoColor || terminal.Dumb
	buffer := &outputBuffer{isDumb: terminal.Dumb}
	*s = Screen{Terminal: terminal, buffer: buffer, renderer: frameRenderer{out: buffer}}
	s.Resize(terminal.Cols, terminal.Rows)
	if terminal.Out != nil {
		buffer.writeControl(eraseBelow) // the client's prompt, or a frame from before it was suspended
	}
	s.SetDirectory(previousScreen.directory)
	for _, lines := range previousScreen.detachedLines {
		s.PrintText(lines)
	}
}

// Detach restores the terminal's modes and flushes. The terminal receives no further output.
func (s *Screen) Detach() {
	s.EraseFrame()
	s.EndProgram()
	s.buffer.setBracketedPaste(false)
	s.Flush()
	s.Out = io.Discard
}

// Resize sets the terminal's size, and erases the frame if the size has changed.
func (s *Screen) Resize(cols, rows int) {
	if cols <= 0 || rows <= 0 {
		s.Resize(80, 24)
	} else if cols != s.Cols || rows != s.Rows {
		s.Cols = cols
		s.Rows = rows
		s.EraseFrame()
	}
}

// Flush writes the buffered output to the terminal.
func (s *Screen) Flush() {
	_, _ = s.buffer.WriteTo(s.Out) // the key reader reports a closed terminal
	s.buffer.Reset()
}

// PrintText replaces the frame with lines, which it does not escape. The next frame is drawn below them.
func (s *Screen) PrintText(lines string) {
	if s.Out == io.Discard {
		s.detachedLines = appendWithLimit(s.detachedLines, lines, s.Rows)
		return
	}
	if s.hint != "" {
		s.ShowHint("")
	}
	s.EraseFrame()
	s.buffer.writeLines(lines)
}

// appendWithLimit appends element, and removes the oldest elements in excess of maxLength.
func appendWithLimit[T any](elements []T, element T, maxLength int) []T {
	return append(elements[max(len(elements)+1-maxLength, 0):], element)
}

// PrintLines is PrintText for styled text, which it escapes.
func (s *Screen) PrintLines(lines ...styled.Line) {
	for _, line := range lines {
		s.PrintText(line.Render(!s.NoColor))
	}
}

// StyleResetSequence returns the SGR reset sequence, or "" for a dumb terminal.
func (s *Screen) StyleResetSequence() string {
	if s.Dumb {
		return ""
	}
	return resetStyle
}

// RingBell sends BEL.
func (s *Screen) RingBell() { s.buffer.WriteByte(ansi.BEL) }

// Clear erases the whole screen and moves the cursor to the top-left corner.
func (s *Screen) Clear() {
	s.EraseFrame()
	s.buffer.writeControl(ansi.CursorHomePosition + ansi.EraseEntireScreen)
}

// SetDirectory reports the working directory to the terminal (OSC 7), if it has changed.
func (s *Screen) SetDirectory(directory string) {
	if directory != s.directory {
		s.directory = directory
		host, _ := os.Hostname() // an empty host denotes the local machine
		s.buffer.writeControl(ansi.NotifyWorkingDirectory(host, directory))
	}
}

// SetTitle sets the window title, unless title is empty.
func (s *Screen) SetTitle(title string) {
	if title != s.title && title != "" {
		s.buffer.writeControl("\x1b]0;" + styled.NewPlainLine(title).String() + "\a")
	}
	s.title = title
}

// ForwardTheme sends only those sequences in output that set the palette or the cursor shape.
func (s *Screen) ForwardTheme(output []byte) {
	new(sanitize.Scanner).Scan(output, func([]byte) {}, func(sequence sanitize.Sequence) {
		if setsPalette(sequence) || setsCursorShape(sequence) {
			s.buffer.writeControl(string(sequence.Raw))
		}
	})
}

// setsPalette reports whether sequence sets an indexed, foreground, background or cursor
// color. It is false for a query, whose payload contains "?".
func setsPalette(sequence sanitize.Sequence) bool {
	isColorSyntax := func(r rune) bool {
		return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_:;/#", r))
	}
	command, payload := sequence.ParseOSC()
	isColorCommand := command == 4 || command >= 10 && command <= 12
	return isColorCommand && payload != "" && strings.TrimFunc(payload, isColorSyntax) == ""
}

func setsCursorShape(sequence sanitize.Sequence) bool {
	return sequence.Kind == sanitize.CSI && sequence.Command() == " q"
}

// MarkCommandEnd reports the end of a command's output and its exit status to the terminal (OSC 133).
func (s *Screen) MarkCommandEnd(status int) {
	s.buffer.writeControl(ansi.FinalTermCmdFinished(strconv.Itoa(status)))
}
