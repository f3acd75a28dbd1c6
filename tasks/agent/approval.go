package agent

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/rogpeppe/go-internal/diff"

	"cortex/tasks/sanitize"
)

// An approvalRequest is an action for which the agent needs the user's permission.
type approvalRequest struct {
	title     string // the kind of action
	reason    string // the CLI's reason for the request; may be empty
	details   string // the exact command, diff or arguments
	grantHint string // how to allow the action in the CLI's settings
	// isCancelledBy reports whether a line of the CLI's output cancels the request.
	isCancelledBy func(line []byte) bool
}

// requestApproval prompts the user and prints a denial. A non-interactive turn denies every request.
func (t *turn) requestApproval(request approvalRequest) (isAllowed bool) {
	if !t.isInteractive {
		origin := "a script or graph"
		if t.question.isPiped {
			origin = truncateLine(request.title) + ": a pipeline or cortex ask"
		}
		t.renderer.printLine("[denied] " + origin + " cannot ask for permission; to grant it, " +
			escapeNonPrintableCharacters(request.grantHint))
		return false
	}
	if request.reason != "" {
		request.title += ": " + request.reason
	}
	logOffset := t.question.Run.Task.Log.Size()
	t.renderer.printLine(request.format())
	isAllowed = t.cli.promptUser(logOffset, request.isCancelledBy)
	if !isAllowed && !t.isInterrupted() {
		t.renderer.printEvent("denied", request.title)
	}
	return isAllowed
}

// format prefixes each line of the details, so that none can imitate cortex's output. It
// appends their size if they may not fit on the screen.
func (request approvalRequest) format() string {
	const screenRows = 15
	const screenColumns = 80
	lines := strings.Split(escapeNonPrintableCharacters(strings.TrimSuffix(request.details, "\n")), "\n")
	text := "[permission] " + sanitize.EscapeLine(escapeNonPrintableCharacters(request.title)) + "\n│ " + strings.Join(lines, "\n│ ")
	if len(lines) > screenRows || len(text) > screenRows*screenColumns {
		text += fmt.Sprintf("\n[total size: %d lines and %d bytes]", len(lines), len(request.details))
	}
	return text
}

// escapeNonPrintableCharacters escapes the control and non-printable characters of text, such as
// zero-width spaces and bidirectional overrides.
func escapeNonPrintableCharacters(text string) string {
	var escapedText strings.Builder
	for _, r := range text {
		if r < ' ' || unicode.IsPrint(r) {
			escapedText.WriteRune(r)
		} else {
			fmt.Fprintf(&escapedText, "<U+%04X>", r)
		}
	}
	return sanitize.EscapeControls(escapedText.String())
}

// promptUser asks the user to allow the request at logOffset in the task's log. It returns
// false if the process exits or cancels the request. Meanwhile the timeout is suspended, and
// output is buffered so that it cannot scroll the request off the screen.
func (p *cliProcess) promptUser(logOffset int64, isCancelledBy func(line []byte) bool) (isAllowed bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	answer := make(chan bool)
	go func() { answer <- p.run.RequestConfirmation(ctx, logOffset, "Allow? [y/N] ") }()
	for isPending := !slices.ContainsFunc(p.pendingLines, isCancelledBy); isPending; {
		select {
		case isAllowed = <-answer:
			return isAllowed
		case line, isOpen := <-p.lines:
			p.pendingLines = append(p.pendingLines, line)
			isPending = isOpen && !isCancelledBy(line)
		}
	}
	cancel()
	<-answer
	return false
}

// formatFields returns a sorted "name: value" line for each field that is neither nil nor in omittedNames.
func formatFields(fields object, omittedNames ...string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if fields[name] != nil && !slices.Contains(omittedNames, name) {
			fmt.Fprintf(&text, "%s: %s\n", name, formatValue(fields[name]))
		}
	}
	return text.String()
}

// formatValue returns a string unchanged, and any other value as JSON.
func formatValue(value any) string {
	if text, isString := value.(string); isString {
		return text
	}
	encodedValue, _ := json.Marshal(value, json.Deterministic(true)) // value was decoded from JSON
	return string(encodedValue)
}

// formatDiff returns a unified diff of the file at path.
func formatDiff(path, oldContent, newContent string) string {
	if oldContent == newContent {
		return path + " is unchanged\n"
	}
	unifiedDiff := string(diff.Diff(path, []byte(oldContent), path, []byte(newContent)))
	return strings.TrimPrefix(unifiedDiff, "diff "+path+" "+path+"\n")
}
