package script

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"cortex/tasks"
	"cortex/tasks/python"
	"cortex/tasks/shell/syntax"
)

// fakeBash is a bashInput that records the script, with a marker for each other call.
type fakeBash struct {
	mu     sync.Mutex
	script string
}

func (b *fakeBash) WriteString(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.script += text
}

func (b *fakeBash) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.script
}

func (b *fakeBash) WriteLines(lines string)        { b.WriteString(lines) }
func (b *fakeBash) WriteCall(bool)                 { b.WriteString("<call>\n") }
func (b *fakeBash) EnableCallbacks()               { b.WriteString("<enable>") }
func (b *fakeBash) HasCallbacks() bool             { return strings.Contains(b.String(), "<enable>") }
func (b *fakeBash) NeedsDisownWrapper(string) bool { return false }
func (b *fakeBash) DefineDisownWrapper()           {}
func (b *fakeBash) Close()                         { b.WriteString("<eof>") }

// parseStatement is a commands.StatementParser for sh and py that starts no process.
func parseStatement(mode, text string) tasks.Statement {
	if mode == tasks.Python {
		return (&python.Python{}).ParseStatement(text)
	}
	return tasks.Statement{Text: text, Incomplete: syntax.FindLastStatement(text+"\n:") != len(text)+1}
}

func TestCopyScriptPreservesLineNumbers(t *testing.T) {
	for source, expected := range map[string]string{
		"\uFEFFa\r\nb":                  "a\nb\n<eof>",
		"cat <<E\n/tasks\nE\n":          "cat <<E\n/tasks\nE\n<eof>",
		"a\n/wait 1 &&\nb\n!c\n":        "<enable>a\n/wait 1 &&\nb\nc\n<eof>",
		"a && /wait 1\n":                "<enable>a && /wait 1\n<eof>",
		"ls /logs\n":                    "ls /logs\n<eof>",
		"/py\n# x\nf(1,\n2)\nexit(3)\n": "<enable>\n\n<call>\n\nexit 3\n<eof>",
	} {
		var bash fakeBash
		chunks := make(chan string)
		close(chunks)
		err := newScriptWriter(tasks.Shell, &bash, parseStatement, make(chan *queuedInput, 8)).copyScript(source, false, chunks)
		if err != nil || bash.String() != expected {
			t.Errorf("copyScript(%q) wrote %q and %v, expected %q", source, bash.String(), err, expected)
		}
	}
}

func TestCopyScriptFlushesAfterADelay(t *testing.T) {
	for _, test := range []struct {
		source, before, after string
		delay                 time.Duration
		continuation          string
		isRejected            bool
	}{
		{"/sh\na\nif b; then\n", "<enable>\n", "<enable>\na\nif b; then\nc; fi\n", bashFlushDelay, "c; fi\n", false},
		{"/py\nif a:\n  b\n\n", "<enable>\n", "<enable>\n<call>\n\n\n", blockFlushDelay, "", false},
		{"/py\nif a:\n  b\n\n", "<enable>\n", "<enable>\n<call>\n\n\n", blockFlushDelay, "", true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var bash fakeBash
			chunks := make(chan string)
			result := make(chan error, 1)
			writer := newScriptWriter(tasks.Shell, &bash, parseStatement, make(chan *queuedInput, 8))
			go func() { result <- writer.copyScript(test.source, true, chunks) }()
			chunks <- test.continuation
			synctest.Sleep(test.delay - time.Millisecond)
			if bash.String() != test.before {
				t.Errorf("copyScript(%q) wrote %q before the delay, expected %q", test.source, bash.String(), test.before)
			}
			synctest.Sleep(time.Millisecond)
			if bash.String() != test.after {
				t.Errorf("copyScript(%q) wrote %q after the delay, expected %q", test.source, bash.String(), test.after)
			}
			if test.isRejected {
				chunks <- "  c\n"
			}
			close(chunks)
			if err := <-result; (err != nil) != test.isRejected {
				t.Errorf("copyScript(%q) returned error %v, expected an error: %t", test.source, err, test.isRejected)
			}
		})
	}
}
