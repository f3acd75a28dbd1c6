package python

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"syscall"
	"testing"
)

// newBusyPython returns a py mode whose main thread is blocked, so that new lines use secondary runners.
func newBusyPython(t *testing.T) testPython {
	t.Parallel()
	fixtures, err := os.ReadFile("testdata/blocking_calls.py")
	if err != nil {
		t.Fatal(err)
	}
	p := newTestPython(t, string(fixtures))
	p.runLine("import asyncio, concurrent.futures, multiprocessing, ssl, subprocess, sys, urllib.request")
	p.runLine("from time import sleep; child = subprocess.Popen(['cat'], stdin=subprocess.PIPE)")
	mainLine := p.startLine("sleep(1000)")
	t.Cleanup(func() {
		mainLine.Kill()
		p.waitForExit(mainLine)
	})
	return p
}

func TestKillInterruptsBlockingCallsOnSecondaryRunner(t *testing.T) {
	p := newBusyPython(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		select {
		case <-request.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	p.runLine(fmt.Sprint("tls_port = ", server.Listener.Addr().(*net.TCPAddr).Port))
	p.runLine("tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT); tls.check_hostname = False; tls.verify_mode = ssl.CERT_NONE")
	for _, call := range []string{
		"sleep(1000)",
		"never_set.wait()",
		"queue.Queue().get(timeout=1000)",
		"threading.Semaphore(0).acquire()",
		"concurrent.futures.Future().result()",
		"start_thread(never_set.wait).join()",
		"asyncio.run(asyncio.sleep(1000))",
		"select.select([pipe_reader], [], [])",
		"os.read(pipe_reader, 1)",
		"pipe = multiprocessing.Pipe(); pipe[0].recv()",
		"child.wait()",
		"input()",
		"sys.stdin.read()",
		"listener.accept()",
		"client.recv(1)",
		"client.makefile().readline()",
		"client.sendall(bytes(64 << 20))",
		"tls.wrap_socket(socket.create_connection(listener.getsockname()))",
		"urllib.request.urlopen(f'https://127.0.0.1:{tls_port}', context=tls)",
	} {
		task := p.startLine(fmt.Sprintf("error = None\ntry: started.set(); %s\nexcept BaseException as e: error = e", call))
		p.runLine("wait_until_blocked()")
		task.Kill()
		p.waitForExit(task)
		p.runLine(fmt.Sprintf("assert isinstance(error, KeyboardInterrupt), (%q, error)", call))
	}
}

func TestUninterruptibleCallRaisesWhenItReturns(t *testing.T) {
	p := newBusyPython(t)
	p.runLine("lock = threading.Lock(); lock.acquire(); outcomes = []")
	task := p.startLine("started.set()\ntry:\n  with lock: outcomes.append('body')\nfinally: outcomes.append('finally')")
	p.runLine("wait_until_blocked()")
	task.Kill()
	p.runLine("sleep(0.5); lock.release()")
	p.waitForExit(task)
	p.runLine("assert outcomes[-1] == 'finally' and not lock.locked(), outcomes")
}

func TestPolledCallsKeepTheirSemantics(t *testing.T) {
	p := newBusyPython(t)
	p.runLine("check_timeouts()")
	p.runLine("check_socket_transfer()")
	p.runLine("check_notification_after_poll_timeout()")
	p.runLine("check_hook_receives_events(sys.settrace)")
	p.runLine("check_hook_receives_events(sys.setprofile)")
	p.runLine("check_patched_function_is_like_builtin()")
}

func TestSecondaryRunnerCanBePausedRepeatedly(t *testing.T) {
	p := newBusyPython(t)
	task := p.startLine("count_forever()")
	p.runLine("wait_until_blocked()")
	executions := p.listOtherExecutions(nil)
	index := slices.IndexFunc(executions, func(e *execution) bool { return e.run == task.Run() })
	for range 2 {
		executions[index].signals <- syscall.SIGTSTP
		p.runLine("wait_until_counting(False)")
		task.Continue()
		p.runLine("wait_until_counting(True)")
	}
	task.Kill()
	p.waitForExit(task)
}
