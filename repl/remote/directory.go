package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// SessionVariable is the environment variable with the ID of the session that a task belongs to.
const SessionVariable = "CORTEX_SESSION"

// getSocketDirectory returns the directory of the user's sockets. It is below HOME, where no
// other user can create it and no logout removes it, and it ignores the XDG variables, which
// can differ between shells.
func getSocketDirectory() string {
	return filepath.Join("/", os.Getenv("HOME"), ".local/state/cortex/sessions")
}

// buildSocketPath returns the path ID@HOSTNAME, since hosts may share a home directory.
func buildSocketPath(id string) string {
	hostname, _ := os.Hostname() // an empty hostname is valid here
	return filepath.Join(getSocketDirectory(), id+"@"+hostname)
}

// parseSessionID returns the ID in the name of the socket at path.
func parseSessionID(path string) string {
	id, _, _ := strings.Cut(filepath.Base(path), "@")
	return id
}

func getOwnerUID(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// checkSocketDirectory fails unless the effective uid owns the directory and has exclusive access to it.
func checkSocketDirectory() error {
	directory := getSocketDirectory()
	info, err := os.Lstat(directory)
	switch {
	case err != nil:
		return err
	case !info.IsDir() || getOwnerUID(info) != os.Geteuid():
		return fmt.Errorf("socket directory %s is not a directory owned by uid %d; remove it", directory, os.Geteuid())
	case info.Mode().Perm()&0o077 != 0:
		return fmt.Errorf("socket directory %[1]s is accessible to other users; run chmod 700 %[1]s", directory)
	}
	return nil
}

// createSocketDirectory creates the directory if it is missing, and then checks it.
func createSocketDirectory() error {
	home := os.Getenv("HOME")
	info, err := os.Stat(home)
	if err != nil {
		return fmt.Errorf("HOME is not accessible: %w", err)
	}
	if os.Geteuid() == 0 && getOwnerUID(info) != 0 { // under sudo, the user could not remove root's files
		return fmt.Errorf("home directory %s is owned by another user", home)
	}
	if err := os.MkdirAll(getSocketDirectory(), 0o700); err != nil {
		return err
	}
	return checkSocketDirectory()
}

// listSockets returns the paths of the sockets with id, or of all sockets if id is empty.
// It includes those of every hostname, since this host's name may have changed.
func listSockets(id string) (paths []string, err error) {
	err = checkSocketDirectory()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(getSocketDirectory())
	for _, entry := range entries {
		if entry.Type() == fs.ModeSocket && (id == "" || id == parseSessionID(entry.Name())) {
			paths = append(paths, filepath.Join(getSocketDirectory(), entry.Name()))
		}
	}
	return paths, err
}

// removeStaleSocket removes path if it is over a second old. The session of a newer socket
// may be between bind and listen.
func removeStaleSocket(path string) {
	info, err := os.Lstat(path)
	if err == nil && time.Since(info.ModTime()) > time.Second {
		_ = os.Remove(path) // another client may have removed it
	}
}
