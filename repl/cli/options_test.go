package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestParseOptionsStopsAtTheFirstOperand(t *testing.T) {
	o, err := parseOptions([]string{"-euc", "echo", "name", "-x"})
	if err != nil || o.text != "echo" || !slices.Equal(o.args, []string{"name", "-x"}) ||
		!slices.Equal(o.bashOptions, []string{"-e", "-u"}) {
		t.Errorf("parseOptions = %+v, %v, expected text echo, args [name -x] and bashOptions [-e -u]", o, err)
	}
}

func TestParseOptionsRejectsInvalidFlags(t *testing.T) {
	for args, expected := range map[string]string{
		"-c":              "-c requires an argument",
		"--mode perl":     "there is no mode perl",
		"--session=":      "--session requires an ID",
		"--errexit=false": "takes no value",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("parseOptions(%q) returned %v, expected %q", args, err, expected)
		}
	}
}

func TestExtractSessionFlag(t *testing.T) {
	for _, test := range []struct{ commandLine, expectedID, expectedRest string }{
		{"logs -f 1", "default", "-f 1"},
		{"logs -f --session 7 1", "7", "-f 1"},
		{"tasks --json --session=7", "7", "--json"},
		{"wait --text --session", "default", "--text --session"},
		{"start --session 7 echo --session 8", "7", "echo --session 8"},
		{"start -- --session", "default", "--session"},
	} {
		words := strings.Fields(test.commandLine)
		id, rest, err := extractSessionFlag(findSubcommand(words[0]), words[1:], "default")
		if err != nil || id != test.expectedID || strings.Join(rest, " ") != test.expectedRest {
			t.Errorf("extractSessionFlag(%q) = %q, %q, %v, expected %q, %q, nil", test.commandLine, id, rest, err, test.expectedID, test.expectedRest)
		}
	}
}
