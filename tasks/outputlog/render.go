package outputlog

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"cortex/tasks/sanitize"
)

// A terminalSize applies to the output from offset.
type terminalSize struct {
	offset                int64
	columnCount, rowCount int
}

// SetTerminalSize records the size of the terminal for which the following output is written.
func (l *Log) SetTerminalSize(columnCount, rowCount int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if count := len(l.terminalSizes); count == 0 || l.terminalSizes[count-1].columnCount != columnCount || l.terminalSizes[count-1].rowCount != rowCount {
		l.terminalSizes = append(l.terminalSizes, terminalSize{l.size, columnCount, rowCount})
	}
}

// Render is Copy to renderer, which it resizes as the terminal was.
func (l *Log) Render(renderer *sanitize.Renderer, offset, end int64) (_ int64, err error) {
	l.mu.Lock()
	sizes := slices.Clip(l.terminalSizes)
	l.mu.Unlock()
	for i, size := range sizes {
		if i > 0 { // the first size also applies to earlier output
			if offset, err = l.Copy(renderer, offset, min(size.offset, end)); err != nil {
				return offset, err
			}
		}
		renderer.Resize(size.columnCount, size.rowCount)
	}
	return l.Copy(renderer, offset, end)
}

// A LineFilter passes to Out what follows the first SkipCount lines.
type LineFilter struct {
	Out       io.Writer
	SkipCount int
}

func (f *LineFilter) Write(text []byte) (int, error) {
	length := len(text)
	for f.SkipCount > 0 {
		var hasNewline bool
		if _, text, hasNewline = bytes.Cut(text, []byte("\n")); !hasNewline {
			return length, nil
		}
		f.SkipCount--
	}
	_, err := f.Out.Write(text)
	return length, err
}

// A lineCounter counts the lines written to it.
type lineCounter struct {
	newlineCount int
	isMidLine    bool
}

func (c *lineCounter) Write(text []byte) (int, error) {
	c.newlineCount += bytes.Count(text, []byte("\n"))
	c.isMidLine = !bytes.HasSuffix(text, []byte("\n"))
	return len(text), nil
}

// estimateLineBytes returns a size of output that usually has more than lineCount lines.
func estimateLineBytes(lineCount int) int64 { return 4096 + 512*int64(min(lineCount, ringSize)) }

// FindLastLines returns where to start rendering, and how many lines to skip, to get the last
// lineCount lines before end. Its cost depends on the size of those lines, not of the log.
func (l *Log) FindLastLines(end int64, lineCount int) (start int64, skipCount int) {
	for size := estimateLineBytes(lineCount); ; size *= 4 {
		start = max(end-size, 0)
		var counter lineCounter
		l.renderPlainText(&counter, start, end)
		skipCount = counter.newlineCount - lineCount
		if counter.isMidLine {
			skipCount++
		}
		if start == 0 || skipCount > 0 { // the first line may be a fragment
			return start, max(skipCount, 0)
		}
	}
}

// RenderLastLines returns up to lineCount final lines of the output after offset, as
// sanitize.RenderLines does but without bidirectional controls. Its cost depends only on lineCount,
// so it returns fewer lines, or the end of a line, if they are very long.
func (l *Log) RenderLastLines(offset int64, lineCount int) []string {
	var text strings.Builder
	end := l.Size()
	l.renderPlainText(&text, max(offset, end-estimateLineBytes(lineCount)), end)
	lines := sanitize.SplitLines(sanitize.BlankBidiControls(text.String()))
	return lines[max(len(lines)-lineCount, 0):]
}

// renderPlainText renders the output from offset to end to out, whose writes must not fail.
func (l *Log) renderPlainText(out io.Writer, offset, end int64) {
	renderer := sanitize.NewRenderer(out, false)
	_, _ = l.Render(renderer, offset, end)
	_ = renderer.Close()
}
