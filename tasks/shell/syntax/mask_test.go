package syntax

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// maskedCommands are valid in bash, and rejected by the parser unless they are masked.
var maskedCommands = []string{
	"P[/srv/api]=1", "P[a.b]+=1", "P[$a:$b]=1", "P[a b]=1", "P[~/x]=1", `P[/a\]b]=1`, `P[/"a]"/$(b ])]=1`, "P[/é\xff]=1",
	"declare P[/x]=1", "P=([a b]=c [/d]=$(e) [.f]='g')", "P=(\n[/a]=1\n[/b]=2\n)", "(( P[/x]++ ))",
	`echo "${P[/x]:-a b}" ${#P[/x]} ${P[/${Q[/y]}]}`, "echo `echo ${P[/x]}`", "cat <<E\n${P[/x]}\nE",
	"((echo a; echo b) | cat)", "echo $((echo a) | cat)", "((a b &) && c)", "((a b\n) 2>&1 | c)", "(((a b) | c) >d)",
	"echo ${PWD~~}", "echo $(( ))", "(( ))", "echo $[ ]", "echo $((1 $op 2))", "echo ${=1} ${(M)${(k)a[@]}:#b}",
}

func TestMaskedCommandsAreAnalyzed(t *testing.T) {
	for _, command := range maskedCommands {
		if diagnostics := bash.checkSyntax(command); diagnostics != "" {
			t.Errorf("bash rejects %q: %s", command, diagnostics)
		}
		text := command + "\necho $!\n"
		if actual := RewriteJobReferences(text); actual != command+"\necho "+lookupPrefix+"$!}\n" {
			t.Errorf("RewriteJobReferences(%q) = %q", text, actual)
		}
		if actual := SplitStatements(text); !slices.Equal(actual, []string{command + "\n", "echo $!\n"}) {
			t.Errorf("SplitStatements(%q) = %q", text, actual)
		}
		if actual := ReadFirstStatement(text); actual != command+"\n" {
			t.Errorf("ReadFirstStatement(%q) = %q", text, actual)
		}
	}
}

func TestMaskKeepsExpansions(t *testing.T) {
	for _, text := range []string{"P[/$!]=$!", `P[/"$!"/$(a $!)]=1`, "a ${P[/$!]:-$!}", "a ${b~$!}", "((a $!) | b $!)", "(($! $op $!))"} {
		if actual := RewriteJobReferences(text); actual != strings.ReplaceAll(text, "$!", lookupPrefix+"$!}") {
			t.Errorf("RewriteJobReferences(%q) = %q", text, actual)
		}
	}
}

func TestMaskKeepsIncompleteInputAndSyntaxErrors(t *testing.T) {
	for _, command := range maskedCommands {
		for _, text := range []string{"if a; then " + command, command + "\na |", command + "\ncat <<E", command + "\na \\"} {
			if !bash.ParseStatement(text).Incomplete {
				t.Errorf("%q is not reported as incomplete", text)
			}
		}
		for length := range len(command) {
			if text := command[:length]; IsParsable(text) && strings.Contains(bash.checkSyntax(text), "unexpected") {
				t.Errorf("the prefix %q is accepted", text)
			}
		}
	}
	for _, text := range []string{"P[/x]=1; fi", "[ a; fi ]", "echo a[(b)]", "((a b) c)", "((a b) | )", "echo ((a b))", "P[/x]=1 )"} {
		if !bash.HasSyntaxError(text) {
			t.Errorf("%q is not reported as a syntax error", text)
		}
	}
}

func TestMaskDoesNotReachGeneratedCode(t *testing.T) {
	for text, expected := range map[string]string{
		"a ${P[/x]} <<E &\n${P[/y]}\nE\n":       "a ${P[/x]} <<E\n${P[/y]}\nE",
		"a ${b~} <<'E' | c <<-F &\nE\n\td\nF\n": "a ${b~} <<'E' | c <<-F\nE\n\td\nF",
		"{ P[/x]=1 <<E\nb\nE\n} &\n":            "{ P[/x]=1 <<E\nb\nE\n}",
	} {
		actual := ""
		ReplaceBackgroundStatements(text, func(statement BackgroundStatement) string {
			actual = statement.Command
			return ""
		})
		if actual != expected {
			t.Errorf("the command of %q is %q, expected %q", text, actual, expected)
		}
	}
	text := `P[/x]=1; eval 'Q[/y]=$!'`
	if actual := RestoreLastJobPid(RewriteJobReferences(text)); actual != text {
		t.Errorf("actual %q, expected %q", actual, text)
	}
}

func TestMaskLargeTexts(t *testing.T) {
	const count = 2000
	for _, text := range []string{strings.Repeat("a ${b~}\n", count), fmt.Sprintf("P=(\n%s)", strings.Repeat("[.a]=\"b c\"\n", count))} {
		if !IsParsable(text) {
			t.Errorf("%.20q is rejected", text)
		}
	}
	if text := fmt.Sprintf("{\n%s}", strings.Repeat("a ${b~}\n", count)); IsParsable(text) {
		t.Error("the number of parses of one statement is unbounded")
	}
}

func TestHasUnparsableJobPid(t *testing.T) {
	for text, expected := range map[string]bool{"! ! a $!": true, "! ! a ${!}": true, "! ! a": false, "! ! a & b $!": false, "P[/x]=$!": false} {
		if actual := HasUnparsableJobPid(text); actual != expected {
			t.Errorf("HasUnparsableJobPid(%q) = %v, expected %v", text, actual, expected)
		}
	}
}
