package commands

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cortex/tasks"
	"cortex/tasks/python"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/testseed"
)

// parseStatement is a StatementParser that starts no process.
func parseStatement(mode, text string) tasks.Statement {
	switch mode {
	case tasks.Shell:
		statement := tasks.Statement{Text: text}
		source := text + "\n:"
		statement.Incomplete = syntax.FindLastStatement(source) != len(text)+1
		return statement
	case tasks.Python:
		return (&python.Python{}).ParseStatement(text)
	}
	return tasks.ParseSingleLine(text)
}

// describeInput returns the kind of input, a colon, and its text.
func describeInput(input Input) string {
	switch {
	case input.SwitchesMode:
		return "switch:" + input.Mode
	case input.Command != nil:
		return "/" + input.Command.Name + ":" + input.Text
	}
	return input.Mode + ":" + input.Text
}

func TestSplitText(t *testing.T) {
	for _, test := range []struct {
		mode, text string
		expected   []string
	}{
		{"sh", " \n", nil},
		{"sh", "a\nb", []string{"sh:a\nb"}},
		{"sh", "/bin/ls\n! true", []string{"sh:/bin/ls\n! true"}},
		{"sh", "a\n/kill 1\nb", []string{"sh:a\n", "/kill:1", "sh:b\n"}},
		{"sh", "cat <<E\n/tasks\n!x\nE\n/tasks", []string{"sh:cat <<E\n/tasks\n!x\nE\n", "/tasks:"}},
		{"sh", "/py # comment\n1\n2", []string{"switch:py", "py:1\n2\n"}},
		{"sh", "/run", []string{"graph:"}},
		{"py", "!if a; then\nb; fi\nx", []string{"sh:if a; then\nb; fi\n", "py:x\n"}},
		{"py", "if x:\n  !a\n/tasks", []string{"py:if x:\n  !a\n", "/tasks:"}},
		{"py", ">>> x\n/kill all", []string{"py:>>> x\n/kill all"}},
		{"py", "quit(3)", []string{"sh:exit 3"}},
		{"ask", "why\n/kill all", []string{"ask:why\n/kill all"}},
	} {
		var actual []string
		for _, input := range SplitText(test.mode, test.text, parseStatement) {
			actual = append(actual, describeInput(input))
		}
		if !slices.Equal(actual, test.expected) {
			t.Errorf("SplitText(%q, %q) = %q, expected %q", test.mode, test.text, actual, test.expected)
		}
	}
}

// splitScript writes chunks to a script Splitter, and describes the inputs that it emits.
func splitScript(t *testing.T, parse StatementParser, chunks ...string) (inputs []string) {
	t.Helper()
	splitter := NewScriptSplitter(tasks.Shell, parse, func(input Input) { inputs = append(inputs, describeInput(input)) })
	for _, chunk := range chunks {
		for chunk != "" {
			var err error
			if chunk, err = splitter.WriteLine(chunk); err != nil {
				t.Fatal(err)
			}
		}
	}
	splitter.Flush()
	return inputs
}

func TestScriptSplitterIsIndependentOfChunkBoundaries(t *testing.T) {
	const script = "a\ncat <<E\n/tasks\nE\n/wait 1 ||\n  b\n/py x = (1,\n2)\nc\n" +
		"/py\nif x:\n  1\n\n# comment\nelse:\n  2\n\ny\n!for i in 1; do\n/tasks\ndone\n/ask\none\ntwo\n"
	expected := []string{
		"sh:a\ncat <<E\n/tasks\nE\n", "sh:/wait 1 ||\n  b\n", "py:x = (1,\n2)\n", "sh:c\n",
		"switch:py", "py:if x:\n  1\n\n# comment\nelse:\n  2\n\n", "py:y\n", "sh:for i in 1; do\n/tasks\ndone\n",
		"switch:ask", "ask:one\n", "ask:two\n",
	}
	random := testseed.NewRand(t)
	for range 100 {
		chunks := []string{""}
		for line := range strings.Lines(script) {
			chunks[len(chunks)-1] += line
			if random.IntN(3) == 0 {
				chunks = append(chunks, "")
			}
		}
		if actual := splitScript(t, parseStatement, chunks...); !slices.Equal(actual, expected) {
			t.Fatalf("chunks %q gave %q, expected %q", chunks, actual, expected)
		}
	}
}

func TestSplitterParsesLinearlyManyBytes(t *testing.T) {
	body := strings.Repeat("/tasks\n", 2000)
	for _, format := range []string{"cat <<E\n%sE\n/tasks\n", "/py\n!cat <<E\n%sE\n"} {
		script := fmt.Sprintf(format, body)
		parsedBytes := 0
		inputs := splitScript(t, func(mode, text string) tasks.Statement {
			parsedBytes += len(text)
			return parseStatement(mode, text)
		}, script)
		if len(inputs) != 2 || parsedBytes > 5*len(script) {
			t.Errorf("format %q: got %d inputs after parsing %d bytes of a %d-byte script, expected 2 inputs and at most 5 times the script size", format, len(inputs), parsedBytes, len(script))
		}
	}
}
