package shell

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"cortex/tasks/proc"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/shell/worker"
)

// A workerPool keeps one idle worker, so that Ctrl-B and & do not wait for bash to start.
type workerPool struct {
	options  Options
	baseline atomic.Pointer[snapshot.Snapshot] // the state of a newly started worker
	target   atomic.Pointer[snapshot.Snapshot] // the state of the interactive worker

	mu         sync.Mutex // held while idleWorker is prepared, which is faster than starting another
	idleWorker *pooledWorker
	closed     bool
}

// A pooledWorker is a worker and the definitions that it has loaded.
type pooledWorker struct {
	worker      *worker.Worker
	definitions snapshot.Definitions
}

func (p *workerPool) startWorker(descriptors *worker.Descriptors) (*pooledWorker, error) {
	w, err := worker.Start(worker.Options{
		Table: p.options.Table, Bash: p.options.Bash, Functions: p.options.Functions,
		Env: append(snapshot.FilterNonVariables(os.Environ()), worker.AssignableSourceEntry),
		Dir: "/", Login: p.options.Login, Descriptors: descriptors,
	})
	if err != nil {
		return nil, err
	}
	baseline := p.baseline.Load()
	if baseline == nil {
		baseline = shellState{worker: w}.takeSnapshot(shellState{worker: w}.queryWorker, false)
		if baseline == nil {
			w.Close()
			return nil, w.StartError()
		}
		p.baseline.Store(baseline)
	}
	return &pooledWorker{worker: w, definitions: baseline.Definitions(baseline)}, nil
}

// setTarget schedules loading the definitions of target into the idle worker. That serializes
// target, so it is skipped if target is superseded within the delay.
func (p *workerPool) setTarget(target *snapshot.Snapshot) {
	const delay = 20 * time.Millisecond // a typed-ahead line runs first
	p.target.Store(target)
	time.AfterFunc(delay, func() {
		if p.target.Load() == target {
			p.prepareWorker(target)
		}
	})
}

// prepareWorker starts the idle worker if there is none, and loads the definitions of target,
// which may be nil. It ignores a failure to start, which takeWorker retries and reports.
func (p *workerPool) prepareWorker(target *snapshot.Snapshot) {
	isLoaded := target != nil && target.Load() // false if it is discarded meanwhile
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idleWorker == nil && !p.closed {
		p.idleWorker, _ = p.startWorker(nil)
	}
	proc.ReserveThreads()
	if p.idleWorker == nil || !isLoaded {
		return
	}
	definitions := target.Definitions(p.baseline.Load())
	if commands := definitions.FormatUpdateCommands(p.idleWorker.definitions); commands != "" {
		p.idleWorker.worker.RunCommands(commands)
	}
	p.idleWorker.definitions = definitions
}

// takeWorker returns the idle worker if it is alive, and otherwise starts one. It also starts one to
// pass on descriptors, since only a new process can inherit them.
func (p *workerPool) takeWorker(descriptors *worker.Descriptors) (*pooledWorker, error) {
	if !descriptors.IsEmpty() {
		return p.startWorker(descriptors)
	}
	p.mu.Lock()
	idleWorker := p.idleWorker
	p.idleWorker = nil
	p.mu.Unlock()
	if idleWorker != nil {
		if idleWorker.worker.IsAlive() {
			return idleWorker, nil
		}
		idleWorker.worker.Close()
	}
	return p.startWorker(nil)
}

func (p *workerPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idleWorker != nil {
		p.idleWorker.worker.Close()
	}
	p.idleWorker = nil
	p.closed = true
}

// restoreWorker returns savedState with a new worker in the same state, or with err set. If
// directory no longer exists, err is set and the worker is in the ancestor actualDirectory.
func (p *workerPool) restoreWorker(savedState shellState, directory string) (restoredState shellState, actualDirectory string) {
	restoredState = shellState{
		snapshot: savedState.snapshot, termios: savedState.termios,
		lastResult: savedState.lastResult, lastJob: savedState.lastJob, exitTrapRan: savedState.exitTrapRan,
	}
	poolEntry, err := p.takeWorker(savedState.descriptors)
	savedState.descriptors.Close()
	if err != nil {
		restoredState.err = err
		return restoredState, ""
	}
	if !savedState.snapshot.Load() {
		p.options.Table.Events.Noticef("the checkpoint process was killed; a new shell has the variables and functions of an earlier line")
	}
	w := poolEntry.worker
	w.Terminal.SetTermios(savedState.termios)
	actualDirectory, alive := w.RunCommands(savedState.snapshot.FormatRestoreCommands(snapshot.Target{
		Baseline: p.baseline.Load(), Definitions: poolEntry.definitions, Tty: w.Terminal.Slave.Name(), Dir: directory,
	}) + worker.ProtectSourceCommand)
	if !alive {
		w.Close()
		restoredState.err = w.StartError()
		return restoredState, ""
	}
	restoredState.worker = w
	if actualDirectory != directory {
		restoredState.err = fmt.Errorf("%s no longer exists, so the line did not run", directory)
	}
	return restoredState, actualDirectory
}
