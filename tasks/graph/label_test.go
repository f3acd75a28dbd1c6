package graph

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cortex/tasks"
)

// newScriptOutput returns the output of a run, and the buffer of its standard output.
func newScriptOutput(t *testing.T) (out *tasks.Output, stdout *strings.Builder) {
	stdout = &strings.Builder{}
	table := tasks.NewTable(tasks.Options{Stdout: stdout, Stderr: io.Discard, DisableWatchdog: true})
	task := table.Start(tasks.Spec{}, func(*tasks.Run) (int, error) {
		<-t.Context().Done()
		return 0, nil
	})
	return task.Run().Out, stdout
}

func TestLabelWriter(t *testing.T) {
	type write struct {
		writerName string // a, b, or notice
		text       string
		sleep      time.Duration // after the write
	}
	longLine := strings.Repeat("x", maxLineSize)
	for name, test := range map[string]struct {
		writes                      []write
		expected, expectedFromFlush string
	}{
		"complete lines": {
			[]write{{"a", "one\r\n10%\r100%\nlast", 0}}, "[a] one\n[a] 100%\n", "[a] last\n",
		},
		"partial line before the delay": {
			[]write{{"a", "one", partialLineDelay - 1}}, "", "[a] one\n",
		},
		"partial line after the delay": {
			[]write{{"a", "one", partialLineDelay}}, "[a] one", "\n",
		},
		"continuous writes do not extend the delay": {
			[]write{{"a", ".", partialLineDelay / 2}, {"a", ".", partialLineDelay / 2}}, "[a] ..", "\n",
		},
		"continuation on the same row": {
			[]write{{"a", "one", partialLineDelay}, {"a", " two", lineUpdateDelay}, {"a", " three\nfour\n", 0}},
			"[a] one two three\n[a] four\n", "",
		},
		"continuation after another step": {
			[]write{{"a", "one", partialLineDelay}, {"b", "other", partialLineDelay}, {"a", " two\n", 0}},
			"[a] one\n[b] other\n[a] one two\n", "",
		},
		"continuation after a notice": {
			[]write{{"a", "one", partialLineDelay}, {"notice", "text\n", 0}, {"a", " two\n", 0}},
			"[a] one\n[a] one two\n", "",
		},
		"a newline alone does not repeat the line": {
			[]write{{"a", "one", partialLineDelay}, {"b", "other\n", 0}, {"a", "\ntwo\n", 0}},
			"[a] one\n[b] other\n[a] two\n", "",
		},
		"progress bar": {
			[]write{{"a", "1%", partialLineDelay}, {"a", "\r2%", lineUpdateDelay / 2}, {"a", "\r3%", lineUpdateDelay / 2}},
			"[a] 1%\n[a] 3%", "\n",
		},
		"invisible partial line": {
			[]write{{"a", "\x1b[0m", lineUpdateDelay}}, "", "[a] \x1b[0m\n",
		},
		"line of the maximum size": {
			[]write{{"a", longLine, 0}}, "[a] " + longLine + "\n", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			out, stdout := newScriptOutput(t)
			synctest.Test(t, func(t *testing.T) {
				a := newLabelWriter("a", out)
				b := newLabelWriter("b", out)
				writers := map[string]io.Writer{"a": a, "b": b, "notice": out.Stderr()}
				for _, write := range test.writes {
					_, _ = io.WriteString(writers[write.writerName], write.text)
					time.Sleep(write.sleep)
					synctest.Wait()
				}
				if stdout.String() != test.expected {
					t.Errorf("got %q, expected %q", stdout, test.expected)
				}
				a.Flush()
				b.Flush()
				time.Sleep(lineUpdateDelay)
				synctest.Wait()
				if expected := test.expected + test.expectedFromFlush; stdout.String() != expected {
					t.Errorf("after Flush got %q, expected %q", stdout, expected)
				}
			})
		})
	}
}
