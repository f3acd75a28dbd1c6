package screen

import (
	"strings"
	"testing"
)

func TestEndProgramResetsModes(t *testing.T) {
	for output, expected := range map[string]string{
		"plain\r\n":                               "",
		"unfinished":                              "\r\n",
		"50%\r":                                   "\r\n",
		"\x1b[31mred\x1b[0m\r\n\x1b[K":            "",
		"\x1b[31mred\r\n":                         "\x1b[0m",
		"\x1b[?1049h\x1b[?25l\x1b=full":           "\x1b>\x1b[?1049l\x1b[?25h",
		"\x1b[?1049hfull\x1b[?1049l":              "",
		"\x1b[?1000;1006h\x1b[>1u\x1b(0":          "\x1b(B\x1b[?1006l\x1b[?1000l\x1b[<u",
		"one\r\ntwo\r\n\x1b[2Aone again\r\n":      "\n",
		"\r\n\r\nmenu\x1b[2A\r\x1b[J":             "",
		"50%\r\x1b[K":                             "",
		"\x1b[=5u":                                "\x1b[=0u",
		"\x1b[=1;2u\x1b[=1;3u":                    "",
		"\x1b[>1u\x1b[>3u\x1b[=5u\x1b[>7u\x1b[<u": "\x1b[<u\x1b[<u",
		"\x1b[=1u\x1b[?1049h\x1b[>1u":             "\x1b[<u\x1b[?1049l\x1b[=0u",
		"\x1b[>4;2m\x1b[>4;1f":                    "\x1b[>4f\x1b[>4m",
		"\x1b[>4;2m\x1b[>4;0m\x1b[?1r":            "",
		"\x1b]0;unterminated":                     "\x18",
		"text\x1b[H\x1b[2J":                       "",
	} {
		s := New(Terminal{})
		s.BeginProgram(NewProgram())
		for i := range len(output) {
			s.WriteOutput([]byte{output[i]})
		}
		s.buffer.Reset()
		if s.EndProgram(); s.buffer.String() != expected {
			t.Errorf("after %q: got %q, expected %q", output, s.buffer.String(), expected)
		}
	}
}

func TestScrollRegionIsNotReplayed(t *testing.T) {
	const region = "\x1b[1;24r"
	p := NewProgram()
	s := New(Terminal{})
	_, _ = p.Write([]byte(region))
	s.BeginProgram(p)
	if strings.Contains(s.buffer.String(), region) || !p.NeedsRedraw() {
		t.Errorf("BeginProgram wrote %q and NeedsRedraw() = %t, expected output without %q, and true", s.buffer.String(), p.NeedsRedraw(), region)
	}
}

func TestOnlyTrailingQueriesArePending(t *testing.T) {
	queries := []string{"\x1b[6n", "\x1b[6n", "\x1b[c", "\x1b[>0q", "\x1b[?u", "\x1b[?2026$p", "\x1b[14t", "\x1b]11;?\a", "\x1b]4;1;?\x1b\\", "\x1bP+q544e\x1b\\"}
	program := NewProgram()
	for _, b := range []byte("\x1b[5ntext" + strings.Join(queries, "\x1b[1m\x1b]0;why?\a\x1b[22t")) {
		_, _ = program.Write([]byte{b})
	}
	for _, expected := range []string{strings.Join(queries, ""), ""} {
		if actual := string(program.TakeQueries()); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func TestStateIsReplayedWithoutQueriesOrActions(t *testing.T) {
	for output, expected := range map[string]string{
		"\x1b]2;old\a\x1b]2;new\x1b\\":                 "\x1b]2;new\x1b\\",
		"\x1b[22t\x1b]2;vim\a\x1b[23;2t":               "",
		"\x1b]4;1;red\a\x1b]4;2;tan\a\x1b]4;1;blue\a":  "\x1b]4;2;tan\a\x1b]4;1;blue\a",
		"\x1b]11;red\a\x1b]111\a\x1b]11;?\x1b\\":       "\x1b]11;red\a\x1b]111\a",
		"\x1b[?5;2027h\x1b[?5l\x1b[?1048h\x1b)0":       "\x1b[?2027h\x1b[?5l\x1b)0",
		"\x1b[1mbold\x1b[22m\x1b[4mline\x1b[39m":       "\x1b[4m\x1b[39m",
		"\x1b[c\x1b[6n\x1b]52;c;eA==\a\x1b]9;notice\a": "",
	} {
		program := NewProgram()
		_, _ = program.Write([]byte(output))
		screen := New(Terminal{})
		screen.BeginProgram(program)
		if actual := screen.buffer.String(); actual != expected {
			t.Errorf("after %q: got %q, expected %q", output, actual, expected)
		}
	}
}

func TestModesAreReplayedAfterAttach(t *testing.T) {
	var firstOutput, secondOutput strings.Builder
	s := New(Terminal{Out: &firstOutput})
	s.SetDirectory("/a")
	p := NewProgram()
	s.BeginProgram(p)
	s.WriteOutput([]byte("\x1b[?1049h\x1b[>1u"))
	s.Detach()
	_, _ = p.Write([]byte("\x1b[?1000h"))
	s.PrintText("missed")
	s.Flush()
	s.Attach(Terminal{Out: &secondOutput})
	s.BeginProgram(p)
	s.Flush()
	if !strings.HasSuffix(firstOutput.String(), "\x1b[>1u\x1b[<u\x1b[?1049l") || !strings.HasSuffix(secondOutput.String(), "/a\amissed\r\n\x1b[?1049h\x1b[?1000h\x1b[>1u") {
		t.Errorf("the first terminal received %q and the second %q, expected the mode resets on the first, and the buffered output followed by the restored modes on the second", firstOutput.String(), secondOutput.String())
	}
}

func TestForwardThemeSendsOnlyPaletteAndCursorShape(t *testing.T) {
	const theme = "\x1b]4;1;rgb:ff/00/00\x1b\\\x1b]11;#000000\a\x1b[5 q"
	screen := New(Terminal{})
	screen.ForwardTheme([]byte("text\x1b]11;?\a\x1b]52;c;eA==\a" + theme + "\x1b[2J"))
	if actual := screen.buffer.String(); actual != theme {
		t.Errorf("got %q, expected %q", actual, theme)
	}
}

func FuzzProgram(f *testing.F) {
	f.Add([]byte("\x1b[?1049h\x1b[>4;2m\x1b[5 q\x1b[1;5r\x1b[31m"))
	f.Fuzz(func(t *testing.T, output []byte) {
		p := NewProgram()
		_, _ = p.Write(output)
		_, _ = p.Write([]byte(p.modes.formatReset()))
		if remainingReset := p.modes.formatReset(); remainingReset != "" {
			t.Errorf("after output %q and its reset, formatReset = %q, expected none", output, remainingReset)
		}
	})
}

// The output of PROMPT_COMMAND can be printed after the hint of the next line has appeared.
func TestPrintTextErasesHint(t *testing.T) {
	s := New(Terminal{Cols: 80, Rows: 24})
	s.BeginProgram(NewProgram())
	s.ShowHint("[Ctrl-B] Background")
	s.buffer.Reset()
	s.PrintText("text")
	if actual := s.buffer.String(); !strings.HasPrefix(actual, eraseRow) {
		t.Errorf("got %q, expected the hint to be erased first", actual)
	}
}
