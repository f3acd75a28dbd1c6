package repl

import (
	"slices"
	"time"

	"cortex/repl/commands"
	"cortex/repl/screen"
	"cortex/widgets/styled"
)

// A notifier queues lines, and prints them above the next prompt.
type notifier struct {
	screen *screen.Screen

	queuedLines         []styled.Line
	bellQueued          bool
	reportedResets      []string // see reportModeReset
	unacknowledgedLines unacknowledgedBuffer[styled.Line]
}

// addLines queues lines. Beyond maxQueuedNotices, the oldest are dropped.
func (n *notifier) addLines(lines ...styled.Line) {
	n.queuedLines = takeLastItems(append(n.queuedLines, lines...), maxQueuedNotices)
}

func (n *notifier) addText(text string) { n.addLines(styled.NewPlainLine(text)) }

func (n *notifier) addError(err error) { n.addText(commands.FormatError(err)) }

// reportModeReset queues a notice if entry's command has exited with screen modes set, as `tput civis`
// does, since the prompt resets them. Each combination of modes is reported once.
func (n *notifier) reportModeReset(entry *foregroundTask) {
	info := entry.task.Info()
	hasExited := info.State.HasEnded() && info.Status < 128 && !entry.task.Spec.Kind.IsInternal()
	if reset := entry.position.program.FormatModeReset(); hasExited && reset != "" && !slices.Contains(n.reportedResets, reset) {
		n.reportedResets = append(n.reportedResets, reset)
		n.addText("cortex: screen modes are reset at each prompt; set them in the line that needs them")
	}
}

func (n *notifier) addBell() { n.bellQueued = true }

// flushNotices prints the queued lines, and then rings a queued bell.
func (n *notifier) flushNotices() {
	n.screen.PrintLines(n.queuedLines...)
	n.unacknowledgedLines.recordItems(n.screen.Rows, n.queuedLines...)
	if n.bellQueued {
		n.screen.RingBell()
	}
	n.queuedLines = nil
	n.bellQueued = false
}

// requeueUnacknowledgedLines queues again the printed lines that a lost connection may not have delivered.
func (n *notifier) requeueUnacknowledgedLines() {
	n.queuedLines = append(n.unacknowledgedLines.drainItems(), n.queuedLines...)
}

// An unacknowledgedBuffer stores items that were displayed while the terminal's connection may have been lost.
type unacknowledgedBuffer[T any] struct {
	acknowledgedAt time.Time // when the connection was last confirmed
	items          []T
}

// acknowledgeItems records that the terminal is connected, and discards the items.
func (b *unacknowledgedBuffer[T]) acknowledgeItems() {
	*b = unacknowledgedBuffer[T]{acknowledgedAt: time.Now()}
}

// recordItems adds items, unless acknowledgeItems was called within livenessTimeout. It retains the last limit items.
func (b *unacknowledgedBuffer[T]) recordItems(limit int, items ...T) {
	if time.Since(b.acknowledgedAt) > livenessTimeout {
		b.items = takeLastItems(append(b.items, items...), limit)
	}
}

// drainItems removes and returns the items.
func (b *unacknowledgedBuffer[T]) drainItems() []T {
	items := b.items
	b.items = nil
	return items
}
