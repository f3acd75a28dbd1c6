package e2e

import "testing"

var debugTrapCases = []promptCase{
	{name: "extdebug skips a first command and a rewritten command", minBashVersion: 500,
		rc: `shopt -s extdebug; trap '[[ $BASH_COMMAND != "echo skipped"* ]]' DEBUG`, steps: []step{
			startJob("hold a &"), runLines("echo skipped >>log", "echo first >>log; echo skipped $! >>log; echo last >>log"),
		}},
	{name: "a trap preserves the last argument and the status", rc: `set -u; trap ': "$_"' DEBUG`, steps: []step{
		startJob("hold a &"), runLines("false x", `echo "$? $_" >>log; false y; echo "$? $_" >>log 2>/dev/null$(: $!)`),
	}},
	{name: "a trap sees rewritten commands in a function", minBashVersion: 500, rc: "f() { : $!; }", steps: []step{
		startJob("hold a &"), runLines("set -T", logCommandTrap, "f", "case $! in *) ;; esac", "trap - DEBUG", "unset -f f"),
	}},
	{name: "a trap sees a nested rewrite once", minBashVersion: 500, rc: logCommandTrap, steps: []step{
		runLines(": >log", `eval "$(jobs | cat)"`, `trap 'kill $!' USR1`), startJob("hold a &"),
		runLines("trap - DEBUG", "kill -USR1 $$", "trap - USR1"), expectExited("a"),
	}},
	{name: "a trap sees the command that replaces it", rc: logCommandTrap, steps: []step{
		runLines(": >log", "trap : DEBUG", "x=1"),
	}},
	{name: "Ctrl-B does not keep the redirections of the command", rc: "trap : DEBUG", steps: []step{
		runAndPressKey("{ hold a; } 7>other", "ctrl-b"), runLines("[ -e /dev/fd/7 ]", logStatusCommand),
	}},
	{name: "preexec and precmd pair up for several jobs", minBashVersion: 500, rc: pairedHooksRC, steps: []step{
		runLines(": >log", "true & true &", "wait", "trap - DEBUG"),
	}},
}

func TestDebugTrapMatchesBash(t *testing.T) {
	for _, c := range debugTrapCases {
		t.Run(c.name, c.compareShells)
	}
}
