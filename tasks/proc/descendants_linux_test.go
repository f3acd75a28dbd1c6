//go:build !portable

package proc

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
)

// startScript runs script with sh until it prints a line. Its processes must exit at EOF on descriptor 3.
func startScript(t *testing.T, script string) (shell *Child, line string) {
	local, remote, err := OpenSocketPair()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { CloseFiles(local) })
	shell, err = Start(Command{Args: []string{"sh", "-c", script}, Env: os.Environ(), Files: map[int]*os.File{1: remote, 3: remote}})
	CloseFiles(remote)
	if err != nil {
		t.Fatal(err)
	}
	line, _ = bufio.NewReader(local).ReadString('\n')
	return shell, line
}

func TestTableHasOrphansButNoUnrelatedProcess(t *testing.T) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skip(err)
	}
	shell, line := startScript(t, "read x <&3 & echo $!")
	<-shell.Exited
	table := ReadTable()
	if members := table.SelectMembers([]Selector{{Leader: shell.ID}}); len(members) != 1 || fmt.Sprintln(members[0].Pid) != line {
		t.Errorf("got %v, expected the orphan %s", members, line)
	}
	if parent, isListed := table.byPid[os.Getppid()]; isListed {
		t.Errorf("the table has %v, which is not a descendant", parent)
	}
}

func TestTableHasProcessesThatAreReparentedDuringTheRead(t *testing.T) {
	const shellCount = 20
	var shells []*Child
	var selectors []Selector
	for range shellCount {
		shell, _ := startScript(t, "read x <&3 & echo; wait")
		shells = append(shells, shell)
		selectors = append(selectors, Selector{Leader: shell.ID})
	}
	for _, shell := range shells {
		_ = shell.Signal(syscall.SIGKILL)
		orphans := slices.DeleteFunc(ReadTable().SelectMembers(selectors), func(p Process) bool { return p.Pid == p.Session })
		if len(orphans) != shellCount {
			t.Fatalf("got %d subshells, expected %d", len(orphans), shellCount)
		}
	}
}

func TestTableHasAllOfALongListOfChildren(t *testing.T) {
	shell, _ := startScript(t, "i=0; while [ $((i += 1)) -le 600 ]; do read x <&3 & done; echo; wait")
	if count := len(ReadTable().byParent[shell.Pid]); count != 600 {
		t.Errorf("got %d children, expected 600", count)
	}
}
