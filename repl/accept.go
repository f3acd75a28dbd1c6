package repl

import (
	"context"
	"slices"
	"strings"

	"cortex/repl/commands"
	"cortex/repl/editor"
	"cortex/tasks"
	"cortex/tasks/python"
	"cortex/tasks/sanitize"
	"cortex/tasks/shell"
	"cortex/tasks/shell/syntax"
)

// acceptLine handles Enter. If history expansion changes the text, the expansion replaces the text in
// the editor, and the next Enter submits the original or the expanded text without expanding it again.
func (p *prompt) acceptLine() action {
	text := p.editor.Text()
	expansion := newExpansion(p.mode, text)
	if !expansion.HasReferences() || slices.Contains(p.expandedTexts, text) {
		return p.submitText(text)
	}
	p.startRequest(0, func(ctx context.Context) continuation {
		expandedText, err := p.shell.ExpandHistory(ctx, expansion)
		return func() action {
			switch {
			case err != nil:
				return showErrorAction{err}
			case expandedText == text:
				return p.submitText(text)
			}
			p.expandedTexts = []string{text, expandedText}
			p.editor.SetText(expandedText)
			return nil
		}
	})
	return nil
}

// submitText moves text to the scrollback and returns its inputs. If text is one incomplete
// statement, it starts a continuation line instead.
func (p *prompt) submitText(text string) action {
	if len(text) > commands.MaxStatementBytes {
		return showErrorAction{commands.ErrStatementTooLong}
	}
	inputs := commands.SplitText(p.mode, text, p.parseStatement)
	if len(inputs) == 1 && inputs[0].Incomplete {
		text += "\n"
		if inputs[0].Mode == tasks.Python && !p.keys.IsReady() { // queued lines have their own indentation
			text += python.ComputeIndent(inputs[0].Text)
		}
		p.isContinued = true
		return setTextAction{text: text}
	}
	return p.commitText(text, inputs)
}

// isAtEmptyLastLine reports whether the text of e ends in a newline that precedes the cursor.
func isAtEmptyLastLine(e *editor.Editor) bool {
	textBefore, textAfter := e.TextAroundCursor(1)
	return textBefore == "\n" && textAfter == ""
}

// submitAtEOF handles Ctrl-D on an empty continuation line of bash code. As in bash, it ends
// a here-document or a line after a backslash. Other incomplete code is a syntax error.
func (p *prompt) submitAtEOF() action {
	text := strings.TrimSuffix(p.editor.Text(), "\n")
	inputs := commands.SplitText(p.mode, text, p.parseStatement)
	if len(inputs) != 1 || !inputs[0].Incomplete || !inputs[0].IsBash() {
		return nil
	}
	completeText, diagnostics, ok := p.bash.TerminateAtEOF(inputs[0].Text)
	submission := p.commitText(text, inputs)
	if diagnostics != "" {
		p.screen.PrintText(sanitize.EscapeControls(diagnostics))
	}
	if !ok {
		return syntaxErrorAction{submission}
	}
	submission.inputs[0].Statement = p.parseStatement(tasks.Shell, completeText)
	return submission
}

// commitText moves text to the scrollback, and returns the action that queues its inputs.
func (p *prompt) commitText(text string, inputs []commands.Input) submitAction {
	frame := p.prefixes.getFrame(p.mode, p.shell.View(), p.screen)
	p.screen.CommitFrame(frame, strings.TrimSuffix(text, "\n"))
	p.editor.Reset()
	p.isContinued = false
	p.prefixes.newlineCount = 0
	p.expandedTexts = nil
	return submitAction{mode: p.mode, text: text, inputs: inputs}
}

// removeAutoIndent deletes the indentation that submitText added to e, if pastedText has its own.
func removeAutoIndent(e *editor.Editor, pastedText string) {
	text := e.Text()
	trimmedText := strings.TrimRight(text, " \t")
	hasIndentation := strings.Contains(strings.TrimSpace(pastedText), "\n") || strings.TrimLeft(pastedText, " \t") != pastedText
	if hasIndentation && strings.HasSuffix(trimmedText, "\n") && e.Cursor() == len(text) {
		e.SetText(trimmedText)
	}
}

// newExpansion selects the statements of text to which history expansion applies. Everything
// after another mode's line, or after `set +H`, is literal.
func newExpansion(mode, text string) *shell.Expansion {
	expansion := &shell.Expansion{}
	if mode != tasks.Shell || !strings.ContainsAny(text, "!^") {
		return expansion
	}
	isDisabled := false
	for _, source := range syntax.SplitStatements(text) {
		input := commands.ClassifyInput(mode, source)
		isDisabled = isDisabled || input.Mode != tasks.Shell
		if isDisabled || !input.IsCode() {
			expansion.AddLiteral(source)
			continue
		}
		prefixLength := measureBangPrefix(input, source)
		expansion.AddLiteral(source[:prefixLength])
		expansion.AddStatement(source[prefixLength:])
		isDisabled = strings.HasPrefix(source, "set +H") || strings.HasPrefix(source, "set +o histexpand")
	}
	return expansion
}

// measureBangPrefix returns the length of the ! prefix of source if input is a !command with
// arguments, which receives all keys. It returns 0 if the ! may be a history reference.
func measureBangPrefix(input commands.Input, source string) int {
	word, _, hasArguments := strings.Cut(strings.TrimSpace(input.Text), " ")
	isEventDesignator := strings.IndexAny(word, "-?^*#0123456789") == 0 || strings.Contains(word, ":")
	if input.ForwardsAllKeys && hasArguments && !isEventDesignator {
		return len(source) - len(input.Text)
	}
	return 0
}
