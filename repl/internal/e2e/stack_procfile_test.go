package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"cortex/repl/internal/ptytest"
	"cortex/tasks/proc"
)

// sendAPIRequest sends a GET request for path to the API on port. The returned function waits for the
// response, and fails the test unless its body is expectedCount.
func sendAPIRequest(f *fixture, port int, path string) (expectCount func(expectedCount int)) {
	f.t.Helper()
	connection, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	f.requireNoError(err)
	f.t.Cleanup(func() { _ = connection.Close() })
	_, err = fmt.Fprintf(connection, "GET %s HTTP/1.0\r\n\r\n", path)
	f.requireNoError(err)
	return func(expectedCount int) {
		f.t.Helper()
		f.requireNoError(connection.SetReadDeadline(time.Now().Add(ptytest.WaitTimeout)))
		response, err := io.ReadAll(connection)
		if err != nil || !strings.HasSuffix(string(response), fmt.Sprintf("\r\n\r\n%d\n", expectedCount)) {
			f.t.Fatalf("response %q (error %v), expected the count %d:\n%s", response, err, expectedCount, f.ScreenText())
		}
	}
}

// waitForService waits until the service name listens on port, and returns the listening process.
func waitForService(f *fixture, name string, port int) proc.ID {
	f.t.Helper()
	f.runLine(fmt.Sprintf("/wait %s --port %d", name, port))
	owner, found := proc.FindListeners().FilterByPort(port).FindOwner()
	if !found {
		f.t.Fatalf("service %s does not listen on port %d:\n%s", name, port, f.ScreenText())
	}
	return owner.ID
}

func listProcessTree(root proc.ID) []proc.Process {
	return proc.ReadTable().SelectMembers([]proc.Selector{{Leader: root}})
}

func TestProcfileStackInNamedSessionOverSSH(t *testing.T) {
	requirePrograms(t, sshdPath, "ssh", "ssh-keygen")
	f, ports := newStackFixture(t)
	redisPort := ports[0]
	apiPort := ports[1]
	sshCommand := append(startSSHD(f), "cd; cortex --session work")
	connect := func() {
		f.startOnNewTerminal(sshCommand...)
		f.requireNoError(f.WaitForCondition("the prompt", f.IsAtPrompt))
	}

	connect()
	session := f.findSession()
	f.runLine("/up")
	api := waitForService(f, "api", apiPort)
	expectCount := sendAPIRequest(f, apiPort, "/debug")
	redis := waitForService(f, "redis", redisPort)
	f.runLine("/wait api --text Pdb")
	f.SendText("/fg api\r")
	f.expectScreen(`^\(Pdb\) ?$`)
	f.SendText("p count + 41\r")
	f.expectScreen(`^42$`)
	f.SendText("continue\r")
	expectCount(1)
	f.finishLine("ctrl-b")

	f.requireNoError(f.Cmd.Process.Kill())
	f.requireNoError(f.WaitForCondition("the session to detach",
		func() bool { return strings.Contains(f.runSubcommand("sessions"), "detached") }))
	sendAPIRequest(f, apiPort, "/")(2)
	connect()
	if attachedSession := f.findSession(); attachedSession != session {
		t.Fatalf("attached session %v, expected %v", attachedSession, session)
	}

	f.runLine("/restart api")
	waitForService(f, "api", apiPort)
	if api.IsAlive() || !redis.IsAlive() {
		t.Fatalf("after /restart api, the old API is alive: %t, and redis is alive: %t", api.IsAlive(), redis.IsAlive())
	}
	sendAPIRequest(f, apiPort, "/")(3)

	processes := listProcessTree(session)
	f.SendText("exit 7\r")
	f.expectScreen("1 task would be killed")
	f.SendText("exit 7\r")
	f.expectExitStatus(f.Terminal, 7)
	for _, p := range processes {
		f.waitForProcessExit(p.Name, p.ID)
	}
	waitForFreePorts(f, ports...)
}

func TestStackAPIWaitsForRedis(t *testing.T) {
	f, ports := newStackFixture(t)
	f.writeFile("Procfile", strings.Replace(f.readFile("Procfile"), "\nredis: ", "\nredis: until [ -e go ]; do sleep 0.02; done; ", 1))
	f.startCortex()
	f.runLine("/up")
	waitForService(f, "api", ports[1])
	expectCount := sendAPIRequest(f, ports[1], "/")
	f.writeFile("go", "")
	expectCount(1)
}

func TestServiceRestartsLeakNothing(t *testing.T) {
	f, ports := newStackFixture(t)
	f.startCortex()
	session := f.findSession()
	f.runLine("/up")
	redis := waitForService(f, "redis", ports[0])
	api := waitForService(f, "api", ports[1])
	restartAPI := func(expectedCount int) {
		f.runLine("/restart api")
		if api.IsAlive() {
			t.Fatalf("API process %v is alive after restart %d", api, expectedCount)
		}
		api = waitForService(f, "api", ports[1])
		sendAPIRequest(f, ports[1], "/")(expectedCount) // the count would reset if redis restarted
		f.ClearOutput()
	}
	countDescriptors := func() int {
		entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", session.Pid)) // 0 without /proc
		return len(entries)
	}

	restartAPI(1) // opens the descriptors that the session allocates on first use
	// The limits allow for one idle worker, which may not have started yet.
	maxProcessCount := len(listProcessTree(session)) + 1
	maxDescriptorCount := countDescriptors() + 10
	for i := range *restartCount {
		restartAPI(i + 2)
	}
	f.requireNoError(ptytest.WaitUntil(func() error {
		if processes := listProcessTree(session); len(processes) > maxProcessCount {
			return fmt.Errorf("processes are %v, expected at most %d", processes, maxProcessCount)
		}
		if count := countDescriptors(); count > maxDescriptorCount {
			return fmt.Errorf("the session has %d descriptors, expected at most %d", count, maxDescriptorCount)
		}
		return nil
	}))
	if !redis.IsAlive() {
		t.Error("redis exited during the restarts of the API")
	}
	if log := f.runSubcommand("logs", "api"); strings.Count(log, "listening on port") != *restartCount+2 || strings.Contains(log, "Traceback") {
		t.Errorf("the API's log does not have %d successful starts:\n%.2000s", *restartCount+2, log)
	}
	if tasks := listTasks(f); len(tasks) != 1 || tasks[0].State != "running" || !slices.Equal(listServicePorts(tasks[0]), ports) {
		t.Errorf("tasks are %+v, expected one running task with the ports %v", tasks, ports)
	}
	f.runLine("/kill 1")
	waitForFreePorts(f, ports...)
}
