package script

import (
	"errors"
	"strings"
	"time"

	"cortex/repl/commands"
	"cortex/tasks"
	"cortex/tasks/shell/syntax"
)

const (
	// maxStreamedBytes is the most pending bash code that is sent without being parsed.
	// Beyond it only complete statements are sent, so an oversized one can be rejected.
	maxStreamedBytes = 1 << 20
	// bashFlushDelay and blockFlushDelay are the idle times after which buffered bash code
	// and an open Python block run, since the producer may be waiting for their output.
	bashFlushDelay  = 50 * time.Millisecond
	blockFlushDelay = 250 * time.Millisecond

	byteOrderMark = "\uFEFF"
)

// functionNames are the slash commands that bash can call.
var functionNames = syntax.FunctionNames(commands.ListFunctionNames())

// bashInput is the part of script.Input that a scriptWriter uses.
type bashInput interface {
	WriteLines(lines string)
	WriteCall(afterShell bool)
	EnableCallbacks()
	HasCallbacks() bool
	NeedsDisownWrapper(lines string) bool
	DefineDisownWrapper()
	Close()
}

// A queuedInput is an input that cortex executes when bash reaches its callback.
type queuedInput struct {
	input     commands.Input
	afterBash bool // bash code precedes it, since the previous callback
}

// A scriptWriter copies a script to bash. It replaces each input that is not bash code
// by a callback on the same line, and sends that input to queue.
type scriptWriter struct {
	bash     bashInput
	parse    commands.StatementParser
	queue    chan<- *queuedInput
	splitter *commands.Splitter

	sentBytes   int  // the length of the prefix of splitter.PendingBash that bash has received
	parsedBytes int  // the length of splitter.PendingBash when it was last parsed
	afterBash   bool // the value of afterBash for the next queuedInput
}

// newScriptWriter returns a scriptWriter for a script that starts in mode.
func newScriptWriter(mode string, bash bashInput, parse commands.StatementParser, queue chan<- *queuedInput) *scriptWriter {
	w := &scriptWriter{bash: bash, parse: parse, queue: queue}
	w.splitter = commands.NewScriptSplitter(mode, parse, w.writeInput)
	return w
}

// copyScript writes chunk, then the rest of chunks if hasMore is set, and closes w.bash.
// On invalid input it writes only the preceding statements, and returns an error.
func (w *scriptWriter) copyScript(chunk string, hasMore bool, chunks <-chan string) error {
	var partialLine strings.Builder
	for isStart := true; ; chunk, hasMore = w.receiveChunk(chunks) {
		if !w.bash.HasCallbacks() && syntax.MayStartJob(chunk) { // a later line may need the job's log
			chunk, hasMore = readAhead(chunk, chunks)
		}
		if !hasMore && partialLine.Len()+len(chunk) > 0 && !strings.HasSuffix(chunk, "\n") {
			chunk += "\n"
		}
		if end := strings.LastIndexByte(chunk, '\n') + 1; end > 0 {
			lines := strings.ReplaceAll(partialLine.String()+chunk[:end], "\r\n", "\n")
			if isStart && isUTF16(lines) {
				return errors.New("the input is UTF-16; save it as UTF-8")
			}
			if isStart {
				lines = strings.TrimPrefix(lines, byteOrderMark)
			}
			if err := w.splitLines(lines); err != nil {
				return err
			}
			isStart = false
			chunk = chunk[end:]
			partialLine.Reset()
		}
		partialLine.WriteString(chunk)
		if hasMore || w.splitter.PendingByteCount() > commands.MaxStatementBytes {
			w.streamPendingBash()
		}
		if max(partialLine.Len(), w.splitter.PendingByteCount()) > commands.MaxStatementBytes {
			w.splitter.FlushCompleteBash()
			return commands.ErrStatementTooLong
		}
		if !hasMore {
			w.splitter.Flush()
			w.bash.Close()
			return nil
		}
	}
}

// receiveChunk returns the next of chunks. If the flush delay of the pending input
// expires first, it flushes that input and returns an empty chunk.
func (w *scriptWriter) receiveChunk(chunks <-chan string) (chunk string, hasMore bool) {
	var bashTimeout, blockTimeout <-chan time.Time
	if size := len(w.splitter.PendingBash()); size != w.sentBytes && size != w.parsedBytes {
		bashTimeout = time.After(bashFlushDelay)
	}
	if w.splitter.HasOpenBlock() {
		blockTimeout = time.After(blockFlushDelay)
	}
	select {
	case chunk, hasMore = <-chunks:
		return chunk, hasMore
	case <-bashTimeout:
		w.flushCompleteBash()
	case <-blockTimeout:
		w.splitter.FlushBlock()
	}
	return "", true
}

// splitLines passes lines to the splitter. It defines the bash functions that lines
// requires before the first statement that starts in it.
func (w *scriptWriter) splitLines(lines string) (err error) {
	needsDisown := w.bash.NeedsDisownWrapper(lines)
	needsCallbacks := !w.bash.HasCallbacks() && w.needsCallbacks(lines)
	for lines != "" && err == nil {
		if (needsDisown || needsCallbacks) && w.splitter.SplitBefore(lines) {
			if needsDisown {
				w.bash.DefineDisownWrapper()
			}
			if needsCallbacks {
				w.bash.EnableCallbacks()
			}
			needsDisown = false
			needsCallbacks = false
		}
		lines, err = w.splitter.WriteLine(lines)
	}
	return err
}

// needsCallbacks reports whether lines contains any statement other than plain bash.
func (w *scriptWriter) needsCallbacks(lines string) bool {
	if w.splitter.Mode() != tasks.Shell || functionNames.MayBeCalledBy(lines) {
		return true
	}
	for line := range strings.Lines(lines) {
		if commands.HasCortexPrefix(line) {
			return commands.HasCortexStatement(w.splitter.PendingBash()+lines, w.parse)
		}
	}
	return false
}

// streamPendingBash sends as much pending bash code as is safe. With callbacks enabled
// that is only complete statements, because their background jobs are rewritten. Code is
// parsed again only once its size has doubled.
func (w *scriptWriter) streamPendingBash() {
	switch code := w.splitter.PendingBash(); {
	case len(code) <= maxStreamedBytes && !w.bash.HasCallbacks():
		w.writeBash(code[w.sentBytes:])
		w.sentBytes = len(code)
	case len(code) >= min(2*w.parsedBytes, commands.MaxStatementBytes):
		w.flushCompleteBash()
	}
}

// flushCompleteBash sends the complete pending bash statements, and updates parsedBytes.
func (w *scriptWriter) flushCompleteBash() {
	w.splitter.FlushCompleteBash()
	w.parsedBytes = len(w.splitter.PendingBash())
}

// writeInput writes input, or its callback, on as many lines as input.Source, which preserves LINENO.
func (w *scriptWriter) writeInput(input commands.Input) {
	w.parsedBytes = 0
	switch {
	case input.SwitchesMode:
		w.writeBash("\n")
	case input.RequestsExit:
		w.writeBash(input.Text + "\n")
	case input.IsBash():
		sentByteCount := min(w.sentBytes, len(input.Text))
		w.sentBytes -= sentByteCount
		w.writeBash(input.Text[sentByteCount:])
	default:
		w.writeCallback(input)
	}
}

// writeCallback queues input, and writes the callback that executes it.
func (w *scriptWriter) writeCallback(input commands.Input) {
	if input.IsCode() {
		input.Statement = w.parse(input.Mode, strings.TrimSuffix(input.Text, "\n"))
	}
	w.queue <- &queuedInput{input, w.afterBash}
	w.bash.WriteCall(w.afterBash)
	w.afterBash = false
	w.writeBash(strings.Repeat("\n", strings.Count(input.Source, "\n")-1))
}

// writeBash sends lines to bash, and updates afterBash.
func (w *scriptWriter) writeBash(lines string) {
	if lines != "" {
		w.bash.WriteLines(lines)
		w.afterBash = w.afterBash || strings.TrimSpace(lines) != ""
	}
}

// IsPlainBash reports whether bash can run the script text without cortex.
func IsPlainBash(text string, bash syntax.Bash) bool {
	needsDecoding := strings.Contains(text, "\r\n") || strings.HasPrefix(text, byteOrderMark) || isUTF16(text)
	return !needsDecoding && !functionNames.MayBeCalledBy(text) && !commands.HasCortexStatement(text, newScriptParser(bash, nil))
}

// newScriptParser returns a parser that uses bash for sh mode and fallback for the others.
// Unlike at the prompt, a trailing & stays in bash code, since bash starts a script's jobs.
func newScriptParser(bash syntax.Bash, fallback commands.StatementParser) commands.StatementParser {
	return func(mode, text string) tasks.Statement {
		if mode == tasks.Shell {
			return tasks.Statement{Text: text, Incomplete: bash.IsIncomplete(text + "\n")}
		}
		return fallback(mode, text)
	}
}

// isUTF16 reports whether text starts with a UTF-16 byte order mark.
func isUTF16(text string) bool {
	return strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
}
