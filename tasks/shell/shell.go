// Package shell implements the interactive sh mode. Package script handles piped input.
//
// The interactive worker is the bash process that runs the lines typed at the prompt. One
// goroutine, the dispatcher, owns it and serves requests in order: to run a line, or to run a
// query. A line that moves to the background retains its worker, and the dispatcher restores
// another from a snapshot.
package shell

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/shell/history"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// Options configure a Shell.
type Options struct {
	Table     *tasks.Table
	History   *history.History
	Bash      syntax.Bash
	RC        string // read after the system rc file; if empty, neither is read
	Login     bool   // read the profile files instead of RC
	Functions string // see worker.Options
}

// A Shell sends requests to the dispatcher. It is safe for concurrent use.
type Shell struct {
	options  Options
	requests chan func(*dispatcher)
	pool     *workerPool
	history  historyAdapter
	hooks    hookTracker
	view     atomic.Pointer[View]
	clients  atomic.Pointer[clientEnvironments] // stored only by the dispatcher
}

// A View is the state of the interactive shell after the last finished line.
type View struct {
	Dir, VirtualEnv string
	Prompt          string             // the expansion of PS1
	HasPrompt       bool               // the user has set PS1
	Snapshot        *snapshot.Snapshot // nil until bash has started
	worker          *worker.Worker
}

// FindBash returns a Bash that looks up command in $PATH on first use.
func FindBash(command string) syntax.Bash {
	return sync.OnceValues(func() (string, error) {
		path, err := proc.LookPath(command, os.Environ(), "")
		if err != nil {
			return "", fmt.Errorf("%w; install bash, or set command under [sh] in config.toml", err)
		}
		return path, nil
	})
}

// New returns a Shell whose bash starts and reads its rc files in the background.
func New(options Options) *Shell {
	const maxRequests = 4 * tasks.MaxRunning // a typed line sends at most three requests
	s := &Shell{
		options:  options,
		requests: make(chan func(*dispatcher), maxRequests),
		pool:     &workerPool{options: options},
		history:  historyAdapter{store: options.History},
	}
	s.clients.Store(&clientEnvironments{firstEnv: os.Environ(), inheritedVariables: parseClientVariables(os.Environ())})
	directory, _ := os.Getwd() // the first snapshot replaces it
	s.view.Store(&View{Dir: directory, VirtualEnv: os.Getenv("VIRTUAL_ENV")})
	go func() {
		d := &dispatcher{shell: s}
		d.startShell(startOptions{env: os.Environ(), login: options.Login})
		for request := range s.requests {
			request(d)
		}
	}()
	return s
}

// View returns the current view without waiting for bash.
func (s *Shell) View() View { return *s.view.Load() }

// updateView applies update to the view, and publishes Changed if the prompt must be
// redrawn. Only the holder of the interactive worker may call it.
func (s *Shell) updateView(update func(*View)) {
	oldView := s.View()
	newView := oldView
	update(&newView)
	s.view.Store(&newView)
	promptChanged := newView.Dir != oldView.Dir || newView.VirtualEnv != oldView.VirtualEnv || newView.Prompt != oldView.Prompt
	if promptChanged || newView.bindings() != oldView.bindings() {
		s.options.Table.Events.Publish(tasks.Event{Kind: tasks.Changed})
	}
}

func (v View) bindings() *snapshot.BindingsListing {
	if v.Snapshot == nil {
		return nil
	}
	return v.Snapshot.Bindings
}

// ExecContext returns the shell's directory, environment and umask.
func (v View) ExecContext() tasks.ExecContext {
	if v.Snapshot == nil {
		return tasks.ExecContext{Dir: v.Dir, Env: os.Environ()}
	}
	return v.Snapshot.ExecContext(v.worker.Pid())
}

// IgnoresEOF reports whether the ignoreeof option is set.
func (v View) IgnoresEOF() bool { return v.Snapshot != nil && v.Snapshot.HasOption("ignoreeof") }

// CaptureExecContext returns a function that returns the shell's ExecContext once the lines submitted
// so far have run. For use in a restart, the environment includes the variables changed by clients
// that attach later.
func (s *Shell) CaptureExecContext() tasks.ExecContextFunc {
	captured := make(chan struct{})
	var view View
	var readAt time.Time
	s.requests <- func(*dispatcher) {
		view = s.View()
		view.Snapshot.Retain()
		readAt = time.Now()
		close(captured)
	}
	return func(cancel <-chan struct{}) tasks.ExecContext {
		select {
		case <-captured:
			execContext := view.ExecContext()
			execContext.Env = s.clients.Load().refreshEnvironment(execContext.Env, readAt)
			return execContext
		case <-cancel:
			return s.View().ExecContext()
		}
	}
}

// ParseStatement implements tasks.Mode.
func (s *Shell) ParseStatement(text string) tasks.Statement {
	return s.options.Bash.ParseStatement(text)
}

// Prepare implements tasks.Mode.
func (s *Shell) Prepare(spec tasks.Spec) (tasks.Job, error) {
	if !spec.Background {
		return enqueueLine(s, spec.Text, nil).runJob, nil
	}
	launch := newJobLaunch(s, spec.Text)
	s.requests <- func(d *dispatcher) {
		d.lineCount++
		d.printPS0()
		launch.debugTrapRan = d.runDebugTrapForJob(spec.Text)
		d.pendingLaunches = append(d.pendingLaunches, launch)
		d.state = launch.setInitialState(d.state)
		d.preparePrompt(workerRelease{snapshotStale: launch.debugTrapRan})
	}
	return launch.runJob, nil
}

// NotifyJobsStarted returns a channel that closes once the jobs submitted so far have started.
// Until then, an exit would count a nohup job among the tasks to kill.
func (s *Shell) NotifyJobsStarted() <-chan struct{} {
	started := make(chan struct{})
	s.requests <- func(d *dispatcher) {
		d.waitForLaunches()
		close(started)
	}
	return started
}

// RefreshPrompt runs PROMPT_COMMAND and expands PS1, as bash does after an empty line,
// unless other requests are queued.
func (s *Shell) RefreshPrompt() {
	if len(s.requests) == 0 {
		s.requests <- func(d *dispatcher) { d.preparePrompt(workerRelease{}) }
	}
}

// SetStatus sets $? to status, and refreshes the prompt if $? had another value.
func (s *Shell) SetStatus(status int) {
	s.requests <- func(d *dispatcher) {
		if d.state.lastResult.Status != status {
			d.state.setStatus(status)
			d.preparePrompt(workerRelease{})
		}
	}
}

// runQuery runs query on the dispatcher after the queued requests, and returns the result
// that it passes to respond. ok is false if there is no worker, or ctx is done first.
func runQuery[T any](ctx context.Context, s *Shell, query func(state shellState, respond func(T))) (result T, ok bool) {
	results := make(chan T, 1)
	s.requests <- func(d *dispatcher) {
		defer close(results)
		if ctx.Err() != nil || d.ensureWorker() == nil {
			return
		}
		query(d.state, func(result T) { results <- result })
		d.ensureWorker() // a completion function may exit bash, or be killed with it
		d.setWorkerIdle()
	}
	select {
	case result, ok = <-results:
	case <-ctx.Done():
	}
	return result, ok
}
