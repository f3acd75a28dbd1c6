package proc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// WatchdogFlag, as the first argument, makes the program call ServeWatchdog.
const WatchdogFlag = "--guard"

// watchdogRestartInterval is the minimum time between two starts of the watchdog process.
const watchdogRestartInterval = 250 * time.Millisecond

// A Watchdog is a second process that terminates the watched processes when cortex exits for
// any reason, which it detects as EOF on its standard input. If it exits first, a replacement
// receives the same state.
type Watchdog struct {
	gracePeriod time.Duration
	master      *os.File

	mu               sync.Mutex
	child            *Child   // the latest process; nil until a start succeeds
	requests         *os.File // the write end of child's standard input
	watchedSelectors map[int64]Selector
	lastKey          int64
	isStopped        bool
}

type watchRequest struct {
	Key   int64
	Scope *Selector     `json:",omitempty"` // nil releases Key
	Grace time.Duration `json:",omitempty"`
}

// StartWatchdog starts a watchdog. Given the master of a pty, it also keeps that open and
// drained after cortex exits. After an error the watchdog retries until Stop.
func StartWatchdog(gracePeriod time.Duration, master *os.File) (*Watchdog, error) {
	w := &Watchdog{gracePeriod: gracePeriod, master: master, watchedSelectors: map[int64]Selector{}}
	child, err := w.startProcess()
	go w.superviseProcess(child)
	return w, err
}

// superviseProcess continues child if it stops, and replaces it if it exits or is nil.
func (w *Watchdog) superviseProcess(child *Child) {
	var err error
	for !errors.Is(err, os.ErrClosed) {
		restartAllowed := time.After(watchdogRestartInterval)
		for child != nil {
			select {
			case <-child.Stopped: // a full pipe would block Watch
				_ = child.Signal(syscall.SIGCONT)
			case <-child.Exited:
				child = nil
			}
		}
		<-restartAllowed
		child, err = w.startProcess()
	}
}

// startProcess starts the watchdog process and sends it the current state. It returns
// os.ErrClosed if the watchdog is stopped or its master is closed.
func (w *Watchdog) startProcess() (*Child, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isStopped {
		return nil, os.ErrClosed
	}
	input, requests, err := os.Pipe()
	if err != nil {
		return nil, AddErrorHint(err)
	}
	child, err := execWatchdog(input, w.master)
	CloseFiles(input, w.requests) // first, so that a write fails instead of blocking if child dies
	w.requests = requests
	if err != nil {
		CloseFiles(requests)
		return nil, err
	}
	w.child = child
	w.sendRequest(watchRequest{Grace: w.gracePeriod})
	for key, selector := range w.watchedSelectors {
		w.sendRequest(watchRequest{Key: key, Scope: &selector})
	}
	return child, nil
}

// execWatchdog runs cortex with WatchdogFlag, input as descriptor 0 and master, which may be
// nil, as descriptor 3.
func execWatchdog(input, master *os.File) (child *Child, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, AddErrorHint(err)
	}
	defer CloseFiles(null)
	master = cmp.Or(master, null)
	conn, _ := master.SyscallConn()  // fails only for a nil file
	err = os.ErrClosed               // unless Control calls its function
	_ = conn.Control(func(uintptr) { // defers a concurrent Close until after the fork
		child, err = Start(Command{
			Path: Executable(), Args: []string{"cortex", WatchdogFlag}, Dir: "/",
			Files: map[int]*os.File{0: input, 1: null, 2: null, 3: master},
		})
	})
	return child, err
}

// Watch schedules the processes of selector for termination, unless release is called first. A
// nil Watchdog does nothing.
func (w *Watchdog) Watch(selector Selector) (release func()) {
	if w == nil {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastKey++
	key := w.lastKey
	selector.ExcludedGroups = slices.Clone(selector.ExcludedGroups) // the caller may modify its slice
	w.watchedSelectors[key] = selector
	w.sendRequest(watchRequest{Key: key, Scope: &selector})
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.watchedSelectors, key)
		w.sendRequest(watchRequest{Key: key})
	}
}

// Stop kills the watchdog process before it can act, and prevents a replacement.
func (w *Watchdog) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isStopped = true
	if w.child != nil {
		_ = w.child.Signal(syscall.SIGKILL) // fails if the process has already exited
	}
	CloseFiles(w.requests)
}

// sendRequest writes request to the watchdog process. It requires w.mu. It ignores write errors, since
// a replacement process receives w.watchedSelectors.
func (w *Watchdog) sendRequest(request watchRequest) { _ = json.NewEncoder(w.requests).Encode(request) }

// ServeWatchdog is the main function of the watchdog process.
func ServeWatchdog() {
	var gracePeriod time.Duration
	watchedSelectors := map[int64]Selector{}
	requests := json.NewDecoder(batchReader{os.Stdin})
	for {
		var request watchRequest
		if requests.Decode(&request) != nil {
			break
		}
		gracePeriod = max(gracePeriod, request.Grace)
		delete(watchedSelectors, request.Key)
		if request.Scope != nil {
			watchedSelectors[request.Key] = *request.Scope
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), gracePeriod)
	defer cancel()
	if len(watchedSelectors) > 0 {
		Terminate(ctx, slices.Collect(maps.Values(watchedSelectors)), DependsOnTerminal)
	}
	_, _ = io.Copy(io.Discard, os.NewFile(3, "pty")) // until the slave side is closed
}

// batchReader sleeps after a read that empties the pipe, so that requests accumulate and the
// watchdog does not compete for CPU with starting commands.
type batchReader struct{ source io.Reader }

func (b batchReader) Read(buf []byte) (int, error) {
	n, err := b.source.Read(buf)
	if err == nil && n < len(buf) {
		time.Sleep(20 * time.Millisecond)
	}
	return n, err
}
