package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

var pipedScripts = map[string]string{
	"here-document":              "cat <<E\n$((1+2)) /tasks\n/kill all\n!x\nE\ncat <<-'E'\n\t$x\n\tE\n",
	"unterminated here-document": "cat <<E\nno end\n",
	"quoted slash":               "echo 'a\n/help\nb'\nif true; then\n/bin/echo in\nfi\n",
	"exit trap":                  "trap 'echo bye $?' EXIT\nfalse\n",
	"err trap":                   "trap 'echo err $LINENO' ERR\nfalse\nfalse && true\nf() { false; }\nf\ntrap -p\n",
	"debug trap":                 "trap 'echo \"> $BASH_COMMAND\"' DEBUG\necho a\n",
	"signal trap":                "trap 'echo usr' USR1\nkill -USR1 $$\necho on\n",
	"errexit":                    "set -e\nfalse && true\necho on\n(exit 4)\necho never\n",
	"nounset":                    "set -u\necho $nope\necho never\n",
	"pipefail":                   "set -o pipefail\n(exit 3) | true\necho $? ${PIPESTATUS[*]} $_\n",
	"xtrace":                     "set -x\necho $((1+1))\nx=$(echo y)\n",
	"verbose":                    "set -v\necho a # b\n",
	"aliases":                    "alias a='echo A'\na\nshopt -s expand_aliases\na\n",
	"exec redirection":           "exec 3>&1 >file 2>&1\necho in\nnosuch\nexec >&3\ncat file\n",
	"exec tee":                   "exec > >(cat)\necho through\nexit 2\n",
	"exec program":               "exec sh -c 'echo gone; exit 9'\necho never\n",
	"syntax error":               "echo before\nif then\necho never\n",
	"syntax error first":         "echo )\necho never\n",
	"unclosed quote":             "echo a\necho 'b\n",
	"unclosed loop":              "for i in 1; do\necho $i\n",
	"not found":                  "nosuch\n\n./nosuch\ncd nosuch\n",
	"background":                 "(exit 3) &\nwait $!\necho $?\n",
	"job numbers":                "sleep 100 &\njobs\nkill -0 %1 %2\n{ kill -9 %+; wait $!; } 2>/dev/null\necho $?\n",
	"delayed output":             "{ until [ -e go ]; do sleep 0.02; done; rm go; sleep 0.2; echo late; } &\necho early\n: >go\n",
	"line numbers":               "#!/bin/bash\n\necho $LINENO $0 $#\nf() {\n echo $LINENO\n}\nf\n",
	"no trailing newline":        "echo a\nexit 5",
	"continuation":               "echo a \\\nb\n",
	"bytes":                      "echo '\xff\x01é\x7f'\nprintf 'a\\0b\\r\\n'\n",
	"killed":                     "echo a\nkill -9 $$\n",
	"no internal state":          "declare -F\ntrap -p\nenv | grep -v '^_=' | sort\npwd\necho \"[$OLDPWD]\"\n",
	"negation":                   "! false\necho $?\n! true\n",
	"extglob":                    "shopt -s extglob\ncase ab in @(ab|c)) echo yes;; esac\n",
	"empty":                      "",
	"long":                       strings.Repeat("if true; then\n  x=$((x+1))\nfi\n", 20_000) + "echo $x $LINENO\n",
	"many slash lines": strings.Repeat("x=$(( x + 1 )) <<E\n/tasks\n!x\nE\n",
		3000) + "wc -l <<E\n" + strings.Repeat("/tasks\n", 20_000) + "E\necho $x\n",
	"long here-document": "wc -c <<E\n" + strings.Repeat("/some/path is a line of text\n", 20_000) + "E\necho $LINENO\n",
}

// longComment makes a script long enough for cortex to pass it to bash as a file.
var longComment = strings.Repeat("#", 5000) + "\n"

func TestLongScriptExitsLikeShortScript(t *testing.T) {
	t.Parallel()
	for script, expected := range map[string]string{
		"{ sleep 0.3; echo awaited; } &\nfalse\n":                `exit status 1\nstdout: "awaited\\n"`,
		"sleep 100 &\nexit 0\n":                                  `exit status 0\n.*\n.*killing 1 task: sh:sleep 100`,
		"set -e\nsleep 100 &\nfalse\n":                           `exit status 1\n.*\n.*killing 1 task: sh:sleep 100`,
		"cat <<E\n/help\n/help\n/help\nE\n/tasks\n":              `stdout: "(/help\\n){3}no tasks\\n"`,
		"# caf\xe9\necho \xe9 &\n/wait 1\n/restart 1\n/wait 1\n": `stdout: "(\\xe9\\n){2}"\nstderr: ""`,
		"cat\necho $! not eaten\n":                               `stdout: "not eaten\\n"\nstderr: ""`,
		"echo a &\n/wait 1\n/logs 1 | tr a b\n":                  `stdout: "a\\nb\\n"\nstderr: ""`,
	} {
		f := newFixture(t, map[string]string{"long": longComment + script})
		if actual := captureResult(f, "cortex <long", ""); !regexp.MustCompile(expected).MatchString(actual) {
			t.Errorf("script %q: %s\nexpected a match of %s", script, actual, expected)
		}
	}
}

// captureResult runs line in sh with script as stdin, and formats the exit status, stdout and stderr.
func captureResult(f *fixture, line, script string) string {
	var stdout, stderr strings.Builder
	cmd := f.newCommand("sh", "-c", "exec "+line)
	cmd.Stdin = strings.NewReader(script)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	_ = cmd.Run() // the result includes the exit status
	status := strings.Replace(cmd.ProcessState.String(), "signal: killed", "exit status 137", 1)
	return fmt.Sprintf("%s\nstdout: %q\nstderr: %q", status, stdout.String(), stderr.String())
}

func TestPipedInputMatchesBash(t *testing.T) {
	for name, script := range pipedScripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, map[string]string{"long": longComment + script})
			for _, redirection := range []string{"", " <long"} {
				actual := captureResult(f, "cortex"+redirection, script)
				expected := captureResult(f, "bash"+redirection, script)
				if actual != expected {
					t.Errorf("cortex%s: %s\nbash: %s", redirection, actual, expected)
				}
			}
		})
	}
}

var scriptsWithJobs = map[string]string{
	"order":            "for i in {1..30}; do echo $i & wait; echo after; done\necho a & wait $!; echo b\n",
	"errexit":          "set -eu\nfalse && true\necho $? &\nwait\n(exit 3) & wait $!\necho never\n",
	"next":             "(exit 3) &\nwait -n; echo $?\nwait %5 2>/dev/null; echo $?\n",
	"listing":          "sleep 100 &\nsleep 101 &\njobs\nfor n in 1 2; do kill -9 %$n; wait %$n; done 2>/dev/null\n",
	"trap":             "trap : USR1\nfor i in {1..200}; do sleep 0.05; kill -USR1 $$; done &\nwait; echo $?\nexec 2>/dev/null\nkill $!\n",
	"subshells":        "(echo a & wait)\necho b | while read -r x; do echo $x & wait; done\necho $(echo c &)\n",
	"redirection":      "{ echo a & wait; } >file\necho b >>file 2>&1 &\nwait; cat file\n",
	"text":             "cat <<E & wait # a & b\n$LINENO & x\nE\ncase a in a) echo '&' & ;; esac; wait; echo $LINENO\n",
	"xtrace":           "set -x\n: a\n: b &\n{ wait; } 2>/dev/null\n",
	"redirected stdin": "seq 3 >f\n{ wc -l & wait; wc -l & wait; } <f\nseq 4 | { : & wait; wc -l & wait; }\nfor i in 1; do cat & wait; done <<<here\n",
	"loop stdin":       "seq 3 >f; : >log\nwhile read -r x; do { echo $x; } >>log; cat & wait; done <f\ncat log\n",
	"allexport":        "set -a\n: &\nwait\nenv | grep -c ^__cx\n",
	"input":            "cat &\nwait\necho a | cat &\nwait\n",
}

func TestJobsMatchBashInScriptWithSlashCommands(t *testing.T) {
	for name, script := range scriptsWithJobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, nil)
			actual := captureResult(f, "cortex", script+"/sh\n")
			expected := captureResult(f, "bash", script)
			if actual != expected {
				t.Errorf("cortex: %s\nbash: %s", actual, expected)
			}
		})
	}
}

func TestInputDelayDoesNotChangePythonParsing(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "python3")
	f := newFixture(t, nil)
	const loop = "for f in 'ab':\n    print(f, 1)\n\n"
	for _, script := range []string{loop + "    print(f, 2)\n", loop + "# a comment\n    print(f, 2)\n", "if 0: print(1)\n\nelse: print(2)\n"} {
		actual := captureResult(f, "cortex --mode py", script)
		expected := captureResult(f, "python3", script)
		if actual != expected {
			t.Errorf("cortex: %s\npython3: %s", actual, expected)
		}
	}
	if actual, _ := f.pipeScript("for i in 1, 2: x = i &\n# a comment\n/wait 1\nx\ndef f():\n    pass\n\n"+strings.Repeat("# more\n", 200_000), "--mode", "py"); !strings.HasSuffix(actual, "\n2\n") {
		t.Errorf("output of the script with comments is %q, expected the last line 2", actual)
	}
	// The writer waits until the block has run, and then sends another indented line.
	f.writeFile("start", "for f in 'ab':\n    open(f, 'w').close()\n\n")
	const writerScript = `{ cat start; until [ -e b ]; do sleep 0.02; done; echo '    print(f)'; } | cortex --mode py`
	if actual := captureResult(f, "sh -c \""+writerScript+"\"", ""); !regexp.MustCompile(`status 2\nstdout: ""\n.*paused within a Python block`).MatchString(actual) {
		t.Errorf("captureResult = %s\nexpected status 2, empty stdout and the error \"paused within a Python block\"", actual)
	}
}

// It is not parallel, since its load would starve other tests.
func TestLongStatementsInPythonModeAreSplitCorrectly(t *testing.T) {
	requirePrograms(t, "python3")
	rows := strings.Repeat("(1, ')'),\n", 30_000)
	script := "x = [\n" + rows + "]\nlen(x)\n'''\n" + rows + "'''.count('1')\n!grep -c 1 <<E\n" + rows + "E\n'last'\n"
	if output, _ := newFixture(t, nil).pipeScript(script, "--mode", "py"); output != "30000\n30000\n30000\n'last'\n" {
		t.Errorf("output is %.300q, expected 30000 three times and 'last'", output)
	}
}
