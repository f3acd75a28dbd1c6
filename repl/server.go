package repl

import (
	"context"
	"os"
	"time"

	"cortex/repl/commands"
	"cortex/repl/remote"
	"cortex/tasks/environ"
)

// A commandServer is the remote.Handler for requests that need no terminal. It runs outside the loop.
type commandServer struct {
	executor   *commands.Executor
	detachedAt func() int64 // in Unix milliseconds; 0 while a client is attached
	startedAt  time.Time
}

// Describe returns the session's entry for `cortex sessions`.
func (s *commandServer) Describe() remote.SessionInfo {
	detachedAt := s.detachedAt()
	return remote.SessionInfo{
		Attached:   detachedAt == 0,
		DetachedAt: detachedAt,
		StartedAt:  s.startedAt.UnixMilli(),
		Dir:        s.executor.Session.Shell.View().Dir,
		TaskCount:  s.executor.Session.Table.ActiveCount(),
	}
}

// Run executes call.Args in the caller's directory and environment, with this session's ID added.
func (s *commandServer) Run(ctx context.Context, call remote.Call) (int, error) {
	call.ExecContext.Env = environ.Set(call.ExecContext.Env, remote.SessionVariable, os.Getenv(remote.SessionVariable))
	streams := commands.Streams{Stdin: call.Stdin, Stdout: call.Out, Stderr: call.Stderr, UseColor: call.Width > 0, Width: call.Width}
	return s.executor.RunSessionSubcommand(ctx, call.Args, call.ExecContext, streams)
}
