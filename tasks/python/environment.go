package python

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"cortex/tasks"
)

// An environment is a snapshot of the shell's working directory, exported variables and umask.
type environment struct {
	tasks.ExecContext
	directoryInfo os.FileInfo // detects a directory that was recreated at the same path; nil if unknown
}

// newEnvironment returns an error if execContext.Dir no longer exists.
func newEnvironment(execContext tasks.ExecContext) (environment, error) {
	directoryInfo, err := os.Stat(execContext.Dir)
	if err != nil {
		return environment{}, fmt.Errorf("the working directory %s no longer exists; cd to another directory", execContext.Dir)
	}
	return environment{ExecContext: execContext, directoryInfo: directoryInfo}, nil
}

func (e environment) hasSameDirectory(other environment) bool {
	return os.SameFile(e.directoryInfo, other.directoryInfo)
}

// buildChangeRequest returns a request with the fields that differ between e and nextEnv.
func (e environment) buildChangeRequest(nextEnv environment) (changes request) {
	if !e.hasSameDirectory(nextEnv) {
		changes.Dir = encodeHex(nextEnv.Dir)
	}
	if nextEnv.Umask != e.Umask {
		changes.Umask = &nextEnv.Umask
	}
	if slices.Equal(e.Env, nextEnv.Env) {
		return changes
	}
	changes.Env = map[string]*string{}
	previousEntries := map[string]bool{}
	for _, entry := range e.Env {
		name, _, _ := strings.Cut(entry, "=")
		changes.Env[encodeHex(name)] = nil
		previousEntries[entry] = true
	}
	for _, entry := range nextEnv.Env {
		name, value, _ := strings.Cut(entry, "=")
		if previousEntries[entry] {
			delete(changes.Env, encodeHex(name))
		} else {
			changes.Env[encodeHex(name)] = new(encodeHex(value))
		}
	}
	return changes
}

// detectVirtualEnvChange returns the kind of Python environment that differs between e and nextEnv, or "".
func (e environment) detectVirtualEnvChange(nextEnv environment) string {
	switch {
	case e.Getenv("VIRTUAL_ENV") != nextEnv.Getenv("VIRTUAL_ENV"):
		return "virtualenv"
	case e.Getenv("CONDA_PREFIX") != nextEnv.Getenv("CONDA_PREFIX"):
		return "conda environment"
	}
	return ""
}
