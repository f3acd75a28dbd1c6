package proc

import (
	"runtime"
	"sync"
)

// ReserveThreads starts the threads that the Go runtime may need later, and which it
// then keeps. The runtime aborts if it cannot create a thread, as happens when tasks
// have exhausted `ulimit -u`. Only the first call has an effect.
var ReserveThreads = sync.OnceFunc(func() {
	const maxProcessors = 4
	const maxBlockedThreads = 16
	if runtime.GOMAXPROCS(0) > maxProcessors {
		runtime.GOMAXPROCS(maxProcessors)
	}
	var started sync.WaitGroup
	started.Add(maxProcessors + maxBlockedThreads)
	for range maxProcessors + maxBlockedThreads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		}()
	}
})
