package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"cortex/tasks"
	"cortex/tasks/environ"
	"cortex/tasks/sanitize"
)

// A turn is one question and its answer.
type turn struct {
	agent         *Agent
	backend       backend
	conversation  *conversation
	question      Question
	renderer      renderer
	isInteractive bool        // a user can answer permission requests
	cli           *cliProcess // the most recently started process

	isCompleted    bool   // the CLI has reported the end of the answer
	failureMessage string // the CLI's error message, if any
}

func (a *Agent) newTurn(conversation *conversation, question Question) *turn {
	// With CLAUDECODE set, claude assumes that it is nested and exits.
	question.ExecContext.Env = environ.Unset(question.ExecContext.Env, "CLAUDECODE")
	return &turn{
		agent: a, backend: backends[a.Kind], conversation: conversation, question: question,
		renderer: renderer{stdout: question.Stdout, stderr: question.Stderr, hidesTools: question.isPiped},
	}
}

// run prints the answer, and returns the task's exit status.
func (t *turn) run() (int, error) {
	result := t.backend.runTurn(t)
	t.renderer.endLine()
	switch {
	case errors.Is(result.err, exec.ErrNotFound):
		return result.status, fmt.Errorf("%s was not found; %s, or set command under [ask] in config.toml",
			t.agent.program(), t.backend.installHint)
	case t.isInterrupted(): // claude exits with status 0 on SIGINT
		return tasks.StatusInterrupted, nil
	case result.err != nil:
		return result.status, result.err
	case result.status == 0 && t.isCompleted && t.failureMessage == "":
		return 0, nil
	}
	cause := cmp.Or(t.failureMessage, result.stderr, fmt.Sprintf("it exited with status %d and no answer", result.status))
	return result.status, t.wrapFailure(cause)
}

func (t *turn) isInterrupted() bool { return t.question.Run.Context().Err() != nil }

// buildPromptParts returns the working directory, the context and, last, the question's text.
func (t *turn) buildPromptParts() []string {
	directory := "The working directory is " + t.question.ExecContext.Dir
	return slices.Concat([]string{directory}, t.question.Context, []string{t.question.Text})
}

func (t *turn) buildPrompt() string { return strings.Join(t.buildPromptParts(), "\n\n") + "\n" }

// sendResponse answers a request of the CLI, except after an interrupt, when response would resume the turn.
func (t *turn) sendResponse(response object) {
	if !t.isInterrupted() {
		t.cli.sendJSON(response)
	}
}

// printHintOnce prints hint unless a turn of the same Agent has printed it. A piped question
// has a separate stderr, and so always prints it.
func (t *turn) printHintOnce(hint string) {
	if !t.question.isPiped {
		if _, wasPrinted := t.agent.printedHints.LoadOrStore(hint, true); wasPrinted {
			return
		}
	}
	t.renderer.printLine("[" + hint + "]")
}

func (t *turn) printTrustHint(directory string) {
	t.printHintOnce(fmt.Sprintf("only this directory's deny rules apply; to trust it, run `%s` in %s and accept",
		t.agent.program(), sanitize.EscapeLine(directory)))
}

// wrapFailure returns an error with cause and a remedy. It clears a conversation ID that the CLI did not find.
func (t *turn) wrapFailure(cause string) error {
	remedy := "retry, or run the CLI directly for details"
	switch {
	case containsAnyFold(cause, "no conversation found", "no rollout found"):
		t.setConversationID("")
		remedy = "resend the question to start a new conversation"
	case containsAnyFold(cause, "401", "logged in", "login", "api key", "api_key", "authenticat"):
		remedy = t.backend.loginHint
	}
	return fmt.Errorf("%s failed: %s; %s", t.agent.Kind, strings.TrimSuffix(cause, "."), remedy)
}

// containsAnyFold reports whether text, ignoring case, contains one of the lower-case substrings.
func containsAnyFold(text string, substrings ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(text, substring) })
}
