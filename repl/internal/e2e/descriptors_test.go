package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// It is not parallel, since its load would starve other tests.
func TestFinishedTasksAndStepsLeakNoDescriptors(t *testing.T) {
	const taskCount = 100
	var graph strings.Builder
	graph.WriteString("parallel = 2\n[steps]\n")
	var dependencies []string
	for index := range taskCount {
		fmt.Fprintf(&graph, "s%d.run = 'seq 9000 | tr \"\\n\" \" \"'\n", index)
		dependencies = append(dependencies, fmt.Sprintf("'s%d'", index))
	}
	fmt.Fprintf(&graph, "total = { run = 'wc -w', needs = [%s] }\n", strings.Join(dependencies, ", "))
	f := newFixture(t, map[string]string{"g.toml": graph.String()})
	f.startCortex("bash", "-c", "ulimit -n 96; exec cortex")
	for range taskCount / 10 {
		f.runLine(`for i in {1..10}; do cortex wait "$(cortex start seq 9000)" || echo failed >>errors; done`)
	}
	f.runLine(fmt.Sprintf(`for n in 1 %d; do cortex logs $n | cmp - <(seq 9000) && echo "log $n matches"; done`, taskCount))
	f.expectScreen(fmt.Sprintf("^log 1 matches\nlog %d matches$", taskCount))
	if errors := f.readFile("errors"); errors != "" {
		t.Errorf("%d tasks failed", strings.Count(errors, "\n"))
	}

	output, _ := f.newCommand("bash", "-c", `ulimit -n 96; printf '/load g.toml\n/run\n' | cortex | tail -1`).CombinedOutput()
	if !strings.HasSuffix(string(output), fmt.Sprintln(taskCount*9000)) {
		t.Errorf("graph output ends with %.300q, expected %d", output, taskCount*9000)
	}
}
