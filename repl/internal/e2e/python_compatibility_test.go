package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// policyRemovalModule is a sitecustomize module that deletes asyncio's policy API, as
// Python 3.16 does. asyncio retains internal references to it, so event loops still run.
const policyRemovalModule = `import asyncio, re, sys, types
asyncio.new_event_loop().close()  # completes the lazy initialization, which imports a policy class
events = types.ModuleType("asyncio.events")
vars(events).update(vars(asyncio.events))
sys.modules["asyncio.events"] = events
for name, module in list(sys.modules.items()):
    if name.split(".")[0] == "asyncio":
        if hasattr(module, "events"):
            module.events = events
        if name in ("asyncio", "asyncio.events"):
            for attribute in list(vars(module)):
                if re.search("policy|^__getattr__$", attribute, re.IGNORECASE):
                    delattr(module, attribute)
`

func TestPythonSharesOneEventLoop(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "python3")
	const script = `async def get_one(): return 1

await get_one()
future = asyncio.Future(); shared = asyncio.get_event_loop(); future.get_loop() is shared
await asyncio.sleep(0, asyncio.get_running_loop() is shared)
asyncio.run(get_one()), asyncio.Future().get_loop() is shared
own = asyncio.new_event_loop(); asyncio.set_event_loop(own)
asyncio.get_event_loop() is own
asyncio.set_event_loop(None); own.close()
import os, threading; event = threading.Event()
os.waitpid(os.fork() or os._exit(asyncio.get_event_loop() is shared), 0)[1]
_ = event.wait(30) &
asyncio.Future().get_loop() is shared, await asyncio.create_task(get_one())
asyncio.Future().get_loop() is shared
event.set()
`
	const expected = "1\nTrue\nTrue\n(1, True)\nTrue\n0\n(True, 1)\nTrue\n"
	for name, files := range map[string]map[string]string{"default": nil, "without policies": {"sitecustomize.py": policyRemovalModule}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files)
			cmd := f.newCommand("PYTHONPATH="+f.home, "cortex", "--mode", "py")
			var stderr strings.Builder
			cmd.Stdin = strings.NewReader(script)
			cmd.Stderr = &stderr
			output, err := cmd.Output()
			if err != nil || string(output) != expected {
				t.Errorf("error %v, output %q, expected %q; stderr:\n%s", err, output, expected, &stderr)
			}
		})
	}
}

// findGeventPython returns the path of a Python that can import gevent, or skips the test.
func findGeventPython(t *testing.T) string {
	t.Helper()
	requirePrograms(t, "python3")
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if path, err := exec.Command(python, "-I", "-c", "import gevent, sys; print(sys.executable)").Output(); err == nil {
			return strings.TrimSpace(string(path))
		}
	}
	t.Skip("gevent is not installed")
	return ""
}

func TestPythonLinesRunConcurrentlyWithGevent(t *testing.T) {
	t.Parallel()
	config := fmt.Sprintf("[py]\ncommand = %q\n", findGeventPython(t))
	const patchLine = "from gevent import monkey; monkey.patch_all(); import gevent, os, time"
	const backgroundLine = "import time; time.sleep(1000) &"
	for name, setupLines := range map[string][]string{
		"patched first":              {patchLine, backgroundLine},
		"patched on a second thread": {backgroundLine, patchLine},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, map[string]string{configFile: config}).startCortex("cortex", "--mode", "py")
			for _, line := range setupLines {
				f.runLine(line)
			}
			f.runLine(`gevent.spawn(print, "from a greenlet").join(); 6 * 7`)
			f.expectScreen(`^from a greenlet\n42$`)
			f.runLine(`await asyncio.sleep(0.01, "awaited")`)
			f.expectScreen(`^'awaited'$`)
			f.SendText("gevent.spawn_lat\t")
			f.expectScreen(`gevent.spawn_later`)
			f.PressKeys("ctrl-u")
			f.runLine(`os.system("echo command; exit 1")`)
			f.expectScreen(`^command\n256$`)

			for index, blockingStatement := range []string{`exec("while True: pass")`, "time.sleep(1000)"} {
				f.SendText(fmt.Sprintf("print('waiting', %d); %s\r", index, blockingStatement))
				f.expectScreen(fmt.Sprintf(`^waiting %d$`, index))
				f.finishLine("ctrl-c")
			}

			f.SendText("/fg 1\r")
			f.expectScreen(`Background`)
			f.finishLine("ctrl-z")
			f.expectScreen(`^\[1\] stopped`)
			f.runLine("/kill 1")
			f.expectScreen(`^\[1\] killed`)
			f.runLine(`await asyncio.sleep(0.01, gevent.__name__)`)
			f.expectScreen(`^'gevent'$`)
			if strings.Contains(f.RawOutput(), "left running") {
				t.Errorf("a greenlet was reported as a thread:\n%s", f.ScreenText())
			}
			f.PressKeys("ctrl-d")
			if status, err := f.WaitForExit(); status != 0 || err != nil || strings.Contains(f.RawOutput(), "stopping Python") {
				t.Errorf("WaitForExit() = %d, %v, expected 0, nil and no \"stopping Python\" notice:\n%s", status, err, f.ScreenText())
			}
		})
	}
}
