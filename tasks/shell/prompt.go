package shell

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"cortex/tasks/chanutil"
)

// defaultPromptMark is an invisible suffix of the PS1 that the system files set, and of
// bash's default PS2. A prompt string without it was set by the user.
const defaultPromptMark = `\[\]\[\]`

// markDefaultContinuation is the command that appends defaultPromptMark to bash's default PS2.
const markDefaultContinuation = `[[ ${PS2-}__cx_ != '> __cx_' ]] || __cx_= PS2='> ` + defaultPromptMark + "'\n"

// A Continuation is the prompt of a continuation line.
type Continuation struct {
	Text     string // the expansion of PS2
	IsCustom bool   // the user has set or unset PS2
}

// ExpandContinuation expands the user's PS2 after the queued requests. It returns the zero
// value if the expansion is cancelled.
func (s *Shell) ExpandContinuation() Continuation {
	results := make(chan Continuation, 1)
	s.requests <- func(d *dispatcher) {
		defer close(results)
		if !d.state.worker.IsAlive() || d.state.exiting || d.state.snapshot.Version() < 404 {
			return
		}
		if ps2 := d.state.snapshot.Value("PS2"); ps2 != "> "+defaultPromptMark {
			text, ok := d.expandPrompt(ps2)
			results <- Continuation{Text: text, IsCustom: ok}
			d.setWorkerIdle()
		}
	}
	return <-results
}

// updatePrompt expands the user's PS1 into the view. If another request cancels the
// expansion, it queues retryPrompt.
func (d *dispatcher) updatePrompt() {
	if !d.state.worker.IsAlive() {
		return
	}
	if d.promptIsStale && len(d.shell.requests) > 0 {
		return // retryPrompt is queued
	}
	d.promptIsStale = false
	ps1 := d.state.snapshot.Value("PS1")
	hasPrompt := !strings.HasSuffix(ps1, defaultPromptMark) && d.state.snapshot.Version() >= 404
	prompt := ""
	ok := true
	if hasPrompt {
		prompt, ok = d.expandPrompt(ps1)
	}
	if ok {
		d.shell.updateView(func(v *View) {
			v.Prompt = prompt
			v.HasPrompt = hasPrompt
		})
	} else if len(d.shell.requests) > 0 {
		d.promptIsStale = true
		chanutil.TrySend(d.shell.requests, (*dispatcher).retryPrompt)
	}
}

// retryPrompt expands a stale prompt once no other request is queued.
func (d *dispatcher) retryPrompt() {
	switch {
	case !d.promptIsStale || d.state.exiting:
	case len(d.shell.requests) > 0:
		chanutil.TrySend(d.shell.requests, (*dispatcher).retryPrompt)
	default:
		d.updatePrompt()
		d.setWorkerIdle()
	}
}

// printPS0 prints PS0 for a line that only starts a job. For other lines, the worker prints it.
func (d *dispatcher) printPS0() {
	if d.ensureWorker() == nil {
		return
	}
	if ps0 := d.state.snapshot.Value("PS0"); ps0 != "" {
		text, _ := d.expandPrompt(ps0)
		_, _ = d.shell.options.Table.UnownedOutput.Write([]byte(text)) // Log.Write returns no error
	}
}

// expandPrompt expands the prompt string text. ok is false if bash exits, or if the expansion
// takes over 300 ms and another request is queued.
func (d *dispatcher) expandPrompt(text string) (prompt string, ok bool) {
	if !strings.ContainsAny(text, "\\$`!") { // there is nothing to expand
		return text, true
	}
	state := d.state
	text = d.substituteCounters(text)
	capture := startCapture(d.shell.options.Table, state)
	defer capture.close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	timer := time.AfterFunc(250*time.Millisecond, func() {
		pollUntil(ctx.Done(), 50*time.Millisecond, func() bool { return len(d.shell.requests) > 0 })
		cancel()
	})
	defer timer.Stop()
	printedOutput := capture.runQuery(ctx, func(ctx context.Context) {
		prompt, ok = state.worker.ExpandPrompt(ctx, text, state.lastResult.Status)
	})
	if ok {
		capture.printedOutput = printedOutput
	}
	return prompt, ok
}

// substituteCounters expands \!, \# and \j in text. bash's values are incorrect: they
// include cortex's internal commands and exclude tasks.
func (d *dispatcher) substituteCounters(text string) string {
	lastNumber := 0
	if strings.Contains(text, `\!`) {
		fields, _ := d.state.worker.Query(context.Background(), "__cx_send_output history 1")
		_, _ = fmt.Sscan(strings.Join(fields, ""), &lastNumber) // the list may be empty
	}
	return strings.NewReplacer(
		`\\`, `\\`,
		`\!`, strconv.Itoa(lastNumber+1),
		`\#`, strconv.Itoa(d.lineCount+1),
		`\j`, strconv.Itoa(d.shell.options.Table.ActiveCount()),
	).Replace(text)
}
