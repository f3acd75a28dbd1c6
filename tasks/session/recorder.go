package session

import (
	"time"

	"cortex/tasks"
	"cortex/tasks/journal"
)

const (
	pollInterval        = time.Second          // between checks for tasks that wait for input
	pollIntervalPerTask = 5 * time.Millisecond // applies instead with hundreds of tasks, to bound idle CPU usage
)

// A recorder writes task events to the journal, and polls the table while it has active tasks.
type recorder struct {
	table         *tasks.Table
	events        *tasks.Subscription
	portSampler   *tasks.PortSampler
	flushRequests chan chan struct{}
}

func startRecorder(table *tasks.Table) *recorder {
	r := &recorder{table: table, events: table.Events.Subscribe(), portSampler: tasks.StartPortSampler(table), flushRequests: make(chan chan struct{})}
	go r.serveEvents()
	return r
}

func (r *recorder) serveEvents() {
	var pollTimer <-chan time.Time
	for {
		if pollTimer == nil && r.table.ActiveCount() > 0 {
			pollTimer = time.After(max(pollInterval, time.Duration(r.table.ActiveCount())*pollIntervalPerTask))
		}
		select {
		case <-r.events.Ready():
			r.recordEvents()
		case flushed := <-r.flushRequests:
			r.recordEvents()
			close(flushed)
		case <-pollTimer:
			pollTimer = nil
			r.table.PollWaitingTasks()
			r.portSampler.PollOutput()
			r.table.EvictEndedTasks()
		}
	}
}

// flushEvents waits until the events published so far have been recorded.
func (r *recorder) flushEvents() {
	flushed := make(chan struct{})
	r.flushRequests <- flushed
	<-flushed
}

func (r *recorder) recordEvents() {
	for _, event := range r.events.Drain() {
		if event.Task == nil || event.Task.Spec.Kind.IsInternal() {
			continue
		}
		spec := event.Task.Spec
		record := journal.Record{Mode: spec.Mode, Dir: spec.Dir, Text: spec.Text, Task: event.Task.ID, Number: event.Info.Number}
		switch event.Kind {
		case tasks.Started, tasks.Adopted, tasks.Restarted:
			record.Event = journal.EventStart
		case tasks.Cancelled:
			record.Event = journal.EventCancel
		case tasks.Ended:
			record.Event = journal.EventEnd
			record.State = event.Info.State.String()
			record.Status = &event.Info.Status
			record.Seconds = event.Info.Elapsed.Round(time.Millisecond).Seconds()
			r.table.EvictEndedTasks()
		default:
			continue
		}
		spec.Entry.AddTaskRecord(record)
	}
}
