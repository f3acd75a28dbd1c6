package worker

import (
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/shell/channel"
)

// newFakeWorker returns a worker without a bash whose latest request has ID 7.
func newFakeWorker() *Worker {
	process := &proc.Child{}
	records := make(chan channel.Record, 2)
	return &Worker{Process: process, conn: connection{process: process, channel: &channel.Channel{Records: records}, requestID: 7}}
}

// parseRecord splits text at spaces into a kind and its fields.
func parseRecord(text string) channel.Record {
	words := strings.Split(text, " ")
	return channel.Record{Kind: words[0], Fields: words[1:]}
}

func TestHandleRecord(t *testing.T) {
	for name, test := range map[string]struct {
		records  []string
		expected Report
	}{
		"finished with a job": {
			[]string{"started 7", "jobs 7 12  text", "report 7 1 last finished /dir /venv 12  0 1"},
			Report{
				Result: Result{1, "last", []string{"0", "1"}}, Dir: "/dir", VirtualEnv: "/venv",
				LastBackgroundPid: 12, Jobs: JobListing{Running: "12", Text: "text"},
			},
		},
		"aborted after a stale report": {
			[]string{"started 7", "report 6 0  finished /   ", "report 7 130  aborted-with-hooks /   1"},
			Report{Outcome: Aborted, Result: Result{130, "", []string{}}, Dir: "/", RanHooks: true, HooksReadOnly: true},
		},
		"exiting": {[]string{"started 7", "exit 7 3 ehi"}, Report{Outcome: Exiting, Result: Result{Status: 3}, ErrExit: true}},
	} {
		e := execution{worker: newFakeWorker(), report: Report{Outcome: NotStarted}}
		for i, text := range test.records {
			if complete := e.handleRecord(parseRecord(text)); complete != (i == len(test.records)-1) {
				t.Errorf("%s: handleRecord returned %v for %q, expected true only for the last record", name, complete, text)
			}
		}
		if !reflect.DeepEqual(e.report, test.expected) {
			t.Errorf("%s: report = %+v, expected %+v", name, e.report, test.expected)
		}
	}
}

func TestDispatchCall(t *testing.T) {
	var call BuiltinCall
	newFakeWorker().conn.dispatchCall(parseRecord("call 1.1 kill %1 12 13 text"), func(c BuiltinCall) { call = c })
	if !slices.Equal(call.Args, []string{"kill", "%1"}) || call.Listing != (JobListing{"12", "13", "text"}) {
		t.Errorf("dispatchCall passed %+v, expected Args [kill %%1] and Listing {12 13 text}", call)
	}
}

func TestWaitForResponseLimitsResends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer proc.CloseFiles(reader)
		conn := newFakeWorker().conn
		conn.stdin = writer
		conn.channel.Records <- parseRecord("report 6")
		if _, ok := conn.waitForResponse("report", chanutil.CloseAfter(time.Minute), "x"); ok {
			t.Error("waitForResponse returned ok = true for the response to an earlier request, expected false")
		}
		proc.CloseFiles(writer)
		if sentBytes, _ := io.ReadAll(reader); len(sentBytes) != maxResends-1 {
			t.Errorf("resent %d times, expected %d", len(sentBytes), maxResends-1)
		}
	})
}

func TestFormatPipeStatusCommand(t *testing.T) {
	for expected, result := range map[string]Result{
		"0 2 0\n": {Status: 0, PipeStatus: []string{"2", "0"}},
		"3 0 3\n": {Status: 3, PipeStatus: []string{"0", "3"}},
	} {
		script := result.FormatPipeStatusCommand() + `echo $? "${PIPESTATUS[@]}"`
		if output, err := exec.Command("bash", "-ec", script).Output(); string(output) != expected {
			t.Errorf("%s printed %q (%v), expected %q", script, output, err, expected)
		}
	}
}

func TestParseShellCommand(t *testing.T) {
	for commandLine, expected := range map[string][2]bool{
		"/bin/bash -i":   {true, false},
		"-bash":          {true, true},
		"cortex --login": {true, true},
		"bash script":    {},
		"zsh":            {},
		"":               {},
	} {
		if isShell, login := ParseShellCommand(commandLine); [2]bool{isShell, login} != expected {
			t.Errorf("ParseShellCommand(%q) = %v, %v, expected %v", commandLine, isShell, login, expected)
		}
	}
}
