package syntax

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cortex/tasks"
	"cortex/tasks/testseed"
)

// The directory contains a file, so that a glob would expand.
func TestLiteralWordsMatchBash(t *testing.T) {
	fragments := []string{
		"a", "b", "é", "-", "=", ":", ",", "/", "%", "+", "@", "!", "^", "]", "}", " ", " ", "\t",
		"'x y'", `"x y"`, "''", `'$a*'`, `"*~"`, `"'"`,
		"*", "?", "[a]", "~", "{a,b}", "$a", `"$a"`, `\a`, `"\""`, `$'\t'`, `$"a"`, "`:`", "#", "@(a)", "\\\n",
	}
	random := testseed.NewRand(t)
	var script strings.Builder
	var expected []string
	for range 3000 {
		text := "printf '<%s>' start "
		for range 1 + random.IntN(4) {
			text += fragments[random.IntN(len(fragments))]
		}
		if command, isLiteral := ParseLiteralCommand(text); isLiteral {
			script.WriteString(text + "\necho\n")
			expected = append(expected, "<"+strings.Join(command.Words[2:], "><")+">")
		}
	}
	execContext := tasks.ExecContext{Dir: t.TempDir(), Env: []string{"HOME=/home", "a=value"}}
	if err := os.WriteFile(filepath.Join(execContext.Dir, "a"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	output := runBash(t, script.String(), execContext, "-O", "extglob")
	actual := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	if len(expected) < 500 || len(actual) != len(expected) {
		t.Fatalf("bash printed %d lines for %d commands", len(actual), len(expected))
	}
	for i := range expected {
		if actual[i] != expected[i] {
			t.Errorf("bash printed %q, ParseLiteralCommand returned %q", actual[i], expected[i])
		}
	}
}

func TestParseLiteralCommand(t *testing.T) {
	for _, text := range []string{
		"a; b", "a | b", "a &", "! a", "(a)", "time a", "x=1", "x+=1 a", "x=(1) a",
		"a <<E\nE", "a &>f", "a 3>f", "a >&-", "a >$f", "export x",
	} {
		if _, isLiteral := ParseLiteralCommand(text); isLiteral {
			t.Errorf("%q was parsed as a literal command", text)
		}
	}
	command, _ := ParseLiteralCommand(`x='1 2' a "b c" <in 2>&1`)
	if !slices.Equal(command.Assignments, []string{"x=1 2"}) ||
		!slices.Equal(command.Redirects, []Redirect{{"", "<", "in"}, {"2", ">&", "1"}}) {
		t.Errorf("ParseLiteralCommand = %+v, expected the assignment \"x=1 2\" and the redirects <in and 2>&1", command)
	}
}
