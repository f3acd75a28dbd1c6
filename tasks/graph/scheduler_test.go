package graph

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A simulation executes steps on a synctest clock. A command is "SECONDS STATUS". A service
// is ready after one second, and a stopped step exits after one more.
type simulation struct {
	startTime time.Time

	mu  sync.Mutex
	log map[string]string // "START-END" in seconds, by step name

	reportedFailures []string
}

func (sim *simulation) reportProgress(int) {}

func (sim *simulation) reportFailure(description string) {
	sim.reportedFailures = append(sim.reportedFailures, description)
}

func (sim *simulation) startStep(ctx context.Context, s *step) func(reportFunc) int {
	return func(report reportFunc) int { return sim.executeStep(ctx, s, report) }
}

func (sim *simulation) executeStep(ctx context.Context, s *step, report reportFunc) (status int) {
	start := time.Since(sim.startTime).Seconds()
	var seconds time.Duration
	_, _ = fmt.Sscan(s.command, &seconds, &status)
	exited := time.After(seconds * time.Second)
	if s.isService() {
		time.Sleep(time.Second)
		report(stateReady, 0, 0)
	}
	select {
	case <-exited:
	case <-ctx.Done():
		time.Sleep(time.Second)
	}
	sim.mu.Lock()
	defer sim.mu.Unlock()
	sim.log[s.name] = fmt.Sprintf(" %v-%v", start, time.Since(sim.startTime).Seconds())
	return status
}

// simulateRun returns each step's state and time range, and the failures reported during the run.
// It cancels the run after 50 seconds.
func simulateRun(t *testing.T, sc *scheduler) (summary string) {
	synctest.Test(t, func(t *testing.T) {
		sc.events = make(chan stepEvent) // synctest requires a channel from its own bubble
		sim := &simulation{startTime: time.Now(), log: map[string]string{}}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
		defer cancel()
		sc.runSteps(ctx, sim.startStep, sim)
		var parts []string
		for _, result := range sc.listResults() {
			parts = append(parts, result.Step+" "+result.State+sim.log[result.Step])
		}
		summary = strings.Join(append(parts, sim.reportedFailures...), ", ")
	})
	return summary
}

func TestSchedulerOrdersSteps(t *testing.T) {
	for _, test := range []struct{ name, source, expected string }{
		{"dependencies and the parallel limit", `parallel = 2
			steps.a = {run = "1 0"}
			steps.b = {run = "3 0"}
			steps.c = {run = "1 0"}
			steps.d = {run = "1 0", needs = ["a", "b"]}`,
			"a done 0-1, b done 0-3, c done 1-2, d done 3-4"},
		{"a failure skips only dependents", `
			steps.a = {run = "1 3"}
			steps.b = {run = "1 0", needs = ["a"]}
			steps.c = {run = "1 0", needs = ["b"]}
			steps.d = {run = "5 0"}`,
			"a failed 0-1, b skipped, c skipped, d done 0-5"},
		{"services stop in reverse order", `parallel = 1
			steps.db = {run = "99 0", ready = "true"}
			steps.api = {run = "99 0", ready = "true", needs = ["db"]}
			steps.test = {run = "2 0", needs = ["api"]}`,
			"db done 0-6, api done 1-5, test done 2-4"},
		{"a service failure stops dependents and services", `
			steps.db = {run = "3 0", ready = "true"}
			steps.web = {run = "99 0", ready = "true"}
			steps.test = {run = "9 0", needs = ["db"]}`,
			"db failed 0-3, web killed 0-4, test killed 1-4"},
		{"a persistent service runs until cancellation", `
			steps.web = {run = "99 0", ready = "true"}
			steps.lint = {run = "2 3"}`,
			"web killed 0-51, lint failed 0-2, lint (exit 3)"},
	} {
		if actual := simulateRun(t, newScheduler(mustLoadPlan(t, test.source), nil)); actual != test.expected {
			t.Errorf("%s:\n     got %s\nexpected %s", test.name, actual, test.expected)
		}
	}
}

func TestRetryRunsOnlyAffectedSteps(t *testing.T) {
	const source = `
		steps.db = {run = "99 0", ready = "true"}
		steps.seed = {run = "2 0", needs = ["db"]}
		steps.test = {run = "3 1", needs = ["seed"]}
		steps.lint = {run = "4 0"}`
	previous := newScheduler(mustLoadPlan(t, source), nil)
	simulateRun(t, previous)
	for _, test := range []struct{ name, source, expected, expectedSetup string }{
		{"unchanged", source, "db done 0-5, seed done, test failed 1-4, lint done", "seed"},
		{"an edited dependency", strings.Replace(source, "2 0", "1 0", 1),
			"db done 0-6, seed done 1-2, test failed 2-5, lint done", ""},
		{"a new dependent requires unspooled output", source + "\n" + `steps.new = {run = "1 0", needs = ["lint"]}`,
			"db done 0-5, seed done, test failed 1-4, lint done 0-4, new done 4-5", "seed"},
	} {
		p := mustLoadPlan(t, test.source)
		reusedResults := selectReusableResults(p, previous.plan, previous.listResults())
		if actual := simulateRun(t, newScheduler(p, reusedResults)); actual != test.expected {
			t.Errorf("%s:\n     got %s\nexpected %s", test.name, actual, test.expected)
		}
		if actual := strings.Join(findSkippedSetupSteps(p, reusedResults), " "); actual != test.expectedSetup {
			t.Errorf("%s: got setup steps %q, expected %q", test.name, actual, test.expectedSetup)
		}
	}
}
