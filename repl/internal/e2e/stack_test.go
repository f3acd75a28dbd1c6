package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/proc"
)

var restartCount = flag.Int("restarts", 20, "number of restarts in the tests that restart a server repeatedly")

// reservePorts returns count free TCP ports below the ephemeral range. A UDP socket on each port
// reserves it against concurrent tests.
func reservePorts(t *testing.T, count int) (ports []int) {
	for port := 10_000; len(ports) < count && port < 30_000; port++ {
		reservation, err := net.ListenPacket("udp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = reservation.Close() })
		if isPortFree(port) {
			ports = append(ports, port)
		}
	}
	return ports
}

func isPortFree(port int) bool { return len(proc.FindListeners().FilterByPort(port)) == 0 }

func waitForFreePorts(f *fixture, ports ...int) {
	f.t.Helper()
	f.requireNoError(f.WaitForCondition(fmt.Sprint("the ports ", ports, " to be free"),
		func() bool { return !slices.ContainsFunc(ports, func(port int) bool { return !isPortFree(port) }) }))
}

type listedTask struct {
	Number   int
	State    string
	Status   *int
	Pid      *int
	Ports    []int
	Services []listedTask
}

// listServicePorts returns the ports of all services of task, sorted.
func listServicePorts(task listedTask) (ports []int) {
	for _, service := range task.Services {
		ports = append(ports, service.Ports...)
	}
	slices.Sort(ports)
	return ports
}

func listTasks(f *fixture) (tasks []listedTask) {
	f.t.Helper()
	f.runLine("/tasks --json > tasks.json")
	f.requireNoError(json.Unmarshal([]byte(f.readFile("tasks.json")), &tasks))
	return tasks
}

// newStackFixture copies examples/stack to the home directory. ports has the port of redis, then the API's.
func newStackFixture(t *testing.T) (f *fixture, ports []int) {
	t.Parallel()
	requirePrograms(t, "redis-server", "redis-cli", "python3")
	f = newFixture(t, nil)
	ports = reservePorts(t, 2)
	f.requireNoError(os.CopyFS(f.home, os.DirFS("../../../examples/stack")))
	f.writeFile(".env", fmt.Sprintf("REDIS_PORT=%d\nPORT=%d\n", ports[0], ports[1]))
	return f, ports
}

func startStack(t *testing.T) (f *fixture, ports []int) {
	f, ports = newStackFixture(t)
	f.startCortex()
	f.runLine("/load stack.toml")
	return f, ports
}

func TestStackFailsWithRedisAndRestarts(t *testing.T) {
	f, ports := startStack(t)
	f.runLine("/run &")
	f.runLine(`/wait 1 --text '^\[commands\] OK'`)
	f.runLine("/logs 1")
	f.expectScreen(`^\[api\] listening on port(?s:.*)^\[tests\] the API counts`)
	if tasks := listTasks(f); len(tasks) != 1 || !slices.Equal(listServicePorts(tasks[0]), ports) {
		t.Fatalf("tasks are %+v, expected one with the ports %v", tasks, ports)
	}
	redis, _ := proc.FindListeners().FilterByPort(ports[0]).FindOwner()
	if !slices.ContainsFunc(f.listDescendants(), func(p proc.Process) bool { return p.ID == redis.ID }) {
		t.Fatalf("redis process %v is not a descendant of cortex", redis)
	}
	f.requireNoError(redis.Signal(syscall.SIGKILL))
	f.expectScreen(`^\[1\] failed \(exit 1\)(?s:.*)the service (redis|commands)`)
	waitForFreePorts(f, ports...)

	f.runLine("/restart 1")
	f.runLine(fmt.Sprintf("/wait 1 --port %d", ports[1]))
	if isPortFree(ports[1]) {
		t.Fatalf("/wait 1 --port returned before the API listened:\n%s", f.ScreenText())
	}
	f.runLine("/kill 1")
	f.expectScreen(`^\[1\] killed`)
	if !isPortFree(ports[0]) || !isPortFree(ports[1]) {
		t.Error("a port of the stack is still in use after /kill")
	}
}

func TestCtrlCTerminatesStack(t *testing.T) {
	f, ports := startStack(t)
	f.SendText("/run\r")
	f.expectScreen(`^\[commands\] OK`)
	f.finishLine("ctrl-c")
	if !isPortFree(ports[0]) || !isPortFree(ports[1]) {
		t.Error("a port of the stack is still in use at the next prompt")
	}
}

func TestStackTerminatesWithCortex(t *testing.T) {
	for _, target := range []string{"client", "session"} {
		t.Run(target, func(t *testing.T) {
			f, ports := startStack(t)
			f.runLine("/run &")
			f.runLine(`/wait 1 --text '^\[commands\] OK'`)
			f.runLine(`echo "$CORTEX_SESSION" >session`)
			if target == "client" {
				f.requireNoError(f.Cmd.Process.Kill())
			} else {
				f.requireNoError(f.waitForPidFile("session").Signal(syscall.SIGKILL))
			}
			waitForFreePorts(f, ports...)
		})
	}
}

// The server releases its port 20 ms after SIGTERM, and is the child of a script.
func TestRestartWaitsForPortRelease(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "node")
	nodePath, _ := exec.LookPath("node")
	port := reservePorts(t, 1)[0]
	f := newFixture(t, map[string]string{"server.js": fmt.Sprintf(`
		process.on("SIGTERM", () => setTimeout(process.exit, 20));
		require("http").createServer().listen(%d, () => console.log("up in", process.cwd(), process.env.FLAVOUR));`, port),
	}).startCortex()
	f.runLine("mkdir first; cd first; export FLAVOUR=old")
	f.runLine(fmt.Sprintf("sh -c '%s ~/server.js; exit' &", nodePath))
	f.runLine("cd; export FLAVOUR=new")
	f.runLine("/wait 1 --text ^up")
	processCount := len(f.listDescendants())
	for range *restartCount {
		f.runLine(fmt.Sprintf("/restart :%d", port))
		f.runLine(fmt.Sprintf("/wait 1 --port %d --text ^up", port))
		f.ClearOutput()
	}
	f.runLine("/logs 1 > log")
	log := f.readFile("log")
	if strings.Count(log, "up in "+f.home+"/first old\n") != *restartCount+1 || strings.Count(log, "[cortex: restarted]") != *restartCount || strings.Contains(log, "EADDRINUSE") {
		t.Errorf("the log does not contain %d successful restarts:\n%.2000s", *restartCount, log)
	}
	f.requireNoError(f.WaitForCondition("the process count to return to processCount", func() bool { return len(f.listDescendants()) <= processCount+1 })) // processCount may not include an idle worker
	if tasks := listTasks(f); len(tasks) != 1 || tasks[0].State != "running" {
		t.Errorf("tasks are %+v, expected one running task", tasks)
	}
}

func TestPortsAreFoundInWholeProcessTree(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "python3")
	ports := reservePorts(t, 4)
	f := newFixture(t, map[string]string{"listen.py": `
import socket, sys, time
family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
server = socket.create_server((sys.argv[1], int(sys.argv[2])), family=family)
with open("up" + sys.argv[2], "w") as mark:
    mark.write("up")
time.sleep(100)
`}).startCortex()
	secondAddress := "127.0.0.1"
	if ipv6, err := net.Listen("tcp", "[::1]:0"); err == nil {
		secondAddress = "::1"
		f.requireNoError(ipv6.Close())
	}
	f.runLine(fmt.Sprintf("sh -c '(python3 listen.py 127.0.0.1 %d &); python3 listen.py %s %d; exit' &", ports[0],
		secondAddress, ports[1]))
	f.runLine(fmt.Sprintf(`/py import socket, time; s = socket.create_server(("127.0.0.1", %d)); time.sleep(100) &`, ports[2]))
	for i, task := range []int{1, 1, 2} {
		f.runLine(fmt.Sprintf("/wait %d --port %d", task, ports[i]))
	}
	f.runLine("/tasks")
	f.expectScreen(fmt.Sprintf(`^\[1\] .* :%d :%d +sh:sh -c(?s:.*)^\[2\] .* :%d +py:import`, ports[0], ports[1], ports[2]))
	f.PressKeys("ctrl-c")
	f.expectScreen(fmt.Sprintf(`^> \[ \] 1 .* running :%d :%d `, ports[0], ports[1]))
	f.PressKeys("ctrl-d")

	// The listener is a separate process: a socket of the test process would be inherited between fork and exec.
	externalServer := f.newCommand("python3", "listen.py", "127.0.0.1", fmt.Sprint(ports[3]))
	f.requireNoError(externalServer.Start())
	defer func() {
		_ = externalServer.Process.Kill()
		_ = externalServer.Wait() // the error reports the kill
	}()
	f.requireNoError(f.WaitForCondition("the external server to listen",
		func() bool { return f.readFile(fmt.Sprint("up", ports[3])) != "" }))
	f.Resize(200, 24)
	f.runLine(fmt.Sprint("/kill :", ports[3]))
	f.expectScreen(fmt.Sprintf(`is in use by \S+ \(pid %d\), which is not a task`, externalServer.Process.Pid))
	f.runLine(fmt.Sprintf("/wait 1 --port %d --timeout 0.1", ports[3]))
	f.expectScreen(fmt.Sprintf(`; \S+ \(pid %d\) is listening on :%d(?s:.*)exit 124`, externalServer.Process.Pid, ports[3]))
	f.runLine(fmt.Sprint("/kill :", ports[1]))
	waitForFreePorts(f, ports[0], ports[1])
	if ptytest.HasProcFS() && isPortFree(ports[2]) {
		t.Error("the port of task 2 is free, expected it to be in use")
	}
}

func TestGraphReportsDaemonAndStaleServer(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "redis-server", "redis-cli")
	if !ptytest.HasProcFS() {
		t.Skip("requires Linux, where cortex is the subreaper of daemons")
	}
	port := reservePorts(t, 1)[0]
	f := newFixture(t, map[string]string{
		"daemon.toml":  fmt.Sprintf(`steps.a.run = "redis-server --port %d --daemonize yes --save '' --pidfile $PWD/pid; until [ -s pid ]; do sleep 0.02; done"`, port),
		"service.toml": fmt.Sprintf("[steps.a]\nrun = 'sleep 100'\nready = 'redis-cli -p ${PORT:-%d} ping'\n[steps.b]\nrun = 'true'\nneeds = ['a']", port),
	}).startCortex()
	f.Resize(200, 24)
	f.runLine("/load daemon.toml")
	f.runLine("/run")
	daemon := f.waitForPidFile("pid")
	f.expectScreen(fmt.Sprintf(`redis-server \(pid %d\) became a daemon`, daemon.Pid))
	f.runLine("/load service.toml")
	f.runLine("/run")
	f.expectScreen(fmt.Sprintf(`^\[a\] cortex: redis-server \(pid %d\) already listens on :%d`, daemon.Pid, port))
}
