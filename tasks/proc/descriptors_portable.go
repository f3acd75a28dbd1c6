//go:build !linux || portable

package proc

import "os"

// ListDescriptors returns nil: the descriptors of another process cannot be read.
func ListDescriptors(int) map[int]Descriptor { return nil }

// CopyDescriptor returns nil: the descriptors of another process cannot be copied.
func CopyDescriptor(int, int, FileIdentity) *os.File { return nil }

// ReadUmask fails: the umask of another process cannot be read.
func ReadUmask(int) (mask int, ok bool) { return 0, false }

// ReadLimits returns a function that does nothing: the limits of another process cannot be read.
func ReadLimits(int) (applyLimits func(targetPid int)) { return func(int) {} }
