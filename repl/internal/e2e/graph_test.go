package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cortex/tasks/testseed"
)

// It is not parallel, since its load would starve other tests.
func TestRandomGraphsRespectDependencies(t *testing.T) {
	random := testseed.NewRand(t)
	for range 25 {
		stepCount := 1 + random.IntN(20)
		concurrencyLimit := 1 + random.IntN(6)
		dependencies := make([][]int, stepCount)
		shouldFail := make([]bool, stepCount)
		tables := make([]string, stepCount)
		for i := range stepCount {
			var names []string
			for _, dependency := range random.Perm(i)[:min(i, random.IntN(4))] {
				dependencies[i] = append(dependencies[i], dependency)
				names = append(names, fmt.Sprintf("'s%d'", dependency))
			}
			shouldFail[i] = random.IntN(6) == 0
			tables[i] = fmt.Sprintf("[steps.s%[1]d]\nrun = 'echo +%[1]d >>order; echo -%[1]d >>order; ! %[2]v'\nneeds = [%[3]s]\n", i, shouldFail[i], strings.Join(names, ","))
		}
		random.Shuffle(stepCount, func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
		graph := fmt.Sprintf("parallel = %d\n%s", concurrencyLimit, strings.Join(tables, ""))
		f := newFixture(t, map[string]string{"g.toml": graph})
		_, status := f.pipeScript("/load g.toml\n/run\n")
		eventLog := strings.Fields(f.readFile("order"))

		hasSucceeded := make([]bool, stepCount)
		for i := range stepCount {
			startIndex := slices.Index(eventLog, fmt.Sprint("+", i))
			shouldRun := !slices.ContainsFunc(dependencies[i], func(dependency int) bool { return !hasSucceeded[dependency] })
			startedBeforeDependency := slices.ContainsFunc(dependencies[i],
				func(dependency int) bool { return slices.Index(eventLog, fmt.Sprint("-", dependency)) > startIndex })
			hasSucceeded[i] = shouldRun && !shouldFail[i]
			if shouldRun != (startIndex >= 0) || shouldRun && startedBeforeDependency {
				t.Fatalf("step %d (should run: %v) violates its dependencies in the events %v of\n%s", i, shouldRun, eventLog, graph)
			}
		}
		for i := range eventLog {
			if events := strings.Join(eventLog[:i+1], ""); strings.Count(events, "+")-strings.Count(events, "-") > concurrencyLimit {
				t.Fatalf("more than %d concurrent steps in the events %v", concurrencyLimit, eventLog)
			}
		}
		if (status != 0) != slices.Contains(hasSucceeded, false) {
			t.Fatalf("exit status %d does not match the step results %v of\n%s", status, hasSucceeded, graph)
		}
	}
}

func TestLargeStepOutputIsNotTruncated(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{"g.toml": "[steps.a]\nrun = 'seq 200000'\n[steps.b]\nrun = 'cmp - <(seq 200000; seq 200000)'\nneeds = ['a', 'a']\n"})
	if output, status := f.pipeScript("/load g.toml\n/run\n"); status != 0 {
		t.Errorf("exit status %d, expected 0: %s", status, output[max(len(output)-300, 0):])
	}
}
