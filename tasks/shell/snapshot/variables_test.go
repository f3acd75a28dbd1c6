package snapshot

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"cortex/tasks/shell/syntax"
)

func runBash(t *testing.T, env []string, commands string) string {
	t.Helper()
	cmd := exec.Command("bash", "-c", commands)
	cmd.Env = append(env, "PATH="+os.Getenv("PATH"))
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

func TestVariableRoundTrip(t *testing.T) {
	var everyByte []byte
	for b := range 255 {
		everyByte = append(everyByte, byte(b+1))
	}
	for _, value := range []string{"", `a'b"c\d$e` + "`f`", "a\ndeclare -x B=\"c\"\n", "日本", string(everyByte[1:126]) + string(everyByte[127:])} {
		dump := runBash(t, nil, "export A="+syntax.Quote(value)+`; L=("$A"); declare -p L A`)
		if actual := FormatExportedVariables(SplitVariables(dump)); !slices.Equal(actual, []string{"A=" + value}) {
			t.Errorf("actual %q, expected %q", actual, value)
		}
	}
}

func TestFormatExportedFunctions(t *testing.T) {
	dump := runBash(t, nil, "outer() { inner() { cat <<E\n}\nE\n}; inner; }; private() { :; }; export -f outer; declare -f")
	actual := runBash(t, splitFunctions(dump).formatExportedFunctions(), "outer; declare -F")
	if expected := "}\ndeclare -f inner\ndeclare -fx outer\n"; actual != expected || strings.Contains(actual, "private") {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}
