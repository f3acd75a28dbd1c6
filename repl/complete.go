package repl

import (
	"context"
	"strings"

	"cortex/repl/commands"
	"cortex/repl/editor"
	"cortex/tasks"
	"cortex/tasks/python"
	"cortex/tasks/shell"
)

// startCompletion handles Tab. As in bash, later keys wait for the result, but only up to
// a timeout; after that, any key other than Tab cancels the completion.
func (p *prompt) startCompletion(trigger editor.Result) {
	bufferTimeout := keyBufferTimeout
	if p.keys.IsReady() {
		bufferTimeout = queuedKeyTimeout
	}
	buffer := getBuffer(p.editor)
	request := shell.CompletionRequest{Text: buffer, ListOnly: trigger.Action == editor.ListCompletions}
	if trigger.InMenu && len(p.lastCompletion.MenuSteps) > 0 {
		request = p.lastCompletion
	}
	if trigger.Action == editor.MenuComplete {
		request.MenuSteps = append(request.MenuSteps, trigger.Step)
	}
	p.lastCompletion = request
	mode := p.mode
	p.startRequest(bufferTimeout, func(ctx context.Context) continuation {
		completion := p.completer.completeRow(ctx, mode, request)
		return func() action {
			if completion.EndsMenu {
				p.lastCompletion.MenuSteps = nil
			}
			if completion.Text != buffer {
				p.editor.SetTextAndCursor(completion.Text.Line, completion.Text.Cursor)
			}
			if len(completion.Candidates) > 0 {
				p.openOverlay(&completionList{keys: p.keys, candidates: completion.Candidates})
			}
			return nil
		}
	})
}

// A completer selects the source of completions for a row. Any goroutine may use it.
type completer struct {
	shell    *shell.Shell
	python   *python.Python
	commands *commands.Executor
}

// completeRow completes the row of request.Text that has the cursor. It may block on bash or Python.
func (c completer) completeRow(ctx context.Context, mode string, request shell.CompletionRequest) shell.Completion {
	textBeforeCursor := request.Text.Line[:request.Text.Cursor]
	row := textBeforeCursor[strings.LastIndexByte(textBeforeCursor, '\n')+1:]
	word := row[strings.LastIndexAny(row, " \t")+1:]
	input := commands.ClassifyInput(mode, textBeforeCursor)
	if commands.HasCortexPrefix(row) {
		input = commands.ClassifyInput(mode, row)
	}
	commandCandidates := c.commands.CompleteWord(row, word, input)
	switch {
	case strings.TrimSpace(row) == "" && input.Mode == tasks.Python:
		return shell.CompletionRequest{Text: request.Text}.Apply("", []string{"    "}, "")
	case strings.TrimSpace(row) == "":
		return shell.Completion{Text: request.Text}
	case len(commandCandidates) > 0:
		return request.Apply(word, commandCandidates, " ")
	case input.Mode == tasks.Python && input.IsCode():
		word, candidates := c.python.Complete(ctx, input.Text)
		return request.Apply(word, candidates, "")
	case input.IsBash():
		return c.completeInBash(ctx, request, len(textBeforeCursor)-min(len(row), len(input.Text)), "")
	}
	return c.completeInBash(ctx, request, len(textBeforeCursor)-len(word), ": ") // an argument of : is a file name
}

// completeInBash has bash complete prefix followed by request.Text from offset start to the end
// of that row, and splices the result back into the text.
func (c completer) completeInBash(
	ctx context.Context, request shell.CompletionRequest, start int, prefix string,
) shell.Completion {
	originalBuffer := request.Text
	row, _, _ := strings.Cut(originalBuffer.Line[start:], "\n")
	request.Text = shell.Buffer{Line: prefix + row, Cursor: len(prefix) + originalBuffer.Cursor - start}
	completion := c.shell.Complete(ctx, request)
	completedRow, hasPrefix := strings.CutPrefix(completion.Text.Line, prefix)
	if !hasPrefix {
		return shell.Completion{Text: originalBuffer}
	}
	completion.Text = shell.Buffer{
		Line:   originalBuffer.Line[:start] + completedRow + originalBuffer.Line[start+len(row):],
		Cursor: start + max(completion.Text.Cursor-len(prefix), 0),
	}
	return completion
}
