package repl

import (
	"context"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"cortex/repl/config"
	"cortex/repl/keys"
)

func TestRequestBuffersKeysUntilTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := prompt{promptSpec: promptSpec{keys: keys.NewReader(), async: make(asyncQueue, 1)}}
		start := time.Now()
		p.startRequest(keyBufferTimeout, func(ctx context.Context) continuation {
			<-ctx.Done()
			return func() action { return setTextAction{text: "stale"} }
		})
		if staysOpen, _ := p.overlay.handleKey(newKey('a')); !staysOpen || p.keys.IsReady() {
			t.Error("the key was not buffered")
		}
		(<-p.async)()
		key, _ := p.keys.TryReadKey(true)
		if key.Text != "a" || time.Since(start) != keyBufferTimeout {
			t.Errorf("released %q after %v, expected a after %v", key.Text, time.Since(start), keyBufferTimeout)
		}
		if staysOpen, _ := p.overlay.handleKey(key); staysOpen {
			t.Error("a key after the timeout did not close the request")
		}
		p.closeOverlay()
		if next := (<-p.async)(); next != nil {
			t.Errorf("the cancelled request returned %v, expected nil", next)
		}
	})
}

func TestChannelMenuKeys(t *testing.T) {
	channels := config.Channels
	for input, expected := range map[string]action{
		"\r":              setChannelsAction{channels[:1]},
		" \r":             setChannelsAction{},
		"2\r":             setChannelsAction{channels[:2]},
		"\x0e\x0e\x10 \r": setChannelsAction{channels[:2]}, // Ctrl-N twice, then Ctrl-P
		"9\r":             setChannelsAction{channels[:1]},
		"2\x1b":           nil,
		"2\x0f":           nil,
		"2x":              nil,
	} {
		menu := newChannelMenu(channels[:1], keys.NewReader())
		var staysOpen bool
		var actual action
		for _, character := range []byte(input) {
			staysOpen, actual = menu.handleKey(newKey(character))
		}
		if staysOpen || !reflect.DeepEqual(actual, expected) {
			t.Errorf("input %q: staysOpen is %t and the action %v, expected false and %v", input, staysOpen, actual, expected)
		}
	}
}

func TestFitColumns(t *testing.T) {
	for _, test := range []struct {
		words                                         []string
		width, rowCount, expectedCount, expectedWidth int
	}{
		{[]string{"a", "bb", "c"}, 10, 5, 3, 4},
		{[]string{"日本語", "a"}, 14, 5, 2, 8},
		{[]string{"wider-than-the-screen"}, 10, 5, 1, 23},
		{[]string{"a", "b", "on-the-next-page"}, 10, 1, 2, 3},
	} {
		columnCount, width := fitColumns(test.words, test.width, test.rowCount)
		if columnCount != test.expectedCount || width != test.expectedWidth {
			t.Errorf("case %+v: fitColumns = %d, %d, expected %d, %d", test, columnCount, width, test.expectedCount, test.expectedWidth)
		}
	}
}
