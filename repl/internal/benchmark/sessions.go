package main

import (
	"fmt"
	"net"
	"time"
)

var sessionRows = []row{
	{"Attach, and commands from outside", measureAttachLatency},
	{"Waiting for a port or a text", measureWaitLatency},
}

func measureAttachLatency() {
	initialTerminal := startAndWaitForPrompt("cortex")
	sessionPid := findSessionPid(initialTerminal)
	initialTerminal.timeLine("/bin/sleep 600 &", "started")
	initialTerminal.timeLine("/detach", "detached")
	initialTerminal.close()
	tmuxTerminal, stopTmux := startTmux()
	defer stopTmux()
	newAttachTimer := func(marker, detachKeys string, args ...string) func() time.Duration {
		return func() time.Duration {
			time.Sleep(20 * time.Millisecond)
			startTime := time.Now()
			t := openTerminal(newCommand(args...))
			defer t.close()
			t.waitForMarkers(marker)
			defer t.timeKeys(detachKeys, "detached")
			defer t.drainOutput(20 * time.Millisecond) // otherwise tmux treats the keys as a paste
			return time.Since(startTime)
		}
	}
	compareSubjects(30,
		subject{"cortex attach", newAttachTimer("1 task", "/detach\r", "cortex", "attach")},
		subject{"tmux attach", newAttachTimer(promptMarker, "\x02d", append(tmuxCommand, "attach")...)})
	tmuxTerminal.drainOutput(10 * time.Millisecond)
	compareSubjects(100,
		subject{"cortex tasks", func() time.Duration { return timeCommand(newCommand("cortex", "tasks")) }},
		subject{"tmux ls", func() time.Duration { return timeCommand(newCommand(append(tmuxCommand, "ls")...)) }})
	fmt.Printf("  detached and idle: %.3f%% of a core\n", measureCPUPercent(sessionPid, func() { time.Sleep(10 * time.Second) }))
	reattachedTerminal := startAndWaitForPrompt("cortex", "attach")
	newSessionTerminal := startAndWaitForPrompt("cortex")
	defer reattachedTerminal.close()
	defer newSessionTerminal.close()
	compareSubjects(200,
		subject{"cortex, key echo", func() time.Duration { return timeKeyEcho(newSessionTerminal) }},
		subject{"cortex, attached again", func() time.Duration { return timeKeyEcho(reattachedTerminal) }})
}

// measureWaitLatency measures the latency of /wait, from the FIFO write that makes a task bind its port and print.
func measureWaitLatency() {
	if !isInstalled("python3") {
		return
	}
	portListener, err := net.Listen("tcp", "127.0.0.1:0")
	panicOnError(err)
	port := portListener.Addr().(*net.TCPAddr).Port
	panicOnError(portListener.Close())
	writeFile("late.py", fmt.Sprintf("import socket, time\nopen('go').read()\ns = socket.create_server(('127.0.0.1', %d))\nprint('up')\ntime.sleep(60)\n", port))
	t := startAndWaitForPrompt("cortex")
	defer t.close()
	t.timeLine("mkfifo go; python3 late.py &", "started")
	for _, flag := range []string{fmt.Sprint("--port ", port), "--text up"} {
		var durations []time.Duration
		cpuPercent := 0.0
		for roundIndex := range 15 {
			t.timeLine("/restart 1", "restarted", promptMarker)
			t.timeLine("/wait 1 " + flag)
			delay := time.Duration(100+roundIndex) * time.Millisecond
			if roundIndex == 0 {
				cpuPercent = measureCPUPercent(findSessionPid(t), func() { time.Sleep(5 * time.Second) })
			}
			time.Sleep(delay)
			t.drainOutput(time.Millisecond)
			writeFile("go", "")
			durations = append(durations, t.timeKeys("", commandEndMarker))
		}
		printDuration(flag[:6]+", median", computeMedian(durations))
		printDuration(flag[:6]+", slowest", durations[len(durations)-1])
		fmt.Printf("  meanwhile: %.2f%% of a core\n", cpuPercent)
	}
}
