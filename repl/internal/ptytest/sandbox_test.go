package ptytest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func createPrograms(t *testing.T, directory string, names ...string) string {
	t.Helper()
	if err := os.MkdirAll(directory, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(directory, name), []byte("#!/bin/sh\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return directory
}

func TestSandboxPathHasToolsButNoAgentCLI(t *testing.T) {
	userDirectory := createPrograms(t, t.TempDir(), "redis-server", "claude", "codex")
	shimDirectory := createPrograms(t, t.TempDir()+"/shims", "fzf")
	systemDirectory := createPrograms(t, t.TempDir(), "cat", "claude", "codex")
	t.Setenv("PATH", shimDirectory+":"+userDirectory)
	t.Setenv("CORTEX_BINARY", os.Args[0])
	binDirectory := t.TempDir()
	if err := populateBinDirectory(binDirectory); err != nil {
		t.Fatal(err)
	}
	path, err := buildSystemPath([]string{systemDirectory}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", binDirectory+":"+path)
	for name, expected := range map[string]bool{"redis-server": true, "cat": true, "fzf": false, "vim": false, "claude": false, "codex": false} {
		if _, err := exec.LookPath(name); (err == nil) != expected {
			t.Errorf("LookPath(%q) returned error %v, expected found=%v", name, err, expected)
		}
	}
}
