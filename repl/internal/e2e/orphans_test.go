package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"cortex/tasks/proc"
)

// processTreeScript starts five kinds of descendant. Each writes its pid to a file.
const processTreeScript = `
loop='echo $$ >"$0"; while :; do sleep 1; done'
sh -c "$loop" plain &
sh -c "trap '' HUP INT TERM; $loop" ignores-signals &
(set -m; sh -c "$loop" new-group & wait) &
(sh -c "$loop" orphan &)
setsid sh -c "$loop" new-session &
wait
`

const shortGracePeriodConfig = "[tui]\nkill_grace_secs = 0.3\n"

// killFirstStartedTask runs /kill on the first task that a line has started. Its number is not
// always 1, since an orphan may have been adopted before it.
func killFirstStartedTask(f *fixture) {
	const noticePattern = `(?m)^\[(\d+)\] (started|backgrounded)`
	f.expectScreen(noticePattern)
	taskNumber := regexp.MustCompile(noticePattern).FindStringSubmatch(f.ScreenText())[1]
	f.runLine("/kill " + taskNumber)
	f.expectScreen(`^\[` + taskNumber + `\] killed`)
}

var terminationMethods = map[string]func(u *fixture){
	"kill":    killFirstStartedTask,
	"hang-up": func(u *fixture) { u.HangUp() },
	"kill -9": func(u *fixture) { u.requireNoError(u.Cmd.Process.Kill()) },
	"SIGTERM": func(u *fixture) { u.requireNoError(u.Cmd.Process.Signal(syscall.SIGTERM)) },
	"exit": func(u *fixture) {
		u.PressKeys("ctrl-d")
		u.expectScreen("1 task would be killed")
		u.PressKeys("ctrl-d")
	},
}

// A descendant that has called setsid survives a hangup or a signal to cortex, but not /kill or a
// confirmed exit.
func TestTerminationKillsAllDescendants(t *testing.T) {
	requirePrograms(t, "setsid")
	for name, terminateTask := range terminationMethods {
		for backgroundMethod, startInBackground := range map[string]func(*fixture){
			"&": func(f *fixture) { f.runLine("bash tree.sh &") },
			"Ctrl-B": func(f *fixture) {
				f.SendText("bash tree.sh\r")
				f.waitForPidFile("plain")
				f.finishLine("ctrl-b")
			},
		} {
			t.Run(name+" after "+backgroundMethod, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, map[string]string{"tree.sh": processTreeScript,
					configFile: shortGracePeriodConfig}).startCortex()
				startInBackground(f)
				descendants := map[string]proc.ID{}
				for _, kind := range []string{"plain", "ignores-signals", "new-group", "orphan", "new-session"} {
					descendants[kind] = f.waitForPidFile(kind)
				}
				helpers := listHelperProcesses(f)
				terminateTask(f)
				for kind, id := range descendants {
					if kind != "new-session" || name == "kill" || name == "exit" {
						f.waitForProcessExit(kind, id)
					}
				}
				if name == "kill" {
					return
				}
				for _, p := range helpers {
					f.waitForProcessExit(p.String(), p.ID)
				}
				if name != "exit" && !descendants["new-session"].IsAlive() {
					t.Error("the new-session process has exited, expected it to survive")
				}
			})
		}
	}
}

// listHelperProcesses returns the bash workers and the watchdog.
func listHelperProcesses(f *fixture) (processes []proc.Process) {
	for _, p := range f.listDescendants() {
		if line := proc.ReadCommandLine(p.Pid); p.Pid == p.Session && strings.Contains(line, "--norc") || line == "cortex "+proc.WatchdogFlag {
			processes = append(processes, p)
		}
	}
	return processes
}

func TestDetachedProcessesSurviveTermination(t *testing.T) {
	requirePrograms(t, "setsid", "nohup")
	// Each process prints continuously, so it exits if its terminal is closed.
	const printLoopFormat = `sh -c 'echo $$ >%s; while echo tick; do sleep 0.05; echo >>%[1]s.ticks; done'`
	detachedCommands := map[string][]string{
		"nohup":           {"nohup " + printLoopFormat + " &"},
		"nohup-after-cd":  {"cd . && nohup " + printLoopFormat + " &"},
		"disowned":        {printLoopFormat + " &", "disown"},
		"disowned-inline": {printLoopFormat + " & disown"},
		"daemon":          {"(setsid " + printLoopFormat + " >/dev/null 2>&1 &)"},
		"earlier-orphan":  {"(" + printLoopFormat + " >/dev/null 2>&1 &)"},
	}
	for name, terminateTask := range terminationMethods {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, map[string]string{configFile: shortGracePeriodConfig}).startCortex()
			f.runLine(fmt.Sprintf(detachedCommands["earlier-orphan"][0], "earlier-orphan")) // runs on the same worker as the next task
			f.SendText(`sh -c 'trap "" HUP TERM; echo $$ >task; while :; do sleep 1; done'` + "\r")
			task := f.waitForPidFile("task")
			f.finishLine("ctrl-b")
			for kind, lines := range detachedCommands {
				if kind != "earlier-orphan" {
					f.runLine(fmt.Sprintf(lines[0], kind))
					for _, line := range lines[1:] {
						f.runLine(line)
					}
				}
				f.waitForPidFile(kind)
			}
			terminateTask(f)
			f.waitForProcessExit("the task", task)
			for kind := range detachedCommands {
				tickCount := len(f.readFile(kind + ".ticks"))
				f.requireNoError(f.WaitForCondition(kind+" to continue writing output",
					func() bool { return len(f.readFile(kind+".ticks")) > tickCount+2 }))
			}
		})
	}
}

func TestTmuxAndScreenSurviveSIGKILL(t *testing.T) {
	for program, line := range map[string]string{
		"tmux":   `tmux -S sock -f /dev/null new-session -d 'echo $$ >inside; exec sleep 100'`,
		"screen": `SCREENDIR=~/.tmp screen -dm sh -c 'echo $$ >inside; exec sleep 100'`,
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			requirePrograms(t, program)
			f := newFixture(t, nil).startCortex()
			f.runLine("{ " + line + "; sleep 100; } &")
			windowProcess := f.waitForPidFile("inside")
			helpers := listHelperProcesses(f)
			f.requireNoError(f.Cmd.Process.Kill())
			for _, p := range helpers {
				f.waitForProcessExit(p.String(), p.ID)
			}
			if !windowProcess.IsAlive() {
				t.Error("the process in the multiplexer's window has exited, expected it to survive")
			}
		})
	}
}

func TestTasksOfEveryModeTerminateWithCortex(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "python3")
	const signalIgnoringLoopFormat = `trap '' HUP TERM; echo $$ >%s; while :; do sleep 1; done`
	f := newFixture(t, map[string]string{
		configFile: shortGracePeriodConfig + fmt.Sprintf("[ask]\nagent = 'plain'\ncommand = ['sh', '-c', %q]\n",
			fmt.Sprintf(signalIgnoringLoopFormat, "ask")),
		"g.toml": fmt.Sprintf("[steps.a]\nrun = %q\n", fmt.Sprintf(signalIgnoringLoopFormat, "graph")),
	}).startCortex()
	for _, line := range []string{
		"/load g.toml", "/run &", "/ask anything &",
		fmt.Sprintf("/py import os; os.system(%q) &", fmt.Sprintf(signalIgnoringLoopFormat, "py")),
	} {
		f.runLine(line)
	}
	for _, mode := range []string{"py", "ask", "graph"} {
		f.waitForPidFile(mode)
	}
	processes := f.listDescendants()
	f.requireNoError(f.Cmd.Process.Kill())
	for _, p := range processes {
		f.waitForProcessExit(p.String(), p.ID)
	}
}
