package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
	"cortex/tasks/shell/syntax"
)

// A service with restartsOnFailure fails permanently at maxFailureCount failures within failureWindow.
const (
	maxFailureCount = 5
	failureWindow   = time.Minute
	minRestartDelay = 250 * time.Millisecond // doubles with each failure within failureWindow
)

var errGraphEnded = errors.New("its graph has ended or has terminated it; restart the graph instead")

// A service supervises the child task that runs one step.
type service struct {
	step     *step
	task     *tasks.Task
	failures []time.Time // the times of the failures within failureWindow
}

// startStep implements startFunc.
func (r *run) startStep(ctx context.Context, s *step) func(reportFunc) int {
	if !s.isService() {
		return func(reportFunc) int { return r.executeStep(ctx, s) }
	}
	r.warnAboutPortsInUse(s)
	ctx, cancel := context.WithCancelCause(ctx)
	spec := tasks.Spec{Mode: tasks.Graph, Text: s.command, Dir: r.buildExecContext(r.task, s).Dir, ExecContext: r.task.ExecContext().Resolve}
	child := r.task.Table.StartChild(r.task.Task, s.name, spec, func(childRun *tasks.Run) (int, error) {
		return r.execService(ctx, s, childRun), nil
	})
	child.SetRestartCheck(func() error {
		if ctx.Err() != nil {
			return errGraphEnded
		}
		return nil
	})
	return func(report reportFunc) int {
		ready := chanutil.RunAsync(func() {
			if s.isFromProcfile {
				return
			}
			if err := r.waitUntilReady(ctx, s); err != nil {
				cancel(err)
			}
		})
		sv := &service{step: s, task: child}
		status, err := sv.superviseTask(ctx, ready, report)
		cancel(err)
		<-ready
		sv.stopTask()
		if cause := context.Cause(ctx); cause != context.Canceled && r.task.Context().Err() == nil {
			r.reportServiceError(s, child, cause)
			r.task.FailedChild.CompareAndSwap(nil, child)
			return max(status, 1)
		}
		if info := child.Info(); s.isFromProcfile && info.Status != 0 && !wasEndedByUser(child.Run(), info) {
			r.task.FailedChild.Store(child)
		}
		return child.Info().Status
	}
}

// execService executes childRun, which belongs to the child task of s, unless ctx is done.
func (r *run) execService(ctx context.Context, s *step, childRun *tasks.Run) (status int) {
	if ctx.Err() != nil { // stopTask kills a run that has raced with the cancellation
		<-childRun.Killed()
		return 0
	}
	display := newLabelWriter(s.name, r.task.Out)
	command := r.newCommand(ctx, s.command, r.buildExecContext(childRun, s))
	if words := parseProgramWords(s.command, command.ExecContext); words != nil {
		command.Args = words
	}
	command.Stdin = r.openStdin(s)
	command.Stdout = r.filterEscapes(display)
	status, err := childRun.Commands.ExecService(r.bash, command, s.stopSignal)
	display.Flush()
	if err != nil {
		r.reportServiceError(s, childRun.Task, err)
	}
	// This update precedes the task's end, so that a kill in response to that end observes it.
	childRun.Task.Update(func(info *tasks.Info) {
		info.HasScheduledRestart = s.restartsOnFailure && status != 0 && info.State != tasks.Stopping
	})
	return status
}

// parseProgramWords returns the words of script if bash would only exec them, and otherwise nil. That
// saves one start of bash. BASH_ENV or an exported function could change the meaning of the words.
func parseProgramWords(script string, execContext tasks.ExecContext) []string {
	command, isLiteral := syntax.ParseLiteralCommand(script)
	configuresBash := func(entry string) bool { return strings.HasPrefix(entry, "BASH_") }
	if !isLiteral || command.Assignments != nil || command.Redirects != nil || slices.ContainsFunc(execContext.Env, configuresBash) {
		return nil
	}
	if _, err := proc.LookPath(command.Words[0], execContext.Env, execContext.Dir); err != nil {
		return nil
	}
	return command.Words
}

// reportServiceError writes err to the graph's output and to the log of child, the task of s.
func (r *run) reportServiceError(s *step, child *tasks.Task, err error) {
	r.task.Out.Noticef("[%s] cortex: %v", sanitize.EscapeLine(s.name), err)
	_, _ = fmt.Fprintf(child.Log, "cortex: %s\r\n", sanitize.EscapeLine(err.Error())) // Log.Write returns no error
}

// superviseTask applies the restart policy to each exit of the task, and reports the state once
// ready has closed. It returns when ctx is done, or with an error for an exit that fails the graph.
func (sv *service) superviseTask(ctx context.Context, ready <-chan struct{}, report reportFunc) (status int, err error) {
	var failedRun *tasks.Run
	var restartTime time.Time // when failedRun is to be restarted
	for ctx.Err() == nil {
		run := sv.task.Run()
		info, stateChanged := sv.task.Watch()
		if run != sv.task.Run() { // info may describe either run
			continue
		}
		state := stateReady
		var restartTimer <-chan time.Time
		switch {
		case !tasks.IsFinished(info):
		case wasEndedByUser(run, info):
			state = stateKilled
		case sv.step.isFromProcfile && info.Status == 0:
			state = stateDone
		case sv.step.isFromProcfile:
			state = stateFailed
		case info.Status == 0:
			return 0, errors.New("the service exited unexpectedly, with status 0; it must run in the foreground")
		case !sv.step.restartsOnFailure:
			return info.Status, fmt.Errorf("the service exited unexpectedly, with status %d", info.Status)
		case run == failedRun:
			restartTimer = time.After(time.Until(restartTime))
		default:
			failedRun = run
			delay, canRestart := sv.recordFailure()
			if !canRestart {
				return info.Status, fmt.Errorf("the service failed %d times in a minute, last with status %d, and is not restarted again",
					maxFailureCount, info.Status)
			}
			restartTime = time.Now().Add(delay)
			restartTimer = time.After(delay)
		}
		if ready == nil {
			report(state, info.Status, info.Elapsed)
		}
		select {
		case <-ctx.Done():
		case <-stateChanged:
		case <-ready:
			ready = nil
		case <-restartTimer:
			if sv.task.Run() != run { // a kill or a restart has coincided with the timer
				continue
			}
			if err := <-sv.task.Restart(); err != nil {
				return info.Status, err
			}
		}
	}
	return 0, nil
}

// wasEndedByUser reports whether a kill or Ctrl-C ended run, whose final Info is info. A service
// may handle Ctrl-C and continue, as a debugger does, so that counts only for one grace period.
func wasEndedByUser(run *tasks.Run, info tasks.Info) bool {
	sinceInterrupt := run.Started.Add(info.Elapsed).Sub(run.Keyboard.InterruptedAt())
	return chanutil.IsClosed(run.Killed()) || sinceInterrupt < max(run.Table.Options.GracePeriod, time.Second)
}

// recordFailure counts a failure at the current time, and returns the delay before the restart.
func (sv *service) recordFailure() (delay time.Duration, canRestart bool) {
	sv.failures = slices.DeleteFunc(sv.failures, func(failure time.Time) bool { return time.Since(failure) > failureWindow })
	sv.failures = append(sv.failures, time.Now())
	return minRestartDelay << (len(sv.failures) - 1), len(sv.failures) < maxFailureCount
}

// stopTask kills the task, and any run that a concurrent restart starts, and waits for their end.
func (sv *service) stopTask() {
	for {
		info, stateChanged := sv.task.Watch()
		if tasks.IsFinished(info) {
			sv.task.Update(func(info *tasks.Info) { info.HasScheduledRestart = false })
			return
		}
		if info.State < tasks.Stopping {
			sv.task.Kill()
		}
		<-stateChanged
	}
}
