package repl

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cortex/repl/keys"
)

// newKey returns the key for the byte character, with the current time as its arrival time.
func newKey(character byte) keys.Key {
	key := keys.DecodeKeys([]byte{character})[0]
	key.ArrivalTime = time.Now()
	return key
}

func TestAnswerIsSeparatedFromUnrelatedTyping(t *testing.T) {
	// The question appears at |, and _ is a pause longer than maxKeyInterval.
	for input, expected := range map[string]string{
		"|y": "<true>", "|Yes\r": "<true>", "|y\r": "<true>", "yy|y": "<true>", "also_|y": "<true>",
		"|n": "<false>", "|no\r": "<false>", "|\r": "<false>",
		"tr|y": "y", "tr|y\r": "y<false>", "the |yaml": "yaml", "|your": "your",
		"a|nd fix any": "nd fix any", "|try_y": "try<true>",
	} {
		synctest.Test(t, func(t *testing.T) {
			var parser answerParser
			results := make(chan string, 2*len(input))
			answer := func(yes bool) { results <- fmt.Sprintf("<%t>", yes) }
			for i, character := range []byte(input) {
				time.Sleep(maxKeyInterval / 3)
				switch {
				case character == '|':
				case character == '_':
					time.Sleep(maxKeyInterval)
				case i < strings.Index(input, "|"):
					parser.recordTyping(newKey(character))
				default:
					results <- string(parser.parseKey(newKey(character), answer))
				}
			}
			time.Sleep(2 * maxKeyInterval)
			actual := ""
			for len(results) > 0 {
				actual += <-results
			}
			if actual != expected {
				t.Errorf("input %q produced %q, expected %q", input, actual, expected)
			}
		})
	}
}

func TestAnswerIsSubmittedAfterTypingGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var parser answerParser
		answers := make(chan bool, 1)
		start := time.Now()
		parser.parseKey(newKey('y'), func(yes bool) { answers <- yes })
		if yes := <-answers; !yes || time.Since(start) != maxKeyInterval {
			t.Errorf("the answer is %t after %v, expected true after %v", yes, time.Since(start), maxKeyInterval)
		}
	})
}
