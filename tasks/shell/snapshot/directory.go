package snapshot

import (
	"os"

	"cortex/tasks/proc"
)

// A WorkingDirectory identifies a directory by inode. Its Name may later refer to another
// directory, after a rename or a changed symbolic link, and commands must not run there.
type WorkingDirectory struct {
	Name         string // $PWD
	physicalPath string // empty if unknown
	identity     os.FileInfo
}

func readWorkingDirectory(pid int, name string) WorkingDirectory {
	d := WorkingDirectory{Name: name, physicalPath: proc.ReadDirectory(pid)}
	d.identity, _ = os.Stat(d.physicalPath) // nil if it has been removed
	return d
}

// ResolvePath returns a current path of d, or a nonexistent path if it has been removed.
// The working directory of process pid is one of the candidates.
func (d WorkingDirectory) ResolvePath(pid int) string {
	path, found := d.findPath(pid)
	if _, err := os.Stat(path); !found && err == nil && d.physicalPath != "" {
		return path + " (deleted)"
	}
	return path
}

// ResolvePathOrName is like ResolvePath, but falls back to d.Name, which may have been recreated.
func (d WorkingDirectory) ResolvePathOrName(pid int) string {
	path, _ := d.findPath(pid)
	return path
}

func (d WorkingDirectory) findPath(pid int) (path string, found bool) {
	for _, candidate := range []string{d.Name, d.physicalPath, proc.ReadDirectory(pid)} {
		if info, err := os.Stat(candidate); err == nil && os.SameFile(d.identity, info) {
			return candidate, true
		}
	}
	return d.Name, false
}
