package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

var stackRows = []row{
	{"Stack: /up to the first output of 5 services", func() { compareStackStartup(5) }},
	{"Stack: /up to the first output of 50 services", func() { compareStackStartup(50) }},
	{"Stack: /restart web, from exit to start", measureServiceRestart},
}

const stackTimeout = 20 * time.Second

// compareStackStartup times each runner from Enter until all serviceCount services have printed a line.
// /up does not show the output, so each service also writes one byte to a FIFO after its line.
func compareStackStartup(serviceCount int) {
	fifoName := fmt.Sprintf("started-%d.fifo", serviceCount)
	panicOnError(syscall.Mkfifo(filepath.Join(homeDirectory, fifoName), 0o600))
	fifo, err := os.OpenFile(filepath.Join(homeDirectory, fifoName), os.O_RDWR, 0)
	panicOnError(err)
	defer func() { _ = fifo.Close() }()
	writeFile("service.sh", "#!/bin/sh\necho listening\necho >"+fifoName+"\nexec sleep 600\n")
	writeFile("Procfile", repeatTemplate(serviceCount, "service#N: ./service.sh\n"))
	writeFile("jobs.bash", "trap 'kill $(jobs -p); wait' INT\n"+repeatTemplate(serviceCount, "./service.sh &\n")+"wait\n")

	newStartupTimer := func(t *terminal, line, stopKeys, stopMarker string) func() time.Duration {
		return func() time.Duration {
			duration := timeDuringLine(t, line, func(enterTime time.Time) time.Duration {
				_, err := io.ReadFull(fifo, make([]byte, serviceCount))
				panicOnError(err)
				return time.Since(enterTime)
			})
			t.drainOutput(100 * time.Millisecond)
			t.timeKeys(stopKeys, stopMarker)
			return duration
		}
	}
	cortexTerminal := startAndWaitForPrompt("cortex")
	defer cortexTerminal.close()
	bashTerminal := startAndWaitForPrompt("bash", "--rcfile", "bash.rc")
	defer bashTerminal.close()
	compareSubjects(10,
		subject{"cortex", newStartupTimer(cortexTerminal, "/up", "/kill all\r", "m0 tasks")},
		subject{"foreman start", newStartupTimer(bashTerminal, "foreman start", "\x03", promptMarker)},
		subject{"bash script of & jobs", newStartupTimer(bashTerminal, "bash jobs.bash", "\x03", promptMarker)})
}

// timeDuringLine submits line, and returns the result of measure, which runs while the output of t is discarded.
func timeDuringLine(t *terminal, line string, measure func(enterTime time.Time) time.Duration) time.Duration {
	t.sendKeys(line)
	t.drainOutput(10 * time.Millisecond)
	result := make(chan time.Duration, 1)
	go func() {
		enterTime := time.Now()
		t.sendKeys("\r")
		result <- measure(enterTime)
	}()
	for deadline := time.Now().Add(stackTimeout); len(result) == 0; t.readOutput(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			panicOnError(fmt.Errorf("%q timed out after %v; its output was %q", line, stackTimeout, t.pendingOutput))
		}
	}
	return <-result
}

// measureServiceRestart times the gap between two processes of a service. Each connects to a listener
// when it starts, and the kernel closes that connection when it exits.
func measureServiceRestart() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	panicOnError(err)
	defer func() { _ = listener.Close() }()
	writeFile("Procfile", fmt.Sprintf("web: exec sleep 600 3<>/dev/tcp/127.0.0.1/%d\n", listener.Addr().(*net.TCPAddr).Port)+
		repeatTemplate(4, "service#N: exec sleep 600\n"))
	t := startAndWaitForPrompt("cortex")
	defer t.close()
	var connection net.Conn
	timeAccept := func(startTime time.Time) time.Duration {
		connection, err = listener.Accept()
		panicOnError(err)
		return time.Since(startTime)
	}
	timeDuringLine(t, "/up", timeAccept)
	var durations []time.Duration
	for range 51 {
		durations = append(durations, timeDuringLine(t, "/restart web", func(time.Time) time.Duration {
			_, err := io.Copy(io.Discard, connection)
			panicOnError(err)
			defer func(oldConnection net.Conn) { _ = oldConnection.Close() }(connection)
			return timeAccept(time.Now())
		}))
	}
	printDuration("median", computeMedian(durations))
	printDuration("slowest", durations[len(durations)-1])
	t.timeLine("/kill all", "m0 tasks")
	panicOnError(connection.Close())
}
