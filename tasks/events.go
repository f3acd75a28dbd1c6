package tasks

import (
	"fmt"
	"slices"
	"sync"

	"cortex/tasks/chanutil"
)

// EventKind identifies the type of an Event.
type EventKind string

// Events of a task's life cycle. Each has Task, Info and PreviousState.
const (
	Started      EventKind = "started"
	Adopted      EventKind = "adopted"
	Restarted    EventKind = "restarted"
	Backgrounded EventKind = "backgrounded"
	Suspended    EventKind = "stopped"
	Continued    EventKind = "continued"
	Waiting      EventKind = "waiting for input"
	Signalled    EventKind = "signalled" // Text names the signal
	Cancelled    EventKind = "cancelled" // by Ctrl-C or a kill
	Ended        EventKind = "ended"
)

// Notifications and requests from a mode or a command to the front end.
const (
	Changed         EventKind = "changed" // the prompt must be redrawn
	Notice          EventKind = "notice"  // Text is for the user
	AttachRequested EventKind = "attach"  // bring Task to the foreground
	ExitRequested   EventKind = "exit"    // exit with Info.Status
)

// An Event is a change of a task, or a message to the front end.
type Event struct {
	Kind          EventKind
	Task          *Task
	Info          Info
	PreviousState State
	Text          string
	// Detached, if not nil, is closed when the task of AttachRequested leaves the foreground.
	Detached chan struct{}
}

// Events broadcasts each event to every subscription, in order.
type Events struct {
	mu            sync.Mutex
	subscriptions []*Subscription
}

// A Subscription queues events for one reader.
type Subscription struct {
	events *Events
	ready  chan struct{}
	queue  []Event // guarded by events.mu
}

// Publish queues event for every subscription, without blocking.
func (e *Events) Publish(event Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.subscriptions {
		s.queue = append(s.queue, event)
		chanutil.TrySend(s.ready, struct{}{})
	}
}

// Noticef publishes a formatted Notice that concerns no particular task.
func (e *Events) Noticef(format string, args ...any) {
	e.Publish(Event{Kind: Notice, Text: "cortex: " + fmt.Sprintf(format, args...)})
}

// Subscribe returns a subscription to all later events.
func (e *Events) Subscribe() *Subscription {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &Subscription{events: e, ready: make(chan struct{}, 1)}
	e.subscriptions = append(e.subscriptions, s)
	return s
}

// Ready returns a channel that receives when Drain may have events.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Drain returns the events since the last call.
func (s *Subscription) Drain() []Event {
	s.events.mu.Lock()
	defer s.events.mu.Unlock()
	queue := s.queue
	s.queue = nil
	return queue
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.events.mu.Lock()
	defer s.events.mu.Unlock()
	s.events.subscriptions = slices.DeleteFunc(s.events.subscriptions, func(other *Subscription) bool { return other == s })
}
