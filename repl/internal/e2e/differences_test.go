package e2e

import "testing"

func TestInternalStateIsTransparent(t *testing.T) {
	for _, c := range transparencyCases {
		t.Run(c.name, c.compareShells)
	}
}

// readTrapFunction defines read_trap, which prints the action in $1, the output of `trap -p`.
const readTrapFunction = `read_trap() { eval "set -- $1"; printf %s "${3:-:}"; }`

var transparencyCases = []promptCase{
	{name: "the callers of a function keep their source files", rc: ". ~/inner; . ./outer", files: map[string]string{
		"inner": `inner() { echo "${BASH_SOURCE[*]}" "$(caller 0 | cut -d' ' -f2-)" >>~/log; }`,
		"outer": `outer() { "$1"; }`,
		"unset": `unset BASH_SOURCE 2>/dev/null; echo "$? $BASH_SOURCE" >>~/log`,
	}, steps: []step{
		runLines("outer inner &", "wait $!"), runAndPressKey("hold a", "ctrl-b"),
		runLines("outer inner", "declare -f inner >>log", `f() { echo "${BASH_SOURCE[*]}" >>log; }; outer f`, ". ./unset"),
		runAndPressKey("hold b", "ctrl-b"), runLines("outer inner; outer f", `echo "${#BASH_SOURCE[@]}" >>log; printenv BASH_SOURCE >>log`),
	}},
	{name: "a callee reads the source file of code that evaluates or reads a pid", rc: ". ./deploy", files: map[string]string{
		"library": `log_caller() { echo "${BASH_SOURCE[1]}" >>~/log; }; log_caller; name_file() { echo "x.$$ $!"; }`,
		"deploy":  `. ./library; deploy() { eval "$1"; log_caller; }`,
	}, steps: []step{
		startJob("hold a &"), runLines("deploy :", "deploy : &", "wait $!", ". ./deploy", ". ./deploy &", "wait $!"),
	}},
	{name: "finished commands leave the job table", minBashVersion: 500, steps: []step{runLines(
		`for i in 1 2; do /bin/true; done; \builtin jobs -x echo %1 %2 >>log`,
	)}},
	{name: "computed options select an editing mode", rc: "shopt -s autocd", steps: []step{runLines(
		`option='-o emacs'`, `eval "$(set +o | grep -w emacs)"; echo $? >>log`, `set $option; echo $? >>log`,
		`shopt -u autocd`, `set +f $option; echo $? >>log`, `set -o {emacs,-f}; echo $? >>log`,
	)}},
	{name: "a line that sources a file keeps cdspell and survives a failed exec", minBashVersion: 500, files: map[string]string{"abcd/env": ":"},
		steps: []step{runLines(`. abcd/env && exec ./missing`, logStatusCommand, "shopt -s cdspell", "cd abdc && . ./env")}},
	{name: "a rewritten file keeps the depth of BASH_SOURCE", files: map[string]string{"depth": `: $!; f() { echo ${#BASH_SOURCE[@]}; }; f >>log`},
		steps: []step{startJob("hold a &"), runLines(". ./depth")}},
	{name: "evaluated code reads PIPESTATUS", steps: []step{runLines(
		`false | true; command eval 'echo ${PIPESTATUS[*]} >>log'`, `f() { eval "$@"; }; false | true; f 'echo ${PIPESTATUS[*]} >>log'`,
	)}},
	{name: "a function that logs its caller still reaches a job", rc: `log() { : "${BASH_SOURCE[1]}"; }; stop() { log; builtin kill %1; }`,
		files: map[string]string{"record": `log() { : "${BASH_SOURCE[1]}"; }; [ $! = "$(<.blocking/a)" ]`}, steps: []step{
			startJob("hold a &"), runLines(". ./record", logStatusCommand, "stop", "wait"),
		}},
	{name: "a computed command leaves a function with its own job unchanged", rc: `f() { true & wait $!; }`, steps: []step{
		startJob("hold a &"), runLines("c=true", "$c", "declare -f f >>log"),
	}},
	{name: "an empty entry of the directory stack survives Ctrl-B", steps: []step{
		runLines(`pushd -n /; pushd -n ''`), runAndPressKey("hold a", "ctrl-b"), runLines("dirs -p | wc -l >>log"),
	}},
	{name: "a signal is reported in the middle of a line", minBashVersion: 500, steps: []step{runLines(
		`{ sh -c 'kill -9 $$'; true; } 2>>log`,
	)}},
	{name: "a checkpoint precedes a command that reads PIPESTATUS", steps: []step{
		runAndDetach("{ x=1; false | true; }; ", `hold a "${PIPESTATUS[0]}"`),
	}},
	{name: "a checkpoint preserves PIPESTATUS", steps: []step{runLines(
		`{ x=1; : last; (exit 3) | true; }; echo "$? ${PIPESTATUS[*]} $_" >>log`,
		`{ x=2; true | (exit 3) | (exit 4); } || echo "$? ${PIPESTATUS[*]}" >>log`,
		`{ x=3; ! false | true; }; echo "$? ${PIPESTATUS[*]}" >>log`,
		`{ x=4; ! false; } && echo "$? ${PIPESTATUS[*]}" >>log`,
		`set -o pipefail; { x=5; (exit 3) | true; }; echo "$? ${PIPESTATUS[*]}" >>log`,
		`trap 'echo error >>log' ERR; { x=6; true | false && :; }; echo "$? ${PIPESTATUS[*]}" >>log`,
	)}},
	{name: "commands added to the DEBUG trap see no internal command", minBashVersion: 500, rc: readTrapFunction, steps: []step{
		runLines(`trap : DEBUG`, `trap "$(read_trap "$(trap -p DEBUG)")"'; echo "$BASH_COMMAND" >>log' DEBUG`,
			": >log", "x=1", "trap - DEBUG"),
	}},
}
