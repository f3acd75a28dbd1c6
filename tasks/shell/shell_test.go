package shell

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"cortex/tasks/chanutil"
)

func TestParseExitCommand(t *testing.T) {
	const notExit = -1
	for text, expected := range map[string]int{
		"exit": 7, " exit 3\n": 3, "exit -1": 255, "exit $x": notExit, "exit 1 2": notExit, "exits": notExit, "": notExit,
	} {
		actual, ok := parseExitCommand(text, 7)
		if ok != (expected != notExit) || ok && actual != expected {
			t.Errorf("parseExitCommand(%q, 7) = %d, %v, expected %d", text, actual, ok, expected)
		}
	}
}

func TestCompletionRequestApply(t *testing.T) {
	candidates := []string{"abc1", "abc2"}
	for _, test := range []struct {
		word      string
		choices   []string
		menuSteps []int
		expected  string
	}{
		{"a", candidates, nil, "abc"},
		{"abc", candidates, nil, "abc"},
		{"a", candidates[:1], nil, "abc1 "},
		{"a", candidates, []int{1, 1}, "abc2 "},
		{"a", candidates, []int{-1}, "abc2 "},
		{"a", candidates, []int{3}, "a"},
	} {
		request := CompletionRequest{Text: Buffer{test.word + "|", len(test.word)}, MenuSteps: test.menuSteps}
		actual := request.Apply(test.word, test.choices, " ").Text
		if actual != (Buffer{test.expected + "|", len(test.expected)}) {
			t.Errorf("Apply with %+v = %+v, expected %q before the cursor", test, actual, test.expected)
		}
	}
}

func TestSplitListing(t *testing.T) {
	printedOutput, candidates := splitListing([]byte("note\r\nDisplay all 3 possibilities? (y or n)\r\na  \r\n__cx_b\r\nc\r\nprompt"))
	if string(printedOutput) != "note" || !slices.Equal(candidates, []string{"a", "c"}) {
		t.Errorf("splitListing = %q, %q, expected \"note\" and the candidates a and c", printedOutput, candidates)
	}
}

func TestFindEventDesignators(t *testing.T) {
	for code, expected := range map[string][]string{
		"cp !$ !^":       {"!!"},
		"!make !-2:1":    {"!-2", "!make"},
		"^a^b":           {"!!"},
		"! a ${!b} c!=d": nil,
	} {
		if actual := findEventDesignators(code); !slices.Equal(actual, expected) {
			t.Errorf("findEventDesignators(%q) = %q, expected %q", code, actual, expected)
		}
	}
}

func TestComputeChanges(t *testing.T) {
	firstEnv := []string{"SSH_TTY=old", "API_KEY=key", "EDITOR=old", "PAGER=old", "PATH=old"}
	clients := clientEnvironments{firstEnv: firstEnv, latestEnv: []string{"EDITOR=new", "PAGER=new", "PATH=new", "ADDED=new"}}
	inheritedVariables := parseClientVariables(firstEnv)
	currentVariables := maps.Clone(inheritedVariables)
	currentVariables["PAGER"] = "set by the user"
	actual := clients.computeChanges(inheritedVariables, func(name string) string { return currentVariables[name] })
	if expected := (variables{"SSH_TTY": "", "EDITOR": "new", "ADDED": "new"}); !maps.Equal(actual, expected) {
		t.Errorf("changes = %v, expected %v", actual, expected)
	}
}

func TestPollUntil(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for requiredCount, expected := range map[int]bool{3: true, 4: false} {
			callCount := 0
			actual := pollUntil(chanutil.CloseAfter(3500*time.Millisecond), time.Second, func() bool {
				callCount++
				return callCount == requiredCount
			})
			if actual != expected {
				t.Errorf("pollUntil for %d calls = %v, expected %v", requiredCount, actual, expected)
			}
		}
	})
}
