package commands

import "testing"

func TestFindTaskCommand(t *testing.T) {
	for row, expected := range map[string]*Command{
		"/kill ":                       killCommand,
		"  /restart web a":             restartCommand,
		"npm ci && /restart w":         restartCommand,
		"/restart web && /wait w":      waitCommand,
		"for i in 1 2; do /logs w":     logsCommand,
		"text=$(cortex logs w":         logsCommand,
		"/kill":                        nil,
		"/logs web >fi":                nil,
		"/logs web | grep w":           nil,
		"ls /logs w":                   nil,
		"/load w":                      nil,
		"/usr/bin/kill w":              nil,
		"cortex start --name web cat ": nil,
	} {
		if actual := findTaskCommand(row); actual != expected {
			t.Errorf("%q: got %v, expected %v", row, actual, expected)
		}
	}
}
