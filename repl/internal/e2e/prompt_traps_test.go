package e2e

var trapCases = []promptCase{
	{name: "DEBUG runs once per command", minBashVersion: 500, rc: `trap 'echo "$BASH_COMMAND" >>~/log' DEBUG`, steps: []step{
		runLines(": >log", "x=1", "true; false", "f() { y=1; }; f", "jobs"), runAndPressKey("hold a", "ctrl-z"),
		runAndPressKey("hold b", "ctrl-c"), runLines("z=1", "trap - DEBUG"),
	}},
	{name: "DEBUG set at the prompt", steps: []step{runLines(`trap 'echo "$BASH_COMMAND" >>~/log' DEBUG`, ": >log",
		"x=1", "y=1", "trap - DEBUG")}},
	{name: "DEBUG runs for a job", rc: `trap 'echo "$BASH_COMMAND" >>~/log' DEBUG`,
		steps: []step{runLines(": >log"), startJob("hold a &"), startJob("x=1; hold b &"), runLines("trap - DEBUG")}},
	{name: "ERR runs once per failure", rc: `trap 'echo "err $? $BASH_COMMAND" >>~/log' ERR`, steps: []step{
		runLines("false", "true", "false && :", "f() { return 3; }; f", "(exit 2)", "set -E", "f", "jobs", "true &",
			"wait"), runAndPressKey("hold a", "ctrl-z"), runLines("false", "trap - ERR"),
	}},
	{name: "RETURN runs only for user code", rc: `f() { trap 'echo "return ${FUNCNAME-}" >>~/log' RETURN; }`,
		steps: []step{runLines("f", "jobs", ". /dev/null", "trap - RETURN")}},
	{name: "INT during a command", rc: `trap 'echo int >>~/log' INT`, steps: []step{
		runAndPressKey("hold a; x=1", "ctrl-c"), runLines(logStatusCommand), runAndPressKey("hold b", "ctrl-z"),
		runAndPressKey("hold c & wait; y=1", "ctrl-c"), runLines(logStatusCommand),
	}},
	{name: "an ignored INT", steps: []step{runLines("trap '' INT"), runAndPressKey("hold a", "ctrl-z"),
		runLines("sh -c 'kill -INT $$; echo lived' >>log")}},
	{name: "a signal at the prompt", rc: `trap 'x=got; echo got; echo got >>~/log' USR1`, steps: []step{
		startJob("hold a && kill -USR1 $$ && echo sent >~/sent &"), releaseBlockingCommand("a"), expectFile("sent", "sent"),
		runLines("sleep .2"), expectScreen("got$"),
	}},
	{name: "a signal interrupts wait", minBashVersion: 500, rc: `trap 'echo got >>~/log' USR1`, steps: []step{
		startJob("hold a &"), releaseDuringLine("( (hold b; kill -USR1 $$) & ); wait", "b"), runLines(logStatusCommand),
		releaseDuringLine("( (hold c; kill -USR1 $$) & ); wait %1", "c"), runLines(logStatusCommand),
	}},
	{name: "EXIT runs once when the terminal closes", rc: `trap 'echo bye >>~/log' EXIT`,
		steps: []step{startJob("hold a &"), runAndPressKey("hold b", "ctrl-z"), runAndPressKey("hold c", "ctrl-b"),
			runLines("true"), hangUpStep, expectFile("log", "bye")}},
	{name: "the terminal closes during a command", rc: `trap 'echo bye >>~/log' EXIT`, steps: []step{
		runLines("x=1"), typeText("hold a; touch no\r"), expectStarted("a"), hangUpStep, expectFile("log", "bye"), expectExited("a"),
	}},
	{name: "a trap can be saved and restored", rc: `trap 'echo bye >>~/log' EXIT`,
		steps: []step{runLines(`T=$(trap -p EXIT); trap - EXIT`, `eval "$T"`), exitShell("exit")}},
}
