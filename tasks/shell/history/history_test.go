package history

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"cortex/tasks"
	"cortex/tasks/journal"
	"cortex/tasks/shell/syntax"
)

// newTestHistory returns a History with a journal and a history file in directory.
func newTestHistory(t *testing.T, directory string) *History {
	j := journal.Open(filepath.Join(directory, "journal"), func(err error) { t.Error(err) })
	t.Cleanup(j.Flush)
	h := New(j)
	h.SetSavePath(filepath.Join(directory, "history"))
	return h
}

func addAcceptedLines(h *History, texts ...string) {
	for _, text := range texts {
		h.Resolve(h.Add(tasks.Shell, "/", text), FilterResult{IsAccepted: true, Statements: []string{text}})
	}
}

// listView returns the lines of the sh view, newest first.
func listView(h *History) (lines []string) {
	for {
		line, ok := h.GetView(tasks.Shell).At(len(lines) + 1)
		if !ok {
			return lines
		}
		lines = append(lines, line)
	}
}

// listJournal returns the texts of the journal's records, newest first.
func listJournal(h *History) (texts []string) {
	for record := range h.journal.Backward() {
		texts = append(texts, record.Text)
	}
	return texts
}

func checkLines(t *testing.T, source string, actual []string, expected ...string) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Errorf("%s = %q, expected %q", source, actual, expected)
	}
}

func TestApplyEdit(t *testing.T) {
	before := State{SavePath: "a", List: []string{"old", "one", "two"}}
	for name, test := range map[string]struct {
		after    State
		reloads  bool
		expected []string
	}{
		"unchanged":    {after: before, expected: []string{"two", "one"}},
		"deleted":      {after: State{SavePath: "a", List: []string{"old", "two"}}, expected: []string{"two"}},
		"cleared":      {after: State{SavePath: "a"}},
		"another file": {after: State{SavePath: "b"}, reloads: true, expected: []string{"two", "one"}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newTestHistory(t, t.TempDir())
			addAcceptedLines(h, "one", "two")
			h.Add(tasks.Shell, "/", "typed ahead")
			h.ApplyEdit(before, test.after, syntax.HistoryEffects{Reloads: test.reloads})
			checkLines(t, "view", listView(h), append([]string{"typed ahead"}, test.expected...)...)
			checkLines(t, "journal", listJournal(h), test.expected...)
		})
	}
}

func TestRejectedLineIsDeleted(t *testing.T) {
	h := newTestHistory(t, t.TempDir())
	addAcceptedLines(h, "public")
	h.Resolve(h.Add(tasks.Shell, "/", "secret"), FilterResult{})
	checkLines(t, "view", listView(h), "public")
	checkLines(t, "journal", listJournal(h), "public")
}

func TestEmptySavePathErasesOnlyJournal(t *testing.T) {
	h := newTestHistory(t, t.TempDir())
	addAcceptedLines(h, "before")
	h.SetSavePath("")
	addAcceptedLines(h, "after")
	checkLines(t, "view", listView(h), "after", "before")
	checkLines(t, "journal", listJournal(h))
}

func TestSaveAppendsEachLineOnce(t *testing.T) {
	h := newTestHistory(t, t.TempDir())
	for _, text := range []string{"one", "two"} {
		addAcceptedLines(h, text)
		if err := h.Save(); err != nil {
			t.Fatal(err)
		}
	}
	addAcceptedLines(h, "three")
	savedText, _ := h.Replica.SavedText()
	checkLines(t, "file and replica", []string{readRegularFile(h.Replica.getSavePath()), savedText}, "one\ntwo\n", "one\ntwo\n")
	checkLines(t, "unsaved entries", h.Replica.UnsavedEntries(), "three")
}

func TestViewSpansJournalAndFile(t *testing.T) {
	directory := t.TempDir()
	earlierHistory := newTestHistory(t, directory)
	addAcceptedLines(earlierHistory, "old 1", "old 2", "old 2")
	earlierHistory.journal.Flush()
	path := filepath.Join(directory, "history")
	if err := os.WriteFile(path, []byte("#123\nfile 1\nold 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	time.Sleep(2 * time.Millisecond) // records have millisecond timestamps
	h := newTestHistory(t, directory)
	h.SetFile(path)
	addAcceptedLines(h, "new 1")
	checkLines(t, "view", listView(h), "new 1", "old 2", "old 1", "file 1")
	for _, test := range []struct {
		from     int
		text     string
		isPrefix bool
		expected int
	}{{1, " 1", false, 1}, {2, " 1", false, 3}, {4, " 1", false, 4}, {1, "ld", true, 0}, {1, "fi", true, 4}, {9, "", false, 0}} {
		if actual, _ := h.GetView(tasks.Shell).Find(test.from, test.text, test.isPrefix); actual != test.expected {
			t.Errorf("Find with %+v = %d, expected %d", test, actual, test.expected)
		}
	}
}

func TestViewServesLinesWhileLoading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loader := startLoader(func(yield func(string) bool) {
			for n := 1; n <= 3 && yield(fmt.Sprint("line ", n)); n++ {
				time.Sleep(time.Second)
			}
		})
		view := &View{history: New(nil), journalLines: loader}
		line, _ := view.At(1)
		checkLines(t, "line 1", []string{line}, "line 1")
		if _, found := view.Find(1, "line 3", true); found {
			t.Error("At or the prefix search waited for line 3")
		}
		if n, _ := view.Find(1, "3", false); n != 3 {
			t.Errorf("the substring search found line %d, expected 3", n)
		}
		if _, found := view.Find(1, "4", false); found {
			t.Error("the substring search found a missing line")
		}
	})
}
