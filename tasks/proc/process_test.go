package proc

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"cortex/tasks/chanutil"
)

func TestStartOrderHandlesPidWraparound(t *testing.T) {
	for _, pair := range [][2]ID{
		{{500, 7}, {501, 7}},
		{{501, 7}, {500, 8}},
		{{32767, 7}, {300, 7}},
		{{99998, 7}, {100, 7}},
		{{}, {20000, 1}},
	} {
		earlierID := pair[0]
		laterID := pair[1]
		if !laterID.startedAfter(earlierID) || earlierID.startedAfter(laterID) || laterID.startedAfter(laterID) {
			t.Errorf("expected %v to be ordered before %v", earlierID, laterID)
		}
	}
}

// startSleep starts a session leader that is not reaped until the test ends.
func startSleep(t *testing.T) Process {
	cmd := exec.Command("sleep", "100")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	p, _ := Lookup(cmd.Process.Pid)
	return p
}

func TestNowIsOrderedBetweenTwoProcessStarts(t *testing.T) {
	for range 20 {
		earlierProcess := startSleep(t)
		now := Now()
		laterProcess := startSleep(t)
		if earlierProcess.startedAfter(now) || !laterProcess.startedAfter(now) {
			t.Fatalf("%v is not between %v and %v", now, earlierProcess.ID, laterProcess.ID)
		}
	}
}

func TestTerminalDependentsExcludeZombies(t *testing.T) {
	p := startSleep(t)
	selector := Selector{Leader: p.ID}
	if actual := FindTerminalDependents(selector); len(actual) != 1 {
		t.Fatalf("got %v, expected the sleep process", actual)
	}
	if err := p.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(30 * time.Second); len(FindTerminalDependents(selector)) > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("FindTerminalDependents still returns the zombie")
		}
	}
}

func TestChildInheritsNoConcurrentlyCreatedSocket(t *testing.T) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for !chanutil.IsClosed(done) {
			local, remote, _ := OpenSocketPair()
			CloseFiles(local, remote)
		}
	}()
	files := map[int]*os.File{19: nil}
	expected := listDescriptors(files)
	for range 20_000 {
		if actual := listDescriptors(files); !slices.Equal(actual, expected) {
			t.Fatalf("got %v, expected %v", actual, expected)
		}
	}
}
