package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"cortex/tasks/outputlog"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// MaxRunning is the maximum number of active background tasks.
const MaxRunning = 1000

// ErrTooManyTasks is returned for a task that would exceed MaxRunning.
var ErrTooManyTasks = errors.New("1,000 tasks are running, which is the limit; terminate some with /kill")

// Options configure a Table.
type Options struct {
	GracePeriod time.Duration // between SIGTERM and SIGKILL
	// Terminals is the template for new ptys. It is nil when input is piped.
	Terminals *pty.Template
	// Stdout and Stderr, if not nil, receive output instead of the screen.
	Stdout, Stderr io.Writer
	// DisableWatchdog is for an executable that cannot serve as the watchdog, such as a test.
	DisableWatchdog bool
}

// A Table starts tasks, records them in its Registry, and kills them at exit.
type Table struct {
	*Registry
	Options  Options
	Events   *Events
	Watchdog *Watchdog
	// UnownedOutput receives output that belongs to no task, such as that of ~/.bashrc.
	UnownedOutput *outputlog.Log
	// SkipGracePeriod makes every current and later kill send SIGKILL immediately.
	SkipGracePeriod func()

	forceKillCtx context.Context
	orphans      *orphanTracker
	lastMarker   atomic.Int64
}

// NewTable returns an empty table.
func NewTable(options Options) *Table {
	table := &Table{Registry: newRegistry(), Options: options, Events: &Events{}, UnownedOutput: outputlog.New()}
	table.forceKillCtx, table.SkipGracePeriod = context.WithCancel(context.Background())
	table.Watchdog = newWatchdog(func() *proc.Watchdog {
		if options.DisableWatchdog {
			return nil
		}
		watchdog, err := proc.StartWatchdog(options.GracePeriod, nil)
		if err != nil {
			table.Events.Noticef("cannot start the watchdog, so tasks would outlive a crash: %v", err)
		}
		return watchdog
	})
	table.orphans = &orphanTracker{
		watchdog: table.Watchdog, events: table.Events, isInteractive: table.IsInteractive(), startTask: table.startTaskWithInfo,
		adoptionsByProcess: map[proc.ID]adoption{},
	}
	return table
}

// IsInteractive reports whether tasks get terminals.
func (table *Table) IsInteractive() bool { return table.Options.Terminals != nil }

func (table *Table) newMarker() string {
	return fmt.Sprintf("%d.%d", os.Getpid(), table.lastMarker.Add(1))
}

// Start creates a task and runs job. It does not enforce MaxRunning, since job may represent
// processes that are already running.
func (table *Table) Start(spec Spec, job Job) *Task {
	return table.startTaskWithInfo(spec, Info{}, job)
}

func (table *Table) startTaskWithInfo(spec Spec, info Info, job Job) *Task {
	t := &Task{ID: table.newMarker(), Spec: spec, Log: cmp.Or(spec.Log, outputlog.New()), table: table, job: job, info: info, stateChanged: make(chan struct{})}
	t.mu.Lock()
	defer t.mu.Unlock()
	kind := Started
	if spec.Kind == KindAdopted {
		kind = Adopted
	}
	if spec.Background {
		t.info.State = Background
	}
	t.startRun(job)
	table.addTask(t)
	table.Events.Publish(Event{Kind: kind, Task: t, Info: t.getInfoLocked(), PreviousState: t.info.State})
	return t
}

// PollWaitingTasks updates Info.Waiting, since no event reports that a program blocks on
// input.
func (table *Table) PollWaitingTasks() {
	for _, t := range table.ListLiveTasks() {
		t.Run().updateWaitingState()
	}
}

// KillAll kills the tasks that match IsKilledOnExit, but not their descendants under nohup. It
// skips shell hooks, since their bash must still run the EXIT trap.
func (table *Table) KillAll() {
	for _, t := range table.ListLiveTasks() {
		if t.Spec.Parent != nil { // its parent terminates it, in dependency order
			continue
		}
		if len(table.ListChildren(t)) == 0 { // services get separate grace periods
			time.AfterFunc(table.Options.GracePeriod, t.Run().Processes.forceKill) // the user can no longer force the kill
		}
		if IsKilledOnExit(t.Info()) && t.Spec.Kind != KindShellHook {
			t.killMatchingProcesses(func(s proc.Selector, _, p proc.Process) bool {
				isCommand := p.Parent == s.Leader.Pid || p.ID == s.Leader
				return isCommand || s.IncludesNohup || !p.IsNohup()
			})
		}
	}
}

// AdoptOrphans creates tasks for the processes that are still within adoptionDelay. Call it
// before any decision to exit, which would otherwise kill them or close their terminal.
func (table *Table) AdoptOrphans() { table.orphans.adoptPendingOrphans() }
