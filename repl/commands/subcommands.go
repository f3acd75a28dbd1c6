package commands

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cortex/repl/remote"
	"cortex/tasks"
	"cortex/widgets"
)

// RunSessionSubcommand runs `cortex ARGS...` on behalf of a process whose directory
// and environment are caller, and returns its exit status.
func (e *Executor) RunSessionSubcommand(ctx context.Context, args []string, caller tasks.ExecContext, streams Streams) (int, error) {
	if len(args) == 0 || FindCommand(args[0], SessionSubcommand) == nil {
		return StatusUsageError, fmt.Errorf("this session has no command %q; it may be older than this cortex",
			strings.Join(args, " "))
	}
	status, err := e.runForClient(ctx, FindCommand(args[0], SessionSubcommand), args[1:], caller, streams)
	return status, rewriteSlashCommands(err)
}

// RunClientSubcommand runs command, a ClientSubcommand, with args in this process, and returns its
// exit status. sessionID is the value of --session, if any.
func RunClientSubcommand(command *Command, args []string, sessionID string, streams Streams) (int, error) {
	ctx := context.Background()
	invocation := &Invocation{Streams: streams, Command: command, sessionID: sessionID}
	if err := invocation.parseArguments(args); err != nil {
		return StatusUsageError, err
	}
	return resolveExitStatus(ctx, command.Run(ctx, invocation))
}

// rewriteSlashCommands replaces each "/NAME" in the message of err by "cortex NAME",
// where that is a SessionSubcommand. It returns nil if err is nil.
func rewriteSlashCommands(err error) error {
	if err == nil {
		return nil
	}
	words := strings.Split(err.Error(), " ")
	for i, word := range words {
		if name, hasSlash := strings.CutPrefix(word, "/"); hasSlash && FindCommand(name, SessionSubcommand) != nil {
			words[i] = "cortex " + name
		}
	}
	return errors.New(strings.Join(words, " "))
}

// attachSession implements cortex attach.
func attachSession(_ context.Context, invocation *Invocation) error {
	sessionID := invocation.sessionID
	if len(invocation.Args) > 0 {
		sessionID = invocation.Args[0]
	}
	status, err := remote.Attach(sessionID)
	return &ExitError{status, err}
}

// listSessions implements cortex sessions. If a session does not respond, it lists the
// others and returns an error.
func listSessions(_ context.Context, invocation *Invocation) error {
	sessions, err := remote.ListSessions()
	var rows [][]string
	for _, session := range sessions {
		state := "detached"
		if session.Attached {
			state = "attached"
		}
		age := time.Since(time.UnixMilli(session.StartedAt)).Truncate(time.Second)
		taskCount := widgets.FormatCount(session.TaskCount, "task")
		rows = append(rows, []string{session.ID, state, age.String(), session.Dir, taskCount, session.Name})
	}
	return errors.Join(invocation.printTable(rows...), err)
}

// detachClient implements /detach.
func detachClient(_ context.Context, invocation *Invocation) error {
	if invocation.detach == nil {
		return errors.New("/detach requires an interactive session with a terminal, and a separate line")
	}
	return invocation.detach()
}
