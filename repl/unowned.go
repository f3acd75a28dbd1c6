package repl

import (
	"bytes"
	"strings"

	"cortex/repl/screen"
	"cortex/tasks/outputlog"
	"cortex/tasks/sanitize"
)

// An unownedPrinter prints output that belongs to no task, such as that of PROMPT_COMMAND, above the prompt.
type unownedPrinter struct {
	log      *outputlog.Log
	position *logPosition
	screen   *screen.Screen
	ticker   *ticker

	pollScheduled bool
	notifiedSize  int64 // the size of log at the last schedulePoll
	deferredSize  int64 // the size of log when an incomplete line was last deferred
}

// outputChannel returns a channel that is ready when there is new output, or nil while a poll is scheduled.
func (p *unownedPrinter) outputChannel() <-chan struct{} {
	if p.pollScheduled {
		return nil
	}
	return p.log.NotifyAfter(p.notifiedSize)
}

// schedulePoll schedules a tick within unownedOutputDelay.
func (p *unownedPrinter) schedulePoll() {
	p.notifiedSize = p.log.Size()
	p.pollScheduled = true
	p.ticker.scheduleTickWithin(unownedOutputDelay)
}

// pollOutput prints the new output. An incomplete last line is deferred, since the rest may follow,
// but only until a poll finds that the log has not grown, since the line may be a prompt.
func (p *unownedPrinter) pollOutput() {
	p.pollScheduled = false
	output, end := p.log.Tail(p.position.displayedOffset, maxUnownedBytes)
	if len(output) > 0 && !bytes.HasSuffix(output, []byte("\n")) && end != p.deferredSize {
		p.deferredSize = end
		output, end = trimIncompleteLine(output, end)
		p.ticker.scheduleTickWithin(2 * channelPollInterval)
	}
	p.printOutput(output, end)
}

// flushOutput prints the new output, including an incomplete line.
func (p *unownedPrinter) flushOutput() {
	p.printOutput(p.log.Tail(p.position.displayedOffset, maxUnownedBytes))
}

// printOutput prints output, which ends at log offset end. Of its escape sequences, only
// colors, the theme and the window title reach the terminal.
func (p *unownedPrinter) printOutput(output []byte, end int64) {
	p.position.displayedOffset = end
	if len(output) == 0 {
		return
	}
	newFilter := sanitize.NewColorWriter
	if p.screen.NoColor {
		newFilter = sanitize.NewWriter
	}
	var filteredOutput strings.Builder
	_, _ = newFilter(&filteredOutput).Write(output) // Builder.Write returns no error
	p.screen.SetTitle(sanitize.ExtractTitle(output))
	p.screen.ForwardTheme(output)
	if len(sanitize.RenderLines(output)) > 0 {
		p.screen.PrintText(strings.TrimSuffix(filteredOutput.String(), "\n") + p.screen.StyleResetSequence())
	}
}
