package screen

import (
	"strings"
	"testing"

	"charm.land/cvt"

	"cortex/tasks/testseed"
	"cortex/widgets/styled"
)

func TestParsePrompt(t *testing.T) {
	for ps1, expected := range map[string]string{
		"":                                   "",
		"~\x1b[500C\x1b[4D12:00\r\n$ ":       "~      12:00\n$ ",
		"       12:00\r日本\n\x1b[8G12:00\r$ ": "日本   12:00\n$ ",
		"%           \r\x1b[Ka\tb\ne\u0301":  "a       b\ne\u0301",
		"\x01\x1b]0;me: ~\a\x02\x01\x1b[01;32m\x02me\x01\x1b[00m\x02$ ":       "me: ~|\x1b[32;1mme\x1b[0m$ ",
		"\n\x1b[1;38;5;208ma\nb\x1b[22;48;2;1;2;3mc\x1b(B\x1b[m\x1b[K> ":      "\n\x1b[38;5;208;1ma\x1b[0m\n\x1b[38;5;208;1mb\x1b[0m\x1b[38;5;208;48;2;1;2;3mc\x1b[0m> ",
		"a\x1b[2J\x1b[6n\a\u009b\x1b]52;c;eA==\a\x1b]0;open":                  "a␛[6n␇\ufffd␛]0;open",
		"\x01\x1b[6n\x1b[?1049h\x1bktitle\x1b\\\x02m\xfcller\x9b":             "m\xfcller\ufffd",
		"\x01\x1b[s\x1b[70C12:00\x1b[u\x02\x1b]8;;file:///\x1b\\a\x1b]8;;\a ": "\x1b]8;;file:///\x1b\\a\x1b]8;;\x1b\\ ",
		"\x1b]8;id=1;x:\u009b\aa\nb":                                          "\x1b]8;id=1;x:\ufffd\x1b\\a\x1b]8;;\x1b\\\n\x1b]8;id=1;x:\ufffd\x1b\\b\x1b]8;;\x1b\\",
	} {
		prompt := ParsePrompt(ps1, 12)
		var rows []string
		for _, row := range prompt.Rows {
			rows = append(rows, row.Render(true))
		}
		if actual := strings.TrimPrefix(prompt.Title+"|"+strings.Join(rows, "\n"), "|"); actual != expected {
			t.Errorf("%q: got %q, expected %q", ps1, actual, expected)
		}
	}
}

// captureScreen returns the text of terminal, with ‸ in the cell of the cursor.
func captureScreen(terminal *cvt.Emulator) string {
	_, _ = terminal.WriteString("\x1b7‸\x1b8") // the emulator's WriteString returns no error
	var rows []string
	for row := range strings.SplitSeq(terminal.String(), "\n") {
		rows = append(rows, strings.TrimRight(row, " "))
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n")
}

func TestDrawMultilineFrame(t *testing.T) {
	terminal := cvt.NewEmulator(12, 10)
	s := New(Terminal{Out: terminal, Cols: 12, Rows: 10})
	f := Frame{
		Prompt: ParsePrompt("\x1b[32ma long first row\n$ ", 80), Continuation: styled.NewPlainLine("> "), TextBeforeCursor: "a\x1b\nec", Suggestion: "ho and the rest",
		FooterLines: []styled.Line{styled.Failure.FormatLine("a status line\x1b[2J")},
	}
	s.DrawFrame(f)
	s.Flush()
	if actual := captureScreen(terminal); actual != "a long first\n row\n$ a␛\n> ec‸o and…\na status l…" {
		t.Errorf("screen after DrawFrame:\n%s\nexpected the wrapped prompt, the input with the cursor, and the truncated status line", actual)
	}
	s.CommitFrame(f, f.TextBeforeCursor)
	s.Flush()
	if actual := captureScreen(terminal); actual != "a long first\n row\n$ a␛\n> ec\n‸" {
		t.Errorf("screen after CommitFrame:\n%s\nexpected the prompt and the committed text, with the cursor on the next row", actual)
	}
}

func TestIncrementalDrawMatchesFullDraw(t *testing.T) {
	random := testseed.NewRand(t)
	fragments := []string{"a", "word ", "日本", "\n", "\t", "\x1b[31m", "\x01"}
	generateText := func() (s string) {
		for range random.IntN(5) {
			s += fragments[random.IntN(len(fragments))]
		}
		return s
	}
	caseCount := 500
	if testing.Short() {
		caseCount = 20
	}
	for range caseCount {
		cols := 1 + random.IntN(12)
		rows := 1 + random.IntN(6)
		incrementalTerminal := cvt.NewEmulator(cols, rows)
		fullTerminal := cvt.NewEmulator(cols, rows)
		s := New(Terminal{Out: incrementalTerminal, Cols: cols, Rows: rows})
		dumbScreen := New(Terminal{Cols: cols, Rows: rows, Dumb: true})
		var f Frame
		for range 4 {
			f = Frame{ParsePrompt(generateText(), 20), styled.NewPlainLine(generateText()), f.TextBeforeCursor + generateText(), generateText(), generateText(), []styled.Line{styled.Dim.FormatLine(generateText())}}
			s.DrawFrame(f)
			dumbScreen.DrawFrame(f)
		}
		s.Flush()
		s.Attach(Terminal{Out: fullTerminal, Cols: cols, Rows: rows})
		s.DrawFrame(f)
		s.Flush()
		expected := captureScreen(fullTerminal)
		if actual := captureScreen(incrementalTerminal); actual != expected {
			t.Fatalf("%#v at %dx%d: got\n%s\nexpected\n%s", f, cols, rows, actual, expected)
		}
		dumbScreen.CommitFrame(f, f.TextBeforeCursor)
		if strings.Contains(dumbScreen.buffer.String(), "\x1b") {
			t.Fatalf("CommitFrame wrote %q to a dumb terminal, expected no escape sequence", dumbScreen.buffer.String())
		}
	}
}

func TestUnchangedFrameWritesNothing(t *testing.T) {
	var output strings.Builder
	s := New(Terminal{Out: &output})
	frame := Frame{TextBeforeCursor: "git", FooterLines: []styled.Line{styled.Dim.FormatLine("日本語"), styled.NewPlainLine("sh")}}
	s.DrawFrame(frame)
	s.Flush()
	if !strings.Contains(output.String(), "\x1b[?7l"+styled.Dim.Render("日本語")+"\x1b[?7h") {
		t.Errorf("a footer row with wide characters is drawn with automatic wrapping: %q", output.String())
	}
	output.Reset()
	s.DrawFrame(frame)
	s.Flush()
	if output.Len() > 0 {
		t.Errorf("the second DrawFrame wrote %q, expected nothing", output.String())
	}
}
