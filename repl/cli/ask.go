package cli

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"cortex/repl/commands"
	"cortex/repl/config"
	"cortex/repl/remote"
	"cortex/tasks"
	"cortex/tasks/agent"
	"cortex/tasks/session"
)

// runAsk runs `cortex ask`, and returns its exit status. Unlike other subcommands, it runs in
// this process if no session can be selected or --config is given, unless its arguments require a session.
func runAsk(o options) (status int, err error) {
	subcommand := findSubcommand(tasks.Ask)
	sessionID, args, err := extractSessionFlag(subcommand, o.args[1:], o.sessionID)
	question := strings.Join(args, " ")
	isHelpRequest := question == "--help" || question == "-h"
	requiresSession := sessionID != "" || agent.RequiresTasks(question)
	if err != nil || isHelpRequest || requiresSession || o.configPath == "" && remote.HasSession() {
		return runSubcommand(subcommand, o.args[1:], o.sessionID)
	}
	settings, err := o.loadConfigWithWarnings()
	if err != nil {
		return commands.StatusUsageError, err
	}
	return runWithoutSession(settings, append([]string{subcommand.Name}, args...))
}

// runWithoutSession runs the session subcommand args in this process. A termination signal
// cancels it, and takes effect once its processes have exited.
func runWithoutSession(settings config.Config, args []string) (status int, err error) {
	settings.Journal = false
	settings.Widgets = nil
	caller := remote.GetExecContext()
	executor := commands.NewExecutor(settings, session.Options{ExecContext: caller.Resolve})

	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a write to a closed pipe then fails with EPIPE
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		streams := commands.Streams{Stdin: remote.GetPipedStdin(), Stdout: os.Stdout, Stderr: os.Stderr}
		status, err = executor.RunSessionSubcommand(ctx, args, caller, streams)
	}()
	select {
	case <-finished:
		return status, err
	case sig := <-signals:
		signal.Stop(signals) // a second signal ends this process, and the watchdog terminates the agent
		cancel()
		<-finished
		return raiseSignal(sig.(syscall.Signal)), nil
	}
}

// raiseSignal ends this process by sig, since bash continues a loop after a command that handles
// SIGINT and exits. If the process survives, it returns the equivalent status.
func raiseSignal(sig syscall.Signal) (status int) {
	_ = syscall.Kill(os.Getpid(), sig) // a process can always signal itself
	time.Sleep(time.Second)            // delivery is asynchronous
	return 128 + int(sig)
}
