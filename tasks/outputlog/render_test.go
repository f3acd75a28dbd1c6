package outputlog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cortex/tasks/sanitize"
)

func TestFindLastLines(t *testing.T) {
	log := New()
	defer log.Discard()
	for i := range 50_000 {
		_, _ = fmt.Fprintf(log, "line %d\r\n", i)
	}
	if start, _ := log.FindLastLines(log.Size(), 20); log.Size()-start > 16<<10 {
		t.Errorf("20 short lines start %d bytes before the end, expected at most 16 KiB", log.Size()-start)
	}
	_, _ = fmt.Fprint(log, strings.Repeat("frame\r\n\x1b[A\x1b[J", 10_000), "partial")
	var text strings.Builder
	start, skipCount := log.FindLastLines(log.Size(), 3)
	renderer := sanitize.NewRenderer(&LineFilter{Out: &text, SkipCount: skipCount}, false)
	_, _ = log.Render(renderer, start, log.Size())
	_ = renderer.Close()
	if expected := "line 49998\nline 49999\npartial"; text.String() != expected {
		t.Errorf("got %q, expected %q", text.String(), expected)
	}
}

func TestRenderLastLinesUsesRecordedSizes(t *testing.T) {
	log := New()
	log.SetTerminalSize(4, 24)
	_, _ = fmt.Fprint(log, "a\r\n123456\r\n\x1b[2A\x1b[Jb\r\n")
	log.SetTerminalSize(80, 24)
	_, _ = fmt.Fprint(log, "123456\r\n\x1b[A\x1b[Jc\r\n")
	if actual := log.RenderLastLines(0, 5); !slices.Equal(actual, []string{"a", "b", "c"}) {
		t.Errorf("got %q, expected a, b and c", actual)
	}
}

func TestRenderLastLinesReadsOnlyTheEndOfALongLine(t *testing.T) {
	log := New()
	defer log.Discard()
	_, _ = fmt.Fprint(log, strings.Repeat("x", 1<<20), "end")
	if lines := log.RenderLastLines(0, 1); len(lines) != 1 || len(lines[0]) > 8<<10 || !strings.HasSuffix(lines[0], "xend") {
		t.Errorf("got %.20q, expected the last 8 KiB of the line at most", lines)
	}
}

func TestRenderLastLinesHasNoBidiControls(t *testing.T) {
	log := New()
	_, _ = log.Write([]byte("safe\u202eabc\u2066\r\n"))
	if actual := log.RenderLastLines(0, 1); !slices.Equal(actual, []string{"safe abc "}) {
		t.Errorf("RenderLastLines = %q, expected spaces in place of the controls", actual)
	}
}
