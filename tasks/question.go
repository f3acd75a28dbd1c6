package tasks

import (
	"bytes"
	"context"
	"io"
	"strings"
	"time"

	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
)

// A Question is a pending yes-or-no prompt.
type Question struct {
	// Start and End are the log offsets of the text that the user must see before answering.
	Start, End int64
	answers    chan bool
}

// Answer resolves the question. Any goroutine may call it; only the first call has an effect.
func (q *Question) Answer(isApproved bool) { chanutil.TrySend(q.answers, isApproved) }

// RequestConfirmation prints text, and asks the user to approve the log from offset start. It
// returns false if ctx or the run is cancelled, or if the session is not interactive.
func (r *Run) RequestConfirmation(ctx context.Context, start int64, text string) (isApproved bool) {
	if !r.Table.IsInteractive() {
		return false
	}
	const enableBracketedPaste = "\x1b[?2004h"
	const disableBracketedPaste = "\x1b[?2004l"
	text = enableBracketedPaste + text
	q := &Question{Start: start, End: r.Task.Log.Size() + int64(len(text)), answers: make(chan bool, 1)}
	r.Keyboard.setQuestion(q)
	defer r.Keyboard.setQuestion(nil)
	_, _ = io.WriteString(r.Out.Stderr(), text) // at a terminal this writes to the log
	r.updateWaitingState()
	select {
	case isApproved = <-q.answers:
	case <-ctx.Done():
	case <-r.ctx.Done():
	}
	echo := "n"
	if isApproved {
		echo = "y"
	}
	_, _ = io.WriteString(r.Out.Stderr(), disableBracketedPaste+echo+"\n")
	return isApproved
}

func (k *Keyboard) setQuestion(q *Question) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.question = q
}

// Question returns the question that RequestConfirmation is waiting on, or nil.
func (k *Keyboard) Question() *Question {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.question
}

// updateWaitingState sets Info.Waiting for a background run, and publishes Waiting when
// that becomes true.
func (r *Run) updateWaitingState() {
	if r.Task.Info().State != Background {
		return
	}
	isWaiting := r.IsWaitingForInput()
	wasWaiting := false
	r.Task.Update(func(info *Info) {
		isWaiting = isWaiting && info.State == Background
		wasWaiting = info.Waiting
		info.Waiting = isWaiting
	})
	if isWaiting && !wasWaiting {
		publishRunEvent(r, Waiting, "")
	} else if wasWaiting && !isWaiting {
		r.Table.Events.Publish(Event{Kind: Changed})
	}
}

// IsWaitingForInput reports whether the run is reading a password or the answer to a
// prompt. A server that reads keys after a complete line of output is excluded.
func (r *Run) IsWaitingForInput() bool {
	controller := r.Keyboard.getController()
	terminal := controller.Terminal()
	settings := terminal.Settings()
	if r.Keyboard.Question() != nil || settings.Password || controller.IsWaitingForInput() {
		return true
	}
	tail, _ := r.Task.Log.Tail(r.LogStart, 256)
	lastLine := strings.TrimSpace(strings.Join(sanitize.RenderLines(tail[bytes.LastIndexByte(tail, '\n')+1:]), ""))
	if terminal == nil || lastLine == "" {
		return false
	}
	if terminal.Input.IsBeingRead() {
		return true
	}
	// A program that polls for the answer can be detected only by its prompt.
	isPrompt := strings.ContainsAny(lastLine[len(lastLine)-1:], "?:>])") || strings.HasPrefix(lastLine, "?")
	return isPrompt && (settings.NonCanonical || proc.IsPolling(terminal.ForegroundGroup()))
}

// RequestRedraw makes a full-screen program redraw, by resizing its terminal twice: many
// ignore SIGWINCH unless the size differs. It first waits for the shell to run fg.
func (r *Run) RequestRedraw() {
	controller := r.Keyboard.getController()
	terminal := controller.Terminal()
	if terminal == nil {
		return
	}
	go func() {
		deadline := time.Now().Add(time.Second)
		shellPid := controller.ProcessSelector().Leader.Pid
		for controller.HasJobControl() && terminal.ForegroundGroup() == shellPid && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
		}
		terminal.ShrinkWidth()
		time.Sleep(100 * time.Millisecond)
		terminal.SyncWithTemplate()
	}()
}
