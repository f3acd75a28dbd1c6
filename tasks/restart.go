package tasks

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// SetRestartCheck registers a precondition of a restart, in addition to the existence of
// the working directory.
func (t *Task) SetRestartCheck(check func() error) { t.restartCheck.Store(&check) }

// Restart is RestartAll for t alone, with the environment of its latest run.
func (t *Task) Restart() <-chan error { return RestartAll([]*Task{t}, nil) }

// RestartAll concurrently kills each of targets that is active, waits for all of its processes to
// exit, and runs it again in the background. If one fails its restart check, none is killed. If
// resolveEnv is not nil, it becomes Run.ResolveEnv. The caller need not receive the result.
func RestartAll(targets []*Task, resolveEnv EnvFunc) <-chan error {
	var runs []*Run
	for _, t := range targets {
		runs = append(runs, t.Run())
	}
	result := make(chan error, 1)
	go func() {
		for _, run := range runs {
			if err := checkRestart(run); err != nil {
				result <- err
				return
			}
		}
		errs := make([]error, len(runs))
		var restarts sync.WaitGroup
		for i, run := range runs {
			restarts.Go(func() { errs[i] = restartAfterRun(run, resolveEnv) })
		}
		restarts.Wait()
		result <- errors.Join(errs...)
	}()
	return result
}

// checkRestart returns an error if run.Task cannot be restarted.
func checkRestart(run *Run) (err error) {
	t := run.Task
	if t.Spec.NoRestartReason != "" {
		return fmt.Errorf("task %s cannot be run again: %s", t.Info().Specifier(), t.Spec.NoRestartReason)
	}
	if t.Spec.ExecContext != nil {
		err = CheckDirectory(run.ExecContext().Dir)
	}
	if check := t.restartCheck.Load(); check != nil && err == nil {
		err = (*check)()
	}
	if err != nil {
		return fmt.Errorf("task %s was not restarted, since its restart check failed: %w", t.Info().Specifier(), err)
	}
	return nil
}

// restartAfterRun ends run and starts its successor, unless a concurrent restart does so first.
func restartAfterRun(run *Run, resolveEnv EnvFunc) error {
	t := run.Task
	t.Update(func(info *Info) {
		info.Restarting = t.run == run
		if resolveEnv != nil {
			t.resolveEnv = resolveEnv
		}
	})
	defer t.Update(func(info *Info) {
		if info.Restarting && t.run == run {
			info.Restarting = false
			t.notifyWatchers()
		}
	})
	if t.Run() == run && t.Info().State < Stopping {
		t.Kill()
	}
	<-run.Done()
	if len(t.Info().Survivors) > 0 { // a surviving daemon would keep its port bound
		t.Kill()
		run = t.Run()
		<-run.Done()
	}
	gracePeriodCtx, cancel := context.WithTimeout(t.table.forceKillCtx, t.table.Options.GracePeriod)
	defer cancel()
	t.table.orphans.terminateOrphans(gracePeriodCtx, t)
	if info := t.Info(); len(info.Survivors) > 0 {
		return fmt.Errorf("task %s was not restarted, since %v could not be terminated", info.Specifier(), info.Survivors[0])
	}
	if t.Spec.Parent == nil && t.table.ActiveCount() >= MaxRunning {
		return ErrTooManyTasks
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.run == run {
		t.Log.WriteWithoutBroadcast([]byte("\r\n[cortex: restarted]\r\n"))
		t.info = Info{State: t.info.State, Number: t.info.Number, Name: t.info.Name}
		t.startRun(t.job)
		t.applyActionLocked(restart)
	}
	return nil
}
