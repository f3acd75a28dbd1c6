package repl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cortex/repl/editor"
	"cortex/repl/keys"
	"cortex/repl/screen"
	"cortex/widgets/styled"
)

// An overlay receives the prompt's keys while it is open.
type overlay interface {
	// handleKey handles any key except Ctrl-C.
	handleKey(keys.Key) (staysOpen bool, next action)
	// draw adds the overlay to frame, for a terminal of width by height cells.
	draw(frame *screen.Frame, width, height int)
}

// countOverlayRows returns how many rows an overlay may add in a terminal of height rows.
func countOverlayRows(height int) int { return max(height-3, 1) }

// A historySearch is the overlay of Ctrl-R.
type historySearch struct{ search *editor.Search }

func (s historySearch) handleKey(key keys.Key) (bool, action) { return s.search.HandleKey(key), nil }

func (s historySearch) draw(frame *screen.Frame, width, height int) {
	frame.Prompt = screen.NewPrompt(styled.NewPlainLine(s.search.Prompt()))
	frame.Suggestion = ""
	frame.TextBeforeCursor, frame.TextAfterCursor = s.search.TextAroundCursor(width * height)
}

// A pendingRequest is the invisible overlay of prompt.startRequest. It buffers keys until releaseKeys;
// after that, any key except Tab closes it. Closing it discards the buffered keys.
type pendingRequest struct {
	keys          *keys.Reader
	cancel        context.CancelFunc
	isBuffering   bool
	bufferedInput []byte
}

func (r *pendingRequest) handleKey(key keys.Key) (bool, action) {
	switch {
	case r.isBuffering:
		r.bufferedInput = append(r.bufferedInput, key.Raw...)
	case key.Name != keys.Tab:
		r.keys.UnreadInput(key.Raw)
		return false, nil
	}
	return true, nil
}

// releaseKeys returns the buffered keys to the reader, and stops buffering.
func (r *pendingRequest) releaseKeys() {
	r.keys.UnreadInput(r.bufferedInput)
	r.bufferedInput = nil
	r.isBuffering = false
}

func (r *pendingRequest) draw(*screen.Frame, int, int) {}

// A completionList displays the candidates of an ambiguous completion. Tab shows the next page.
type completionList struct {
	keys       *keys.Reader
	candidates []string
	pageStart  int // the index of the first displayed candidate
	pageSize   int
}

func (l *completionList) handleKey(key keys.Key) (bool, action) {
	if key.Name != keys.Tab {
		l.keys.UnreadInput(key.Raw)
		return false, nil
	}
	l.pageStart += l.pageSize
	if l.pageStart >= len(l.candidates) {
		l.pageStart = 0
	}
	return true, nil
}

func (l *completionList) draw(frame *screen.Frame, width, height int) {
	rowCount := countOverlayRows(height)
	candidates := l.candidates[l.pageStart:]
	columnCount, columnWidth := fitColumns(candidates, max(width-1, 1), rowCount)
	l.pageSize = len(candidates)
	if len(candidates) > columnCount*rowCount {
		l.pageSize = columnCount * max(rowCount-1, 1)
	}
	for rowCandidates := range slices.Chunk(candidates[:l.pageSize], columnCount) {
		var row strings.Builder
		for _, candidate := range rowCandidates {
			row.WriteString(candidate + strings.Repeat(" ", max(columnWidth-styled.MeasureWidth(candidate), 0)))
		}
		frame.FooterLines = append(frame.FooterLines, styled.NewPlainLine(strings.TrimRight(row.String(), " ")))
	}
	if remainingCount := len(candidates) - l.pageSize; remainingCount > 0 {
		frame.FooterLines = append(frame.FooterLines, styled.Dim.FormatLine(fmt.Sprintf("and %d more; Tab shows the next page", remainingCount)))
	}
}

// fitColumns returns the most columns of rowCount words that fit in width cells, and the width
// of each, including a gap of two cells. words must not be empty.
func fitColumns(words []string, width, rowCount int) (columnCount, columnWidth int) {
	maxWidth := 0
	for column := range slices.Chunk(words, rowCount) {
		for _, word := range column {
			maxWidth = max(maxWidth, styled.MeasureWidth(word)+2)
		}
		if columnCount > 0 && (columnCount+1)*maxWidth > width+2 {
			return columnCount, columnWidth
		}
		columnCount++
		columnWidth = maxWidth
	}
	return max((width+2)/columnWidth, 1), columnWidth
}
