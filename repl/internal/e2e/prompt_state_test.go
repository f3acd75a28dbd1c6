package e2e

var stateCases = []promptCase{
	{name: "a job inherits the exit status", steps: []step{runLines("false", "echo $? >o &", "wait", "false; echo $? >p &",
		"wait", ": word", "echo $_ >q &", "wait")}},
	{name: "PIPESTATUS survives a job and a negation", steps: []step{runLines(
		"false | true | (exit 3)", "true &", `echo $? ${PIPESTATUS[*]} >>log`, "env false", "true &",
		`echo $? ${PIPESTATUS[*]} >>log`,
		"set -e", "! false", `echo $? ${PIPESTATUS[*]} >>log`, "wait",
	)}},
	{name: "an alias changes the directory", rc: "alias -- -='cd -'", files: directoryTree,
		steps: []step{runLines("cd sub", "-", "pwd >~/o &", "wait")}},
	{name: "a substitution changes the directory", minBashVersion: 503, files: directoryTree,
		steps: []step{runLines(`echo "${ cd sub; }"`, "pwd >~/o &", "wait")}},
	{name: "a job inherits exported variables", steps: []step{runLines(
		"export UID PPID RANDOM; f() { echo f; }; export -f f", "{ printenv UID; bash -c f; } >o &", "wait",
		"export -n PWD HOME", "printenv PWD HOME >p &", "wait", "export HOME",
	)}},
	{name: "hooks run after every line", rc: `PROMPT_COMMAND='echo "$? $PWD" >>~/log'`, files: directoryTree, steps: []step{
		startJob("cd sub; hold a & :"), runLines("false"), startJob("hold b &"), runAndPressKey("hold c", "ctrl-z"),
		runAndPressKey("hold d", "ctrl-c"),
		runAndPressKey("while :; do hold e; done", "ctrl-c"), runLines("unset PROMPT_COMMAND"),
	}},
	{name: "autocd and cdspell", minBashVersion: 500, rc: "shopt -s autocd cdspell", files: directoryTree, steps: []step{
		runLines("sub", "pwd >>~/log", "cd depe", "pwd >>~/log", "..", "pwd >>~/log; ~/other && pwd >>~/log"),
		runAndPressKey("hold a", "ctrl-z"), runLines("~/sub", "pwd >>~/log", "set -o vi", "deep", "pwd >>~/log"),
		runAndPressKey("hold b", "ctrl-c"), runLines(logStatusCommand),
	}},
	{name: "readonly variables", steps: []step{
		runLines("readonly IFS REPLY OPTIND HISTFILE HISTCONTROL"), startJob("hold a &"),
		runLines("jobs 2>>log >/dev/null", "kill %1 2>>log"), expectExited("a"),
		runAndPressKey("hold b", "ctrl-z"), releaseBlockingCommand("b"), runLines("fg 2>>log", logStatusCommand),
	}},
	{name: "attributes and options persist after Ctrl-Z", files: directoryTree, steps: []step{
		runLines(`declare -A m=([k]='a b' [$'\n']=2); declare -n r=m; declare -i i=3; declare -l l=AB; a=(1 '' 3); a[9]=x; declare u; readonly c=1`,
			`set -- 'a b' '' c; pushd sub; pushd ../other; umask 027; ulimit -Sn 200; IFS=:; set -Cfu -o pipefail; shopt -s extglob`,
			`f() { case $1 in +(a)) cat <<<"$1";; esac; }; [[ abc =~ (b)c ]]; hash -p /bin/echo say; alias echo='echo aliased'`),
		runAndPressKey("hold a", "ctrl-z"), runLines(`say "${BASH_REMATCH[1]}" "$IFS" "$-" >>~/log`, "unset IFS"),
	}},
	{name: "a seeded RANDOM", steps: []step{runLines("RANDOM=7", "echo $RANDOM >>log", "echo $RANDOM >>log")}},
	{name: "functions shadow builtins", steps: []step{
		runLines("exec() { :; }; local() { :; }; return() { :; }; :() { false; }; true", "x=1"),
		runAndPressKey("hold a", "ctrl-z"), runLines("unset -f exec local return :"),
	}},
	{name: "errexit and nounset", steps: []step{
		runLines("set -eu", "false && :", logStatusCommand, "! true", logStatusCommand), startJob("hold a &"),
		runLines("jobs", "kill %1"), expectExited("a"), runLines("x=1"),
	}},
	{name: "keyword assignments", steps: []step{
		runLines("set -k", "printenv a a=1 >>log", "printenv b b=2 >>log &", "wait $!", logStatusCommand),
		runAndPressKey("hold a", "ctrl-z"), runLines("jobs | wc -l >>log", "printenv c c=3 >>log"),
	}},
	{name: "allexport exports no internal variable",
		steps: []step{runLines("set -a", "x=1", "true &", "wait", "env | grep -c '^_[_]' >>log", "set +a")}},
	{name: "errors abort the line", minBashVersion: 500, steps: []step{runLines(
		"x=1; echo ${u?}; x=2", logStatusCommand, "y=1; echo $((1/0)); y=2", logStatusCommand, "z=1; )", logStatusCommand, "return",
		logStatusCommand, "break; z=3", logStatusCommand,
		"readonly c=1; c=2; z=4", logStatusCommand, "shopt -s failglob", "echo no*such; w=1", logStatusCommand, "set -u",
		"echo $nosuch; v=1", logStatusCommand,
	)}},
	{name: "a syntax error in POSIX mode", minBashVersion: 500,
		steps: []step{runLines("set -o posix", "x=1", "y=1; )", logStatusCommand, ". ./nosuch", logStatusCommand, "x=2")}},
	{name: "descriptors persist", steps: []step{runLines("exec 3>three {d}>ten", "echo a >&3; echo b >&$d", "true &",
		"wait", "echo c >&3", "exec 3>&- {d}>&-; unset d")}},
	{name: "a job has the pid of the shell in $$", steps: []step{runLines(`echo a >"t.$$" &`, "wait", "mv t.$$ log")}},
	{name: "an alias ends in an ampersand", rc: "alias b='hold a &'",
		steps: []step{runLines("b"), expectStarted("a"), runLines("kill $!"), expectExited("a")}},
	{name: "bytes that are not UTF-8", rc: "LC_ALL=C",
		steps: []step{runLines("touch m\xfcller m\xf6ller; x=\xfc"), runAndPressKey("hold a", "ctrl-z")}},
}
