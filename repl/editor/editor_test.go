package editor

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cortex/repl/keys"
	"cortex/tasks/shell/snapshot"
	"cortex/tasks/testseed"
)

// fakeHistory is a History, newest first, that counts its searches.
type fakeHistory struct {
	entries     []string
	searchCount int
}

func (h *fakeHistory) At(index int) (string, bool) {
	if index > len(h.entries) {
		return "", false
	}
	return h.entries[index-1], true
}

func (h *fakeHistory) Find(startIndex int, text string, isPrefix bool) (int, bool) {
	h.searchCount++
	for index := startIndex; index <= len(h.entries); index++ {
		if strings.HasPrefix(h.entries[index-1], text) || !isPrefix && strings.Contains(h.entries[index-1], text) {
			return index, true
		}
	}
	return 0, false
}

// parseListings returns the Keymap for the output of `bind -p`, `-s`, `-X` and `-v` in the initial mode.
func parseListings(isVi bool, functions, macros, commands, settings string) Keymap {
	initialMode := emacs
	if isVi {
		initialMode = viInsert
	}
	keymaps := map[string]snapshot.Keymap{string(initialMode): {Functions: functions, Macros: macros, Commands: commands}}
	return NewKeymap(&snapshot.Bindings{Settings: settings, Keymaps: keymaps}, isVi)
}

// A driver sends keys to an editor as the event loop does.
type driver struct {
	*Editor
	search   *Search
	results  []Result
	onResult func(Result) // may be nil
}

func newDriver(keymap Keymap, history ...string) *driver {
	editor := &driver{Editor: New(&fakeHistory{entries: history})}
	editor.SetKeymap(keymap)
	return editor
}

func (editor *driver) sendInput(inputs ...string) {
	for _, input := range inputs {
		for _, key := range keys.DecodeKeys([]byte(input)) {
			editor.sendKey(key)
		}
	}
}

func (editor *driver) sendKey(key keys.Key) {
	if editor.search == nil {
		editor.recordResult(editor.HandleKey(key))
	} else if !editor.search.HandleKey(key) {
		editor.search = nil
	}
	for {
		timeout, isPending := editor.PendingTimeout()
		if !isPending || timeout > 0 {
			return
		}
		editor.recordResult(editor.ProcessPendingKeys())
	}
}

func (editor *driver) recordResult(r Result) {
	editor.search = r.Search
	if r.Action != None && r.Action != OpenSearch {
		editor.results = append(editor.results, r)
		if editor.onResult != nil {
			editor.onResult(r)
		}
	}
}

// formatState returns the text, with ‸ at the cursor.
func (editor *driver) formatState() string {
	return editor.Text()[:editor.Cursor()] + "‸" + editor.Text()[editor.Cursor():]
}

func (editor *driver) expectState(t *testing.T, expected string) {
	t.Helper()
	if editor.formatState() != expected {
		t.Errorf("got %q, expected %q", editor.formatState(), expected)
	}
}

func TestRandomKeysPreserveCursorAndUndoInvariants(t *testing.T) {
	inputs := []string{"a", " ", "日本", "👍🏽", "e\u0301", "\xfc", "x/y ", "(", ")", "\x1b", "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[200~p\nq\x1b[201~"}
	for _, mode := range slices.Sorted(maps.Keys(defaultBindings)) {
		inputs = append(inputs, slices.Sorted(maps.Keys(newDefaultKeymap(false).tables[mode].bindings))...)
	}
	random := testseed.NewRand(t)
	keyCount := 100_000
	if testing.Short() {
		keyCount = 5_000
	}
	for _, isVi := range []bool{false, true} {
		editor := newDriver(newDefaultKeymap(isVi), "old one", "two\nlines", "日本 \xe9")
		editor.SuggestionsEnabled = true
		for i := range keyCount {
			editor.sendInput(inputs[random.IntN(len(inputs))])
			textBefore, textAfter := editor.TextAroundCursor(1 << 30)
			if textBefore+textAfter != editor.Text() || len(textBefore) != editor.Cursor() || strings.Contains(editor.Text(), "\ufffd") {
				t.Fatalf("TextAroundCursor() = %q, %q, expected Text() %q split at the cursor, without U+FFFD", textBefore, textAfter, editor.Text())
			}
			if i%40 != 0 && len(editor.Text()) < 500 {
				continue
			}
			undoEdits(editor.Editor, call{count: maxCount})
			if !isVi && editor.history.index == 0 && !editor.IsEmpty() {
				t.Fatalf("Text = %q after undoing all edits, expected it to be empty", editor.Text())
			}
			editor.search = nil
			editor.Clear()
		}
	}
}

func TestInvalidUTF8IsPreserved(t *testing.T) {
	editor := newDriver(newDefaultKeymap(false), "ls m\xf6ller")
	editor.sendInput("touch m\xfcller \x1b[200~\xe9t\xe9\xff\ufffd\x1b[201~", "\x17\x19\x01\x1bf\x1bf\x02\x02\x02\x02\x02\x14")
	editor.expectState(t, "touch \xfcm‸ller \xe9t\xe9\xff\ufffd")
	editor.sendInput("\x12\xf6\x05")
	editor.expectState(t, "ls m\xf6ller‸")
}

func TestEditingWithKittyProtocol(t *testing.T) {
	editor := newDriver(newDefaultKeymap(false))
	editor.sendInput("\x1b[97u\x1b[97;1:3u\x1b[57441;2u\x1b[98;2u\x1b[32u\x1b[99;129u", "\x1b[98;3u\x1b[1;129D\x1b[1;1:3D\x1b[127u\x1b[12;40R")
	editor.expectState(t, "a‸ c")
}

func TestMultilineEditing(t *testing.T) {
	editor := newDriver(newDefaultKeymap(true), "if a\nthen b", "older")
	editor.sendInput("\x1b[200~one two\nthree four\x1b[201~", "\x1b", "k0wdw")
	editor.expectState(t, "one‸ \nthree four")
	editor.sendInput("jccx\x1b")
	editor.expectState(t, "one \n‸x")
	editor = newDriver(newDefaultKeymap(false), "if a\nthen b", "older")
	editor.sendInput("\x1b[A\x1b[A")
	editor.expectState(t, "older‸")
	editor.sendInput("\x1b[B\x1b[D\x1b[A\x1b#")
	editor.expectState(t, "#if a\n#then b‸")
}

func TestSuggestions(t *testing.T) {
	history := &fakeHistory{entries: []string{"git stash", "git status -s", "ls"}}
	editor := &driver{Editor: New(history)}
	editor.SuggestionsEnabled = true
	for _, step := range []struct {
		input, expected string
		searchCount     int
	}{
		{"g", "it stash", 1}, {"it sta", "sh", 1}, {"t", "us -s", 2}, {"x", "", 3}, {"y", "", 3}, {"\x7f", "", 3},
		{"\x7f", "us -s", 4}, {"\x1b[D", "", 4}, {"\x1b[F", "us -s", 4}, {"\r", "us -s", 4},
	} {
		editor.sendInput(step.input)
		if actual := editor.FindSuggestion(); actual != step.expected || history.searchCount != step.searchCount {
			t.Fatalf("at %q: %q after %d searches, expected %q after %d", editor.formatState(), actual, history.searchCount, step.expected, step.searchCount)
		}
	}
	editor.SetKeymap(parseListings(false, "", `"\C-o": "\e[F\e[C"`, "", ""))
	editor.sendInput("\x0f\x05\x06")
	editor.expectState(t, "git stat‸")
	editor.sendInput("\x1b[C")
	editor.expectState(t, "git status -s‸")
	editor.SuggestionsEnabled = false
	editor.sendInput("\x15l\x1b[F")
	editor.expectState(t, "l‸")
}

func TestKeysReturnActions(t *testing.T) {
	for input, expected := range map[string]Action{"\r": Accept, "\t": Complete, "\x0c": ClearScreen, "\x18\x05": EditAndExecute, "\x16\t": None} {
		for _, isVi := range []bool{false, true} {
			editor := newDriver(newDefaultKeymap(isVi))
			editor.sendInput(input)
			if actual := append(editor.results, Result{})[0].Action; actual != expected {
				t.Errorf("%q with vi %v: got action %d, expected %d", input, isVi, actual, expected)
			}
		}
	}
	editor := newDriver(newDefaultKeymap(true))
	states := editor.ViState()
	editor.sendInput("\x1bv")
	states += " " + editor.ViState()
	editor.Reset()
	if states += " " + editor.ViState(); states != "insert command insert" || editor.results[0].Action != EditAndExecute {
		t.Errorf("got vi states %q and results %v, expected \"insert command insert\" and EditAndExecute first", states, editor.results)
	}
}

func TestAmbiguousPrefixWaitsForTimeout(t *testing.T) {
	editor := newDriver(parseListings(true, `"jk": vi-movement-mode`, "", "", "set keyseq-timeout 200"))
	editor.sendInput("ajaj")
	if timeout, isPending := editor.PendingTimeout(); timeout != 200*time.Millisecond || !isPending {
		t.Errorf("PendingTimeout = %v, %v, expected 200ms, true", timeout, isPending)
	}
	editor.ProcessPendingKeys()
	editor.sendInput("k", "j", "k", "x")
	editor.expectState(t, "aja‸j")
}

// atuin executes a line by binding, from its command, the next key of the macro that called it.
func TestCommandRebindsRemainingMacroKeys(t *testing.T) {
	const macro = `"\C-r": "\C-x\C-_A1\C-g\C-x\C-_A\C-g"` + "\n"
	const command = `"\C-x\C-_A1\C-g" "choose"`
	editor := newDriver(parseListings(false, "", macro+`"\C-x\C-_A\C-g": ""`, command, ""))
	editor.sendInput("\x12")
	editor.onResult = func(Result) {
		editor.SetKeymap(parseListings(false, `"\C-x\C-_A\C-g": accept-line`, macro, command, ""))
	}
	editor.sendInput("\x12")
	commandResult := Result{Action: RunCommand, Command: "choose"}
	if !slices.Equal(editor.results, []Result{commandResult, commandResult, {Action: Accept}}) || !editor.IsEmpty() {
		t.Errorf("got results %v and text %q, expected %v twice, then Accept, and empty text", editor.results, editor.Text(), commandResult)
	}
}

func TestKeymapAcceptsAllReadlineVersions(t *testing.T) {
	for _, bindP := range []string{`"\M-\C-h": kill-line`, `"\e\C-h": kill-line`, `"\e\C-h\000": kill-line`} {
		for _, bindS := range []string{`"\303\251": "\M-C\M-<\\"`, `"\303\251": "ü\\"`} {
			editor := newDriver(parseListings(false, bindP, bindS, "", ""))
			editor.sendInput("éab\x1b[D\x1b\b")
			editor.expectState(t, `ü\a‸`)
		}
	}
}

func TestRecursiveMacroTerminates(t *testing.T) {
	editor := newDriver(parseListings(false, "", `"a": "aaa"`+"\n"+`"b": "\C-mb"`, "", ""))
	editor.sendInput("a", "b", "c")
	editor.expectState(t, "c‸")
}

func TestHistoryKeysIgnoreShellBindingsOutsideShellMode(t *testing.T) {
	keymap := parseListings(false, "", `"\eOA": "\C-xh"`, `"\e[A": "search"`+"\n"+`"\C-r": "search"`+"\n"+`"\C-xh": "search"`, "")
	for _, input := range []string{"\x1b[A", "\x1bOA", "\x12en\x05"} {
		editor := newDriver(keymap, "entry")
		editor.PrefersDefaultHistoryKeys = true
		editor.sendInput(input)
		if editor.Text() != "entry" || len(editor.results) != 0 {
			t.Errorf("%q: got text %q and results %+v, expected the history entry", input, editor.Text(), editor.results)
		}
	}
}

func TestManualListsEveryFunction(t *testing.T) {
	page, err := os.ReadFile("../../docs/editor.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "### Functions")
	section, _, _ = strings.Cut(section, "\n#")
	var documentedFunctions []string
	for _, match := range regexp.MustCompile("`([a-z-]+)`").FindAllStringSubmatch(section, -1) {
		documentedFunctions = append(documentedFunctions, match[1])
		if !isImplemented(match[1]) {
			t.Errorf("the manual lists %s, which is not implemented", match[1])
		}
	}
	implementedFunctions := slices.Concat(slices.Collect(maps.Keys(actions)), slices.Collect(maps.Keys(motions)),
		slices.Collect(maps.Keys(functions)), slices.Collect(maps.Keys(viChanges)), slices.Collect(maps.Keys(menuDirections)))
	for _, name := range implementedFunctions {
		if !slices.Contains(documentedFunctions, name) && !strings.HasPrefix(name, "vi-") && name != "insert-newline" {
			t.Errorf("%s is not in the manual", name)
		}
	}
}
