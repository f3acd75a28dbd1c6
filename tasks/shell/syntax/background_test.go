package syntax

import (
	"fmt"
	"testing"
)

func TestMayStartJob(t *testing.T) {
	for text, expected := range map[string]bool{
		"a &": true, "a && b & c": true, "if a; then b &": true,
		"a": false, "a && b": false, "a >&2 <&0": false, "a &>log": false,
	} {
		if actual := MayStartJob(text); actual != expected {
			t.Errorf("MayStartJob(%q) = %v, expected %v", text, actual, expected)
		}
	}
}

func TestReplaceBackgroundStatements(t *testing.T) {
	for text, expected := range map[string]string{
		"a & b && c & d\n":               "[a false] [b && c false] d\n",
		"if a; then b & fi\n":            "if a; then [b false] fi\n",
		"while a; do b & done <file\n":   "while a; do [b true] done <file\n",
		"{ { a & } >out; } <file\n":      "{ { [a false] } >out; } <file\n",
		"{ a & } | { b & }\n":            "{ [a false] } | { [b true] }\n",
		"f() { a & }; (b &); : $(c &)\n": "f() { a & }; (b &); : $(c &)\n",
		"a &\n)\nb &\n":                  "[a false]\n)\nb &\n",
		"echo \xff &\n":                  "[echo \xff false]\n",
		"cat <<E &\nbody\nE\n":           "[cat <<E\nbody\nE false]\nbody\nE\n",
	} {
		actual := ReplaceBackgroundStatements(text, func(statement BackgroundStatement) string {
			return fmt.Sprintf("[%s %v]", statement.Command, statement.InheritsStdin)
		})
		if actual != expected {
			t.Errorf("ReplaceBackgroundStatements(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestReplaceJobsBeforeSlashCommands(t *testing.T) {
	analyze := func(text string) Effects { return AnalyzeEffects(text, nil) }
	for text, expected := range map[string]string{
		"a & b | c & /wait 1":           "<a> <b | c> /wait 1",
		"a & x=$(/logs 1); b & wait":    "<a> x=$(/logs 1); b & wait",
		"a & { b & }; c & /wait 1":      "a & { b & }; c & /wait 1",
		"a <<E & /wait 1\ntext\nE":      "a <<E & /wait 1\ntext\nE",
		"a & /bin/true; $command /logs": "a & /bin/true; $command /logs",
	} {
		actual := ReplaceJobsBeforeSlashCommands(text, analyze, func(job string) string { return "<" + job + ">" })
		if actual != expected {
			t.Errorf("%q became %q, expected %q", text, actual, expected)
		}
	}
}
