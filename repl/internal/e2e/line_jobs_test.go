package e2e

import "testing"

const logPipeStatusCommand = `echo "$? ${PIPESTATUS[*]}" >>log`

func TestJobPromptsMatchBash(t *testing.T) {
	for _, c := range []promptCase{
		{name: "errexit ignores a job builtin in a condition", steps: []step{runLines(
			`set -e; (exit 3) & wait $! || echo "pid $?" >>log`,
			`(sleep 0.1; exit 4) & wait -n || echo "next $?" >>log`,
			`wait %9 || echo "wait $?" >>log`, `kill %9 || echo "kill $?" >>log`,
			`jobs %9 || echo "jobs $?" >>log`, `fg %9 || echo "fg $?" >>log`,
			`bg %9 || echo "bg $?" >>log`, `disown %9 || echo "disown $?" >>log`,
			`if ! kill -l 999; then echo negated >>log; fi`,
		)}},
		{name: "an expansion error ends only the child", steps: []step{runLines(
			`x=kept; echo $((1/0)) & wait $!; echo "$? $x" >>log`,
			`echo ${missing?} & wait; echo "$? $x" >>log`,
			`echo $((1/0)) | cat; echo "$? $x" >>log`,
			`set -u; for i in 1 2; do echo $missing & done; wait; echo "$? $x" >>log`,
		)}},
		{name: "PIPESTATUS survives the jobs of a loop", steps: []step{runLines(
			"false | true | (exit 3); for i in 1 2; do true & done", logPipeStatusCommand,
			"(exit 4); for i in 1; do true & done", logPipeStatusCommand,
			"true | false", "for i in 1; do true & done", logPipeStatusCommand,
			"(exit 5)", "for i in 1; do true & done", logPipeStatusCommand,
			"set -e; ! true | false; for i in 1; do true & done", logPipeStatusCommand,
		)}},
	} {
		t.Run(c.name, c.compareShells)
	}
}
