package commands

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"syscall"

	"cortex/tasks"
	"cortex/tasks/agent"
)

// askCommand is `cortex ask`, and /ask within a bash command. At the start of a line, /ask is a mode prefix.
var askCommand = &Command{
	Name: tasks.Ask, Operands: "QUESTION", Summary: "ask the agent about standard input",
	Description: "Asks the agent in a new conversation, with the last 256 KiB of standard input as context, " +
		"and prints only the answer. Every permission request is denied.",
	Example: "ask review this",
	Scope:   SessionSubcommand, MaxArgs: unlimitedArgs, Run: askAgent,
}

// askAgent implements cortex ask.
func askAgent(ctx context.Context, invocation *Invocation) error {
	if strings.TrimSpace(invocation.Text) == "" {
		return &ExitError{StatusUsageError, invocation.Command.newUsageError(errors.New("QUESTION is missing"))}
	}
	if invocation.caller.Dir == "" {
		return errNoDirectory
	}
	bashPath, err := invocation.Session.Bash()
	if err != nil {
		return err
	}
	question := agent.Question{
		Text: invocation.Text, ExecContext: *invocation.caller, Bash: bashPath, Stdout: invocation.Stdout, Stderr: invocation.Stderr,
	}
	stdin := cmp.Or[io.Reader](invocation.Stdin, strings.NewReader(""))
	status, err := invocation.Session.Agent.AskPiped(ctx, question, stdin, invocation.findLastTask)
	if errors.Is(err, syscall.EPIPE) {
		return &ExitError{Status: 128 + int(syscall.SIGPIPE)}
	}
	return &ExitError{status, err}
}
