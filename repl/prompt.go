package repl

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cortex/repl/commands"
	"cortex/repl/editor"
	"cortex/repl/keys"
	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/shell"
	"cortex/tasks/shell/history"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/shell/syntax"
)

// A promptShell is the part of *shell.Shell that the prompt uses.
type promptShell interface {
	// View returns the shell's latest prompt, directory and key bindings without blocking.
	View() shell.View
	// ExpandHistory returns the text after bash's history expansion.
	ExpandHistory(context.Context, *shell.Expansion) (string, error)
	// ExpandContinuation returns the expansion of PS2. It blocks until bash is idle.
	ExpandContinuation() shell.Continuation
}

// A promptSpec holds the dependencies of a prompt.
type promptSpec struct {
	history        *history.History
	parseStatement func(mode, text string) tasks.Statement
	shell          promptShell
	bash           syntax.Bash
	suggestions    bool // the suggestions setting
	completer      completer
	screen         *screen.Screen
	keys           *keys.Reader
	ticker         *ticker
	async          asyncQueue
}

// A prompt is the line editor, and the overlay that receives keys instead of it.
type prompt struct {
	promptSpec
	editor  *editor.Editor
	overlay overlay // nil if none is open
	mode    string

	bindings       *snapshot.Bindings      // the source of the editor's keymap
	keyDeadline    time.Time               // when an ambiguous key sequence times out
	lastCompletion shell.CompletionRequest // continued by menu completion
	expandedTexts  []string                // the text before and after the last history expansion
	isContinued    bool                    // Enter has added a continuation line to the text
	prefixes       prefixCache
}

func newPrompt(mode string, spec promptSpec) *prompt {
	p := &prompt{promptSpec: spec, editor: editor.New(spec.history.GetView(mode))}
	p.editor.LastWord = syntax.FindLastWord
	p.switchMode(mode)
	return p
}

// switchMode selects mode and its history, and keeps the text.
func (p *prompt) switchMode(mode string) {
	p.mode = mode
	p.editor.PrefersDefaultHistoryKeys = mode != tasks.Shell
	p.editor.SetHistory(p.history.GetView(mode))
}

// openOverlay replaces the current overlay with next, which may be nil. A pending request is cancelled.
func (p *prompt) openOverlay(next overlay) {
	if request, isRequest := p.overlay.(*pendingRequest); isRequest {
		request.cancel()
	}
	p.overlay = next
}

func (p *prompt) closeOverlay() { p.openOverlay(nil) }

// hasContent reports whether there is text or an overlay for clear to remove.
func (p *prompt) hasContent() bool { return !p.editor.IsEmpty() || p.overlay != nil }

// acceptsEOF reports whether Ctrl-D is an exit request rather than an editing key.
func (p *prompt) acceptsEOF() bool { return !p.hasContent() && !p.editor.IsMidSequence() }

// clear closes the overlay and deletes the text.
func (p *prompt) clear() {
	p.closeOverlay()
	p.editor.Clear()
	p.isContinued = false
}

// syncEditor applies the terminal's color support and any new key bindings of the shell to the editor.
func (p *prompt) syncEditor() {
	p.editor.SuggestionsEnabled = p.suggestions && !p.screen.NoColor
	if state := p.shell.View().Snapshot; state != nil && state.Bindings.Wait() != p.bindings {
		p.bindings = state.Bindings.Wait()
		p.editor.SetKeymap(editor.NewKeymap(p.bindings, state.IsViMode()))
	}
}

// handleKey passes key, which is not Ctrl-C, to the overlay or else to the editor.
func (p *prompt) handleKey(key keys.Key) action {
	if key.Name == keys.Paste && p.mode == tasks.Python && p.overlay == nil {
		removeAutoIndent(p.editor, key.Text)
	}
	p.syncEditor()
	p.keyDeadline = time.Time{}
	switch {
	case p.overlay != nil:
		staysOpen, next := p.overlay.handleKey(key)
		if !staysOpen {
			p.closeOverlay()
		}
		return next
	case key.Name == keys.OversizedPaste:
		return showErrorAction{commands.ErrStatementTooLong}
	case key.Name == keys.ShiftTab && !p.editor.IsMidSequence() && !p.editor.ContinuesMenu(key):
		return switchModeAction{tasks.Modes[(slices.Index(tasks.Modes, p.mode)+1)%len(tasks.Modes)]}
	case key.Name == keys.CtrlO && !p.editor.IsMidSequence():
		return openChannelMenuAction{}
	case key.Name == keys.CtrlD && !p.editor.IsMidSequence() && p.isContinued && isAtEmptyLastLine(p.editor):
		return p.submitAtEOF()
	}
	return p.handleEditorResult(p.editor.HandleKey(key))
}

// hasExpiredKeys reports whether the editor has unprocessed keys of a macro, or an ambiguous key
// sequence that has timed out. If the timeout has not expired, it schedules a tick for its deadline.
func (p *prompt) hasExpiredKeys() bool {
	timeout, isPending := p.editor.PendingTimeout()
	if !isPending || p.overlay != nil {
		return false
	}
	if p.keyDeadline.IsZero() {
		p.keyDeadline = time.Now().Add(timeout)
	}
	remainingTime := time.Until(p.keyDeadline)
	if remainingTime > 0 {
		p.ticker.scheduleTickWithin(remainingTime)
	}
	return remainingTime <= 0
}

// processExpiredKeys applies the keys that hasExpiredKeys has reported.
func (p *prompt) processExpiredKeys() action {
	p.keyDeadline = time.Time{}
	p.syncEditor()
	return p.handleEditorResult(p.editor.ProcessPendingKeys())
}

// handleEditorResult performs the readline functions that the editor cannot perform itself.
func (p *prompt) handleEditorResult(result editor.Result) action {
	switch result.Action {
	case editor.Accept:
		return p.acceptLine()
	case editor.Complete, editor.ListCompletions, editor.MenuComplete:
		p.startCompletion(result)
	case editor.Unsupported:
		const format = "the readline function %s is not supported; bind the key to another function"
		return showErrorAction{fmt.Errorf(format, result.Function)}
	case editor.ClearScreen:
		p.screen.Clear()
	case editor.OpenSearch:
		p.openOverlay(historySearch{result.Search})
	case editor.EditAndExecute:
		return runBindingAction{opensEditor: true, mode: p.mode, buffer: getBuffer(p.editor)}
	case editor.ExpandLine:
		return runBindingAction{command: shell.ExpandLine, buffer: getBuffer(p.editor)}
	case editor.RunCommand:
		return runBindingAction{command: result.Command, buffer: getBuffer(p.editor)}
	case editor.None:
	}
	return nil
}

// getBuffer returns the text and cursor of e.
func getBuffer(e *editor.Editor) shell.Buffer {
	return shell.Buffer{Line: e.Text(), Cursor: e.Cursor()}
}

// startRequest calls work on a new goroutine, and then its continuation on the loop, unless the
// request has been cancelled. Keys are buffered until then, or for at most bufferTimeout if that is not 0.
func (p *prompt) startRequest(bufferTimeout time.Duration, work func(context.Context) continuation) {
	ctx, cancel := context.WithCancel(context.Background())
	request := &pendingRequest{keys: p.keys, cancel: cancel, isBuffering: true}
	p.openOverlay(request)
	if bufferTimeout > 0 {
		time.AfterFunc(bufferTimeout, func() {
			p.async <- func() action {
				if ctx.Err() == nil {
					request.releaseKeys()
				}
				return nil
			}
		})
	}
	go func() {
		finish := work(ctx)
		p.async <- func() action {
			if ctx.Err() != nil {
				return nil
			}
			request.releaseKeys()
			p.closeOverlay()
			return finish()
		}
	}()
}

// pollSuggestionAndMenu searches the history for a suggestion, and updates an open task menu.
func (p *prompt) pollSuggestionAndMenu() {
	p.editor.FindSuggestion()
	if menu, isMenu := p.overlay.(*taskMenu); isMenu {
		menu.pollUsage()
	}
}

// buildFrame returns the prompt, the text, the suggestion and the overlay.
func (p *prompt) buildFrame() screen.Frame {
	p.syncEditor()
	frame := p.prefixes.getFrame(p.mode, p.shell.View(), p.screen)
	frame.TextBeforeCursor, frame.TextAfterCursor = p.editor.TextAroundCursor(p.screen.Rows * p.screen.Cols)
	if p.mode == tasks.Shell {
		p.prefixes.requestPS2(frame.TextBeforeCursor+frame.TextAfterCursor, p.shell, p.async)
	}
	suggestion, isFinal := p.editor.CachedSuggestion()
	if !isFinal { // the key is echoed first, and pollSuggestionAndMenu then searches the history
		p.ticker.scheduleTickWithin(time.Millisecond)
	}
	frame.Suggestion = suggestion
	if p.overlay != nil {
		p.overlay.draw(&frame, p.screen.Cols, p.screen.Rows)
	}
	return frame
}
