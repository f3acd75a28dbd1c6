package commands

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"sync"

	"cortex/tasks"
	"cortex/tasks/shell/syntax"
)

// MaxStatementBytes is the size limit of one statement or paste.
const MaxStatementBytes = 16 << 20

// ErrStatementTooLong reports an input above MaxStatementBytes.
var ErrStatementTooLong = errors.New("the input exceeds 16 MiB, the limit for one statement or paste; put it in a file")

// An Input is classified source text: code for a mode, a mode switch or a slash command.
type Input struct {
	tasks.Statement
	Source          string // the source text; SplitText removes the ! or /sh before bash code
	SourceMode      string // the mode in which it was entered
	Mode            string // the mode that runs Text, or the target of a switch
	SwitchesMode    bool
	ForwardsAllKeys bool // it has the ! prefix
	RequestsExit    bool // it is an exit call outside sh, and Text is the bash equivalent

	Command       *Command // if not nil, Text has its arguments
	Words         []string // those arguments, unless Command.IsFreeText is set
	CallsFunction bool     // Text is bash code that starts with a slash command
}

// IsCode reports whether input.Text is code for input.Mode.
func (input Input) IsCode() bool { return input.Command == nil && !input.SwitchesMode }

// IsBash reports whether input.Text is bash code.
func (input Input) IsBash() bool { return input.IsCode() && input.Mode == tasks.Shell }

// compileOnDemand defers the compilation of pattern to its first use, which shortens start-up.
func compileOnDemand(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var exitCallPattern = compileOnDemand(`^\s*(?:exit|(?:exit|quit)\((\d{0,9})\)[ \t]*(?:#.*)?)\s*$`)

// ClassifyInput classifies text, entered in mode, by its prefix. It does not parse code.
func ClassifyInput(mode, text string) Input {
	input := Input{Text: text, Source: text, SourceMode: mode, Mode: mode}
	trimmedText := strings.TrimLeft(text, " \t")
	word, rest := cutFirstWord(trimmedText)
	var command *Command
	if name, hasSlash := strings.CutPrefix(word, "/"); hasSlash {
		command = FindCommand(name, Slash)
	}
	switch {
	case command != nil && IsHelpRequest(strings.Fields(rest)):
		input.Command = FindCommand("help", Slash)
		input.Text = command.Name
	case command != nil && command.Mode != "":
		code := strings.TrimSpace(rest)
		hasComments := command.Mode == tasks.Shell || command.Mode == tasks.Python
		isEmpty := code == "" || hasComments && code[0] == '#' && !strings.Contains(code, "\n")
		input.Mode = command.Mode
		input.Text = rest
		input.SwitchesMode = isEmpty && command.Name == command.Mode
	case command != nil:
		input.Words, input.CallsFunction = command.splitArguments(strings.TrimSpace(rest))
		if input.CallsFunction {
			input.Mode = tasks.Shell
		} else {
			input.Command = command
			input.Text = strings.TrimSpace(rest)
		}
	case len(trimmedText) > 1 && trimmedText[0] == '!' && !strings.Contains(" \t\n!$(=", trimmedText[1:2]):
		input.Mode = tasks.Shell
		input.Text = trimmedText[1:]
		input.ForwardsAllKeys = true
	case mode != tasks.Shell && exitCallPattern().MatchString(text):
		input.Mode = tasks.Shell
		input.Text = "exit " + cmp.Or(exitCallPattern().FindStringSubmatch(text)[1], "0")
		input.RequestsExit = true
	}
	return input
}

// splitArguments returns the words of text, which follows the name of c. needsBash is set instead
// if text has an operator, a redirection or an expansion, or is incomplete.
func (c *Command) splitArguments(text string) (words []string, needsBash bool) {
	if c.IsFreeText {
		isWidgetCommand := c.Name == "widget" && strings.HasPrefix(text, "add") // operators belong to the widget's command
		return nil, !isWidgetCommand && strings.ContainsAny(text, "|>")
	}
	command, isLiteral := syntax.ParseLiteralCommand(": " + text)
	if !isLiteral || len(command.Redirects) > 0 {
		return nil, true
	}
	return command.Words[1:], false
}

// cutFirstWord splits text at the first whitespace, | or >. rest has no leading spaces or tabs.
func cutFirstWord(text string) (word, rest string) {
	end := strings.IndexAny(text, " \t\n|>")
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimLeft(text[end:], " \t")
}

// HasCortexPrefix reports whether line starts with a slash command or the ! prefix.
func HasCortexPrefix(line string) bool {
	trimmedText := strings.TrimLeft(line, " \t")
	if trimmedText == "" || trimmedText[0] != '/' && trimmedText[0] != '!' {
		return false
	}
	input := ClassifyInput(tasks.Shell, line)
	return input.Command != nil || input.CallsFunction || input.Text != line
}
