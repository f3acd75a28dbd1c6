// Package session connects the modes, the task table, the journal and the history. It is
// independent of any terminal.
package session

import (
	"errors"
	"os"
	"sync"
	"time"

	"cortex/tasks"
	"cortex/tasks/agent"
	"cortex/tasks/graph"
	"cortex/tasks/journal"
	"cortex/tasks/python"
	"cortex/tasks/shell"
	"cortex/tasks/shell/history"
	"cortex/tasks/shell/syntax"
)

// Options configure a Session.
type Options struct {
	Tasks tasks.Options
	// Journal is the path of the journal, or "" to disable it.
	Journal string

	Bash  string // the command name or path
	RC    string
	Login bool
	// Functions is one line of bash that defines the functions for slash commands.
	Functions string
	// OnShutdown, if set, is called at the end of Session.Shutdown.
	OnShutdown func()
	// ExecContext, if set, replaces the interactive shell as the source of the directory and
	// environment. It is set for piped input.
	ExecContext tasks.ExecContextFunc

	Python  string
	Stdin   *os.File // Python's stdin, when input is piped
	Toolbar python.Toolbar

	Agent        string
	AgentCommand []string
	AgentTimeout time.Duration
}

// A Session runs lines as tasks. It is safe for concurrent use.
type Session struct {
	Table *tasks.Table
	// Events is subscribed before any event is published, for the front end.
	Events  *tasks.Subscription
	Bash    syntax.Bash
	Shell   *shell.Shell // nil if Options.ExecContext is set
	Python  *python.Python
	Agent   *agent.Agent
	Graph   *graph.Graph
	Journal *journal.Journal
	History *history.History
	// Functions is Options.Functions.
	Functions string
	// Modes are the implementations by mode name. A test may replace them before Submit.
	Modes map[string]tasks.Mode

	execContext      tasks.ExecContextFunc // Options.ExecContext
	onShutdown       func()
	gracePeriodSkips chan struct{}
	recorder         *recorder

	mu              sync.Mutex
	lastTask        *tasks.Task // the task that %% refers to
	previousTask    *tasks.Task // the value of lastTask before the current line
	lastInterpreter string      // see LastInterpreter
}

// New starts a session without waiting for bash or the disk.
func New(options Options) *Session {
	table := tasks.NewTable(options.Tasks)
	s := &Session{
		Table:            table,
		Events:           table.Events.Subscribe(),
		Bash:             shell.FindBash(options.Bash),
		Functions:        options.Functions,
		onShutdown:       options.OnShutdown,
		execContext:      options.ExecContext,
		gracePeriodSkips: make(chan struct{}, 1),
	}
	if options.Journal != "" {
		s.Journal = journal.Open(options.Journal, func(err error) { table.Events.Noticef("%v", err) })
	}
	s.History = history.New(s.Journal)
	s.recorder = startRecorder(table)
	resolveExecContext := func(cancel <-chan struct{}) tasks.ExecContext { return s.CaptureExecContext()(cancel) }
	s.Python = &python.Python{
		Table: table, Command: options.Python, ResolveExecContext: resolveExecContext, Toolbar: options.Toolbar, Stdin: options.Stdin,
	}
	s.Agent = &agent.Agent{
		Table: table, Kind: options.Agent, Command: options.AgentCommand, Timeout: options.AgentTimeout,
		Variables: s.Python.ListVariables, LastTask: func() (*tasks.Task, error) { return s.FindLastTask("") },
	}
	s.Graph = &graph.Graph{
		Bash: options.Bash, Agent: s.Agent,
		OnRunEnd: func(trace []graph.StepResult) { s.Python.SetVariable("_trace", trace) },
	}
	s.Modes = map[string]tasks.Mode{tasks.Python: s.Python, tasks.Ask: s.Agent, tasks.Graph: s.Graph}
	if options.ExecContext == nil {
		s.Shell = shell.New(shell.Options{
			Table: table, Bash: s.Bash, RC: options.RC, Login: options.Login, History: s.History, Functions: options.Functions,
		})
		s.Modes[tasks.Shell] = s.Shell
	}
	return s
}

// CaptureExecContext returns a function that yields the shell's directory and environment
// after the lines submitted so far.
func (s *Session) CaptureExecContext() tasks.ExecContextFunc {
	if s.Shell == nil {
		return s.execContext(nil).Resolve
	}
	return s.Shell.CaptureExecContext()
}

// ParseStatement parses text with the syntax of mode.
func (s *Session) ParseStatement(mode, text string) tasks.Statement {
	if mode == tasks.Shell {
		return s.Bash.ParseStatement(text)
	}
	return s.Modes[mode].ParseStatement(text)
}

// Submit runs a complete statement as a task. It sets spec.ExecContext.
func (s *Session) Submit(spec tasks.Spec) (*tasks.Task, error) {
	if spec.Background && s.Table.ActiveCount() >= tasks.MaxRunning {
		return nil, tasks.ErrTooManyTasks
	}
	if spec.Mode != tasks.Shell {
		spec.ExecContext = s.CaptureExecContext()
	}
	job, err := s.Modes[spec.Mode].Prepare(spec)
	if err != nil {
		return nil, err
	}
	t := s.Table.Start(spec, job)
	if !spec.Background && spec.Mode != tasks.Ask {
		s.SetLastTask(t)
	}
	if spec.Mode == tasks.Python || spec.Mode == tasks.Ask {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.lastInterpreter = spec.Mode
	}
	return t, nil
}

// LastInterpreter returns tasks.Python or tasks.Ask, whichever ran last, or "" if neither has.
func (s *Session) LastInterpreter() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastInterpreter
}

// SetLastTask sets the task that %% refers to; t may be nil. The replaced task becomes s.previousTask,
// for FindLastTask. The log of the former s.previousTask is discarded if that task has ended without a
// number.
func (s *Session) SetLastTask(t *tasks.Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.previousTask != nil && s.previousTask.Info().Number == 0 && s.previousTask.Info().State.HasEnded() {
		s.previousTask.Log.Discard()
		s.Table.RemoveChildren(s.previousTask)
	}
	s.previousTask = s.lastTask
	s.lastTask = t
}

// FindLastTask returns the task that %% refers to. callerMarker, which may be empty, is the task marker
// of the calling process. A line that refers to %%, such as `/logs %% | grep x`, never becomes that task.
func (s *Session) FindLastTask(callerMarker string) (*tasks.Task, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastTask != nil && s.lastTask.Run().Marker == callerMarker {
		callerTask := s.lastTask
		s.lastTask = s.previousTask
		s.previousTask = callerTask
	}
	switch {
	case s.lastTask != nil:
		return s.lastTask, nil
	case s.Table.IsInteractive():
		return nil, errors.New("no line has run yet")
	}
	return nil, errors.New("the output of piped shell lines is not kept; run the command in a graph or in py")
}

// AddHistory adds text, typed in mode and directory, to the history and the journal, subject
// to bash's history rules for segments. It returns the entry for the records of text's tasks.
func (s *Session) AddHistory(mode, text, directory string, segments []shell.HistorySegment) *journal.Entry {
	line := s.History.Add(mode, directory, text)
	if len(segments) == 0 {
		line.Entry.Commit()
	} else {
		s.Shell.AddHistory(line, segments)
	}
	return line.Entry
}
