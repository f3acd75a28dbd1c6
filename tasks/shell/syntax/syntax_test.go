package syntax

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"cortex/tasks"
)

var bash = Bash(func() (string, error) { return exec.LookPath("bash") })

// runBash returns the stdout of script. It cannot use os/exec, because package proc reaps
// every child once it has started one.
func runBash(t *testing.T, script string, execContext tasks.ExecContext, options ...string) string {
	t.Helper()
	var output strings.Builder
	execContext.Env = append(execContext.Env, "PATH="+os.Getenv("PATH"))
	subprocess, err := tasks.StartSubprocess(tasks.Command{
		Args: append([]string{"bash", "--norc"}, options...), ExecContext: execContext,
		Stdin: strings.NewReader(script), Stdout: &output, Stderr: os.Stderr,
	})
	if err != nil {
		t.Fatal(err)
	}
	if status := subprocess.Wait(io.Discard); status != 0 {
		t.Fatalf("bash exited with status %d, expected 0", status)
	}
	return output.String()
}

func TestStatementCompleteness(t *testing.T) {
	for _, text := range []string{"a &&", "a |", "'a", "cat <<E", "cat <<E &\nbody", "f() {", "a \\", "$(a", "case a in"} {
		if !bash.ParseStatement(text).Incomplete {
			t.Errorf("%q is not reported as incomplete", text)
		}
	}
	for _, text := range []string{"", "# '", "a # \\", "a \\\\", "a )", "cat <<E\nE",
		"a & b", "a; b &", "a \\&", "a # &", strings.Repeat("(", 1<<20) + "}"} {
		if actual := bash.ParseStatement(text); actual != (tasks.Statement{Text: text}) {
			t.Errorf("ParseStatement(%.20q) = %.50v, expected a complete foreground statement with the same text", text, actual)
		}
	}
	for text, job := range map[string]string{"a && b | c & # why": "a && b | c", "touch m\xfcller &": "touch m\xfcller"} {
		if actual := bash.ParseStatement(text); actual != (tasks.Statement{Text: job, Background: true}) {
			t.Errorf("ParseStatement(%q) = %v, expected a background statement with text %q", text, actual, job)
		}
	}
}

func TestUsesNohup(t *testing.T) {
	for expected, texts := range map[bool][]string{
		true: {
			"nohup a", "/usr/bin/nohup a | b", "cd x && nohup a", "nice -n 5 nohup a", "A=1 env B=2 nohup a", "time nohup a",
			"(cd x; nohup a)", "nohup a; b", "sudo -u me timeout -s INT 5 nohup a", `\nohup a`, "for i in 1; do nohup a; done",
		},
		false: {"man nohup", "tail -f nohup.out", "nice cat nohup.out", "nice grep nohup fifo",
			"command -v nohup", "sudo -u nohup a", "echo 'nohup a'"},
	} {
		for _, text := range texts {
			if UsesNohup(text) != expected {
				t.Errorf("%q: expected %v", text, expected)
			}
		}
	}
}

func TestReadFirstStatement(t *testing.T) {
	for _, firstStatement := range []string{"a; b\n", "a \\\n b\n", "a |\n b\n", "cat <<E\nx\n\nE\n",
		"if a; then\n b\nfi\n", "a 'x\ny'\n", "a # b\n", "# a\n", "a )\n"} {
		if actual := ReadFirstStatement(firstStatement + "print('x')\nmore\n"); actual != firstStatement {
			t.Errorf("actual %q, expected %q", actual, firstStatement)
		}
	}
}

func TestSplitHistoryEntries(t *testing.T) {
	actual := SplitHistoryEntries("a\n\n b; c\nif d\nthen e\nfi\ncat <<E\nx\nE", false)
	if expected := []string{"a", " b; c", "if d; then e; fi", "cat <<E\nx\nE"}; !slices.Equal(actual, expected) {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func TestQuoteAllRoundTrip(t *testing.T) {
	words := []string{"", "plain", "two words", "it's", "a\nb", "$x`y`", "~", "*", "a=b", "\xff", "!"}
	output := runBash(t, `printf '%s\0' `+QuoteAll(words), tasks.ExecContext{})
	if actual := strings.Split(strings.TrimSuffix(output, "\x00"), "\x00"); !slices.Equal(actual, words) {
		t.Errorf("bash expanded the result of QuoteAll to %q, expected %q", actual, words)
	}
}

func TestJoinLines(t *testing.T) {
	for inputText, expected := range map[string]string{
		"a=(\n1\n2\n)":                         "a=( 1 2 )",
		"case x in\nx)\n# a note\ny\n;;\nesac": "case x in x) y ;; esac",
		"if a # a note\nthen b\nfi":            "if a # a note\nthen b\nfi",
		"echo 'b\n# c\n'":                      "echo 'b\n# c\n'",
	} {
		if actual := joinLines(inputText); actual != expected {
			t.Errorf("joinLines(%q) = %q, expected %q", inputText, actual, expected)
		}
	}
}
