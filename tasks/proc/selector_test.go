package proc

import (
	"slices"
	"testing"
)

// These tests only select processes. They send no signals.

func newProcess(pid, parent, group, session int, startTime int64) Process {
	return Process{ID: ID{pid, startTime}, Parent: parent, Group: group, Session: session}
}

// These pids exceed the maximum pid, so that no process has a marker.
const (
	workerPid = 1<<23 + 10*iota
	earlierJobPid
	jobPid
	orphanPid
	daemonPid
	unrelatedPid
)

var sampleProcesses = []Process{
	newProcess(1, 0, 0, 0, 0), newProcess(2, 0, 0, 0, 0), newProcess(3, 1, 0, 0, 500),
	newProcess(workerPid, 1, workerPid, workerPid, 100),
	newProcess(earlierJobPid, 1, earlierJobPid, workerPid, 150),
	newProcess(earlierJobPid+1, earlierJobPid, earlierJobPid, workerPid, 300),
	newProcess(earlierJobPid+2, 1, earlierJobPid, workerPid, 300),
	newProcess(jobPid, workerPid, jobPid, workerPid, 200),
	newProcess(orphanPid, 1, orphanPid, workerPid, 210),
	newProcess(daemonPid, jobPid, daemonPid, daemonPid, 220),
	newProcess(unrelatedPid, 1, unrelatedPid, unrelatedPid, 230),
}

func TestSelectMembers(t *testing.T) {
	leader := ID{workerPid, 100}
	since := ID{jobPid - 1, 200}
	for name, test := range map[string]struct {
		selector Selector
		expected []int
	}{
		"empty selector excludes session 0":   {Selector{}, nil},
		"init cannot be a leader":             {Selector{Leader: ID{Pid: 1}}, nil},
		"group requires a leader":             {Selector{Group: jobPid}, nil},
		"reused pid":                          {Selector{Leader: ID{unrelatedPid, 5}}, nil},
		"no member predates its leader":       {Selector{Leader: ID{unrelatedPid, 230}, Group: earlierJobPid}, []int{earlierJobPid + 1, earlierJobPid + 2, unrelatedPid}},
		"Since bounds start times":            {Selector{Leader: leader, Kind: SelectChildren, Since: since}, []int{jobPid, orphanPid, daemonPid}},
		"Until bounds start times":            {Selector{Leader: leader, Kind: SelectChildren, Since: ID{earlierJobPid - 1, 150}, Until: since}, []int{earlierJobPid, earlierJobPid + 1, earlierJobPid + 2}},
		"excluded groups":                     {Selector{Leader: leader, Kind: SelectChildren, Since: since, ExcludedGroups: []int{jobPid}}, []int{orphanPid}},
		"a job has its group and descendants": {Selector{Leader: leader, Kind: SelectChildren, Group: jobPid}, []int{jobPid, daemonPid}},
		"a session may have been reused":      {Selector{Leader: ID{workerPid, 90}, Until: ID{workerPid, 95}, Marker: "1.1"}, nil},
		"leader only":                         {Selector{Leader: leader, Kind: SelectLeader}, []int{workerPid}},
	} {
		var actual []int
		for _, p := range newTable(sampleProcesses).SelectMembers([]Selector{test.selector}) {
			actual = append(actual, p.Pid)
		}
		slices.Sort(actual)
		if !slices.Equal(actual, test.expected) {
			t.Errorf("%s: got %v, expected %v", name, actual, test.expected)
		}
	}
}

func TestDependsOnTerminalExcludesOtherSessions(t *testing.T) {
	actual := newTable(sampleProcesses).Select([]Selector{{Leader: ID{workerPid, 100}, Kind: SelectChildren, Group: jobPid}}, DependsOnTerminal)
	if len(actual) != 1 || actual[0].Pid != jobPid {
		t.Errorf("got %v, expected only the job", actual)
	}
}

func TestEmptySelectorMatchesNoRealProcess(t *testing.T) {
	if actual := ReadTable().SelectMembers([]Selector{{}}); len(actual) > 0 {
		t.Errorf("SelectMembers with an empty selector = %v, expected no process", actual)
	}
}
