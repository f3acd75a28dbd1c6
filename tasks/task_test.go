package tasks

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"cortex/tasks/outputlog"
	"cortex/tasks/testseed"
)

func newTestTable() *Table { return NewTable(Options{GracePeriod: time.Minute, DisableWatchdog: true}) }

// A fakeJob has no process. It returns when it receives a status or is killed.
type fakeJob struct {
	status   chan int
	runCount atomic.Int64
}

func startFakeJob(table *Table, spec Spec) (*Task, *fakeJob) {
	f := &fakeJob{status: make(chan int)}
	return table.Start(spec, func(run *Run) (int, error) {
		f.runCount.Add(1)
		select {
		case status := <-f.status:
			return status, nil
		case <-run.Killed():
			return 0, nil
		}
	}), f
}

func waitForState(t *testing.T, task *Task, state State) Info {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	info, isReached := task.WaitUntil(ctx, func(info Info) bool { return info.State == state })
	if !isReached {
		t.Fatalf("the state is %d, expected %d", info.State, state)
	}
	return info
}

func listEventKinds(events []Event) (kinds []EventKind) {
	for _, e := range events {
		if e.Kind != Signalled {
			kinds = append(kinds, e.Kind)
		}
	}
	return kinds
}

func TestTransitionsPublishEventsToEverySubscription(t *testing.T) {
	table := newTestTable()
	readers := []*Subscription{table.Events.Subscribe(), table.Events.Subscribe()}
	task, job := startFakeJob(table, Spec{})
	if info := task.Info(); info.State != Foreground || info.Number != 0 || table.ActiveCount() != 0 {
		t.Errorf("initial Info() = %+v, expected an unnumbered foreground task and ActiveCount 0", info)
	}
	if isDetached, err := task.Detach(); !isDetached || err != nil || task.Info().Number != 1 || table.ActiveCount() != 1 {
		t.Errorf("after Detach: Info() = %+v, error %v, expected detached task 1 and ActiveCount 1", task.Info(), err)
	}
	task.Run().MarkStopped()
	task.Continue()
	job.status <- 3
	if info := waitForState(t, task, Failed); info.Status != 3 || table.ActiveCount() != 0 {
		t.Errorf("after the exit: Info() = %+v, expected status 3 and ActiveCount 0", info)
	}
	if err := <-task.Restart(); err != nil || task.Info().Number != 1 || task.Info().Status != 0 || table.ActiveCount() != 1 {
		t.Errorf("after Restart: Info() = %+v, error %v, expected task 1 with status 0 and ActiveCount 1", task.Info(), err)
	}
	task.Kill()
	if info := waitForState(t, task, Killed); info.Status != statusTerminated || job.runCount.Load() != 2 {
		t.Errorf("after Kill: Info() = %+v with %d runs, expected status %d and 2 runs", info, job.runCount.Load(), statusTerminated)
	}
	expected := []EventKind{Started, Backgrounded, Suspended, Continued, Ended, Restarted, Cancelled, Ended}
	for _, reader := range readers {
		if actual := listEventKinds(reader.Drain()); !slices.Equal(actual, expected) {
			t.Errorf("got %v, expected %v", actual, expected)
		}
	}
}

func TestDetachFailsForAFinishingTask(t *testing.T) {
	task, job := startFakeJob(newTestTable(), Spec{})
	stayedInForeground := task.Run().BeginFinish()
	isDetached, _ := task.Detach()
	job.status <- 0
	if info := waitForState(t, task, Done); !stayedInForeground || isDetached || info.Number != 0 {
		t.Errorf("stayedInForeground=%v, isDetached=%v, info=%+v, expected true, false and an unnumbered task", stayedInForeground, isDetached, info)
	}
}

func TestSecondKillSkipsTheGracePeriod(t *testing.T) {
	gracePeriodExpired := make(chan bool)
	task := newTestTable().Start(Spec{Background: true}, func(run *Run) (int, error) {
		<-run.Killed()
		gracePeriodExpired <- run.Processes.GracePeriod().Err() != nil
		<-run.Processes.Forced()
		return 0, nil
	})
	task.Kill()
	if <-gracePeriodExpired || task.Info().State != Stopping {
		t.Errorf("after one Kill: Info() = %+v, expected state Stopping with the grace period unexpired", task.Info())
	}
	task.Kill()
	if info := waitForState(t, task, Killed); info.Status != statusKilled {
		t.Errorf("after a second Kill: Info() = %+v, expected status %d", info, statusKilled)
	}
}

func TestRandomActionsKeepTheTableConsistent(t *testing.T) {
	table := newTestTable()
	random := testseed.NewRand(t)
	var allTasks []*Task
	for range 3000 {
		if len(allTasks) == 0 || random.IntN(20) == 0 {
			task, _ := startFakeJob(table, Spec{Background: random.IntN(2) == 0})
			allTasks = append(allTasks, task)
		}
		task := allTasks[random.IntN(len(allTasks))]
		number := task.Info().Number
		switch random.IntN(7) {
		case 0:
			_, _ = task.Detach()
		case 1:
			task.Attach()
		case 2:
			task.Run().MarkStopped()
		case 3:
			task.Continue()
		case 4:
			task.Run().BeginFinish()
		case 5:
			task.Kill()
			<-task.Run().Done()
		case 6:
			if err := <-task.Restart(); err != nil {
				t.Fatal(err)
			}
		}
		info := task.Info()
		if number != 0 && info.Number != number || info.Number == 0 && (info.State == Background || info.State == Stopped) {
			t.Fatalf("task %d has Info() = %+v, expected an unchanged number, and a non-zero one if in the background or stopped", number, info)
		}
		if listedCount := len(table.List(IsActive)); table.ActiveCount() != listedCount {
			t.Fatalf("ActiveCount is %d, expected %d", table.ActiveCount(), listedCount)
		}
	}
	table.KillAll()
}

func TestEvictionRemovesTheOldestEndedTasks(t *testing.T) {
	table := newTestTable()
	runningTask, _ := startFakeJob(table, Spec{Background: true})
	defer runningTask.Kill()
	for range maxEndedTasks + 2 {
		<-table.Start(Spec{Background: true}, func(*Run) (int, error) { return 0, nil }).Run().Done()
	}
	table.EvictEndedTasks()
	if remainingTasks := table.List(MatchAll); len(remainingTasks) != maxEndedTasks+1 || remainingTasks[0] != runningTask || remainingTasks[1].Info().Number != 4 {
		t.Errorf("after EvictEndedTasks, %d tasks remain and the oldest ended task has number %d, expected %d including the running task, and number 4", len(remainingTasks), remainingTasks[1].Info().Number, maxEndedTasks+1)
	}
}

func TestEvictionDiscardsTheOldestEndedLogs(t *testing.T) {
	const size = 1 << 20
	t.Setenv("TMPDIR", t.TempDir())
	table := newTestTable()
	table.maxLogBytes = outputlog.DiskUsage() + 2*size
	var logs []*outputlog.Log
	for range 3 {
		task := table.Start(Spec{Background: true}, func(run *Run) (int, error) {
			_, err := run.Task.Log.Write(make([]byte, size))
			return 0, err
		})
		<-task.Run().Done()
		logs = append(logs, task.Log)
		defer task.Log.Discard()
	}
	table.EvictEndedTasks()
	for i, l := range logs {
		if retainedOutput, _ := l.Tail(0, size); (len(retainedOutput) == size) != (i > 0) {
			t.Errorf("log %d has %d bytes after EvictEndedTasks, expected every log but log 0 to retain %d bytes", i, len(retainedOutput), size)
		}
	}
}

func TestCtrlZStopsATaskBeforeAndBetweenItsCommands(t *testing.T) {
	if testing.Short() {
		t.Skip("runs subprocesses for 600 ms")
	}
	var commandCount atomic.Int64
	suspendRequested := make(chan struct{})
	task := newTestTable().Start(Spec{}, func(run *Run) (int, error) {
		<-suspendRequested
		finish := run.Commands.SuperviseProcesses()
		defer finish()
		for run.Context().Err() == nil {
			if _, err := run.Commands.ExecCommand(Command{Args: []string{"true"}, Stdout: io.Discard, Stderr: io.Discard}); err != nil {
				return 1, err
			}
			commandCount.Add(1)
		}
		return 0, nil
	})
	task.Run().Keyboard.Suspend()
	close(suspendRequested)
	for range 10 {
		waitForState(t, task, Stopped)
		previousCount := commandCount.Load()
		time.Sleep(30 * time.Millisecond)
		if commandCount.Load() > previousCount+1 { // one command may have exited concurrently with the stop
			t.Fatal("commands ran while the task was stopped")
		}
		task.Attach()
		time.Sleep(30 * time.Millisecond)
		task.Run().Keyboard.Suspend()
	}
	task.Kill()
	waitForState(t, task, Killed)
}
