package worker

import (
	"context"
	"fmt"
	"strings"

	"cortex/tasks/shell/syntax"
)

// Query runs commands, each of which must contain __cx_, and returns the output that they send with
// __cx_send_output, split at NUL bytes. ok is false if bash terminates or ctx is done.
func (w *Worker) Query(ctx context.Context, commands string) (fields []string, ok bool) {
	selector := w.NewSelector()
	const format = "{ __cx_begin_record answer %d; %s; __cx_end_record; } || : __cx_\n"
	query := fmt.Sprintf(format, w.conn.beginRequest(), commands)
	if w.exiting {
		w.conn.channel.Reply("query", query)
	} else {
		w.conn.sendText(query)
	}
	fields, ok = w.conn.waitOrInterrupt(ctx, "answer", selector)
	if !ok && w.IsAlive() {
		w.conn.resynchronize(selector, "")
	}
	return fields, ok
}

// ExpandPrompt expands the prompt string text with $? set to status. ok is as for Query.
func (w *Worker) ExpandPrompt(ctx context.Context, text string, status int) (prompt string, ok bool) {
	w.conn.beginRequest()
	w.conn.sendText(enableEditing) // otherwise bash does not mark the zero-width parts
	fields, ok := w.Query(ctx, fmt.Sprintf("__cx_send_prompt %d %s", status, syntax.Quote(text)))
	return strings.Join(fields, ""), ok
}

// RunCommands runs commands that change the shell's state and need no terminal. It returns
// $PWD after them.
func (w *Worker) RunCommands(commands string) (directory string, alive bool) {
	w.conn.beginRequest()
	w.conn.sendText("__cx_defer_command " + syntax.Quote(commands) + "\n" + w.conn.formatReportRequest())
	fields, alive := w.conn.waitForResponse("report", nil, "")
	if !alive {
		return "", false
	}
	w.RecordDescriptors()
	return parseReport(fields).Dir, true
}

// Sync waits until bash has handled any pending SIGINT. If that arrived while bash was
// reading a request, bash would execute only the remainder of the line.
func (w *Worker) Sync() (alive bool) {
	w.conn.beginRequest()
	request := w.conn.formatReportRequest()
	w.conn.sendText(request + request)
	_, alive = w.conn.waitForResponse("report", nil, request)
	return alive
}

// SetIdle makes bash wait for the next request with the terminal as its stderr, for the
// traps that run meanwhile.
func (w *Worker) SetIdle() {
	if !w.conn.idle {
		w.conn.idle = true
		w.conn.sendText("__cx_wait_for_request || : __cx_\n")
	}
}
