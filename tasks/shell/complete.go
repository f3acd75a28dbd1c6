package shell

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cortex/tasks/sanitize"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// A Completion is the text after Tab, and the candidates to list.
type Completion struct {
	Text       Buffer
	Candidates []string
	EndsMenu   bool // the result is final, so the next menu-complete starts from Text
}

// A CompletionRequest is the text to complete, and the kind of completion.
type CompletionRequest struct {
	Text     Buffer
	ListOnly bool
	// MenuSteps has the signed count of each consecutive menu-complete since Text was typed.
	MenuSteps []int
}

// Complete runs bash's completion on request.Text, and lists the candidates if the text is
// unchanged. It returns request.Text if ctx is done first.
func (s *Shell) Complete(ctx context.Context, request CompletionRequest) Completion {
	completion, ok := runQuery(ctx, s, func(state shellState, respond func(Completion)) {
		if state.snapshot.Version() < 400 {
			respond(completeWord(ctx, state.worker, request))
			return
		}
		inputBuffer := request.Text
		settings := state.snapshot.Bindings.Wait().Settings
		readline := state.worker.StartReadline(inputBuffer.Line, state.computeReadlinePoint(inputBuffer), settings, request.MenuSteps)
		c := completer{inputBuffer: inputBuffer, readline: readline, capture: startCapture(s.options.Table, state)}
		respond(c.completeRequest(ctx, request))
		readline.Stop()
		c.capture.close()
	})
	if !ok {
		return Completion{Text: request.Text}
	}
	return completion
}

// completeWord completes a command, variable or path with compgen, for a bash that lacks
// READLINE_LINE.
func completeWord(ctx context.Context, w *worker.Worker, request CompletionRequest) Completion {
	textBeforeCursor := request.Text.Line[:request.Text.Cursor]
	// Group 1 matches if the last word, group 2, is in command position.
	lastWord := regexp.MustCompile(`((?:^|[;&|(])(?:\s*\w+=\S*\s)*)?\s*\$?((?:\\.|[^\s;&|()<>=$\\])*)$`)
	match := lastWord.FindStringSubmatchIndex(textBeforeCursor)
	word := textBeforeCursor[match[4]:]
	compgenOption := "-f"
	if strings.HasSuffix(textBeforeCursor[:match[4]], "$") {
		compgenOption = "-v"
	} else if match[2] >= 0 && !strings.Contains(word, "/") {
		compgenOption = "-c"
	}
	prefix := regexp.MustCompile(`\\(.)`).ReplaceAllString(word, "$1")
	words, _ := w.Query(ctx, "__cx_send_completions "+compgenOption+" "+syntax.Quote(prefix))
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" || isInternalName(word) })
	slices.Sort(words)
	return request.Apply(word, slices.Compact(words), "")
}

// Apply extends word, which ends at the cursor, to the common prefix of candidates, and appends suffix
// if there is one candidate. If word cannot be extended, it lists the candidates. If r.MenuSteps is
// set, it selects one candidate instead, cycling back to word after the last one.
func (r CompletionRequest) Apply(word string, candidates []string, suffix string) Completion {
	inputBuffer := r.Text
	if r.ListOnly || len(candidates) == 0 {
		return Completion{Text: inputBuffer, Candidates: candidates}
	}
	isUnique := len(candidates) == 1
	if len(r.MenuSteps) > 0 && !isUnique {
		index := 0
		for _, step := range r.MenuSteps {
			index = (index + step%(len(candidates)+1) + len(candidates) + 1) % (len(candidates) + 1)
		}
		if index == 0 {
			return Completion{Text: inputBuffer}
		}
		candidates = candidates[index-1 : index]
	}
	commonPrefix := []rune(candidates[0])
	for _, candidate := range candidates[1:] {
		for !strings.HasPrefix(candidate, string(commonPrefix)) {
			commonPrefix = commonPrefix[:len(commonPrefix)-1]
		}
	}
	addition, extends := strings.CutPrefix(string(commonPrefix), word)
	switch {
	case len(candidates) > 1 && (!extends || addition == ""):
		return Completion{Text: inputBuffer, Candidates: candidates}
	case !extends:
		return Completion{Text: inputBuffer}
	case len(candidates) == 1:
		addition += suffix
	}
	textBeforeCursor := inputBuffer.Line[:inputBuffer.Cursor] + addition
	return Completion{Text: Buffer{textBeforeCursor + inputBuffer.Line[inputBuffer.Cursor:], len(textBeforeCursor)}, EndsMenu: isUnique}
}

func isInternalName(name string) bool { return strings.Contains(name, "__cx_") }

// A completer serves one CompletionRequest with the worker's readline.
type completer struct {
	inputBuffer Buffer
	readline    worker.Readline
	capture     *outputCapture
}

func (c completer) completeRequest(ctx context.Context, request CompletionRequest) Completion {
	if len(request.MenuSteps) > 0 {
		completion, mayRepeat := c.sendKey(ctx, worker.KeyMenuComplete)
		completion.EndsMenu = !mayRepeat
		return completion
	}
	if !request.ListOnly {
		completion, mayRepeat := c.sendKey(ctx, worker.KeyComplete)
		if !mayRepeat || completion.Text != c.inputBuffer || len(completion.Candidates) > 0 {
			return completion
		}
	}
	completion, _ := c.sendKey(ctx, worker.KeyListCandidates)
	return completion
}

// sendKey sends key to readline. mayRepeat is set if the completion function has succeeded
// without reading the terminal, so it may be run again.
func (c completer) sendKey(ctx context.Context, key string) (completion Completion, mayRepeat bool) {
	var line string
	var point int
	var ok bool
	output := c.capture.runQuery(ctx, func(ctx context.Context) { line, point, ok = c.readline.SendKey(ctx, key) })
	if !ok {
		return Completion{Text: c.inputBuffer}, false
	}
	c.capture.printedOutput, completion.Candidates = splitListing(output)
	if line == "" { // readline clears the line after Ctrl-C, or an error such as ${unset?}
		return Completion{Text: c.inputBuffer}, false
	}
	completion.Text = c.capture.state.newBufferAtPoint(line, point)
	return completion, !c.capture.wasAttached
}

// splitListing splits output into the text before readline's candidate list, and that list's rows.
func splitListing(output []byte) (printedOutput []byte, candidates []string) {
	heading := regexp.MustCompile(`\r\nDisplay all (\d+) possibilities\? \(y or n\)\a*\r\n`)
	match := heading.FindSubmatchIndex(output)
	if match == nil {
		return output, nil
	}
	count, _ := strconv.Atoi(string(output[match[2]:match[3]])) // the group matches only digits
	rows := sanitize.RenderLines(output[match[1]:])
	for _, row := range rows[:min(count, len(rows))] {
		candidates = append(candidates, strings.TrimRight(row, " "))
	}
	return output[:match[0]], slices.DeleteFunc(candidates, isInternalName)
}
