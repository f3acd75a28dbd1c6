package repl

import (
	"strings"

	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/shell"
	"cortex/widgets/styled"
)

// A prefixCache provides the prefixes of the input's lines: the prompt and the continuation prompt.
// It parses PS1 and PS2 only when they change.
type prefixCache struct {
	ps2          shell.Continuation // the latest expansion
	newlineCount int                // the number of newlines in the text of the last requestPS2 call
	source       prefixSource       // the state from which frame was built
	frame        screen.Frame
}

// A prefixSource is the state on which the prefixes depend.
type prefixSource struct {
	mode   string
	ps1    string
	hasPS1 bool
	ps2    shell.Continuation
	cols   int
}

// requestPS2 expands PS2 asynchronously if text has gained a line since the last call. As in
// bash, PS2 is not expanded at other times, since it may have side effects.
func (c *prefixCache) requestPS2(text string, source promptShell, async asyncQueue) {
	newlineCount := strings.Count(text, "\n")
	if newlineCount > c.newlineCount {
		assignAsync(async, &c.ps2, source.ExpandContinuation)
	}
	c.newlineCount = newlineCount
}

// getFrame returns a frame that has only mode's prefixes. It also reports view.Dir to the terminal.
func (c *prefixCache) getFrame(mode string, view shell.View, s *screen.Screen) screen.Frame {
	s.SetDirectory(view.Dir)
	if source := (prefixSource{mode, view.Prompt, view.HasPrompt, c.ps2, s.Cols}); source != c.source {
		c.source = source
		c.frame = source.buildFrame()
	}
	return c.frame
}

// buildFrame returns the default prefixes, or in sh the user's PS1 and the last row of their PS2, if set.
func (s prefixSource) buildFrame() screen.Frame {
	space := styled.Span{Text: " "}
	frame := screen.Frame{
		Prompt:       screen.NewPrompt(append(styled.Prompt.FormatLine(s.mode+">"), space)),
		Continuation: append(styled.Dim.FormatLine(strings.Repeat(".", len(s.mode)+1)), space),
	}
	if s.mode == tasks.Shell && s.hasPS1 {
		frame.Prompt = screen.ParsePrompt(s.ps1, s.cols)
	}
	if s.mode == tasks.Shell && s.ps2.IsCustom {
		rows := screen.ParsePrompt(s.ps2.Text, s.cols).Rows
		frame.Continuation = rows[len(rows)-1]
	}
	return frame
}
