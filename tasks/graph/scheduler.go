package graph

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// The values of StepResult.State.
const (
	stateWaiting = "waiting"
	stateRunning = "running"
	stateReady   = "ready" // a service whose probe has succeeded
	stateDone    = "done"
	stateFailed  = "failed"
	stateKilled  = "killed"
	stateSkipped = "skipped"
)

// A StepResult is the state and the outcome of one step in a run.
type StepResult struct {
	Step    string  `json:"step"`
	State   string  `json:"state"`
	Status  *int    `json:"status"` // nil if the step has not exited, or is a service that was stopped normally
	Seconds float64 `json:"seconds"`
}

// A startFunc starts s without blocking. The result blocks until s has ended or, after ctx is
// done, has been stopped. For a service, it passes the state to report once the probe has succeeded:
// stateReady, or stateDone, stateFailed or stateKilled for an exit that a restart may follow.
type startFunc func(ctx context.Context, s *step) (wait func(report reportFunc) (status int))

// A reportFunc receives the state of a service, and the status and duration of its latest run.
type reportFunc func(state string, status int, elapsed time.Duration)

// An observer receives a scheduler's status updates.
type observer interface {
	// reportProgress receives the number of steps that have ended or are ready.
	reportProgress(completedCount int)
	// reportFailure is called only if a service keeps the run active indefinitely.
	reportFailure(description string)
}

// A scheduler decides when the steps of a plan start and stop.
type scheduler struct {
	plan   *plan
	events chan stepEvent

	mu    sync.Mutex // guards each result; runSteps is the only writer
	steps map[*step]*stepProgress

	queue            []*step // the steps whose dependencies have succeeded
	services         []*step // the services that have been ready and can still run, oldest first
	stoppingService  *step   // services stop one at a time
	activeCount      int     // the steps in stateRunning, which count against parallelLimit
	endedCount       int
	failures         []string
	hasServiceFailed bool
}

type stepProgress struct {
	result                 StepResult
	pendingDependencyCount int
	cancel                 context.CancelFunc
}

// A stepEvent reports that a step has exited, or that the state of a service has changed.
type stepEvent struct {
	step       *step
	state      string // the argument of a reportFunc, or "" if the step has ended
	wasStopped bool   // the scheduler has stopped the step
	status     int
	elapsed    time.Duration
}

// newScheduler returns a scheduler for the steps of p that have no result in reusedResults.
func newScheduler(p *plan, reusedResults map[*step]StepResult) *scheduler {
	sc := &scheduler{plan: p, events: make(chan stepEvent), steps: map[*step]*stepProgress{}, endedCount: len(reusedResults)}
	for _, s := range p.steps {
		result, isReused := reusedResults[s]
		if !isReused {
			result = StepResult{Step: s.name, State: stateWaiting}
		}
		sc.steps[s] = &stepProgress{result: result}
	}
	for _, s := range sc.listStepsInState(stateWaiting) {
		for _, blockedStep := range s.listBlockedSteps() {
			sc.steps[blockedStep].pendingDependencyCount++
		}
	}
	sc.queue = slices.DeleteFunc(sc.listStepsInState(stateWaiting), func(s *step) bool {
		return sc.steps[s].pendingDependencyCount > 0
	})
	return sc
}

func (sc *scheduler) getState(s *step) string { return sc.steps[s].result.State }

func (sc *scheduler) setState(s *step, state string) {
	sc.setResult(s, StepResult{Step: s.name, State: state})
}

func (sc *scheduler) setResult(s *step, result StepResult) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.steps[s].result = result
}

func (sc *scheduler) listStepsInState(state string) []*step {
	return slices.DeleteFunc(slices.Clone(sc.plan.steps), func(s *step) bool { return sc.getState(s) != state })
}

// listResults returns the current results in file order. It is safe for concurrent use.
func (sc *scheduler) listResults() (results []StepResult) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	for _, s := range sc.plan.steps {
		results = append(results, sc.steps[s].result)
	}
	return results
}

// runSteps calls start for each step, and returns a description of each
// failure. When ctx is done it starts no more steps and stops the services; the caller
// terminates the other steps.
func (sc *scheduler) runSteps(ctx context.Context, start startFunc, observer observer) (failures []string) {
	cancelled := ctx.Done()
	for {
		observer.reportProgress(sc.endedCount + len(sc.services))
		sc.startSteps(ctx, start)
		isIdle := sc.activeCount == 0 && !slices.ContainsFunc(sc.services, func(s *step) bool { return sc.getState(s) == stateReady })
		sc.stopServices(isIdle || sc.hasServiceFailed || ctx.Err() != nil)
		if sc.activeCount == 0 && len(sc.services) == 0 {
			sc.skipSteps(sc.plan.steps)
			return sc.failures
		}
		select {
		case <-cancelled:
			cancelled = nil
		case event := <-sc.events:
			if event.state != "" {
				sc.recordServiceState(event)
			} else {
				sc.recordExit(event, ctx.Err() != nil, observer)
			}
		}
	}
}

// startSteps starts queued steps, up to parallelLimit. A service of a Procfile is ready at once.
func (sc *scheduler) startSteps(ctx context.Context, start startFunc) {
	for len(sc.queue) > 0 && sc.activeCount < sc.plan.parallelLimit && ctx.Err() == nil {
		s := sc.queue[0]
		sc.queue = sc.queue[1:]
		if sc.getState(s) != stateWaiting || sc.hasServiceFailed && s.isService() {
			sc.skipSteps(append(s.findTransitiveDependents(), s))
			continue
		}
		sc.activeCount++
		sc.setState(s, stateRunning)
		stepCtx, cancel := context.WithCancel(context.Background())
		sc.steps[s].cancel = cancel
		wait := start(stepCtx, s)
		if s.isFromProcfile {
			sc.recordServiceState(stepEvent{step: s, state: stateReady})
		}
		go func() {
			defer cancel()
			startTime := time.Now()
			status := wait(func(state string, status int, elapsed time.Duration) {
				sc.events <- stepEvent{step: s, state: state, status: status, elapsed: elapsed}
			})
			sc.events <- stepEvent{step: s, status: status, wasStopped: stepCtx.Err() != nil, elapsed: time.Since(startTime)}
		}()
	}
}

// stopServices stops the newest ready service that no active step depends on. If isAborting is
// set, that includes services without dependents, and services that are not ready stop at once.
func (sc *scheduler) stopServices(isAborting bool) {
	if isAborting {
		for _, s := range sc.listStepsInState(stateRunning) {
			if s.isService() {
				sc.steps[s].cancel()
			}
		}
	}
	for _, s := range slices.Backward(sc.services) {
		isNeeded := s.hasTransitiveDependent(func(dependent *step) bool {
			state := sc.getState(dependent)
			return state == stateRunning || slices.Contains(sc.services, dependent) || state == stateWaiting && !isAborting
		})
		if sc.stoppingService == nil && !isNeeded && (isAborting || !sc.isKeptRunning(s)) {
			sc.stoppingService = s
			sc.steps[s].cancel()
		}
	}
}

// isKeptRunning reports whether s is a service that runs until it or the graph is killed.
func (sc *scheduler) isKeptRunning(s *step) bool {
	return s.isPersistentService() || s.isService() && sc.plan.keepsServices
}

// recordServiceState stores event.state. The first event of a service releases its dependents.
func (sc *scheduler) recordServiceState(event stepEvent) {
	s := event.step
	if event.state == stateReady {
		sc.setState(s, stateReady)
	} else {
		sc.setResult(s, StepResult{Step: s.name, State: event.state, Status: &event.status, Seconds: event.elapsed.Seconds()})
	}
	if !slices.Contains(sc.services, s) {
		sc.activeCount--
		sc.services = append(sc.services, s)
		sc.enqueueDependents(s)
	}
}

// enqueueDependents queues the steps whose last pending dependency was s.
func (sc *scheduler) enqueueDependents(s *step) {
	for _, blockedStep := range s.listBlockedSteps() {
		sc.steps[blockedStep].pendingDependencyCount--
		if sc.steps[blockedStep].pendingDependencyCount == 0 && sc.getState(blockedStep) == stateWaiting {
			sc.queue = append(sc.queue, blockedStep)
		}
	}
}

// recordExit stores the result of event.step. If isCancelled is set, no exit counts as a failure.
func (sc *scheduler) recordExit(event stepEvent, isCancelled bool, observer observer) {
	s := event.step
	wasReady := slices.Contains(sc.services, s)
	if wasReady {
		sc.services = slices.DeleteFunc(sc.services, func(other *step) bool { return other == s })
	} else {
		sc.activeCount--
	}
	if sc.stoppingService == s {
		sc.stoppingService = nil
	}
	sc.endedCount++
	result := StepResult{Step: s.name, State: stateDone, Status: &event.status, Seconds: event.elapsed.Seconds()}
	switch {
	case event.wasStopped && wasReady && sc.getState(s) != stateReady: // the service exited before it was stopped
		result = sc.steps[s].result
		if result.State == stateFailed {
			sc.failures = append(sc.failures, describeFailure(s, *result.Status))
		}
	case event.wasStopped && wasReady && !sc.hasServiceFailed && !isCancelled:
		result.Status = nil
	case event.status == 0 && !s.isService() && !event.wasStopped:
		sc.enqueueDependents(s)
	case event.wasStopped || isCancelled:
		result.State = stateKilled
	default:
		result.State = stateFailed
		sc.recordFailure(s, event.status, observer)
	}
	sc.setResult(s, result)
}

func describeFailure(s *step, status int) string {
	if s.isService() {
		return fmt.Sprintf("the service %s (exit %d)", s.name, status)
	}
	return fmt.Sprintf("%s (exit %d)", s.name, status)
}

// recordFailure skips the waiting dependents of s, and stops the running ones, which only a service has.
func (sc *scheduler) recordFailure(s *step, status int, observer observer) {
	description := describeFailure(s, status)
	sc.hasServiceFailed = sc.hasServiceFailed || s.isService()
	sc.failures = append(sc.failures, description)
	dependents := s.findTransitiveDependents()
	sc.skipSteps(dependents)
	for _, dependent := range dependents {
		if sc.getState(dependent) == stateRunning {
			sc.steps[dependent].cancel()
		}
	}
	runsUntilKilled := slices.ContainsFunc(sc.plan.steps, func(other *step) bool {
		return sc.isKeptRunning(other) && sc.getState(other) != stateSkipped
	})
	if runsUntilKilled && !sc.hasServiceFailed {
		observer.reportFailure(description)
	}
}

// skipSteps marks each waiting step in steps as skipped.
func (sc *scheduler) skipSteps(steps []*step) {
	for _, s := range steps {
		if sc.getState(s) == stateWaiting {
			sc.setState(s, stateSkipped)
		}
	}
}
