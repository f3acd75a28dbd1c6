package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestLockedJournalNeitherBlocksNorDropsRecords(t *testing.T) {
	t.Parallel()
	const journalPath = ".local/state/cortex/journal.jsonl"
	f := newFixture(t, map[string]string{journalPath: ""})
	file, err := os.Open(filepath.Join(f.home, journalPath))
	f.requireNoError(err)
	defer func() { _ = file.Close() }()
	f.requireNoError(syscall.Flock(int(file.Fd()), syscall.LOCK_EX))

	f.startCortex()
	f.runLine(": cleared")
	f.runLine("/journal")
	f.expectScreen(`sh +line (?s:.*): cleared`)
	f.runLine("history -c")
	f.runLine(": kept")
	f.PressKeys("ctrl-d")
	f.requireNoError(f.WaitForCondition("the last record", func() bool { return strings.Count(f.readFile(journalPath), `": kept"`) == 3 }))
	if records := f.readFile(journalPath); strings.Contains(records, "cleared") {
		t.Errorf("the journal contains cleared records after history -c:\n%s", records)
	}

	f.Close()
	f.startCortex()
	f.PressKeys("up")
	f.expectScreen("^sh> : kept$")
}
