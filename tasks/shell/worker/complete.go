package worker

import (
	"context"
	"fmt"
	"strings"

	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
)

// The keys that queries.bash binds. KeyMenuComplete performs the menuSteps of StartReadline.
// stopKeys are a comment to a bash that has already stopped completing.
const (
	KeyComplete       = "\x1b[908~"
	KeyListCandidates = "\x1b[909~"
	KeyMenuComplete   = "\x1b[9000~"
	stopKeys          = "#\x1b[905~\x1b[906~\n"
)

// A Readline is a worker that reads keys instead of commands, until Stop. readline and the
// completion functions print to the worker's terminal.
type Readline struct {
	conn     *connection
	selector proc.Selector
}

// StartReadline prepares to complete line with READLINE_POINT set to point. settings is the
// output of `bind -v`. menuSteps are signed counts of menu-complete.
func (w *Worker) StartReadline(line string, point int, settings string, menuSteps []int) Readline {
	var restoreSettings []string
	for setting := range strings.Lines(settings) {
		name, _, _ := strings.Cut(strings.TrimPrefix(setting, "set "), " ")
		switch name {
		case "completion-query-items", "page-completions", "completion-display-width",
			"horizontal-scroll-mode", "show-all-if-ambiguous":
			restoreSettings = append(restoreSettings, strings.TrimSpace(setting))
		}
	}
	var menuKeys strings.Builder
	for _, step := range menuSteps {
		menuKeys.WriteString(strings.Repeat(`\e[9001\t`, max(step, 0)) + strings.Repeat(`\e[9002\t`, max(-step, 0)))
	}
	r := Readline{&w.conn, w.NewSelector()}
	w.Query(context.Background(), fmt.Sprintf("__cx_start_completion %d %s %d %s %s",
		w.conn.requestID+1, syntax.Quote(line), point,
		syntax.Quote(syntax.QuoteAll(restoreSettings)), syntax.Quote(menuKeys.String())))
	return r
}

// SendKey sends key and returns the resulting READLINE_LINE and READLINE_POINT. ok is false
// if bash terminates or ctx is done.
func (r Readline) SendKey(ctx context.Context, key string) (line string, point int, ok bool) {
	r.conn.sendText(key)
	fields, ok := r.conn.waitOrInterrupt(ctx, "completed", r.selector)
	if !ok || len(fields) != 2 {
		return "", 0, false
	}
	return fields[0], parseInt(fields[1]), true
}

// Stop returns when bash reads commands again, or has been killed.
func (r Readline) Stop() { r.conn.resynchronize(r.selector, stopKeys) }
