package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/outputlog"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
)

const (
	// maxEventSize limits one line of JSON from a CLI. A longer line is split into
	// fragments, which are invalid JSON and therefore ignored.
	maxEventSize   = 16 << 20
	stderrTailSize = 2048
)

// An object is a JSON object.
type object = map[string]any

// decodeJSON decodes text into target. It ignores invalid JSON, unknown fields and type
// mismatches, for compatibility with newer versions of a CLI.
func decodeJSON(text []byte, target any) { _ = json.Unmarshal(text, target) }

// An exitResult is the outcome of one run of the CLI.
type exitResult struct {
	status int
	stderr string // the last stderrTailSize bytes
	err    error  // set if the process did not start, or cortex aborted it
}

// A cliProcess is a running CLI. One goroutine uses it, and must read its output until EOF.
type cliProcess struct {
	run     *tasks.Run
	program string
	timeout time.Duration
	abort   context.CancelCauseFunc // terminates the process with the cause as result.err; no effect after EOF

	stdin     *io.PipeWriter
	lastWrite <-chan struct{} // closed when all enqueued writes have completed

	lines        chan []byte // from stdout; closed after result is set
	pendingLines [][]byte    // received by promptUser, and not yet read
	result       exitResult
}

// startCLI starts the agent's program with args, and stores the process in t.cli.
func (t *turn) startCLI(args []string) {
	stdinReader, stdinWriter := io.Pipe()
	abortContext, abort := context.WithCancelCause(context.Background())
	p := &cliProcess{
		run: t.question.Run, program: t.agent.program(), timeout: t.agent.Timeout, abort: abort,
		stdin: stdinWriter, lastWrite: chanutil.AlreadyClosed, lines: make(chan []byte),
	}
	command := tasks.Command{
		Args: t.buildCommandLine(args), ExecContext: t.question.ExecContext,
		Stdin: stdinReader, Abort: abortContext,
	}
	go func() {
		stop := context.AfterFunc(p.run.Context(), func() { _ = stdinReader.Close() })
		defer stop()
		p.result = p.runCommand(command, t.backend.lineBufferSize)
		_ = stdinReader.Close()
		close(p.lines)
	}()
	t.cli = p
}

// buildCommandLine returns the agent's program and args. If Question.Bash is set and the program
// exists, bash runs them, in privileged mode so that it reads no BASH_ENV.
func (t *turn) buildCommandLine(args []string) []string {
	execContext := t.question.ExecContext
	path, err := proc.LookPath(t.agent.program(), execContext.Env, execContext.Dir)
	if t.question.Bash == "" || err != nil {
		return append([]string{t.agent.program()}, args...)
	}
	script := fmt.Sprintf(`umask %04o; exec "$0" "$@"`, execContext.Umask)
	return append([]string{t.question.Bash, "-p", "-c", script, path}, args...)
}

// runCommand runs command until it exits, and sends its output to p.lines. It sends a partial
// line once that has lineBufferSize bytes.
func (p *cliProcess) runCommand(command tasks.Command, lineBufferSize int) exitResult {
	stderr := outputlog.New()
	defer stderr.Discard()
	stdout := &tasks.LineWriter{Limit: lineBufferSize, OnLines: func(lines []byte) {
		for line := range bytes.Lines(bytes.Clone(lines)) {
			p.lines <- line
		}
	}}
	command.Stdout = stdout
	command.Stderr = stderr
	status, err := p.run.Commands.ExecCommand(command)
	stdout.Flush()
	if command.Abort.Err() != nil {
		return exitResult{status: 1, err: context.Cause(command.Abort)}
	}
	tail, _ := stderr.Tail(0, stderrTailSize)
	return exitResult{status: status, err: err, stderr: strings.TrimSpace(strings.Join(sanitize.RenderLines(tail), "\n"))}
}

// sendJSON writes message to stdin as one line.
func (p *cliProcess) sendJSON(message object) {
	line, _ := json.Marshal(message) // messages contain only JSON types
	p.writeInput(string(line) + "\n")
}

func (p *cliProcess) writeInput(text string) {
	p.enqueueWrite(func() { _, _ = io.WriteString(p.stdin, text) }) // the process may exit without reading
}

func (p *cliProcess) closeInput() {
	p.enqueueWrite(func() { _ = p.stdin.Close() }) // Close returns no error for this pipe
}

// enqueueWrite runs write asynchronously, after all earlier writes. A synchronous write
// would deadlock with a process that is blocked on its stdout.
func (p *cliProcess) enqueueWrite(write func()) {
	previousWrite := p.lastWrite
	p.lastWrite = chanutil.RunAsync(func() {
		<-previousWrite
		write()
	})
}

// readLine returns the next line of output, and aborts the process after p.timeout without
// any. The timeout restarts if the task is stopped, which is polled pollCount times.
func (p *cliProcess) readLine() (line []byte, isOpen bool) {
	if len(p.pendingLines) > 0 {
		line = p.pendingLines[0]
		p.pendingLines = p.pendingLines[1:]
		return line, true
	}
	const pollCount = 10
	for idleCount := 1; ; idleCount++ {
		select {
		case line, isOpen = <-p.lines:
			return line, isOpen
		case <-time.After(p.timeout / pollCount):
		}
		if p.run.Task.Info().State == tasks.Stopped {
			idleCount = 0
		}
		if idleCount == pollCount {
			p.abort(fmt.Errorf("%s produced no output for %v; retry, or increase timeout_secs under [ask] in config.toml",
				p.program, p.timeout))
		}
	}
}

// readLines is an iterator over the unread lines of output. If it reaches EOF, p.result is set.
func (p *cliProcess) readLines(yield func(line []byte) bool) {
	for {
		if line, isOpen := p.readLine(); !isOpen || !yield(line) {
			return
		}
	}
}
