package proc

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"cortex/tasks/environ"
)

// LookPath is exec.LookPath with the PATH of env, resolving relative paths against dir.
func LookPath(name string, env []string, dir string) (string, error) {
	directories := []string{""}
	if !strings.Contains(name, "/") {
		directories = filepath.SplitList(cmp.Or(environ.Get(env, "PATH"), "/usr/local/bin:/usr/bin:/bin"))
	}
	for _, directory := range directories {
		candidate := filepath.Join(directory, name)
		if !filepath.IsAbs(candidate) {
			candidate, _ = filepath.Abs(filepath.Join(dir, candidate))
		}
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w", name, exec.ErrNotFound)
}
