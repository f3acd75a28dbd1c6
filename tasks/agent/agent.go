// Package agent sends questions to the user's coding agent through its CLI.
//
// Each question is a turn: one run of the CLI, read by one goroutine. The code that is
// specific to a CLI is in claude*.go, codex*.go and plain.go.
package agent

import (
	"io"
	"strings"
	"sync"
	"time"

	"cortex/tasks"
)

// MaxContextSize is the number of bytes that a prompt includes from the end of standard input, of
// a graph step's output, or of the plain backend's transcript.
const MaxContextSize = 256 << 10

// A backend adapts one kind of CLI.
type backend struct {
	runTurn        func(*turn) exitResult
	lineBufferSize int    // 0 passes each partial line of output on at once
	resumeArgument string // precedes a conversation ID on the CLI's command line
	installHint    string
	loginHint      string
}

var backends = map[string]backend{
	"claude": {
		runTurn:        runClaudeTurn,
		lineBufferSize: maxEventSize,
		resumeArgument: "--resume",
		installHint:    "install it with `npm install -g @anthropic-ai/claude-code`",
		loginHint:      "run `claude` to log in, or export a valid ANTHROPIC_API_KEY",
	},
	"codex": {
		runTurn:        runCodexTurn,
		lineBufferSize: maxEventSize,
		resumeArgument: "resume",
		installHint:    "install it with `npm install -g @openai/codex`",
		loginHint:      "run `codex login`, or export a valid API key",
	},
	"plain": {runTurn: runPlainTurn, installHint: "install it", loginHint: "log in to it, or export its API key"},
}

// Agent implements tasks.Mode for the ask mode. It is safe for concurrent use.
type Agent struct {
	Kind    string        // claude, codex or plain
	Command []string      // the program and its extra arguments; Kind is the program if empty
	Timeout time.Duration // the maximum time without output from the CLI
	Table   *tasks.Table
	// Variables returns the names and types of the user's Python variables.
	Variables func() []string
	// LastTask returns the task that %% refers to.
	LastTask func() (*tasks.Task, error)

	printedHints sync.Map // a set of strings

	mu                  sync.Mutex
	currentConversation *conversation // the conversation that the next question continues, or nil
	totalCost           cost
}

// A Question is one request to the agent. The CLI runs as part of Run.
type Question struct {
	Run            *tasks.Run
	Text           string
	Context        []string // precedes Text in the prompt; an @path in it attaches no file
	ExecContext    tasks.ExecContext
	Stdout, Stderr io.Writer
	// Bash, if not empty, is the path of a bash that applies ExecContext.Umask to the CLI, which
	// otherwise inherits the umask of cortex.
	Bash string

	isPiped bool // see AskPiped
}

// ParseStatement implements tasks.Mode.
func (a *Agent) ParseStatement(text string) tasks.Statement { return tasks.ParseSingleLine(text) }

// Prepare implements tasks.Mode. It fails if spec.Text refers to a task that does not exist.
func (a *Agent) Prepare(spec tasks.Spec) (tasks.Job, error) {
	attachments, err := a.resolveAttachments(spec.Text, a.LastTask)
	if err != nil {
		return nil, err
	}
	conversation, isCurrent := a.acquireConversation()
	return func(run *tasks.Run) (int, error) {
		finish := run.Commands.SuperviseProcesses()
		defer finish()
		if !run.IsFirst {
			conversation, isCurrent = a.acquireConversation()
		}
		if !isCurrent {
			run.Out.Noticef("[another question is running, so this one starts a separate conversation]")
		}
		turn := a.newTurn(conversation, a.buildQuestion(run, attachments))
		turn.isInteractive = a.Table.IsInteractive()
		status, err := turn.run()
		hasAnswer := status == 0 && err == nil || turn.renderer.hasAnswer
		a.releaseConversation(conversation, hasAnswer && run.Task.Info().State.IsForeground())
		return status, err
	}, nil
}

// buildQuestion returns the Question for run's line, and prints a notice for each attachment.
func (a *Agent) buildQuestion(run *tasks.Run, attachments []attachment) Question {
	question := Question{Run: run, Text: run.Task.Spec.Text, Stdout: run.Out, Stderr: run.Out.Stderr()}
	if variables := a.Variables(); len(variables) > 0 {
		question.Context = []string{"The user's Python session has these variables: " + strings.Join(variables, ", ")}
	}
	question.addAttachments(attachments)
	question.ExecContext = run.ExecContext()
	return question
}

// AskOnce sends question in a new conversation, denies every permission request, and
// returns the exit status.
func (a *Agent) AskOnce(question Question) (int, error) {
	return a.newTurn(&conversation{}, question).run()
}

func (a *Agent) program() string {
	if len(a.Command) == 0 {
		return a.Kind
	}
	return a.Command[0]
}

func (a *Agent) extraArgs() []string { return a.Command[min(1, len(a.Command)):] }
