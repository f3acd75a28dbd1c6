package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cortex/tasks"
)

// A workspace is the working directory and the home directory of a turn, with symbolic links resolved.
type workspace struct {
	directory, home string
}

func newWorkspace(execContext tasks.ExecContext) workspace {
	return workspace{directory: resolveSymlinks(execContext.Dir), home: resolveSymlinks(execContext.Getenv("HOME"))}
}

// resolveSymlinks returns path unchanged if it cannot be resolved.
func resolveSymlinks(path string) string {
	resolvedPath, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return resolvedPath
}

// listAncestors returns w.directory and its ancestors, ending with the root.
func (w workspace) listAncestors() []string {
	directories := []string{w.directory}
	for directory := w.directory; directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		directories = append(directories, filepath.Dir(directory))
	}
	return directories
}

// hasProjectEntry reports whether w.directory or an ancestor contains one of names. It skips
// w.home, where they are the user's configuration.
func (w workspace) hasProjectEntry(names ...string) bool {
	return slices.ContainsFunc(w.listAncestors(), func(directory string) bool {
		return directory != w.home && slices.ContainsFunc(names, func(name string) bool { return hasEntry(directory, name) })
	})
}

// findRepository returns the root of the git worktree that contains w.directory, and the root of
// that repository's main worktree. Both are empty outside a repository.
func (w workspace) findRepository() (root, mainRoot string) {
	directories := w.listAncestors()
	index := slices.IndexFunc(directories, func(directory string) bool { return hasEntry(directory, ".git") })
	if index < 0 {
		return "", ""
	}
	root = directories[index]
	// Any directory can contain a link to a repository, so the repository must link back to it.
	dotGit := filepath.Join(root, ".git")
	gitDir := readGitLink(dotGit)
	worktreesDir := filepath.Dir(gitDir)
	if filepath.Base(worktreesDir) != "worktrees" || readGitLink(filepath.Join(gitDir, "gitdir")) != dotGit {
		return root, root
	}
	commonDir := filepath.Dir(worktreesDir)
	if filepath.Base(commonDir) != ".git" {
		return root, commonDir // a bare repository
	}
	return root, filepath.Dir(commonDir)
}

// readGitLink returns the resolved target of the .git or gitdir file at path, or "" if it is not a regular file.
func readGitLink(path string) string {
	target := strings.TrimPrefix(strings.TrimSpace(string(readRegularFile(path))), "gitdir: ")
	if target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	return resolveSymlinks(target)
}

func hasEntry(directory, name string) bool {
	_, err := os.Lstat(filepath.Join(directory, name))
	return err == nil
}

// readRegularFile returns nil unless path is a readable regular file of at most maxSize bytes.
// An untrusted directory can contain a link to a device or a FIFO, which never reaches EOF.
func readRegularFile(path string) []byte {
	const maxSize = 256 << 20
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxSize {
		return nil
	}
	content, _ := os.ReadFile(path) // on error, the CLI cannot read the file either
	return content
}
