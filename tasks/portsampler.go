package tasks

import (
	"maps"
	"slices"
	"time"

	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
)

// The bounds of the interval between two samples, which grows with the time since a task last started.
const (
	minPortInterval = 50 * time.Millisecond
	maxPortInterval = 10 * time.Second
)

// A PortSampler keeps Info.Ports of the active tasks current. It samples most often after a task has started
// or printed, and inspects a run's processes only once for each set of listening sockets.
type PortSampler struct {
	table         *Table
	outputSignals chan struct{}
	totalLogSize  int64 // at the last call of PollOutput

	listeners   proc.Listeners
	sampledRuns map[*Run]bool // the runs whose processes have been matched against listeners
	nextAllowed time.Time     // rate-limits output-triggered samples where sampling is slow, as on macOS
}

// StartPortSampler starts a goroutine that samples the ports of table's tasks.
func StartPortSampler(table *Table) *PortSampler {
	s := &PortSampler{table: table, outputSignals: make(chan struct{}, 1)}
	go s.serveEvents(table.Events.Subscribe())
	return s
}

// PollOutput requests a sample if a task has printed since the last call. Only one goroutine may call it.
func (s *PortSampler) PollOutput() {
	var totalLogSize int64
	for _, task := range s.table.ListLiveTasks() {
		totalLogSize += task.Log.Size()
	}
	if totalLogSize != s.totalLogSize {
		s.totalLogSize = totalLogSize
		chanutil.TrySend(s.outputSignals, struct{}{})
	}
}

func (s *PortSampler) serveEvents(events *Subscription) {
	var timer <-chan time.Time // nil while no task is active
	var lastStart time.Time
	isStart := func(event Event) bool {
		return event.Info.State == Background && event.Kind != Waiting || event.Kind == Suspended
	}
	for {
		select {
		case <-events.Ready():
			isRecent := timer != nil && time.Since(lastStart) < 2*minPortInterval // a series of starts must not postpone the sample
			if slices.ContainsFunc(events.Drain(), isStart) && !isRecent {
				lastStart = time.Now()
				timer = time.After(minPortInterval)
			}
		case <-s.outputSignals:
			if time.Now().After(s.nextAllowed) {
				s.updatePorts()
			}
		case <-timer:
			timer = nil
			if s.table.ActiveCount() > 0 {
				s.updatePorts()
				timer = time.After(min(max(minPortInterval, time.Since(lastStart)/2), maxPortInterval))
			}
		}
	}
}

// updatePorts samples the listening sockets once, and updates Info.Ports of the active tasks.
func (s *PortSampler) updatePorts() {
	start := time.Now()
	listeners := proc.FindListeners()
	s.nextAllowed = start.Add(100 * time.Since(start))
	if !maps.Equal(listeners, s.listeners) {
		s.listeners = listeners
		s.sampledRuns = map[*Run]bool{}
	} else if len(listeners) == 0 {
		return
	}
	var processTable *proc.Table
	for _, task := range s.table.ListWithChildren(IsActive) {
		run := task.Run()
		if s.sampledRuns[run] {
			continue
		}
		if processTable == nil {
			processTable = proc.ReadTable()
		}
		s.sampledRuns[run] = true
		storePorts(run, run.listPorts(listeners, processTable))
	}
	maps.DeleteFunc(s.sampledRuns, func(run *Run, _ bool) bool { return chanutil.IsClosed(run.Done()) })
}

// storePorts sets Info.Ports of run's task, unless that has been restarted, and publishes any change.
func storePorts(run *Run, ports []int) {
	run.Task.Update(func(info *Info) {
		if run.Task.run == run && !slices.Equal(ports, info.Ports) {
			info.Ports = ports
			run.Table.Events.Publish(Event{Kind: Changed})
		}
	})
}
