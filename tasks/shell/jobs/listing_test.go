package jobs

import (
	"slices"
	"syscall"
	"testing"

	"cortex/tasks/shell/worker"
)

func TestParseListing(t *testing.T) {
	listing := worker.JobListing{Running: "100\n400\n", Stopped: "200\n", Text: "" +
		"[4]    400 Läuft                  for i in 1;\ndo\n    sleep 5;\ndone &\n" +
		"[1]-   100 Running                 sleep 5\n" +
		"       101                       | cat &  (wd: /tmp)\n" +
		"[2]+   200 Stopped (signal)        vim\n" +
		"[3]    300 Done                    true\n"}
	expected := []Entry{
		{Number: 1, Group: 100, Pid: 101, Command: "sleep 5 | cat"},
		{Number: 2, Group: 200, Pid: 200, Command: "vim", Stopped: true, StopStatus: 128 + int(syscall.SIGSTOP)},
		{Number: 4, Group: 400, Pid: 400, Command: "for i in 1; do sleep 5; done"},
	}
	if actual := ParseListing(listing); !slices.Equal(actual, expected) {
		t.Errorf("ParseListing = %+v, expected %+v", actual, expected)
	}
}

func TestFindSignalMessage(t *testing.T) {
	listing := worker.JobListing{Text: "[1]+ 100 Segmentation fault (core dumped)  ./crash\n"}
	for status, expected := range map[int]string{139: "Segmentation fault (core dumped)", 137: "", 130: "", 0: ""} {
		if actual := FindSignalMessage(listing, status); actual != expected {
			t.Errorf("FindSignalMessage for status %d = %q, expected %q", status, actual, expected)
		}
	}
}
