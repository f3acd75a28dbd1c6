package commands

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"cortex/tasks"
	"cortex/tasks/session"
)

// newTestExecutor returns an Executor that has a task table and no shell.
func newTestExecutor() *Executor {
	return &Executor{Session: &session.Session{Table: tasks.NewTable(tasks.Options{DisableWatchdog: true})}}
}

func TestClassifyInputSplitsArguments(t *testing.T) {
	for text, expected := range map[string][]string{
		"/wait --text 'a|b c'":    {"--text", "a|b c"},
		"/tasks --json # comment": {"--json"},
		"/journal # text":         nil,
		"/widget add w a | b":     nil,
	} {
		if input := ClassifyInput(tasks.Python, text); input.Command == nil || !slices.Equal(input.Words, expected) {
			t.Errorf("ClassifyInput(%q) = %+v, expected a command with the words %q", text, input, expected)
		}
	}
}

func TestClassifyInputPassesCompoundLinesToBash(t *testing.T) {
	for _, text := range []string{
		"/logs 1 | grep x", "/logs>file", "/wait 1 || x", "/kill 1 2>/dev/null", "/kill $n", "/logs -f 1 &", "/journal x | wc", "/wait 'a",
	} {
		if input := ClassifyInput(tasks.Python, text); !input.IsBash() || input.Text != text {
			t.Errorf("ClassifyInput(%q) = %+v, expected unchanged bash code", text, input)
		}
	}
}

func TestRunSessionSubcommandReportsErrors(t *testing.T) {
	for _, test := range []struct {
		args     string
		status   int
		expected string
	}{
		{"fg", 2, `this session has no command "fg"`},
		{"attach", 2, `this session has no command "attach"`},
		{"start", 1, "COMMAND is missing; use cortex start [--name NAME] COMMAND [ARG...]"},
		{"tasks --yaml", 1, "unknown flag: --yaml; use cortex tasks [--json]"},
		{"tasks 1", 1, `unexpected argument "1"; use cortex tasks [--json]`},
		{"logs -f 9", 1, "there is no task 9; cortex tasks lists them"},
		{"wait --port 1 --port 2", 1, "--port is given twice"},
		{"wait --timeout NaN", 1, `--timeout: "NaN" is not a number`},
	} {
		args := strings.Fields(test.args)
		status, err := newTestExecutor().RunSessionSubcommand(t.Context(), args, tasks.ExecContext{}, Streams{Stdout: io.Discard})
		if status != test.status || err == nil || !strings.HasPrefix(err.Error(), test.expected) {
			t.Errorf("cortex %s: status %d and %v, expected %d and %q", test.args, status, err, test.status, test.expected)
		}
	}
}

// executeTestCommand passes command to Execute, in a session whose output goes to stdout.
func executeTestCommand(command Command, stdout io.Writer) (Outcome, error) {
	table := tasks.NewTable(tasks.Options{DisableWatchdog: true, Stdout: stdout})
	return (&Executor{Session: &session.Session{Table: table}}).Execute(Request{Input: Input{Command: &command}})
}

func TestExecuteReturnsAnErrorWithoutATask(t *testing.T) {
	expected := errors.New("invalid")
	outcome, err := executeTestCommand(Command{Run: func(context.Context, *Invocation) error { return expected }}, io.Discard)
	if outcome.Started != nil || !errors.Is(err, expected) {
		t.Errorf("executeTestCommand returned task %v and error %v, expected no task and error %v", outcome.Started, err, expected)
	}
}

func TestExecuteDeliversOutput(t *testing.T) {
	printText := func(_ context.Context, invocation *Invocation) error { return invocation.printLines("a", "b") }
	for _, mayBlock := range []bool{false, true} {
		var stdout strings.Builder
		outcome, _ := executeTestCommand(Command{MayBlock: mayBlock, Run: printText}, &stdout)
		<-outcome.Started.Run().Done()
		if stdout.String() != "a\nb\n" {
			t.Errorf("with MayBlock=%t, the command wrote %q, expected %q", mayBlock, stdout.String(), "a\nb\n")
		}
	}
}

func TestBlockingCommandIsInterruptible(t *testing.T) {
	outcome, _ := executeTestCommand(Command{MayBlock: true, Run: func(ctx context.Context, _ *Invocation) error {
		<-ctx.Done()
		return ctx.Err()
	}}, io.Discard)
	run := outcome.Started.Run()
	run.Keyboard.Interrupt()
	<-run.Done()
	if status := run.Task.Info().Status; status != tasks.StatusInterrupted {
		t.Errorf("status %d, expected %d", status, tasks.StatusInterrupted)
	}
}

func TestCompleteWordListsSlashCommands(t *testing.T) {
	for row, expected := range map[string][]string{
		"/r":        {"/restart", "/retry", "/run"},
		"/widget r": {"remove"},
		"/sess":     nil,
	} {
		word := row[strings.LastIndex(row, " ")+1:]
		actual := newTestExecutor().CompleteWord(row, word, ClassifyInput(tasks.Shell, row))
		if !slices.Equal(actual, expected) {
			t.Errorf("CompleteWord(%q) = %q, expected %q", row, actual, expected)
		}
	}
}

func TestFormatColumnsMeasuresCells(t *testing.T) {
	actual := FormatColumns([][]string{{"日本語", "", "a"}, {"e\u0301", "", "b"}, {"a long last field"}})
	expected := []string{"日本語  a", "e\u0301       b", "a long last field"}
	if !slices.Equal(actual, expected) {
		t.Errorf("FormatColumns = %q, expected %q", actual, expected)
	}
}
