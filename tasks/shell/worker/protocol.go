// Package worker controls a resident interactive bash that has a separate terminal.
//
// # Protocol
//
// cortex writes commands to bash's standard input, which is a socket. They call the
// functions in this package's .bash files. Only the user's text has the terminal as its
// stdin and stderr, so bash's prompts are never shown.
//
// bash responds on a channel.Channel. The first field of each record is the request ID:
//
//	Request                  Record     Other fields
//	__cx_run_line TEXT       started
//	                         jobs       a JobListing, if there are jobs
//	                         report     $?, $_, the outcome, $PWD, $VIRTUAL_ENV, $!, whether
//	                                    PROMPT_COMMAND is read-only, PIPESTATUS...
//	                         exit       $?, $-; sent by the EXIT trap instead of report
//	__cx_begin_program; ...  the same
//	__cx_send_report         report     only if Ctrl-C has aborted the previous request
//	a query                  answer     its output, split at NUL bytes
//	completion keys          completed  the line, the cursor
//
// While a text runs, jobs, fg, bg, wait, kill and disown send a call record with a call ID,
// their arguments and a JobListing, and evaluate the reply. The EXIT trap waits for a reply
// before and after the user's trap, and meanwhile accepts queries on the channel.
package worker

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
	"time"

	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/shell/channel"
)

const (
	// resendInterval is the delay before a report request is sent again, since SIGINT
	// makes bash discard the line that it is reading.
	resendInterval = 50 * time.Millisecond
	// maxResends keeps the resent requests within the socket's buffer.
	maxResends = 100
)

// A BuiltinCall is a job builtin that is blocked until Reply is called.
type BuiltinCall struct {
	Args     []string
	Listing  JobListing
	ShellPid int
	// Reply sends the commands that run instead of the builtin.
	Reply func(commands string)
}

// RunNativeBuiltin is the reply that runs bash's implementation of a BuiltinCall. It uses
// `command`, because Ctrl-C does not interrupt `builtin wait` before bash 5. `builtin command`
// would apply `set -e` even within a condition.
const RunNativeBuiltin = `\command "$@"`

// A JobListing is the output of bash's jobs builtin. The state names in Text depend on the
// locale, so states are derived from the two lists of process groups.
type JobListing struct {
	Running, Stopped string // jobs -rp, jobs -sp
	Text             string // jobs -l
}

// A connection sends requests to a bash process and matches its records to them.
type connection struct {
	onJobCall func(BuiltinCall) // see Line.KeepsCallHandler

	process   *proc.Child
	kill      func() // Worker.Kill
	channel   *channel.Channel
	stdin     *os.File
	requestID int  // the ID of the latest request
	idle      bool // bash is blocked in __cx_wait_for_request
}

func (c *connection) isAlive() bool { return !chanutil.IsClosed(c.process.Exited) }

func (c *connection) sendText(text string) {
	_, _ = io.WriteString(c.stdin, text) // waiting for the response detects that bash has exited
}

// beginRequest wakes an idle bash and returns a new request ID.
func (c *connection) beginRequest() int {
	if c.idle {
		c.idle = false
		c.channel.Reply("idle", "")
	}
	c.requestID++
	return c.requestID
}

func (c *connection) formatReportRequest() string {
	return fmt.Sprintf("__cx_send_report %d $?\n", c.requestID)
}

// isResponse reports whether r has kind and at least fieldCount fields, and belongs to the
// latest request.
func (c *connection) isResponse(r channel.Record, kind string, fieldCount int) bool {
	return r.Kind == kind && len(r.Fields) >= fieldCount && r.Fields[0] == strconv.Itoa(c.requestID)
}

// dispatchCall passes r to handle if it is a call record. A nil handle runs the native builtin.
func (c *connection) dispatchCall(r channel.Record, handle func(BuiltinCall)) {
	listingIndex := len(r.Fields) - 3
	if r.Kind != "call" || listingIndex < 2 {
		return
	}
	listing := r.Fields[listingIndex:]
	call := BuiltinCall{
		Args:     r.Fields[1:listingIndex],
		Listing:  JobListing{listing[0], listing[1], listing[2]},
		ShellPid: c.process.Pid,
		Reply:    func(commands string) { c.channel.Reply(r.Fields[0], commands) },
	}
	if handle == nil {
		call.Reply(RunNativeBuiltin)
		return
	}
	handle(call)
}

// waitForResponse returns the fields after the request ID of the latest request's record of
// kind. ok is false if bash terminates or is exiting, or cancel closes. Meanwhile it sends resendText,
// unless that is empty, every resendInterval.
func (c *connection) waitForResponse(kind string, cancel <-chan struct{}, resendText string) (fields []string, ok bool) {
	var resendTimer <-chan time.Time
	if resendText != "" {
		resendTimer = time.Tick(resendInterval)
	}
	for resendCount := 0; ; {
		select {
		case r, open := <-c.channel.Records:
			if !open || r.Kind == "exit" {
				c.kill()
				<-c.process.Exited
				return nil, false
			}
			if c.isResponse(r, kind, 1) {
				return r.Fields[1:], true
			}
			c.dispatchCall(r, c.onJobCall)
		case <-resendTimer:
			resendCount++
			if resendCount < maxResends {
				c.sendText(resendText)
			}
		case <-c.process.Stopped:
			_ = c.process.Signal(syscall.SIGCONT) // no parent shell resumes it after `suspend`
		case <-c.process.Exited:
			return nil, false
		case <-cancel:
			return nil, false
		}
	}
}

// waitOrInterrupt is waitForResponse with escalation once ctx is done: it waits 100 ms,
// then terminates the processes of selector, and only then interrupts bash, because that
// may leave a completion partly loaded and expands PS1 again.
func (c *connection) waitOrInterrupt(ctx context.Context, kind string, selector proc.Selector) (fields []string, ok bool) {
	const stepTimeout = 50 * time.Millisecond
	fields, ok = c.waitForResponse(kind, ctx.Done(), "")
	if !ok && c.isAlive() {
		fields, ok = c.waitForResponse(kind, chanutil.CloseAfter(2*stepTimeout), "")
	}
	if ok {
		return fields, true
	}
	for range 3 {
		proc.Signal([]proc.Selector{selector}, syscall.SIGTERM)
		if _, responded := c.waitForResponse(kind, chanutil.CloseAfter(stepTimeout), ""); responded || !c.isAlive() {
			return nil, false
		}
	}
	_ = c.process.Signal(syscall.SIGINT) // fails if bash has just exited
	proc.Signal([]proc.Selector{selector}, syscall.SIGINT)
	return nil, false
}

// resynchronize sends keys and waits until bash reads commands again. It kills the processes
// of selector after one second, and bash after another.
func (c *connection) resynchronize(selector proc.Selector, keys string) {
	c.beginRequest()
	request := keys + c.formatReportRequest()
	c.sendText(request)
	killChildren := func() { proc.Signal([]proc.Selector{selector}, syscall.SIGKILL) }
	for _, kill := range []func(){killChildren, c.kill} {
		_, responded := c.waitForResponse("report", chanutil.CloseAfter(time.Second), request)
		if responded || !c.isAlive() {
			return
		}
		kill()
	}
	<-c.process.Exited
}

// waitForExitRecord passes builtin calls to handle until an exit record arrives. It returns
// false if bash terminates first.
func (c *connection) waitForExitRecord(handle func(BuiltinCall)) bool {
	for records := c.channel.Records; ; {
		select {
		case r, open := <-records:
			if !open { // bash may have called exec
				records = nil
			}
			if r.Kind == "exit" {
				return true
			}
			c.dispatchCall(r, handle)
		case <-c.process.Exited:
			return false
		}
	}
}
