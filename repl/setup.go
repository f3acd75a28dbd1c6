package repl

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"cortex/repl/commands"
	"cortex/repl/config"
	"cortex/repl/keys"
	"cortex/repl/remote"
	"cortex/repl/screen"
	"cortex/repl/terminal"
	"cortex/tasks"
	"cortex/tasks/pty"
	"cortex/tasks/session"
	"cortex/widgets"
)

// Serve is the main function of a session process, and returns its exit status. login starts
// bash as a login shell. If redirected is set, commands write to the process's standard output.
func Serve(settings config.Config, login, redirected bool) (status int, err error) {
	server, err := remote.NewServer()
	if err != nil {
		return 1, err
	}
	defer server.Close()
	firstMessage := <-server.Messages
	if firstMessage.Attach == nil {
		return 1, nil
	}
	_ = os.Setenv(remote.SessionVariable, server.ID) // fails only for an invalid name
	options := session.Options{Login: login}
	options.Tasks.Terminals = pty.NewTemplate(firstMessage.Attach.Termios, terminal.GetSize(firstMessage.Attach.Out))
	if redirected {
		options.Tasks.Stdout = os.Stdout
	}
	executor := commands.NewExecutor(settings, options)
	l := newLoop(loopSpec{
		executor:     executor,
		server:       server,
		openTerminal: func(options terminal.Options) terminalDevice { return terminal.Open(options) },
		isUserShell:  login || filepath.Base(os.Getenv("SHELL")) == "cortex",
	})
	l.applyAction(l.connection.handleMessage(firstMessage))
	signal.Notify(l.signals, commands.TerminationSignals...)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // unlike signal.Ignore, commands do not inherit this
	server.Serve(&commandServer{executor: executor, detachedAt: l.connection.detachedAt.Load, startedAt: time.Now()})
	go publishStartupNotices(executor.Session.Table.Events, settings)
	l.run()
	l.handleEvents()
	l.unownedPrinter.flushOutput()
	l.notifier.flushNotices()
	server.Close()
	<-l.connection.disconnectClient(l.shutdown.status, "")
	return l.shutdown.status, nil
}

// A loopSpec holds the external dependencies of a loop.
type loopSpec struct {
	executor     *commands.Executor
	server       *remote.Server
	openTerminal func(terminal.Options) terminalDevice
	isUserShell  bool
}

// newLoop constructs each component from earlier components only, so the dependencies have no cycle.
func newLoop(spec loopSpec) *loop {
	settings := spec.executor.Config
	session := spec.executor.Session
	table := session.Table
	screen := screen.New(screen.Terminal{})
	keys := keys.NewReader()
	ticker := newTicker()
	async := make(asyncQueue, 16)

	positions := newLogPositions(table)
	notifier := &notifier{screen: screen}
	unownedOutputPrinter := &unownedPrinter{
		log: table.UnownedOutput, position: positions.getPosition(table.UnownedOutput), screen: screen, ticker: ticker,
	}
	channels := &channelPrinter{
		enabledChannels: settings.Channels, table: table, positions: positions, notifier: notifier, ticker: ticker,
	}
	foreground := &foreground{
		table: table, positions: positions, unownedPrinter: unownedOutputPrinter, screen: screen, keys: keys, ticker: ticker, paused: true,
	}
	connection := &clientConnection{
		server: spec.server, openTerminal: spec.openTerminal, hangupPolicy: settings.OnHangup,
		session: session, foreground: foreground, screen: screen, keys: keys, async: async,
	}
	l := &loop{
		config: settings, session: session, screen: screen, isUserShell: spec.isUserShell,
		keys: keys, ticker: ticker, async: async, messages: spec.server.Messages, signals: make(chan os.Signal, 8),
		notifier: notifier, unownedPrinter: unownedOutputPrinter, channels: channels, foreground: foreground, connection: connection,
		prompt: newPrompt(settings.Mode, promptSpec{
			history: session.History, parseStatement: session.ParseStatement, shell: session.Shell, bash: session.Bash,
			completer: completer{shell: session.Shell, python: session.Python, commands: spec.executor},
			screen:    screen, keys: keys, ticker: ticker, async: async, suggestions: settings.Suggestions,
		}),
		rows: newTaskRows(settings.TaskRows, table, async),
		statusLine: &statusLine{
			widgets: spec.executor.Widgets, refreshInterval: settings.RefreshInterval,
			session: session, screen: screen, ticker: ticker,
		},
		inputs: &inputQueue{
			executor: spec.executor, detach: connection.detachClient, session: session, widgets: spec.executor.Widgets, screen: screen,
		},
		bindings: &bindingRunner{table: table, shell: session.Shell, screen: screen},
		hint:     &backgroundHint{backgroundKey: settings.BackgroundKey, shell: session.Shell, screen: screen, async: async},
		reporter: &eventReporter{
			bellEnabled: settings.Bell, table: table, positions: positions, notifier: notifier, channels: channels,
			bulkKilledTasks: map[*tasks.Task]bool{},
		},
		shutdown: &shutdownController{session: session, notifier: notifier, screen: screen, async: async},
	}
	l.sigint.Rearm()
	return l
}

// recordFirstStart creates a marker file in the state directory, and reports whether there was none.
func recordFirstStart() (isFirst bool) {
	directory := config.ResolveXDGDirectory("XDG_STATE_HOME", ".local/state")
	_ = os.MkdirAll(directory, 0o700) // OpenFile reports a failure
	marker, err := os.OpenFile(filepath.Join(directory, "started"), os.O_CREATE|os.O_EXCL, 0o600)
	return err == nil && marker.Close() == nil
}

// publishStartupNotices publishes a usage hint on the first start, and reports a configured rc file that
// does not exist and any detached sessions.
func publishStartupNotices(events *tasks.Events, settings config.Config) {
	if recordFirstStart() {
		events.Noticef("%s backgrounds a command, Ctrl-C interrupts it, /help lists the rest", commands.FormatKeyLabel(settings.BackgroundKey))
	}
	rcPath := settings.RC
	if _, err := os.Stat(config.ExpandHome(rcPath)); err != nil && rcPath != "" && rcPath != config.Default().RC {
		events.Noticef("%v; check rc under [sh] in config.toml", err)
	}
	sessions, _ := remote.ListSessions() // /detach reports an unusable socket directory
	var detachedSpecifiers []string
	for _, sessionInfo := range sessions {
		if !sessionInfo.Attached {
			detachedSpecifiers = append(detachedSpecifiers, sessionInfo.Specifier())
		}
	}
	if len(detachedSpecifiers) > 0 {
		sessionCount := widgets.FormatCount(len(detachedSpecifiers), "detached session")
		events.Noticef("%s (%s); cortex attach selects the most recent", sessionCount, strings.Join(detachedSpecifiers, ", "))
	}
}
