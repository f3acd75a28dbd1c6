package proc

// A Descriptor describes one open file descriptor of a process.
type Descriptor struct {
	File        FileIdentity
	CloseOnExec bool
}

// A FileIdentity is equal for duplicates of a descriptor. It is also equal for descriptors
// that have opened one file separately with the same access mode.
type FileIdentity struct {
	Device, Inode uint64
	SpecialDevice uint64 // st_rdev, which identifies a terminal
	AccessMode    int    // O_ACCMODE and O_APPEND
}
