package proc

import (
	"cmp"
	"context"
	"slices"
	"syscall"
	"time"

	"cortex/tasks/chanutil"
)

// Terminate sends SIGTERM to the processes of selectors that filter accepts, and SIGKILL once
// gracePeriodCtx is done. It returns the survivors: daemons, processes that filter rejects, and
// those that cortex may not signal. It iterates, so a process that a SIGTERM trap starts for
// cleanup is signalled only after the targets of the previous iteration have exited.
func Terminate(gracePeriodCtx context.Context, selectors []Selector, filter Filter) (survivors []Process) {
	originalSelectors := selectors
	selectors = slices.Clone(selectors)
	isUnkillable := map[ID]bool{}
	hasWaitedForExec := false
	for {
		table := ReadTable()
		targets := slices.DeleteFunc(filterLiveProcesses(table.Select(selectors, filter)), func(p Process) bool { return isUnkillable[p.ID] })
		if len(targets) == 0 {
			return filterLiveProcesses(append(table.SelectMembers(selectors), table.findDaemons(originalSelectors)...))
		}
		if !hasWaitedForExec && slices.ContainsFunc(targets, Process.IsStarting) {
			hasWaitedForExec = true
			time.Sleep(10 * time.Millisecond) // a process before its exec may still ignore SIGTERM, as its shell does
			continue
		}
		selectors = append(selectors, selectChildren(targets)...)
		for _, p := range table.terminateTargets(gracePeriodCtx, targets, originalSelectors) {
			isUnkillable[p.ID] = true
		}
	}
}

// selectChildren returns a selector for each target whose parent is also a target, so that it
// is still found after that parent has exited.
func selectChildren(targets []Process) (selectors []Selector) {
	isTarget := map[int]bool{}
	for _, p := range targets {
		isTarget[p.Pid] = true
	}
	for _, p := range targets {
		if isTarget[p.Parent] {
			selectors = append(selectors, Selector{Leader: p.ID, IncludesNohup: true})
		}
	}
	return selectors
}

// terminateTargets signals targets, with the StopSignal of any of selectors that matches, and waits
// for them to exit. It returns those that cannot be terminated.
func (t *Table) terminateTargets(gracePeriodCtx context.Context, targets []Process, selectors []Selector) (survivors []Process) {
	sig := syscall.SIGTERM
	deadline := gracePeriodCtx.Done()
	if gracePeriodCtx.Err() != nil {
		sig = syscall.SIGKILL
		deadline = chanutil.CloseAfter(5 * time.Second)
	}
	stopSignals := map[ID]syscall.Signal{}
	for _, s := range selectors {
		if s.StopSignal != 0 && sig != syscall.SIGKILL {
			for _, p := range t.SelectMembers([]Selector{s}) {
				stopSignals[p.ID] = s.StopSignal
			}
		}
	}
	targetsBySignal := map[syscall.Signal][]Process{}
	for _, p := range targets {
		targetSignal := cmp.Or(stopSignals[p.ID], sig)
		targetsBySignal[targetSignal] = append(targetsBySignal[targetSignal], p)
	}
	for targetSignal, processes := range targetsBySignal {
		survivors = append(survivors, t.signalProcesses(processes, targetSignal)...)
	}
	t.signalProcesses(targets, syscall.SIGCONT)
	waitForExit(deadline, targets)
	if sig == syscall.SIGKILL && chanutil.IsClosed(deadline) {
		return targets // in uninterruptible sleep, as on an unreachable mount
	}
	return survivors
}

// FindTerminalDependents returns the processes of selector that a hang-up would terminate.
func FindTerminalDependents(selector Selector) []Process {
	return filterLiveProcesses(ReadTable().Select([]Selector{selector}, DependsOnTerminal))
}

// FilterRoots returns the processes whose parent is not in processes.
func FilterRoots(processes []Process) []Process {
	isListed := map[int]bool{}
	for _, p := range processes {
		isListed[p.Pid] = true
	}
	return slices.DeleteFunc(slices.Clone(processes), func(p Process) bool { return isListed[p.Parent] })
}

// filterLiveProcesses rereads each of processes, and returns those that are still running.
func filterLiveProcesses(processes []Process) (liveProcesses []Process) {
	for _, p := range processes {
		if currentProcess, isRunning := p.Inspect(); isRunning {
			liveProcesses = append(liveProcesses, currentProcess)
		}
	}
	return liveProcesses
}

func waitForExit(deadline <-chan struct{}, targets []Process) {
	interval := time.Millisecond
	for _, p := range targets {
		for p.IsAlive() && p.Signal(0) == nil {
			if chanutil.IsClosed(deadline) {
				return
			}
			sleepUntilExit(p.ID, interval)
			interval = min(2*interval, 50*time.Millisecond)
		}
	}
}
