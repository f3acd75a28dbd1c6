package e2e

var existingHistoryFiles = map[string]string{".bash_history": "echo one\necho two\n"}

var historyCases = []promptCase{
	{name: "a large history file", rc: "HISTFILE=~/.history HISTSIZE=9000 HISTFILESIZE=9000",
		files: map[string]string{".history": buildNumberedLines(3000)}, steps: []step{
			runAndPressKey("hold a", "ctrl-z"), runLines("true &", "wait", "history -w", "history | wc -l >>log"),
		}},
	{name: "HISTIGNORE and HISTCONTROL", rc: "HISTIGNORE='*TOKEN*:ls' HISTCONTROL=ignoreboth", files: existingHistoryFiles, steps: []step{
		runLines("export A_TOKEN=x", "ls", "x=1", "x=1", " y=2", "set +o history", "z=3", "true &", "set -o history",
			"history >>log"),
	}},
	{name: "the history persists after Ctrl-Z", files: existingHistoryFiles,
		steps: []step{runLines("x=1", "history -d 1"), runAndPressKey("hold a", "ctrl-z"),
			runLines("history >>log", "unset HISTFILE")}},
	{name: "cleared history remains empty", files: existingHistoryFiles,
		steps: []step{runLines("x=1", "history -c"), runAndPressKey("hold a", "ctrl-z"),
			runLines("history >>log", "history -w")}},
	{name: "a shared history file", rc: "shopt -s histappend; PROMPT_COMMAND='history -a; history -c; history -r'",
		files: existingHistoryFiles, steps: []step{
			runLines("x=1", "y=1 &"), runAndPressKey("hold a", "ctrl-z"), runLines("z=1", "history >>log"),
		}},
	{name: "history -a and -n", rc: "shopt -s histappend", files: existingHistoryFiles, steps: []step{
		runLines("x=1", "history -a", "y=1"), runAndPressKey("hold a", "ctrl-z"), runLines("history -a", "z=1", "history >>log"),
	}},
	{name: "fc", files: existingHistoryFiles, steps: []step{runLines("echo a >>log", "fc -s a=b", "fc -ln -2 >>log",
		"fc -e true -3", "history >>log")}},
	{name: "multi-line statements", steps: []step{
		typeText("for i in 1 2\r"), typeText("do x=$i\r"), finishWithKeys("done\r"), runLines("history -a"),
	}},
	{name: "joined lines keep their text", steps: []step{
		typeText("for i in 1; do\r"), typeText("  echo   \"${n[us-east]}\" `:` a\\\r"), typeText("b &&\r"),
		typeText(": $[1+2]\r"), finishWithKeys("done >/dev/null\r"),
		typeText("echo 'a\r"), finishWithKeys("b' >/dev/null\r"), runLines("history -a"),
	}},
	{name: "a line deletes its own entry", minBashVersion: 501,
		steps: []step{runLines("x=1", "y=secret; history -d $HISTCMD", "history >>log")}},
	{name: "expansion", rc: "shopt -s histverify", steps: []step{
		runLines("touch f"), typeText("mv !$ \"!$.bak\"\r"), expectScreen(`mv f "f.bak"$`), finishWithKeys("\r"),
		runLines("echo a b >>log"), typeText("^a^c\r"), expectScreen(`echo c b >>log$`), finishWithKeys("\r"),
		typeText("!touch\r"), expectScreen(`(?s)touch f\n.*touch f$`), finishWithKeys("\r"),
		runLines(`echo '!!' \!! "a!" >>log`, "set +H", "echo !! >>log"),
	}},
}
