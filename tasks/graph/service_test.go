package graph

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
)

func TestServiceRestartsOnFailure(t *testing.T) {
	for _, test := range []struct {
		name                          string
		lifetime                      time.Duration
		status                        int
		expectedStarts, expectedError string
	}{
		{"five failures in a minute", 0, 3, "[0s 250ms 750ms 1.75s 3.75s]", "failed 5 times in a minute, last with status 3"},
		{"older failures expire", 25 * time.Second, 3, "[0s 25.25s 50.75s 1m16.75s 1m42.75s 2m8.75s]", "<nil>"},
		{"status 0 is not restarted", 0, 0, "[0s]", "exited unexpectedly, with status 0"},
	} {
		synctest.Test(t, func(t *testing.T) {
			startTime := time.Now()
			var starts []time.Duration
			table := tasks.NewTable(tasks.Options{GracePeriod: time.Second, DisableWatchdog: true})
			task := table.Start(tasks.Spec{Background: true}, func(run *tasks.Run) (int, error) {
				starts = append(starts, time.Since(startTime))
				select {
				case <-time.After(test.lifetime):
				case <-run.Killed():
				}
				return test.status, nil
			})
			ctx, cancel := context.WithTimeout(t.Context(), 140*time.Second)
			defer cancel()
			sv := &service{step: &step{restartsOnFailure: true}, task: task}
			_, err := sv.superviseTask(ctx, chanutil.AlreadyClosed, func(string, int, time.Duration) {})
			sv.stopTask()
			if fmt.Sprint(starts) != test.expectedStarts || !strings.Contains(fmt.Sprint(err), test.expectedError) {
				t.Errorf("%s: got %v and %q, expected %s and %q", test.name, starts, err, test.expectedStarts, test.expectedError)
			}
		})
	}
}

func TestOnlyALiteralProgramRunsWithoutBash(t *testing.T) {
	for _, test := range []struct{ script, envEntry, expected string }{
		{`sleep "1 2" 3 # comment`, "", `["sleep" "1 2" "3"]`},
		{"sleep $PORT", "", "[]"},
		{"A=1 sleep 1", "", "[]"},
		{"sleep 1 >log", "", "[]"},
		{"sleep 1; sleep 2", "", "[]"},
		{"exit 3", "", "[]"},
		{"sleep 1", "BASH_ENV=rc", "[]"},
		{"sleep 1", "BASH_FUNC_sleep%%=() { :; }", "[]"},
	} {
		words := parseProgramWords(test.script, tasks.ExecContext{Env: []string{test.envEntry}})
		if actual := fmt.Sprintf("%q", words); actual != test.expected {
			t.Errorf("case %+v: parseProgramWords = %s, expected %s", test, actual, test.expected)
		}
	}
}
