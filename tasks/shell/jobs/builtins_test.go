package jobs

import (
	"maps"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"cortex/tasks"
	"cortex/tasks/shell/worker"
)

// A fixture has three jobs, of which the second is stopped, and a foreground line that calls
// builtins. The pids exceed the kernel's limit, so they match no process.
type fixture struct {
	builtins Builtins
	tasks    []*tasks.Task
	parents  []*fakeParent
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{}
	table := newTestTable()
	for i, command := range []string{"npm start", "vim notes", "npm test"} {
		task, parent := startFakeJob(t, table, Entry{Pid: 9000001 + i, Command: command})
		f.tasks = append(f.tasks, task)
		f.parents = append(f.parents, parent)
	}
	f.parents[1].statuses <- Status{Kind: Stopped}
	line := table.Start(tasks.Spec{Mode: tasks.Shell, Text: "line"}, func(*tasks.Run) (int, error) {
		<-t.Context().Done()
		return 0, nil
	})
	f.builtins = Builtins{Run: line.Run(), LineDone: t.Context().Done(), DisownedGroups: map[int]bool{}}
	synctest.Wait()
	return f
}

// callBuiltin returns a channel that has the reply to command, unless the builtin is blocked.
func (f *fixture) callBuiltin(command string, listing worker.JobListing) <-chan string {
	replies := make(chan string, 1)
	f.builtins.HandleCall(worker.BuiltinCall{
		Args: strings.Fields(command), Listing: listing, Reply: func(commands string) { replies <- commands },
	})
	synctest.Wait()
	return replies
}

func TestResolveSpec(t *testing.T) {
	localJobs := []Entry{{Number: 1, Group: 9000009, Pid: 9000009, Command: "vim other"}}
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		for _, test := range []struct {
			builtin, spec      string
			localJobs          []Entry
			expectedNumber     int
			expectedNativeSpec string
		}{
			{"kill", "%1", nil, 1, ""},
			{"fg", "3", nil, 3, ""},
			{"kill", "3", nil, 0, "3"},
			{"kill", "9000003", nil, 3, "9000003"},
			{"fg", "%0", nil, 0, ""},
			{"fg", "%4", localJobs, 0, "%1"},
			{"fg", "%%", nil, 2, ""},
			{"fg", "%-", nil, 3, ""},
			{"fg", "%+", localJobs, 0, "%+"},
			{"fg", "%-", localJobs, 2, ""},
			{"fg", "%vim", nil, 2, "%vim"},
			{"fg", "%vim", localJobs, 0, ""},
			{"fg", "%npm", nil, 0, ""},
			{"fg", "%?test", nil, 3, "%?test"},
			{"fg", "%test", nil, 0, "%test"},
		} {
			task, nativeSpec := jobTable{Builtins: &f.builtins, localJobs: test.localJobs}.resolveSpec(test.builtin, test.spec)
			number := 0
			if task != nil {
				number = task.Info().Number
			}
			if number != test.expectedNumber || nativeSpec != test.expectedNativeSpec {
				t.Errorf("%+v: resolved to task %d, native spec %q, expected %d and %q", test, number, nativeSpec, test.expectedNumber, test.expectedNativeSpec)
			}
		}
	})
}

func TestBuiltinReplies(t *testing.T) {
	for command, expected := range map[string]string{
		"jobs": "builtin echo $'[1]   Running                 npm start &'\n" +
			"builtin echo $'[2]+  Stopped                 vim notes'\n" +
			"builtin echo $'[3]-  Running                 npm test &'\n:",
		"jobs -sp":        ":\nbuiltin echo 9000002\n:\n:",
		"jobs -x echo %3": "builtin jobs -x echo 9000003",
		"kill -l":         worker.RunNativeBuiltin,
		"kill 9000001":    worker.RunNativeBuiltin,
		"bg %npm":         "bash: bg: %npm: no such job",
		"wait %2":         formatStatus(tasks.StatusStopped),
	} {
		synctest.Test(t, func(t *testing.T) {
			if actual := <-newFixture(t).callBuiltin(command, worker.JobListing{}); !strings.Contains(actual, expected) {
				t.Errorf("reply to %q = %q, expected it to contain %q", command, actual, expected)
			}
		})
	}
}

func TestBuiltinsChangeTaskState(t *testing.T) {
	for command, expected := range map[string]tasks.State{
		"bg": tasks.Background, "kill -CONT %2": tasks.Background, "kill %vim": tasks.Background, "kill %1": tasks.Stopped,
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			f.callBuiltin(command, worker.JobListing{})
			if actual := f.tasks[1].Info().State; actual != expected {
				t.Errorf("state of task 2 after %q = %v, expected %v", command, actual, expected)
			}
		})
	}
}

func TestWaitForNextJobReturnsFirstStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		replies := f.callBuiltin("wait -n -p pid", worker.JobListing{})
		if len(replies) > 0 {
			t.Fatalf("wait replied %q before any job had exited", <-replies)
		}
		f.parents[2].statuses <- Status{Kind: Exited, ExitCode: 7}
		expected := "builtin printf -v $'pid' 9000003; " + formatStatus(7)
		if actual := <-replies; actual != expected {
			t.Errorf("reply = %q, expected %q", actual, expected)
		}
	})
}

func TestDisownRecordsLocalJobs(t *testing.T) {
	listing := worker.JobListing{Running: "9000008 9000009", Text: "[1]- 9000008 Running  a &\n[2]+ 9000009 Running  b &\n"}
	for command, expected := range map[string]map[int]bool{
		"disown": {9000009: true}, "disown -h %4": {9000008: false}, "disown 9000008": {9000008: true}, "disown %9": {},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			f.callBuiltin(command, listing)
			if actual := f.builtins.DisownedGroups; !maps.Equal(actual, expected) {
				t.Errorf("DisownedGroups after %q = %v, expected %v", command, actual, expected)
			}
		})
	}
}

func TestParseKillArguments(t *testing.T) {
	for args, expected := range map[string]syscall.Signal{
		"-- -5": syscall.SIGTERM, "-9 -5": syscall.SIGKILL, "-s hup -5": syscall.SIGHUP, "-sINT -5": syscall.SIGINT,
		"-n9 -- -5": syscall.SIGKILL, "-stop -5": syscall.SIGSTOP, "-SIGUSR1 -5": syscall.SIGUSR1, "-l -5": 0,
	} {
		options, operands := splitOptions("kill", strings.Fields(args))
		signal, isValid := parseSignal(options)
		if signal != expected || isValid != (expected != 0) || strings.Join(operands, " ") != "-5" {
			t.Errorf("kill %s: signal %d (valid: %v), operands %q; expected %d, -5", args, signal, isValid, operands, expected)
		}
	}
}
