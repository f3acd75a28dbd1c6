// Package scenario runs testscript files against the built binary, on a pty.
package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/proc"
)

// binDirectory contains the cortex binary under test.
var binDirectory string

// RunTests implements TestMain. It builds cortex first, except under -short.
func RunTests(m *testing.M) int { return ptytest.RunTests(m, &binDirectory) }

// RunFiles runs each scenario file that matches pattern as a subtest. It skips t under -short.
func RunFiles(t *testing.T, pattern string) {
	ptytest.SkipIfShort(t)
	projectDirectory, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(pattern) // testscript fails if there are none
	testscript.Run(t, testscript.Params{
		Files:     files,
		Cmds:      buildCommands(),
		Condition: evaluateCondition,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PROJECT", projectDirectory)
			setUpScenario(env)
			return nil
		},
	})
}

func evaluateCondition(name string) (bool, error) {
	switch name {
	case "proc":
		return ptytest.HasProcFS(), nil
	case "root":
		return os.Getuid() == 0, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

// A scenario is the state of one testscript file.
type scenario struct {
	*ptytest.Terminal // the selected terminal; nil until a program starts on it

	terminalName string                       // of the selected terminal
	terminals    map[string]*ptytest.Terminal // by name; updated when the selection changes
	env          []string
	processes    map[string]proc.ID // by pid file; killed in cleanup
}

type scenarioKey struct{}

// setUpScenario stores a new scenario in env, and registers the cleanup of its processes.
func setUpScenario(env *testscript.Env) {
	s := &scenario{
		terminalName: "first",
		terminals:    map[string]*ptytest.Terminal{},
		env:          ptytest.BuildEnvironment(binDirectory, env.WorkDir),
		processes:    map[string]proc.ID{},
	}
	if err := ptytest.RecordFirstStart(env.WorkDir); err != nil {
		env.T().Fatal(err)
	}
	env.Vars = append(env.Vars, s.env...)
	env.Values[scenarioKey{}] = s
	env.Defer(func() {
		s.terminals[s.terminalName] = s.Terminal
		for _, terminal := range s.terminals {
			if terminal != nil {
				terminal.Close()
			}
		}
		if err := ptytest.TerminateSessions(env.WorkDir); err != nil {
			env.T().Fatal(err)
		}
		for _, id := range s.processes {
			_ = id.Signal(syscall.SIGKILL) // fails if the process has already exited
		}
		if reports := ptytest.ReadRaceReports(env.WorkDir); reports != "" {
			env.T().Fatal(reports)
		}
	})
}

// An invocation is one line of a scenario file.
type invocation struct {
	*scenario
	script    *testscript.TestScript
	args      []string
	isNegated bool // the line starts with "!"
}

// A scenarioCommand implements one kind of scenario line. docs/development.md describes the arguments of each.
type scenarioCommand struct {
	execute     func(invocation) error
	isNegatable bool
}

var scenarioCommands = map[string]scenarioCommand{
	"start_cortex":             {execute: startCortex},
	"start_program":            {execute: startProgram},
	"run_line":                 {execute: runLine},
	"submit_line":              {execute: submitLine},
	"finish_line":              {execute: finishLine},
	"type_text":                {execute: typeText},
	"press_keys":               {execute: pressKeys},
	"paste_file":               {execute: pasteFile},
	"resize_terminal":          {execute: resizeTerminal},
	"close_terminal":           {execute: closeTerminal},
	"select_terminal":          {execute: selectTerminal},
	"block_output":             {execute: blockOutput},
	"send_signal":              {execute: sendSignal},
	"save_session_id":          {execute: saveSessionID},
	"save_screenshot":          {execute: saveScreenshot},
	"sleep":                    {execute: sleepForDuration},
	"expect_prompt":            {execute: expectPrompt},
	"expect_idle":              {execute: expectIdle},
	"expect_cursor":            {execute: expectCursor},
	"expect_file":              {execute: expectFile},
	"expect_main_screen":       {execute: expectMainScreen},
	"expect_restored_terminal": {execute: expectRestoredTerminal},
	"expect_screen":            {execute: expectScreen, isNegatable: true},
	"expect_output":            {execute: expectOutput, isNegatable: true},
	"expect_running":           {execute: expectRunning, isNegatable: true},
	"expect_exit":              {execute: expectExit, isNegatable: true},
}

// buildCommands adapts scenarioCommands to testscript commands.
func buildCommands() map[string]func(*testscript.TestScript, bool, []string) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range scenarioCommands {
		commands[name] = func(script *testscript.TestScript, isNegated bool, args []string) {
			if isNegated && !command.isNegatable {
				script.Fatalf("%s cannot be negated", name)
			}
			s := script.Value(scenarioKey{}).(*scenario)
			script.Check(command.execute(invocation{scenario: s, script: script, args: args, isNegated: isNegated}))
		}
	}
	return commands
}
