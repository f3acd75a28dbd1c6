package proc

import (
	"os"
	"syscall"
	"testing"
)

func TestInternalProcessIsMarkedUntilItExits(t *testing.T) {
	startInternalProcess := func() *Child {
		child, err := Start(Command{Args: []string{"sleep", "100"}, Env: os.Environ()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = child.Signal(syscall.SIGKILL) })
		MarkInternal(child.ID)
		return child
	}
	firstChild := startInternalProcess()
	startInternalProcess()
	if members := ReadTable().SelectMembers([]Selector{{Leader: firstChild.ID}}); len(members) > 0 {
		t.Errorf("SelectMembers = %v, expected no internal process", members)
	}
	_ = firstChild.Signal(syscall.SIGKILL)
	<-firstChild.Exited
	startInternalProcess()
	if _, isMarked := internalProcesses.Load(firstChild.ID); isMarked {
		t.Errorf("process %d is still marked after its exit, expected MarkInternal to delete its mark", firstChild.Pid)
	}
}
