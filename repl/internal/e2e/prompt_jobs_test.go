package e2e

// logSourceFunction defines a function that logs its BASH_SOURCE. Its use of $! makes cortex redefine
// it.
const logSourceFunction = `log_source() { echo "${BASH_SOURCE[0]} $BASH_SOURCE ${BASH_SOURCE%/*} $(basename "${BASH_SOURCE[0]:-x}")" >>~/log; : $!; }`

var jobCases = []promptCase{
	{name: "every form of the wait builtin", steps: []step{runLines(
		"{ sleep .1; echo a >>log; } &", "command wait", "echo b >>log", "(sleep .1; exit 3) &", "builtin wait $!", logStatusCommand,
		"(exit 4) &", "p=${!:-}; wait $p; echo $? >>log; unset p", "(sleep .1; exit 5) &", "eval 'wait $!'", logStatusCommand,
		"f() { wait $!; }", "(sleep .1; exit 6) &", "f", logStatusCommand, "unset f",
		`(sleep .1; exit 8) &`, `\wait $!`, logStatusCommand,
	), startJob("hold a 7 &"), releaseDuringLine("wait -n", "a"), runLines(logStatusCommand)}},
	{name: "a trap reads the last background pid", steps: []step{
		runLines(`trap 'kill $!' USR1`), startJob("hold a &"), runLines("kill -USR1 $$", "trap - USR1"), expectExited("a"),
	}},
	{name: "every job spec", steps: []step{
		startJob("hold a &"), startJob("hold b &"), startJob("hold c &"), startJob("command hold d &"),
		startJob("hold e &"), startJob("hold f &"), startJob("hold g &"), startJob("hold h &"),
		runLines("kill %hold 2>/dev/null", logStatusCommand, "kill %9 2>/dev/null", logStatusCommand, "kill %-"), expectExited("g"),
		runLines("kill %+"), expectExited("h"),
		runLines("kill %2"), expectExited("b"), runLines("kill %comm"), expectExited("d"), runLines("kill '%?d c'"),
		expectExited("c"),
	}},
	{name: "the current job is the one last stopped", steps: []step{
		runAndPressKey("hold a", "ctrl-z"), runAndPressKey("hold b", "ctrl-z"), startJob("hold c &"),
		typeText("fg %1\r"), expectRunning("a"), finishWithKeys("\x1a"), runLines("jobs | cut -c1-4 >>log", "bg"),
	}},
	{name: "a pipeline lists the jobs of its line", minBashVersion: 500, rc: "count() { jobs -r | wc -l; }", steps: []step{
		runLines("sleep 9 & sleep 9 & echo $(jobs -rp | wc -l) $(count) >>log; jobs -p | xargs kill; wait $!", logStatusCommand),
		startJob("hold a &"), runLines("{ sleep 9 & jobs -p | wc -l >>log; kill $!; } &", "wait $!"),
	}},
	{name: "a subshell has only its own jobs", minBashVersion: 500, steps: []step{startJob("hold a &"), runLines(
		"( sleep 9 & kill %1; wait )", "( sleep 9 & kill $(jobs -p); wait )", "( trap 'kill $(jobs -p) 2>/dev/null' EXIT; : )",
		"( echo $(jobs -rp | wc -l) >>log )", "{ sleep 9 & kill %1; wait; } &", "wait $!",
		"echo $(jobs -p) | wc -w >>log; echo $(jobs -rp | wc -l) >>log; jobs %9 2>&1 | wc -l >>log",
	), expectRunning("a")}},
	{name: "a job spec in a job that has started jobs never matches a task", minBashVersion: 500,
		steps: []step{startJob("hold a &"), runLines(
			"{ true & wait $!; env true; kill %1; } 2>/dev/null &", "wait $!; set -u",
			"{ true & wait $!; env true; kill %1; } 2>/dev/null &", "wait $!; :",
		), expectRunning("a")}},
	{name: "a job's traps list only its own jobs", files: map[string]string{"go": ""}, steps: []step{
		startJob("hold a &"), startJob(`( trap 'kill $(jobs -p)' EXIT; hold b & until [ ! -e go ]; do sleep .02; done ) &`), runLines("rm go; wait $!"), expectExited("b"),
		runLines("( trap 'wait; echo out >>log' EXIT; : ) &", "wait $!",
			"( trap 'kill 2>/dev/null; echo $? >>log' EXIT; : ) &", "wait $!"), expectRunning("a"),
	}},
	{name: "a job spec does not match a disowned job", minBashVersion: 500, steps: []step{
		startJob("hold a &"), runLines("disown", "kill %1", logStatusCommand, "sleep 9 & kill -9 %1; wait $!", logStatusCommand),
		expectRunning("a"),
	}},
	{name: "wait ignores disowned jobs", steps: []step{
		startJob("hold a & disown; wait $!; { sleep .1; echo b >>log; } & wait; echo c >>log"), startJob("hold d &"),
		runLines("disown; wait $!; :"), expectRunning("a"), expectRunning("d"),
	}},
	{name: "a function keeps its BASH_SOURCE in a new bash", rc: ". ~/'a b/env'",
		files: map[string]string{"a b/env": logSourceFunction, "c/env": logSourceFunction}, steps: []step{
			runAndPressKey("hold a", "ctrl-b"),
			runLines("log_source", "log_source &", "wait $!", ". c/env", "log_source &", "wait $!"),
			runAndPressKey("hold b", "ctrl-z"), runLines("log_source"),
			runAndPressKey("hold c", "ctrl-b"), runLines("log_source", `. ~/'a b/env'; log_source`, "log_source &", "wait $!"),
		}},
	{name: "wait restores the options that POSIX mode changes", rc: "shopt -s shift_verbose; shopt -u sourcepath",
		files: map[string]string{"c/env": "x=$((x + 1))"}, steps: []step{
			runLines("wait", ". c/env"), startJob("hold a &"), runAndPressKey("hold b & wait", "ctrl-c"), runLines(". c/env"),
		}},
	{name: "a wrapper function accesses the job table", rc: `fg() { echo wrapped >>log; builtin fg "$@"; }`, steps: []step{
		runAndPressKey("hold a 3", "ctrl-z"), releaseBlockingCommand("a"), runLines("fg", logStatusCommand),
	}},
	{name: "kill in a pipeline or a single-command subshell", minBashVersion: 500, steps: []step{
		startJob("hold a &"), runLines("kill -0 %1 2>&1 | wc -l >>log", "(kill -0 %1) 2>/dev/null", logStatusCommand,
			"(: ; kill -0 %1) 2>/dev/null", logStatusCommand),
	}},
	{name: "kill with a pid signals one process", files: map[string]string{"s": "trap 'touch go; wait; exit 7' TERM\n(until [ -e go ]; do sleep .02; done; echo whole >>log) &\necho up >log\nwait\n"}, steps: []step{
		runLines("sh s &"), expectFile("log", "up"), runLines("kill $!; wait $!", logStatusCommand),
	}},
	{name: "the job numbers and markers of a line's jobs", steps: []step{
		startJob("hold a &"), startJob("hold b & jobs | cut -c1-4 >>log"), startJob("hold c | hold d &"),
		runLines("kill -- -$(jobs -p %3)"), expectExited("c"), expectExited("d"),
	}},
	{name: "fg accepts a minus as a job spec",
		steps: []step{runAndPressKey("hold a 3", "ctrl-z"), runAndPressKey("hold b 4", "ctrl-z"), releaseBlockingCommand("a"),
			runLines("fg -", logStatusCommand)}},
	{name: "aliases are not expanded again in a function",
		rc: "f() { jobs | wc -l; printf a; }; alias printf='printf b%s'", steps: []step{runLines("f >>log", "unset -f f")}},
	{name: "a job is named by its command",
		steps: []step{runAndPressKey("x=1; hold a", "ctrl-z"), runLines("kill -9 %hold"), expectExited("a")}},
	{name: "bg sets the last background pid", steps: []step{
		runAndPressKey("hold a", "ctrl-z"), startJob("hold b &"), runLines("bg %1", "kill $!"), expectExited("a"),
		runAndPressKey("hold c", "ctrl-z"), runLines("bg; kill $!"), expectExited("c"),
	}},
	{name: "a job uses the command hash table of the prompt",
		files: map[string]string{"old/c": "#!/bin/sh\necho old >>log\n", "new/c": "#!/bin/sh\necho new >>log\n"}, steps: []step{
			runLines("chmod +x old/c; PATH=~/new:~/old:$PATH", "c", "chmod +x new/c", "c &", "wait"),
		}},
	{name: "a script has an invalid interpreter",
		files: map[string]string{"bad": "#!/nosuch\n", "crlf": "#!/bin/sh\r\n"}, steps: []step{
			runLines("chmod +x bad crlf", "./bad 2>e &", "wait $!", logStatusCommand, "./crlf 2>>e &", "wait $!", logStatusCommand,
				"cut -c1-5 e >>log; rm e"),
		}},
	{name: "a job spec as a command", steps: []step{runAndPressKey("hold a 3", "ctrl-z"), runLines("%1 &"), releaseBlockingCommand("a"),
		expectExited("a"), runAndPressKey("hold b 4", "ctrl-z"), releaseBlockingCommand("b"), runLines("x=1; %+", logStatusCommand)}},
	{name: "short-lived jobs retain their exit status", steps: []step{runLines(
		"nosuch 2>/dev/null &", "wait $!", logStatusCommand, "false &", "wait $!", logStatusCommand, "env false &", "wait $!",
		logStatusCommand, "env nosuch 2>/dev/null &", "wait $!", logStatusCommand,
	)}},
	{name: "a foreground program", files: directoryTree, steps: []step{
		runLines("env false", logStatusCommand, "cat sub/deep/f 'other/f' # a comment", "echo $_ ${PIPESTATUS[*]} >>log",
			"cat nosuch 2>/dev/null", logStatusCommand),
		runLines("sh -c 'kill -SEGV $$'", logStatusCommand, "cat <nosuch", logStatusCommand, "set -a", "env >all", "set +a",
			"grep -c '^_[_]' all >>log", "rm all"),
		runLines("exec 3>three", "sh -c 'echo a >&3'", "set -C", "cat log >three", logStatusCommand, "set +C"),
		runAndPressKey("hold a", "ctrl-c"), runLines(logStatusCommand), runAndPressKey("hold b 3", "ctrl-z"),
		runLines(logStatusCommand), releaseBlockingCommand("b"), runLines("fg", logStatusCommand),
	}},
	{name: "a program as a job", rc: "export e=1; u=2; declare -i i=1",
		files: map[string]string{"in": "text\n", "sub/f": ""}, steps: []step{
			runLines("umask 027", "cd sub", "v='a b' e=\"3\" printenv e u v PWD OLDPWD _ >../env &", "wait", "cd"),
			runLines("cat - nosuch <in >'o u t' 2>&1 &", "wait $!", logStatusCommand, "cat in >>'o u t' &", "wait",
				"cat in >nosuch/f &", "wait $!", logStatusCommand),
			runLines("i=1+1 printenv i >>log &", "wait", "set -C", "cat in >env &", "wait $!", logStatusCommand, "set +C"),
			runLines("echo 'echo ${BASH_VERSION:+bash} >>log' >s; chmod +x s", "./s &", "wait", "hash -p /bin/echo cat",
				"cat in >>log &", "wait", "hash -r"),
			runLines("ulimit -Sn 99", "sh -c 'ulimit -n' >>log &", "wait"),
		}},
	{name: "a program orphans a child and is stopped by an external signal",
		files: map[string]string{"up": "hold a &\n"}, steps: []step{
			runLines("sh up &", "wait"), expectStarted("a"), expectRunning("a"), releaseBlockingCommand("a"), expectExited("a"),
			startJob("hold b 3 &"), runLines("env kill -STOP $!; wait $!; (($? > 128))", logStatusCommand, "env kill -CONT $!"),
			expectRunning("b"), releaseBlockingCommand("b"), expectExited("b"),
		}},
	{name: "a job of the current line has job number 1", minBashVersion: 500,
		steps: []step{runLines("true &", "wait", "sleep 9 & kill %1; wait %1", logStatusCommand)}},
	{name: "a job spec distinguishes finished and new jobs", minBashVersion: 500, steps: []step{
		startJob("hold a &"), runLines("sleep 9 & kill %2; wait %2", logStatusCommand,
			"true & sleep 9 & sleep .1; kill %3; wait $!", logStatusCommand, "sleep 9 & kill %%; wait $!", logStatusCommand,
			"sleep 9 & kill '%?d a' %sleep; wait"), expectExited("a"),
	}},
	{name: "a job that ends with its line can be awaited",
		steps: []step{runLines("(exit 3) & sleep .1", "wait $!", logStatusCommand, "(exit 4) & sleep .1; hold a &", "kill $!")}},
	{name: "signals by number and name", steps: []step{
		startJob("hold a &"), startJob("hold b &"), startJob("hold c &"), startJob("hold d &"),
		runLines("kill -9 %1; wait %1", logStatusCommand, "kill -s HUP %2; wait %2", logStatusCommand, "kill -0 %3", logStatusCommand,
			"kill -INT %3; wait %3", logStatusCommand, "kill $!; wait $!", logStatusCommand),
	}},
	{name: "the line continues after Ctrl-Z", steps: []step{
		runAndPressKey("x=1; hold a 3; echo $? >>log; y=2", "ctrl-z"), releaseBlockingCommand("a"), runLines("fg", logStatusCommand),
		runAndPressKey("hold b && echo no >>log", "ctrl-z"), runLines(logStatusCommand),
		runAndPressKey("hold c | hold d", "ctrl-z"), runLines("bg"),
	}},
	{name: "Ctrl-C aborts the line", minBashVersion: 500, steps: []step{
		runAndPressKey("x=1; hold a; x=2", "ctrl-c"), runLines(logStatusCommand),
		runAndPressKey("for i in 1 2; do hold b; y=$i; done", "ctrl-c"), runLines(logStatusCommand),
		runAndPressKey("f() { local l=1; hold c; z=1; }; f; z=2", "ctrl-c"), runLines(logStatusCommand),
		runAndPressKey("w=$(hold d); v=1", "ctrl-c"), runLines(logStatusCommand),
		runAndPressKey("hold e & wait; u=1", "ctrl-c"), runLines(logStatusCommand),
		runAndPressKey("hold g & read t; t=1", "ctrl-c"), runLines(logStatusCommand),
	}},
	{name: "Ctrl-C discards the trailing jobs of the line",
		steps: []step{runAndPressKey("hold a; echo no >>log &", "ctrl-c"), runLines("wait")}},
	{name: "Ctrl-B discards the state changes of the running command", files: directoryTree, steps: []step{
		runLines("x=1"), runAndPressKey("for x in 2; do cd sub; hold a; done; echo $x $PWD >>~/log", "ctrl-b"),
		runLines(logStatusCommand), releaseBlockingCommand("a"), runLines("wait"),
	}},
	{name: "Ctrl-B keeps the state changes of completed commands", files: directoryTree, steps: []step{
		runAndDetach("cd sub && umask 077; f() { :; } && x=1 && ", "hold a; x=2; cd deep"), releaseBlockingCommand("a"), runLines("wait"),
	}},
	{name: "nohup and disown outlive the terminal", files: map[string]string{"x/up": "nohup hold e >/dev/null 2>&1 &\n"},
		steps: []step{
			startJob("(cd x; nohup hold a >/dev/null 2>&1) &"), startJob("nice hold b 0 nohup &"),
			startJob("hold c & disown"), startJob("hold d &"), runLines("disown -h %+"),
			runAndPressKey("sh x/up && until [ -s .blocking/e ]; do :; done && hold f", "ctrl-c"), expectStarted("e"),
			startJob("(hold g &)"),
			startJob("setsid hold i &"), startJob("nohup hold j >/dev/null 2>&1 & hold k &"),
		}},
	{name: "nohup in a function", requiresProcFS: true,
		steps: []step{runLines(`f() { nohup "$@" >/dev/null 2>&1; }`), startJob("f hold a &")}},
	{name: "nohup in a nested bash", steps: []step{
		typeText("bash --norc\r"), expectScreen(`bash-\d.*[$#]$`), typeText("nohup hold a >/dev/null 2>&1 &\r"),
		expectStarted("a"), typeText("hold b\r"), expectStarted("b"),
		typeText("\x03"), expectExited("b"), expectScreen(`\^C\nbash-\d.*[$#]$`), finishWithKeys("\x04"),
	}},
	{name: "type-ahead input", steps: []step{
		typeText("hold a\r"), expectStarted("a"), typeText("echo ahead >>log\r"), releaseBlockingCommand("a"),
		expectFile("log", "ahead"), typeText("echo more >>log\r"), expectFile("log", "more"),
	}},
}
