//go:build !linux || portable

package proc

import (
	"os"
	"time"
)

// OpenPidfd returns nil, since only Linux has pidfds.
func OpenPidfd(int) *os.File { return nil }

// sleepUntilExit sleeps for all of timeout; see OpenPidfd.
func sleepUntilExit(_ ID, timeout time.Duration) { time.Sleep(timeout) }

// ReadExitStatus always fails; see OpenPidfd.
func ReadExitStatus(*os.File) (status int, ok bool) { return 0, false }
