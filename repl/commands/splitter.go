package commands

import (
	"errors"
	"strings"

	"cortex/tasks"
	"cortex/tasks/python"
	"cortex/tasks/shell/syntax"
)

// A StatementParser parses text as code of mode.
type StatementParser func(mode, text string) tasks.Statement

// A Splitter incrementally divides lines into Inputs, and tracks mode switches.
//
// A line with a cortex prefix ends the pending input, unless it lies within a statement.
// Bash code entered in another mode ends after one statement. In a script, so does
// everything but bash code in sh mode.
//
// The Splitter parses only to locate a boundary, and leaves Input.Statement unparsed.
type Splitter struct {
	mode     string
	parse    StatementParser
	emit     func(Input)
	isScript bool

	pendingInput *pendingInput // nil between inputs
	blockFlushed bool          // FlushBlock emitted the latest code
}

// NewScriptSplitter returns a Splitter for a script that starts in mode. It passes
// each input to emit. Every line written to it must end in a newline.
func NewScriptSplitter(mode string, parse StatementParser, emit func(Input)) *Splitter {
	return &Splitter{mode: mode, parse: parse, emit: emit, isScript: true}
}

// SplitText divides text, entered at the prompt in mode, into parsed inputs. It omits
// blank inputs. Only the last can be incomplete.
func SplitText(mode, text string, parse StatementParser) (inputs []Input) {
	isFirst := true
	splitter := &Splitter{mode: mode, parse: parse, emit: func(input Input) {
		source := input.Source
		if !isFirst && !strings.HasSuffix(source, "\n") {
			source += "\n" // terminates a Python block at the end of a paste
		}
		isFirst = false
		if strings.TrimSpace(source) == "" {
			return
		}
		input = ClassifyInput(input.SourceMode, source)
		if input.IsBash() {
			source = input.Text
		}
		if input.IsCode() {
			input.Statement = parse(input.Mode, input.Text)
		}
		input.Source = strings.TrimSuffix(source, "\n")
		inputs = append(inputs, input)
	}}
	for text != "" {
		text, _ = splitter.WriteLine(text) // fails only after FlushBlock
	}
	splitter.Flush()
	return inputs
}

// Mode returns the mode in which the next input is entered.
func (s *Splitter) Mode() string { return s.mode }

// WriteLine consumes the first of lines, and returns the rest, which it uses as
// lookahead. It fails if that line continues a block that FlushBlock has emitted.
func (s *Splitter) WriteLine(lines string) (rest string, err error) {
	line, rest := cutLine(lines)
	if s.blockFlushed && isCodeLine(line) {
		if !HasCortexPrefix(line) && python.IsContinuation(line) {
			return rest, errors.New("the input paused within a Python block, so only its first part was executed; " +
				"send each block in a single write")
		}
		s.blockFlushed = false
	}
	if s.HasOpenBlock() && s.pendingInput.endsBefore(lines) || s.pendingInput != nil && s.pendingInput.isInterruptedBy(lines) {
		s.Flush()
	}
	if s.pendingInput == nil {
		s.beginInput(line)
	} else {
		s.pendingInput.source.WriteString(line)
	}
	if s.pendingInput != nil && s.pendingInput.isSingleStatement && s.pendingInput.endsBefore(rest) {
		s.Flush()
	}
	return rest, nil
}

// beginInput emits line if it cannot be continued, and otherwise makes it pending.
func (s *Splitter) beginInput(line string) {
	input := ClassifyInput(s.mode, line)
	isNativeBash := input.IsBash() && s.mode == tasks.Shell
	switch {
	case input.SwitchesMode:
		s.mode = input.Mode
		s.emit(input)
	case input.RequestsExit, input.Command != nil:
		s.emit(input)
	case s.isScript && !isNativeBash && !isCodeLine(line):
		s.emit(ClassifyInput(tasks.Shell, "\n")) // keeps bash's line numbers
	default:
		s.pendingInput = newPendingInput(input, s.parse)
		s.pendingInput.isSingleStatement = !isNativeBash && (s.isScript || input.Mode == tasks.Shell)
	}
}

// Flush emits the pending input, complete or not.
func (s *Splitter) Flush() {
	if s.pendingInput != nil {
		s.emit(s.pendingInput.buildInput())
		s.pendingInput = nil
	}
}

// SplitBefore reports whether lines, the text to be written next, starts a top-level
// statement. If so, it first emits the pending input.
func (s *Splitter) SplitBefore(lines string) bool {
	if (s.HasOpenBlock() || s.PendingBash() != "") && s.pendingInput.endsBefore(lines) {
		s.Flush()
	}
	return s.pendingInput == nil
}

// PendingByteCount returns the size of the pending input's code.
func (s *Splitter) PendingByteCount() int {
	if s.pendingInput == nil {
		return 0
	}
	return len(s.pendingInput.code())
}

// PendingBash returns the pending code if it is bash in sh mode, and otherwise "".
func (s *Splitter) PendingBash() string {
	if s.pendingInput == nil || s.pendingInput.isSingleStatement || s.pendingInput.language != tasks.Shell {
		return ""
	}
	return s.pendingInput.code()
}

// FlushCompleteBash emits PendingBash, except for a final statement that is incomplete
// or exceeds MaxStatementBytes.
func (s *Splitter) FlushCompleteBash() {
	code := s.PendingBash()
	if code == "" {
		return
	}
	lastStart := syntax.FindLastStatement(code)
	if lastStatement := code[lastStart:]; len(lastStatement) <= MaxStatementBytes && s.pendingInput.isComplete(lastStatement) {
		s.Flush()
	} else if lastStart > 0 {
		s.emit(newBashInput(code[:lastStart]))
		s.pendingInput = newPendingInput(newBashInput(code[lastStart:]), s.parse)
	}
}

// HasOpenBlock reports whether the pending input is a Python block that the next line
// of code, which has not arrived, can continue.
func (s *Splitter) HasOpenBlock() bool { return s.pendingInput != nil && s.pendingInput.needsLookahead }

// FlushBlock stops waiting for the line that can continue an open block, and emits
// the block if it is complete. It requires HasOpenBlock.
func (s *Splitter) FlushBlock() {
	s.pendingInput.needsLookahead = false
	if s.pendingInput.isComplete(s.pendingInput.code()) {
		s.Flush()
		s.blockFlushed = true
	}
}

// HasCortexStatement reports whether a top-level statement of the bash script text has
// a cortex prefix.
func HasCortexStatement(text string, parse StatementParser) bool {
	precedingInput := newPendingInput(newBashInput(""), parse)
	for text != "" && !precedingInput.isInterruptedBy(text) {
		var line string
		line, text = cutLine(text)
		precedingInput.source.WriteString(line)
	}
	return text != ""
}

// newBashInput returns code as an input for bash, regardless of its prefix.
func newBashInput(code string) Input {
	return Input{Text: code, Source: code, SourceMode: tasks.Shell, Mode: tasks.Shell}
}

// cutLine splits text after its first newline, or at its end if it has none.
func cutLine(text string) (line, rest string) {
	_, rest, _ = strings.Cut(text, "\n")
	return text[:len(text)-len(rest)], rest
}
