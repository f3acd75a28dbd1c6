package e2e

import (
	"bytes"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The statements of each case are separated by blank lines.
var pythonREPLCases = map[string]string{
	"values":            "1; 2\n\n_ + 1\n\nNone\n\n_\n\nfor i in range(2): i\n\nif True:\n  'inner'\n\ndef f():\n  3\n\nf()\n\nclass C: 4",
	"strings":           "d = {'(': 1}\n\nf\"{d['(']:'>4}\"\n\nf'{{'\n\nf\"{d[\"(\"]}\"\n\n'''a\nb'''\n\nf'{1!r:{2}}#'\n\n'after'",
	"syntax":            "1 +\n\nprint(1); )\n\nreturn\n\n'open\n\ntry: 1 / 0\nexcept ZeroDivisionError: 'caught'\n\nx = 1 + \\\n 2\n\nx",
	"suggestions":       "length = 1\n\nlenght\n\n[].apend",
	"last error":        "import sys\n\n1 / 0\n\nsys.last_type, sys.last_value, getattr(sys, 'last_exc', None), sys.last_traceback.tb_next",
	"excepthook":        "import sys\n\nsys.excepthook = lambda kind, error, frames: print(kind, frames.tb_next)\n\n1 / 0\n\n1 +\n\nsys.excepthook = lambda *_: {}[1]\n\n1 / 0\n\n'after'",
	"displayhook":       "import sys\n\nsys.displayhook = lambda value: print('shown', value)\n\n1\n\nNone",
	"breakhook":         "import sys\n\nsys.breakpointhook = lambda: print('hook')\n\nbreakpoint()",
	"main module":       "import os, sys\n\n__name__, sys.argv, sys.path[0], hasattr(sys, 'ps1'), '__file__' in dir()\n\n[n for n in dir() if n[0] != '_']\n\n[n for n in os.environ if 'PY' in n]",
	"startup file":      "started\n\n'__file__' in dir()",
	"futures":           "from __future__ import annotations\n\ndef f(x: missing): pass\n\nf.__annotations__",
	"no futures":        "def f(x: int): pass\n\nf.__annotations__",
	"pickles":           "import pickle\n\nclass C: pass\n\ntype(pickle.loads(pickle.dumps(C())))",
	"warnings":          "1 is 1\n\nimport warnings\n\nwarnings.warn('old', DeprecationWarning)",
	"context":           "import decimal\n\ndecimal.setcontext(decimal.Context(3))\n\ndecimal.Decimal(1) / 3",
	"main thread":       "import signal, threading\n\nthreading.current_thread().name\n\nsignal.signal(signal.SIGUSR1, print)",
	"asyncio.run":       "import asyncio\n\nasyncio.run(asyncio.sleep(0, 1))\n\nasyncio.run(asyncio.sleep(0, 2))",
	"custom event loop": "import asyncio, warnings\n\nwarnings.simplefilter('ignore')\n\nasyncio.set_event_loop(asyncio.new_event_loop())\n\nasyncio.get_event_loop().run_until_complete(asyncio.ensure_future(asyncio.sleep(0, 1)))",
	"replaced streams":  "import io, sys\n\nsys.stdout = io.StringIO()\n\n1\n\nsys.stdout = sys.__stdout__\n\n2",
	"atexit":            "import atexit\n\nf = atexit.register(print, 'bye')",
	"local module":      "import colorsys\n\ncolorsys.mine",
}

var asyncioREPLCases = map[string]string{
	"await":      "await asyncio.sleep(0, 1)\n\nx = await asyncio.sleep(0, 2)\n\nx\n\n[await asyncio.sleep(0, i) for i in range(2)]",
	"tasks":      "t = asyncio.create_task(asyncio.sleep(0, 1))\n\nawait t\n\ndef start(): return asyncio.create_task(asyncio.sleep(0, 2))\n\nt = start()\n\nawait t",
	"futures":    "f = asyncio.Future()\n\ng = asyncio.gather(f, asyncio.ensure_future(asyncio.sleep(0, 2)))\n\nf.set_result(1)\n\nawait g",
	"event loop": "loop = asyncio.get_running_loop()\n\nloop is asyncio.get_event_loop()\n\nawait loop.run_in_executor(None, int, '3')",
	"blocks":     "lock = asyncio.Lock()\n\nasync with lock: lock.locked()\n\nasync def g(): yield 1\n\nasync for i in g(): i",
	"errors":     "await 1\n\nt = asyncio.create_task(asyncio.sleep(9))\n\nt.cancel()\n\nawait t\n\n'after'",
	"thread":     "import threading\n\nawait asyncio.sleep(0, threading.current_thread().name)",
}

var (
	pythonPromptPattern = regexp.MustCompile(`(>>>|\.\.\.) |exiting asyncio REPL.*\n`)
	pythonErrorPattern  = regexp.MustCompile(`(?m)\b\w*(Error|Warning)\b(: .*|$)`)
)

// capturePythonOutput runs cmd with input as stdin, and returns its output without prompts and
// tracebacks.
func capturePythonOutput(cmd *exec.Cmd, input string) string {
	var stdout, stderr bytes.Buffer
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	_ = cmd.Run() // the last statement may fail
	errorLines := slices.Compact(pythonErrorPattern.FindAllString(stderr.String(), -1))
	return strings.TrimSpace(pythonPromptPattern.ReplaceAllString(stdout.String(), "")) + "\n" + strings.Join(errorLines, "\n")
}

func compareWithPython(t *testing.T, cases map[string]string, flags ...string) {
	requirePrograms(t, "python3")
	for name, statements := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, map[string]string{"start.py": "started = globals().get('__file__')", "colorsys.py": "mine = True"})
			const startupFileAssignment = "PYTHONSTARTUP=start.py"
			expected := capturePythonOutput(f.newCommand(append([]string{startupFileAssignment, "python3"}, flags...)...), statements+"\n\n")
			actual := capturePythonOutput(f.newCommand(startupFileAssignment, "cortex"),
				"/py "+strings.ReplaceAll(statements, "\n\n", "\n\n/py ")+"\n\n")
			if actual != expected || strings.TrimSpace(expected) == "" {
				t.Errorf("cortex:\n%s\npython3:\n%s", actual, expected)
			}
		})
	}
}

func TestPythonLinesMatchPythonREPL(t *testing.T) {
	t.Parallel()
	compareWithPython(t, pythonREPLCases, "-i", "-q")
}

func TestPythonLinesMatchAsyncioREPL(t *testing.T) {
	t.Parallel()
	compareWithPython(t, asyncioREPLCases, "-m", "asyncio")
}

func TestPythonDoesNotImplicitlyImportFromWorkingDirectory(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "python3")
	const listModulesScript = `import os, pkgutil, sys
directories = [directory for directory in sys.path if directory and "-packages" not in directory]
print(*[module.name for module in pkgutil.iter_modules(directories)], "org", "msvcrt", "_winapi", "winreg")`
	f := newFixture(t, nil)
	names, err := f.newCommand("python3", "-c", listModulesScript).Output()
	f.requireNoError(err)
	for name := range strings.FieldsSeq(string(names)) {
		f.writeFile(name+".py", "open('ran', 'a').write(__name__ + ' ')")
	}
	f.startCortex("cortex", "--mode", "py")
	for _, line := range []string{
		"1 + 1", "1 / 0", "é = '\\N{BULLET}'; 1 / 0", "prnt", "1 is 1", "1 +", "'é'.encode('idna')", "await asyncio.sleep(0)",
		"import time; time.strptime('1', '%d').tm_mday", "time.sleep(100) &", "'é' / 0", "/kill 1",
	} {
		f.runLine(line)
	}
	f.expectScreen(`^\[1\] killed`)
	f.SendText("time.strpt\t")
	f.expectScreen(`py> time.strptime$`)
	if importedModules := f.readFile("ran"); importedModules != "" {
		t.Errorf("modules imported from the working directory: %s\n%s", importedModules, f.ScreenText())
	}
}

func TestPythonScriptLinesRunConcurrently(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "python3")
	const script = `import decimal, threading
decimal.setcontext(decimal.Context(3))
event = threading.Event()
print(event.wait(30), "behind") &
decimal.Decimal(1) / 3
event.set()
`
	output, _ := newFixture(t, nil).pipeScript(script, "--mode", "py")
	if !strings.Contains(output, "Decimal('0.333')\nTrue behind\n") {
		t.Errorf("output is %q, expected the foreground result before the background line's", output)
	}
}
