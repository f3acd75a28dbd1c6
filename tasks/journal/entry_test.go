package journal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cortex/tasks/testseed"
)

// readTexts returns the text of the records that contain substrings, oldest first.
func readTexts(j *Journal, substrings ...string) (texts []string) {
	for r := range j.Backward(substrings...) {
		texts = append(texts, r.Text)
	}
	slices.Reverse(texts)
	return texts
}

func TestOnlyCommittedEntriesAreStoredUntilErased(t *testing.T) {
	j := openJournal(t, filepath.Join(t.TempDir(), "journal.jsonl"))
	j.NewEntry("sh", "/", "uncommitted").AddTaskRecord(Record{Text: "uncommitted"})
	erasedEntry := j.NewEntry("sh", "/", "erased")
	erasedEntry.Commit()
	committedEntry := j.NewEntry("sh", "/", "echo $KEY; true")
	committedEntry.AddTaskRecord(Record{Text: "true"})
	committedEntry.Commit()
	committedEntry.AddTaskRecord(Record{Text: "echo expanded-value"})
	j.Erase([]*Entry{erasedEntry})
	erasedEntry.AddTaskRecord(Record{Text: "erased"})
	expected := []string{"echo $KEY; true", "true", "echo $KEY; true"}
	if actual := readTexts(j); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestRecordsAreWrittenAfterFlushDelay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	synctest.Test(t, func(t *testing.T) {
		openJournal(t, path).NewEntry("sh", "/", "text").Commit()
		for _, shouldExist := range []bool{false, true} {
			time.Sleep(flushDelay - time.Nanosecond)
			synctest.Wait()
			if _, err := os.Stat(path); (err == nil) != shouldExist {
				t.Errorf("os.Stat of the journal returned %v, expected exists=%v", err, shouldExist)
			}
		}
	})
}

func TestRandomTextsRoundTrip(t *testing.T) {
	random := testseed.NewRand(t)
	fragments := []string{"a", "\n", `"`, `\`, "<", "日", "\xff", strings.Repeat("x", 30_000)}
	j := openJournal(t, filepath.Join(t.TempDir(), "journal.jsonl"))
	var expected, expectedMatches []string
	for range 50 {
		text := ""
		for range random.IntN(6) {
			text += fragments[random.IntN(len(fragments))]
		}
		j.NewEntry("sh", "/", text).Commit()
		expected = append(expected, text)
		if strings.Contains(text, "<") {
			expectedMatches = append(expectedMatches, text)
		}
	}
	if !slices.Equal(readTexts(j), expected) || !slices.Equal(readTexts(j, EncodeText("<")), expectedMatches) {
		t.Error("the texts read differ from the texts written")
	}
}
