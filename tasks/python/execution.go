package python

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
)

const (
	// killNoticeDelay is how long a killed line may run before a notice is printed.
	killNoticeDelay = time.Second
	// responseTimeout is how long an interpreter that is not blocked needs to respond.
	responseTimeout = 300 * time.Millisecond
	// dropTracebackTimeout limits the wait for the query "drop_traceback".
	dropTracebackTimeout  = time.Second
	maxPendingSignalCount = 64
)

// An execution is one run of a Python line. Goroutines other than its job's use only its channels.
type execution struct {
	python *Python
	run    *tasks.Run

	// Lines start in the order in which they were typed.
	predecessorStarted <-chan struct{}
	successorUnblocked chan struct{}
	unblockSuccessor   func()

	signals chan syscall.Signal // SIGINT, SIGTSTP and SIGCONT from the controller

	interpreter      *interpreter
	runner           *runner
	isStarted        bool             // Python has sent "started", and accepts notifications
	pendingInterrupt <-chan time.Time // set by an interrupt that arrives before isStarted
	isPaused         bool
}

// newExecution returns an execution that starts after predecessor, which may be nil.
func newExecution(p *Python, predecessor *execution) *execution {
	e := &execution{
		python: p, predecessorStarted: chanutil.AlreadyClosed, successorUnblocked: make(chan struct{}),
		signals: make(chan syscall.Signal, maxPendingSignalCount),
	}
	e.unblockSuccessor = sync.OnceFunc(func() { close(e.successorUnblocked) })
	if predecessor != nil {
		e.predecessorStarted = predecessor.successorUnblocked
	}
	return e
}

// execute acquires a runner, sends it the line, and returns the line's exit status.
func (e *execution) execute() (status int, err error) {
	defer e.unblockSuccessor()
	cancelled := e.run.Context().Done()
	execContext := e.run.ExecContext()
	select {
	case <-e.predecessorStarted:
	case <-cancelled:
	}
	if chanutil.IsClosed(cancelled) {
		return tasks.StatusInterrupted, nil
	}
	env, err := newEnvironment(execContext)
	if err != nil {
		return 1, err
	}
	e.interpreter, err = e.python.ensureInterpreter(env, func(err error) { e.run.Out.Noticef("cortex: %v", err) })
	if err != nil {
		return 127, err
	}
	e.interpreter.resume()
	e.runner, err = e.interpreter.acquireRunner(e.run)
	if err != nil {
		return 1, err
	}
	defer e.runner.release()
	e.runner.redirectOutput(e.run)
	e.runner.terminal.SyncWithTemplate()
	e.run.SetController(newController(e))
	defer e.run.Keyboard.Release() // must precede the runner's release
	if chanutil.IsClosed(cancelled) {
		return tasks.StatusInterrupted, nil
	}
	if !e.run.IsFirst {
		e.dropTraceback()
	}
	e.sendRequest(env)
	return e.waitForResult()
}

func (e *execution) isOnMainThread() bool { return e.runner == e.interpreter.mainRunner }

// sendRequest sends the line's source, with the differences between env and the previous environment.
func (e *execution) sendRequest(env environment) {
	previousEnv := e.interpreter.environment.Swap(&env)
	if kind := previousEnv.detectVirtualEnvChange(env); kind != "" {
		e.run.Out.Noticef("cortex: the %s has changed since Python started; /new restarts it", kind)
	}
	lineRequest := previousEnv.buildChangeRequest(env)
	if lineRequest.Dir != "" && len(e.python.listOtherExecutions(e)) > 0 {
		e.run.Out.Noticef("cortex: Python has one working directory, so its background tasks now also use %s", env.Dir)
	}
	lineRequest.Text = extractSource(e.run.Task.Spec.Text)
	lineRequest.Marker = e.run.Marker
	lineRequest.Widgets = e.python.Toolbar.Names()
	lineRequest.Variables = e.python.takePendingVariables()
	sendMessage(e.runner.socket, &lineRequest)
}

// waitForResult handles interrupts, suspension and kills until the line ends or the interpreter exits.
func (e *execution) waitForResult() (status int, err error) {
	child := e.interpreter.child
	killed := e.run.Killed()
	var forceKillRequested <-chan struct{}
	var noticeTimer, sigkillTimer <-chan time.Time
	var termination sync.WaitGroup
	defer termination.Wait()
	for {
		select {
		case progress := <-e.runner.progress:
			e.interpreter.hasResponded.Store(true)
			if progress.Kind != "started" {
				return e.handleResult(progress), nil
			}
			e.handleStart()
		case sig := <-e.signals:
			e.handleSignal(sig)
		case <-e.pendingInterrupt:
			e.interruptBlockingTask()
		case <-child.Stopped:
			e.handleStopSignal()
		case <-killed:
			killed = nil
			forceKillRequested = e.run.Processes.Forced()
			noticeTimer = time.After(killNoticeDelay)
			e.interrupt()
			termination.Go(e.run.TerminateProcesses)
		case <-noticeTimer:
			e.python.Table.Events.Noticef(
				"Python has not stopped task %d yet; a second kill terminates Python and loses its variables",
				e.run.Task.Info().Number)
		case <-forceKillRequested:
			forceKillRequested = nil
			noticeTimer = nil
			sigkillTimer = time.After(responseTimeout) // Python may still be handling the first kill
		case <-sigkillTimer:
			e.interpreter.sendSignal(syscall.SIGKILL)
		case <-child.Exited:
			return child.Status, e.handleInterpreterExit()
		}
	}
}

func (e *execution) handleSignal(sig syscall.Signal) {
	switch sig {
	case syscall.SIGINT:
		e.interrupt()
	case syscall.SIGTSTP:
		e.suspend()
	default:
		e.resume()
	}
}

// handleStart sends the pause and the interrupt that were requested before Python started the line.
func (e *execution) handleStart() {
	e.isStarted = true
	e.unblockSuccessor()
	if e.isPaused {
		e.sendNotification("pause")
	}
	if e.pendingInterrupt != nil {
		e.pendingInterrupt = nil
		e.interrupt()
	}
}

// handleResult processes the message "done" or "exit", and returns its status.
func (e *execution) handleResult(result message) (status int) {
	e.interpreter.hasVariables.Store(result.HasVariables)
	e.resume() // Ctrl-Z may have arrived after the line ended
	if chanutil.IsClosed(e.run.Killed()) {
		e.run.TerminateProcesses() // the line may have started more processes since the kill
		e.dropTraceback()
	}
	if !e.isStarted {
		e.interpreter.invalidateDirectory() // os.chdir may have failed
	}
	e.run.Task.Update(func(info *tasks.Info) { info.Exited = result.Kind == "exit" })
	table := e.python.Table
	if result.Kind == "exit" && !table.IsInteractive() && !e.run.Task.Spec.Background { // sys.exit ends a script
		table.Events.Publish(tasks.Event{Kind: tasks.ExitRequested, Info: tasks.Info{Status: result.Status}})
	}
	return result.Status
}

// dropTraceback frees the objects that only the last exception references, such as a listening socket.
func (e *execution) dropTraceback() {
	ctx, cancel := context.WithTimeout(context.Background(), dropTracebackTimeout)
	defer cancel()
	_ = e.interpreter.control.sendQuery(ctx, query{Kind: "drop_traceback"}, new(any)) // after a timeout, Python still executes the query
}

// handleInterpreterExit terminates the line's subprocesses, and returns an error that describes the exit.
func (e *execution) handleInterpreterExit() error {
	in := e.interpreter
	e.run.TerminateProcesses()
	// Type-ahead may depend on the lost variables, so it must not run.
	e.run.Task.Update(func(info *tasks.Info) { info.Exited = true })
	err := e.python.discardInterpreter(in)
	if !in.hasResponded.Load() {
		return fmt.Errorf("%s exited at start-up with status %d; py needs Python 3.9 or later",
			e.python.Command, in.child.Status)
	}
	if e.run.Task.Info().WasDetached {
		e.python.Table.Events.Noticef("%v", err)
	}
	return err
}

func (e *execution) sendNotification(kind string) {
	sendMessage(e.interpreter.control.socket, notification{Kind: kind, Marker: e.run.Marker})
}

// interrupt raises KeyboardInterrupt in the line, or defers that until the line has started.
func (e *execution) interrupt() {
	e.resume()
	switch {
	case !e.isStarted:
		e.pendingInterrupt = time.After(responseTimeout)
	case e.isOnMainThread():
		e.interpreter.interruptMainThread(e.run.Done())
		e.runner.interruptSubprocesses()
	default:
		e.sendNotification("interrupt")
	}
}

// interruptBlockingTask interrupts a previous line's asyncio task that blocks the main thread,
// and thereby prevents this line from starting.
func (e *execution) interruptBlockingTask() {
	if e.isOnMainThread() && e.interpreter.hasResponded.Load() {
		e.interpreter.interruptMainThread(e.successorUnblocked)
	}
}

// suspend pauses the line's thread. If no other line is running, it also stops the whole
// interpreter, until the next request or query.
func (e *execution) suspend() {
	e.isPaused = true
	e.sendNotification("pause")
	signalSubprocesses(e.run, syscall.SIGSTOP)
	if e.isStarted && len(e.python.listOtherExecutions(e)) == 0 {
		e.interpreter.suspend()
	}
	e.run.MarkStopped()
}

func (e *execution) resume() {
	if !e.isPaused {
		return
	}
	e.isPaused = false
	e.sendNotification("resume")
	e.interpreter.resume()
	signalSubprocesses(e.run, syscall.SIGCONT)
}

// handleStopSignal treats a stop signal that cortex did not send as Ctrl-Z.
func (e *execution) handleStopSignal() {
	in := e.interpreter
	if in.isSuspended.Load() || !in.child.IsStopped() {
		return
	}
	in.isSuspended.Store(true)
	e.suspend()
	if len(e.python.listOtherExecutions(e)) > 0 {
		in.resume()
	}
}
