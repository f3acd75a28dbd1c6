package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cortex/tasks/testseed"
)

var (
	promptCaseCount   = flag.Int("prompts", 4, "number of cases that TestRandomPromptsMatchBash generates")
	promptActionCount = flag.Int("prompt-actions", 30, "number of actions in each case of TestRandomPromptsMatchBash")
)

func TestRandomPromptsMatchBash(t *testing.T) {
	random := testseed.NewRand(t)
	isBash4 := readBashVersion(t) < 500
	for index := range *promptCaseCount {
		t.Run(fmt.Sprint(index), generatePromptCase(random, isBash4).compareShells)
	}
}

// In these templates, #N is replaced by a digit, #D by one of sampleDescriptors and #W by one of sampleWords.
var (
	rcLines = []string{
		"", "HISTCONTROL=ignoredups", "shopt -s autocd", "set -o vi", "shopt -s histappend; PROMPT_COMMAND='history -a'",
		"PROMPT_COMMAND='s=$?'", "trap 'echo bye >>~/exit-trap' EXIT", "trap ': debug' DEBUG", "set -o pipefail",
		"exec 7>>~/out1",
	}
	stateChanges = []string{
		"v#N=#W", "v#N+=#W", "export v#N=#W", "export -n v#N", "unset v#N", "a#N+=(#W #W)", "unset 'a#N[0]'",
		"declare -A m#N; m#N[k#N]=#W", "declare -i i#N+=#N",
		`f#N() { echo f#N #W "$@"; return #N; }`, "unset -f f#N", "alias l#N='echo #N'", "unalias -a", "set -- #W #W", "shift",
		"read -r v#N <<<#W", ". ~/activate",
		"cd ~/sub", "cd ~/sub/deep", "cd ~", "cd - >/dev/null", "pushd ~/other >/dev/null", "popd >/dev/null",
		"umask 0#N2", "ulimit -Sn #N00",
		"set -f", "set +f", "set -C", "set +C", "set -u", "set +u", "set -a", "set +a", "shopt -s nullglob",
		"shopt -s extglob", "shopt -u extglob",
		"trap 'echo #N' USR1", "trap - USR1", "true", "false", "(exit #N)", "(exit #N) | (exit #N)", "eval v#N=#N",
		"for v#N in #W #W; do :; done",
	}
	stateQueries = []string{
		`echo "$?"`, `echo "$? ${PIPESTATUS[*]}"`, `echo "${v#N-unset}" "${a#N[@]-}"`, "printenv v#N", "pwd",
		`echo "$#" "$@"`, "echo ~/s*b no*such",
		"declare -f f#N", "dirs -l", "umask", "f#N #W", "alias",
	}
	descriptorChanges = []string{
		"exec #D>>~/out#N", "exec #D>|~/out#N", "exec #D<>~/out#N", "exec #D<~/input", "exec #D<<<#W",
		"exec #D>&-", "exec #D>&7", "exec {D#N}>>~/out#N",
	}
	descriptorUses = []string{
		"echo #W >&#D", "read -r -u #D v#N", "sh -c 'echo child >&#D'", "echo #W >&${D#N-9}",
	}
	// The ERR trap assigns a variable, because the subshell that models Ctrl-B in bash does not inherit it.
	trapChanges = []string{
		`trap 'echo "signal #N $PWD" >>~/log' USR2`, "trap 't#N+=x' USR2", "trap '' USR2", "trap 'e#N=$?' ERR", "trap - ERR",
		`trap 'echo "exit #N ${v#N-}" >>~/exit-trap' EXIT`, "trap - EXIT", "trap 'r#N=1' RETURN", "trap - RETURN", "trap - DEBUG",
		`: >|~/.blocking/pid.$$; trap '[ -e ~/.blocking/pid.$$ ]; echo "pid $?" >>~/exit-trap' EXIT`,
	}
	trapUses   = []string{"kill -USR2 $$", "trap -p USR1 USR2 ERR RETURN >>~/log", "sh -c 'kill -USR2 $$; echo ignored >>~/log'"}
	jobQueries = []string{"jobs -r | grep -c Running", "jobs -s | grep -c Stopped", "echo $(jobs -rp | wc -l)", "jobs -sp | wc -l"}

	sampleDescriptors = []string{"3", "7", "7", "9"}
	sampleWords       = []string{"a", "''", "'b c'", `$'d\ne'`, `"it's"`, `'$x "\'`, "é", `$'\xff\001'`, "'*'", `"${v1-}"`,
		"$?", "$(echo #N)"}
	placeholderPattern = regexp.MustCompile("#[DW]")
)

var randomCaseFiles = map[string]string{
	"sub/deep/f": "", "other/f": "", "input": buildNumberedLines(30), "activate": "export v1=active\nf1() { echo active; }\n",
	"wait-last": "wait \"$!\"\n",
}

// A caseGenerator generates the steps of one promptCase, and tracks the state of its blocking commands.
type caseGenerator struct {
	random                                           *rand.Rand
	isBash4                                          bool // avoid the differences that the manual documents for it
	steps                                            []step
	blockingCommandCount                             int
	runningBlockingCommands, stoppedBlockingCommands []string
	jobCommands                                      []string // the blocking commands that have started with &
}

func generatePromptCase(random *rand.Rand, isBash4 bool) promptCase {
	g := &caseGenerator{random: random, isBash4: isBash4}
	rc := "trap : USR2\n" + g.expandTemplate(rcLines...) + "\n" + g.expandTemplate(rcLines...)
	actions := []func(){
		g.addSimpleLine, g.addSimpleLine, g.addSimpleLine, g.addShortJob, g.startBlockingCommand, g.startBlockingCommand, g.detachBlockingCommand,
		g.terminateBlockingCommand, g.resumeBlockingCommand, g.addJobBuiltin,
		func() { g.addSteps(runLines(g.expandTemplate(trapChanges...))) },
		func() { g.addSteps(runLines(g.expandTemplate(trapUses...))) },
		g.addDescriptorLine, g.addDescriptorLine, g.addLockOrExec,
	}
	for range *promptActionCount {
		actions[g.random.IntN(len(actions))]()
	}
	g.addSteps(runLines("for D in 3 7 9; do echo $D >&$D; echo $? >>~/log; done"))
	return promptCase{rc: rc, files: randomCaseFiles, steps: g.steps, requiresProcFS: true}
}

func (g *caseGenerator) addSteps(steps ...step) { g.steps = append(g.steps, steps...) }

// expandTemplate selects one of templates at random, and replaces its placeholders.
func (g *caseGenerator) expandTemplate(templates ...string) string {
	text := placeholderPattern.ReplaceAllStringFunc(templates[g.random.IntN(len(templates))], func(placeholder string) string {
		if placeholder == "#D" {
			return g.expandTemplate(sampleDescriptors...)
		}
		return g.expandTemplate(sampleWords...)
	})
	if g.isBash4 && text == "set -u" { // there, it rejects $! for a task
		text = "set +u"
	}
	return strings.ReplaceAll(text, "#N", fmt.Sprint(1+g.random.IntN(3)))
}

func (g *caseGenerator) generateQuery() string {
	return g.expandTemplate(stateQueries...) + " >>~/log 2>/dev/null"
}

func (g *caseGenerator) generateStatement() string {
	if g.random.IntN(3) == 0 {
		return g.generateQuery()
	}
	return g.expandTemplate(stateChanges...)
}

// generatePrefix returns a command that changes the shell state, to precede a blocking command in the same line.
func (g *caseGenerator) generatePrefix() string {
	categories := [][]string{
		stateChanges, stateChanges, stateChanges, trapChanges,
		descriptorChanges,
	}
	return g.expandTemplate(categories[g.random.IntN(len(categories))]...)
}

func (g *caseGenerator) addSimpleLine() {
	line := g.generateStatement()
	for range g.random.IntN(3) {
		line += g.expandTemplate("; ", " && ", " || ") + g.generateStatement()
	}
	g.addSteps(runLines(line))
}

func (g *caseGenerator) addShortJob() {
	line := g.expandTemplate("", g.generatePrefix()+"; ") + "{ " + g.generateStatement() + "; " + g.generateQuery() + "; } &"
	waitCommand := "wait $!"
	waitCommand = g.expandTemplate(waitCommand, ". ~/wait-last")
	g.addSteps(runLines(line, waitCommand, logStatusCommand))
}

// addDescriptorLine opens or closes a descriptor, or uses one in the foreground or in a job.
func (g *caseGenerator) addDescriptorLine() {
	switch g.random.IntN(4) {
	case 0:
		g.addSteps(runLines(g.expandTemplate(descriptorUses...) + "; " + logStatusCommand))
	case 1:
		g.addSteps(runLines(g.expandTemplate(descriptorUses...)+" &", "wait $!; "+logStatusCommand))
	default:
		g.addSteps(runLines(g.expandTemplate(descriptorChanges...)))
	}
}

// addLockOrExec checks that closing a descriptor releases its lock, or replaces a shell that has no jobs.
func (g *caseGenerator) addLockOrExec() {
	if g.random.IntN(2) == 0 && len(g.runningBlockingCommands)+len(g.stoppedBlockingCommands) == 0 {
		g.addSteps(runLines("exec bash"))
		return
	}
	const queryLock = "flock -n ~/lock true; " + logStatusCommand
	g.addSteps(runLines("exec 8>>~/lock; flock -n 8", g.expandTemplate(queryLock, ": & wait $!", g.generateStatement())),
		runLines(strings.Split("exec 8>&-"+g.expandTemplate("; ", "\n")+queryLock, "\n")...))
}

func (g *caseGenerator) generateBlockingCommand() (name, command string) {
	g.blockingCommandCount++
	name = fmt.Sprintf("h%dh", g.blockingCommandCount)
	return name, g.expandTemplate("hold " + name + " #N")
}

func (g *caseGenerator) startBlockingCommand() {
	name, command := g.generateBlockingCommand()
	line := g.generatePrefix() + "; " + command
	switch g.random.IntN(5) {
	case 0:
		if !g.isBash4 { // there, PIPESTATUS has one value after Ctrl-C
			line = g.expandTemplate(line, "(exit #N) | "+command+" drain")
		}
		g.addSteps(runAndPressKey(line+"; "+g.generateStatement(), "ctrl-c"), expectExited(name))
		g.addSteps(runLines(`echo "$? ${PIPESTATUS[*]}" >>~/log`))
	case 1:
		g.addSteps(runAndPressKey(line+"; "+g.generateStatement(), "ctrl-z"))
		g.stoppedBlockingCommands = append(g.stoppedBlockingCommands, name)
	default:
		g.addSteps(startJob(g.expandTemplate(command+" &", line+" &", command+" & "+g.generateStatement(),
			"nohup "+command+" &>/dev/null &")))
		g.jobCommands = append(g.jobCommands, name)
		g.runningBlockingCommands = append(g.runningBlockingCommands, name)
	}
}

// detachBlockingCommand presses Ctrl-B in a line that may change the state before, inside and after the command that blocks.
func (g *caseGenerator) detachBlockingCommand() {
	name, command := g.generateBlockingCommand()
	prefix := ""
	for range g.random.IntN(3) {
		prefix += g.generatePrefix() + g.expandTemplate("; ", " || true && ", " && false || ")
	}
	body := g.expandTemplate(stateChanges...) + "; " + command
	remainder := g.expandTemplate(command, command, "( "+body+" )", "for i in 1; do "+body+"; done")
	g.addSteps(runAndDetach(prefix, remainder+g.expandTemplate("", "; "+g.generateStatement())))
	g.runningBlockingCommands = append(g.runningBlockingCommands, name)
}

// removeRandomName removes and returns a random element of names, which must not be empty.
func (g *caseGenerator) removeRandomName(names *[]string) string {
	index := g.random.IntN(len(*names))
	name := (*names)[index]
	*names = slices.Delete(*names, index, index+1)
	return name
}

func formatJobSpec(blockingCommandName string) string { return "'%?" + blockingCommandName + "'" }

func (g *caseGenerator) terminateBlockingCommand() {
	if len(g.runningBlockingCommands) == 0 {
		return
	}
	name := g.removeRandomName(&g.runningBlockingCommands)
	jobSpec := formatJobSpec(name)
	release := "echo end >>~/.blocking/" + name + ".in"
	// wait takes a pid, because bash may remove a finished job from its table before wait resolves jobSpec.
	line := "P=$(jobs -p " + jobSpec + "); " + g.expandTemplate("kill "+jobSpec, "kill -s KILL "+jobSpec, release) + "; wait $P"
	if !slices.Contains(g.jobCommands, name) {
		line += "; true" // bash discards the status of a former foreground command that exits before wait starts
	}
	if g.random.IntN(3) == 0 {
		g.addSteps(releaseDuringBuiltin(g.expandTemplate("wait", "fg"), name))
	} else {
		g.addSteps(runLines(line))
	}
	g.addSteps(runLines(logStatusCommand), expectExited(name))
}

func (g *caseGenerator) resumeBlockingCommand() {
	if len(g.stoppedBlockingCommands) == 0 {
		return
	}
	name := g.removeRandomName(&g.stoppedBlockingCommands)
	if g.random.IntN(2) == 0 {
		g.addSteps(releaseBlockingCommand(name), runLines("fg "+formatJobSpec(name), logStatusCommand))
		return
	}
	g.addSteps(runLines("bg " + formatJobSpec(name)))
	g.runningBlockingCommands = append(g.runningBlockingCommands, name)
}

// addJobBuiltin queries the job table, or applies a builtin to a running job without terminating it.
func (g *caseGenerator) addJobBuiltin() {
	if len(g.runningBlockingCommands) == 0 || g.random.IntN(3) == 0 {
		g.addSteps(runLines(g.expandTemplate(jobQueries...) + " >>~/log"))
		return
	}
	name := g.removeRandomName(&g.runningBlockingCommands)
	builtin := g.expandTemplate("disown", "disown -h", "kill -0", "kill -CONT", "jobs", "jobs -p", "bg")
	g.addSteps(runLines(builtin + " " + formatJobSpec(name) + "; " + logStatusCommand))
	if builtin != "disown" {
		g.runningBlockingCommands = append(g.runningBlockingCommands, name)
	}
}
