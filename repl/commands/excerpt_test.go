package commands

import (
	"strings"
	"testing"

	"cortex/tasks"
)

func TestSelectExcerpt(t *testing.T) {
	const nodeCrash = "start|Error: no port|    at main (a.js:1:2)|    at newError (b.js:3:4) {|  code: 7|}||Node.js v26.0.0"
	running := tasks.Info{State: tasks.Background}
	failed := tasks.Info{State: tasks.Failed}
	for _, test := range []struct {
		output    string
		lineCount int
		info      tasks.Info
		expected  string
	}{
		{nodeCrash, 1, failed, "Error: no port"},
		{nodeCrash, 2, failed, "Error: no port|Node.js v26.0.0"},
		{nodeCrash, 5, failed, "start|Error: no port|  code: 7|Node.js v26.0.0"},
		{nodeCrash, 1, running, "Node.js v26.0.0"},
		{"one|two", 1, failed, "two"},
		{"Error: one", 0, failed, ""},
		{" FAIL  Tests failed.|  press h to show help, press q to quit|⠙|^C", 1, running, " FAIL  Tests failed."},
		{"one|Press q to quit", 1, tasks.Info{State: tasks.Background, Waiting: true}, "Press q to quit"},
	} {
		actual := strings.Join(selectExcerpt(strings.Split(test.output, "|"), test.lineCount, test.info), "|")
		if actual != test.expected {
			t.Errorf("%d lines of %q in state %v are %q, expected %q", test.lineCount, test.output, test.info.State, actual, test.expected)
		}
	}
}
