package repl

import (
	"strings"
	"testing"

	"cortex/tasks/outputlog"
)

func TestReplayRepeatsOnlyIncompleteRow(t *testing.T) {
	for markedOutput, expected := range map[string]string{ // | marks the end of the displayed output
		"one\r\n|two\r\n":      "two\r\n",
		"one\r\n|\r\ntwo":      "\r\ntwo",
		"one|\r\ntwo\r\n":      "two\r\n",
		"one\r|\ntwo\r\n":      "two\r\n",
		"one\r\ntw|o\r\n":      "two\r\n",
		"one\r\nName: |":       "Name: ",
		"one\r\n^C|caught\r\n": "caught\r\n",
	} {
		output := strings.Replace(markedOutput, "|", "", 1)
		log := outputlog.New()
		_, _ = log.Write([]byte(output))
		if actual := output[findReplayStart(log, int64(strings.Index(markedOutput, "|")), log.Size(), 80):]; actual != expected {
			t.Errorf("%q replays %q, expected %q", markedOutput, actual, expected)
		}
	}
}
