package repl

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cortex/repl/screen"
	"cortex/tasks/outputlog"
)

func TestOnlyNoticesLongAfterLastKeyAreRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var output strings.Builder
		n := notifier{screen: screen.New(screen.Terminal{Out: &output, Dumb: true})}
		n.unacknowledgedLines.acknowledgeItems()
		for _, text := range []string{"early", "late"} {
			time.Sleep(livenessTimeout * 2 / 3)
			n.addText(text)
			n.flushNotices()
		}
		n.requeueUnacknowledgedLines()
		n.flushNotices()
		n.screen.Flush()
		if expected := "early\r\nlate\r\nlate\r\n"; output.String() != expected {
			t.Errorf("the output is %q, expected %q", output.String(), expected)
		}
	})
}

func TestIncompleteUnownedLineIsDeferredOneTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var output strings.Builder
		printer := unownedPrinter{
			log: outputlog.New(), position: &logPosition{}, ticker: newTicker(),
			screen: screen.New(screen.Terminal{Out: &output, Dumb: true}),
		}
		_, _ = printer.log.Write([]byte("line\nName:"))
		<-printer.outputChannel()
		printer.schedulePoll()
		for _, step := range []struct {
			delay    time.Duration
			expected string
		}{{unownedOutputDelay, "line\r\n"}, {2 * channelPollInterval, "line\r\nName:\r\n"}} {
			expectTick(t, printer.ticker, step.delay)
			printer.pollOutput()
			printer.screen.Flush()
			if output.String() != step.expected {
				t.Errorf("the output is %q, expected %q", output.String(), step.expected)
			}
		}
	})
}
