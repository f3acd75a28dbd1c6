package tasks

import (
	"slices"
	"time"

	"cortex/tasks/proc"
)

// Usage is the resource consumption of all of a task's processes.
type Usage struct {
	CPU    int    // in percent of one core
	Memory uint64 // resident bytes
	Ports  []int
	Pid    int // the pid of the task's first process
}

// A cpuSample is the total CPU time of a run at one instant.
type cpuSample struct {
	time    time.Time
	total   time.Duration
	percent int // the average since the previous sample
}

// MeasureUsage blocks for window, and returns the usage of the active tasks in taskList. If
// window is 0, CPU is the average since the previous measurement or the task's start.
func MeasureUsage(taskList []*Task, window time.Duration) map[*Task]Usage {
	taskList = slices.DeleteFunc(slices.Clone(taskList), func(t *Task) bool { return t.Info().State.HasEnded() })
	if len(taskList) == 0 {
		return nil
	}
	usages := map[*Task]Usage{}
	sampleTasks := func(table *proc.Table, now time.Time) {
		for _, t := range taskList {
			run := t.Run()
			members := table.SelectWorkers(run.ListSelectors())
			total := proc.SumUsage(members)
			usage := usages[t]
			usage.CPU = run.Processes.sampleCPU(total.CPU, now)
			usage.Memory = total.Memory
			if len(members) > 0 {
				usage.Pid = members[0].Pid
			}
			usages[t] = usage
		}
	}
	start := time.Now()
	table := proc.ReadTable()
	listeners := proc.FindListeners()
	for _, t := range taskList {
		usages[t] = Usage{Ports: listPortsWithChildren(t.Run(), listeners, table)}
	}
	sampleTasks(table, start)
	if window > 0 {
		time.Sleep(window - time.Since(start))
		end := time.Now()
		sampleTasks(proc.ReadTable(), end)
	}
	return usages
}

// sampleCPU records the total CPU time at now, and returns the recent average.
func (p *ProcessSet) sampleCPU(total time.Duration, now time.Time) (percent int) {
	const minInterval = 90 * time.Millisecond // the kernel's resolution is 10 ms
	p.mu.Lock()
	defer p.mu.Unlock()
	if elapsed := now.Sub(p.sample.time); elapsed >= minInterval {
		p.sample = cpuSample{time: now, total: total, percent: int(100 * max(total-p.sample.total, 0) / elapsed)}
	}
	return p.sample.percent
}
