package commands

import (
	"bytes"
	"context"
	"path/filepath"
	"sync/atomic"

	"cortex/repl/config"
	"cortex/repl/remote"
	"cortex/tasks"
	"cortex/tasks/journal"
	"cortex/tasks/session"
	"cortex/tasks/shell/script"
	"cortex/widgets"
)

// An Executor runs inputs in a session. It is safe for concurrent use.
type Executor struct {
	Session *session.Session
	Widgets *widgets.Set
	Config  config.Config
	// ScriptJobs is set once the bash of a script has started.
	ScriptJobs atomic.Pointer[script.JobTracker]
}

// NewExecutor starts a session with options, after setting those fields that settings determines.
func NewExecutor(settings config.Config, options session.Options) *Executor {
	e := &Executor{Config: settings}
	e.Widgets = &widgets.Set{OnChange: func() { e.Session.Table.Events.Publish(tasks.Event{Kind: tasks.Changed}) }}
	options.Tasks.GracePeriod = settings.KillGracePeriod
	options.Toolbar = toolbar{e.Widgets}
	options.Bash = config.ExpandHome(settings.Bash)
	options.RC = config.ExpandHome(settings.RC)
	options.Python = config.ExpandHome(settings.Python)
	options.Agent = settings.Agent
	options.AgentTimeout = settings.AgentTimeout
	if len(settings.AgentCommand) > 0 {
		options.AgentCommand = append([]string{config.ExpandHome(settings.AgentCommand[0])}, settings.AgentCommand[1:]...)
	}
	if settings.Journal {
		options.Journal = filepath.Join(config.ResolveXDGDirectory("XDG_STATE_HOME", ".local/state"), "journal.jsonl")
	}
	socket, address, err := remote.ListenPrivately()
	options.Functions = formatFunctions(address)
	options.OnShutdown = func() { _ = socket.Close() } // fails only if socket is nil
	e.Session = session.New(options)
	if err == nil {
		go remote.ServePrivately(socket, functionHandler{e})
	} else {
		e.Session.Table.Events.Noticef("slash commands work only on a separate line: %v", err)
	}
	e.addConfiguredWidgets()
	return e
}

// A Request is an input with the context that its front end supplies.
type Request struct {
	Input Input
	Dir   string
	Entry *journal.Entry
	Width int // the terminal's width in cells, or 0 if there is none
	// Detach disconnects the client, and is nil if there is none. It is called only
	// while the caller is blocked in Execute.
	Detach func() error
}

// An Outcome is the front end's next action. At most one field is set.
type Outcome struct {
	Started *tasks.Task // a new foreground task to wait for
	Attach  *tasks.Task // an existing task to move to the foreground
}

// Execute starts the code or slash command of request, and does not wait for it.
func (e *Executor) Execute(request Request) (Outcome, error) {
	input := request.Input
	if input.Command != nil {
		return e.startCommand(request)
	}
	task, err := e.Session.Submit(tasks.Spec{
		Mode: input.Mode, Text: input.Text, Dir: request.Dir, Background: input.Background, Entry: request.Entry,
	})
	if err != nil || input.Background {
		return Outcome{}, err
	}
	return Outcome{Started: task}, nil
}

// startCommand runs a slash command. It creates a task only if the command may block or has printed
// output.
func (e *Executor) startCommand(request Request) (Outcome, error) {
	input := request.Input
	table := e.Session.Table
	var bufferedOutput bytes.Buffer
	invocation := &Invocation{
		Executor: e, Command: input.Command, Text: input.Text, sourceMode: input.SourceMode, detach: request.Detach,
		Streams: Streams{Stdout: &bufferedOutput, UseColor: table.Options.Stdout == nil, Width: request.Width},
	}
	if err := invocation.parseArguments(input.Words); err != nil {
		return Outcome{}, err
	}
	if !input.Command.MayBlock {
		if err := input.Command.Run(context.Background(), invocation); err != nil || bufferedOutput.Len() == 0 {
			return invocation.outcome, err
		}
	}
	task := table.Start(tasks.Spec{Text: "/" + input.Command.Name, Kind: tasks.KindCommand}, func(run *tasks.Run) (int, error) {
		defer run.Task.Log.Discard()
		_, err := bufferedOutput.WriteTo(run.Out)
		if input.Command.MayBlock {
			invocation.Stdout = run.Out
			err = input.Command.Run(run.Context(), invocation)
		}
		return resolveExitStatus(run.Context(), err)
	})
	return Outcome{Started: task}, nil
}

// runForClient runs command with args for a process whose directory and environment are caller,
// and returns its exit status.
func (e *Executor) runForClient(ctx context.Context, command *Command, args []string, caller tasks.ExecContext, streams Streams) (int, error) {
	invocation := &Invocation{Executor: e, Streams: streams, Command: command, caller: &caller}
	if err := invocation.parseArguments(args); err != nil {
		return 1, err
	}
	return resolveExitStatus(ctx, command.Run(ctx, invocation))
}
