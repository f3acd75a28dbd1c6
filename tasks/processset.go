package tasks

import (
	"context"
	"slices"
	"sync"
	"time"

	"cortex/tasks/proc"
)

// A ProcessSet holds the selectors for the processes of one run, each of which is
// registered with the watchdog.
type ProcessSet struct {
	marker        string
	gracePeriod   time.Duration
	watchSelector func(proc.Selector) (release func())
	// forceKillCtx is cancelled by a second kill, or by Table.SkipGracePeriod.
	forceKillCtx context.Context
	forceKill    context.CancelFunc

	mu             sync.Mutex
	selectors      []proc.Selector
	releaseFuncs   []func()        // the result of watchSelector for each selector
	gracePeriodCtx context.Context // its deadline triggers SIGKILL; nil until GracePeriod is called
	filter         proc.Filter     // the processes that terminateProcesses signals
	sample         cpuSample
}

func newProcessSet(forceKillCtx context.Context, marker string, gracePeriod time.Duration, watch func(proc.Selector) func()) *ProcessSet {
	p := &ProcessSet{marker: marker, gracePeriod: gracePeriod, watchSelector: watch, filter: proc.MatchAll}
	p.forceKillCtx, p.forceKill = context.WithCancel(forceKillCtx)
	p.sample.time = time.Now()
	return p
}

// Selectors returns a copy of the set's selectors.
func (p *ProcessSet) Selectors() []proc.Selector {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.selectors)
}

// Add includes the processes of selector. It ignores a selector without a leader.
func (p *ProcessSet) Add(selector proc.Selector) {
	if selector.Leader.Pid == 0 {
		return
	}
	selector.Marker = p.marker
	release := p.watchSelector(selector)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.selectors = append(p.selectors, selector)
	p.releaseFuncs = append(p.releaseFuncs, release)
}

// replaceSelectors makes selector the only selector of the set. It registers selector with the
// watchdog before it unregisters the previous ones.
func (p *ProcessSet) replaceSelectors(selector proc.Selector) {
	oldCount := len(p.Selectors())
	p.Add(selector)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, release := range p.releaseFuncs[:oldCount] {
		release()
	}
	p.selectors = p.selectors[oldCount:]
	p.releaseFuncs = p.releaseFuncs[oldCount:]
}

// Seal excludes the processes that a shell or interpreter starts from now on.
func (p *ProcessSet) Seal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, selector := range p.selectors {
		if selector.Kind == proc.SelectChildren && selector.Until == (proc.ID{}) {
			p.selectors[i].Until = proc.Now()
		}
	}
}

// markLeaderExited keeps the descendants of leader in the set, but excludes a process that reuses its
// pid.
func (p *ProcessSet) markLeaderExited(leader proc.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, selector := range p.selectors {
		if selector.Leader == leader {
			p.selectors[i].Until = proc.Now()
			release := p.releaseFuncs[i]
			p.releaseFuncs[i] = p.watchSelector(p.selectors[i])
			release()
		}
	}
}

func (p *ProcessSet) releaseWatchdog() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, release := range p.releaseFuncs {
		release()
		p.releaseFuncs[i] = func() {}
	}
}

// beginKill starts the grace period, and limits termination to the processes of filter.
func (p *ProcessSet) beginKill(filter proc.Filter) {
	p.GracePeriod()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.filter = filter
}

// GracePeriod returns a context whose deadline triggers SIGKILL. The period starts at
// the kill, or else at the first call.
func (p *ProcessSet) GracePeriod() context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gracePeriodCtx == nil {
		ctx, cancel := context.WithTimeout(p.forceKillCtx, p.gracePeriod)
		_ = cancel // forceKill releases the timer when the run ends
		p.gracePeriodCtx = ctx
	}
	return p.gracePeriodCtx
}

// Forced returns a channel that closes on a second kill or Table.SkipGracePeriod, but
// not when the grace period expires.
func (p *ProcessSet) Forced() <-chan struct{} { return p.forceKillCtx.Done() }

// terminateProcesses applies proc.Terminate to selectors, with the set's filter and grace period.
func (p *ProcessSet) terminateProcesses(selectors []proc.Selector) (survivors []proc.Process) {
	gracePeriodCtx := p.GracePeriod()
	p.mu.Lock()
	filter := p.filter
	p.mu.Unlock()
	return proc.Terminate(gracePeriodCtx, selectors, filter)
}
