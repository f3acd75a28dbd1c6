package e2e

import "testing"

func TestShellStateMatchesBash(t *testing.T) {
	for _, c := range compatibilityCases {
		t.Run(c.name, c.compareShells)
	}
}

func TestChangedShellPidPrintsANotice(t *testing.T) {
	f := newToolFixture(t, "")
	f.startCortex().runLine("touch x.$$")
	replaceBash(f)
	f.runLine("ls x.$$")
	f.expectScreen(`^cortex: the prompt has a new bash, so \$\$ has changed from \d+ to \d+$`)
}

func TestReadOnlyTimeoutTerminatesNoLine(t *testing.T) {
	f := newToolFixture(t, "readonly TMOUT=1")
	f.startCortex().runLine("sleep 2 &")
	f.runLine(`wait; echo "wait $?"; sleep 1.5; echo "timeout $TMOUT"`)
	f.expectScreen(`^wait 0\ntimeout 1$`)
}

const logCommandTrap = `trap 'echo "$BASH_COMMAND" >>~/log' DEBUG`

// pairedHooksRC logs the start and the end of each line. precmd depends on a variable that preexec sets.
const pairedHooksRC = `preexec() { [[ $armed && $BASH_COMMAND != precmd ]] || return 0; armed= id=$BASH_COMMAND; echo "start $id" >>~/log; }
precmd() { [[ -z $id ]] || echo "end $id" >>~/log; id= armed=1; }
PROMPT_COMMAND=precmd; trap preexec DEBUG`

var compatibilityCases = []promptCase{
	{name: "a trap keeps the shell pid", steps: []step{
		runLines(`touch x.$$; trap 'rm "x.$$"; echo '\''$$ a'\'' >>log' EXIT`), runAndPressKey("hold a", "ctrl-b"), runAndPressKey("hold b", "ctrl-b"),
		runLines("x=1"), runAndPressKey("hold c", "ctrl-b"), releaseBlockingCommand("a"), releaseBlockingCommand("b"), releaseBlockingCommand("c"),
		runLines("wait"), exitShell("exit"),
	}},
	{name: "a function of a trap keeps the shell pid", steps: []step{
		runLines(`remove() { rm x.$$; }; cleanup() { echo $? >>log; remove; }; touch x.$$; trap cleanup EXIT`),
		runAndPressKey("hold a", "ctrl-b"), runLines("x=1"), runAndPressKey("hold b", "ctrl-b"), releaseBlockingCommand("a"), releaseBlockingCommand("b"),
		runLines("wait"), exitShell("exit 3"),
	}},
	{name: "a function of a job has the shell pid", steps: []step{
		runLines(`create() { echo a >t.$$; }`, "create &", "wait", "mv t.$$ log"),
	}},
	{name: "a sourced file reads the last background pid", files: map[string]string{
		"read-pid": `echo "$BASH_SOURCE $1 $v" >>log; declare p=$!; return 3`, "other": `echo "$? $BASH_SOURCE" >>log`,
	}, steps: []step{
		startJob("hold a &"), runLines("v=1 . ./read-pid argument", logStatusCommand, `[ "$p" = "$(<.blocking/a)" ]`, logStatusCommand),
		startJob("hold b &"), runLines(`for f in read-pid; do source "$f" 2>&1; done`, `[ "$p" = "$(<.blocking/b)" ]`, logStatusCommand),
		runLines("unset p; false; . ./other", ": ./other; . $_", ". ./missing", logStatusCommand),
	}},
	{name: "preexec and precmd pair up for a job", minBashVersion: 500, rc: pairedHooksRC, steps: []step{
		runLines(": >log"), startJob("hold a &"), startJob("hold b | hold c &"), runLines("x=1", "trap - DEBUG"),
	}},
	{name: "a trap signals the current shell", steps: []step{
		runLines(`trap 'echo got >>log' USR2; trap 'kill -USR2 $$' ALRM`), runAndPressKey("hold a", "ctrl-b"),
		runLines("kill -ALRM $$"), expectFile("log", "got"),
	}},
	{name: "PIPESTATUS after Ctrl-C", minBashVersion: 500, steps: []step{
		runAndPressKey("true | hold a", "ctrl-c"), runLines(`echo $? ${PIPESTATUS[*]} >>log`),
		runAndPressKey("x=1; (exit 3) | hold b | hold c; x=2", "ctrl-c"), runLines(`echo $? ${PIPESTATUS[*]} >>log`),
		runLines("false | false"), runAndPressKey("hold d", "ctrl-c"), runLines(`echo $? ${PIPESTATUS[*]} >>log`),
	}},
	{name: "PIPESTATUS after Ctrl-C with autocd", minBashVersion: 500, rc: "shopt -s autocd", steps: []step{
		runAndPressKey("true | hold a", "ctrl-c"), runLines(`echo $? ${PIPESTATUS[*]} >>log`),
		runAndPressKey("true | hold b; echo no >>log &", "ctrl-c"), runLines("wait"),
	}},
	// bash 5.3 removes a job from its table as soon as it has finished.
	{name: "a job spec matches a job that the line has killed", maxBashVersion: 502, steps: []step{
		startJob("hold a &"), startJob("hold b &"), startJob("command hold c &"),
		runLines("kill -9 %command; for ((i = 0; i < 40000; i++)); do :; done; wait %command", logStatusCommand),
		runLines("kill -9 %%; for ((i = 0; i < 40000; i++)); do :; done; wait %%", logStatusCommand),
	}},
	{name: "wait accepts the pid that jobs prints after Ctrl-B", steps: []step{
		runAndPressKey("hold a", "ctrl-b"), runLines("P=$(jobs -p %1); kill %1; wait $P", logStatusCommand),
	}},
	{name: "a job spec matches a job that has exited during the line", maxBashVersion: 502, requiresProcFS: true, steps: []step{
		startJob("hold a 3 &"),
		runLines("echo end >.blocking/a.in; while [ -e /proc/$! ]; do :; done; for ((i = 0; i < 40000; i++)); do :; done; wait %hold",
			logStatusCommand),
	}},
	{name: "a trap of a job has the shell pid", steps: []step{
		runLines(`( trap 'rm t.$$' EXIT; touch t.$$; eval 'echo a >u.$$' ) &`, "wait", "mv u.$$ log"),
	}},
	{name: "a read-only TMOUT", rc: "readonly TMOUT=900; export TMOUT", steps: []step{
		runLines("echo $TMOUT >>log"), runAndPressKey("hold a", "ctrl-b"), runLines("x=1; printenv TMOUT >>log"),
	}},
	{name: "TMOUT persists until it is unset", steps: []step{
		runLines("TMOUT=900", "echo $TMOUT >>log", "unset TMOUT", "echo ${TMOUT-unset} >>log"),
	}},
	{name: "only a trapped WINCH interrupts wait", minBashVersion: 500, steps: []step{
		runLines("(sleep 1; exit 3) &", "( (sleep .3; kill -WINCH $$) & ); wait $!", logStatusCommand),
		runLines(`trap 'echo w >>log' WINCH`), startJob("hold a &"),
		releaseDuringLine("( (hold b; kill -WINCH $$) & ); wait", "b"), runLines(logStatusCommand),
	}},
	{name: "the exit of a local job does not interrupt wait", steps: []step{
		runLines("(sleep 1; exit 3) &", "p=$!; sleep .2 & wait $p", logStatusCommand),
		runLines("trap : CHLD; (sleep 1; exit 4) &", "p=$!; sleep .2 & wait $p", logStatusCommand, "unset p"),
	}},
	{name: "a DEBUG trap of the rc file sees no internal command", minBashVersion: 500, rc: logCommandTrap,
		steps: []step{runLines("x=1", "trap - DEBUG", "sed -i /blocking/d log")}},
	{name: "a typed DEBUG trap sees no internal command", steps: []step{runLines(logCommandTrap, "x=1", "trap - DEBUG")}},
}
