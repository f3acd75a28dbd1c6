package ptytest

import (
	"os"
	"path/filepath"
)

// RecordFirstStart makes home look as if cortex had run in it, so that no hint precedes the prompt.
func RecordFirstStart(home string) error {
	directory := filepath.Join(home, ".local/state/cortex")
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(directory, "started"), nil, 0o600)
}
