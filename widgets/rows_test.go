package widgets

import (
	"strings"
	"testing"
	"unicode"

	"cortex/tasks/testseed"
	"cortex/widgets/styled"
)

func TestTaskRowsAreAligned(t *testing.T) {
	rows := []TaskRow{
		{Label: "[10]", Name: "日本語", Condition: Waiting, State: "waiting for input", Output: "Continue? [y/N]"},
		{Label: "[2]", Name: "npm run build -- --mode production", Condition: Failed, State: "failed (exit 1)", Output: "  FAIL\tsrc/cart.test.ts"},
		{Name: "web", Condition: Running, State: "running", Ports: []int{3000, 9229}, Output: "GET /health 200 2ms"},
	}
	for maxWidth, expected := range map[int]string{
		79: `
[10] 日本語                   waiting for input    Continue? [y/N]
[2]  npm run build -- --mod…  failed (exit 1)      FAIL src/cart.test.ts
     web                      running :3000 :9229  GET /health 200 2ms
+4 more`,
		39: `
[10] 日本語       waiting Continue? [y…
[2]  npm run bu…  failed  FAIL src/car…
     web          running :3000… GET /…
+4 more`,
	} {
		actual := ""
		for _, line := range RenderTaskRows(rows, 4, maxWidth) {
			actual += "\n" + line.String()
		}
		if actual != expected {
			t.Errorf("maxWidth %d: got%s\nexpected%s", maxWidth, actual, expected)
		}
	}
}

func TestTaskRowsFitAndEscapeAnyText(t *testing.T) {
	random := testseed.NewRand(t)
	fragments := []string{
		"word ", "日本語", "👨‍👩‍👧", "e\u0301", "\u0301", "\u200d", "\u202e", "\u2028", "क्षि", "\n", "\r", "\t", "\b", "\x00", "\x7f",
		"\x1b[2J", "\x1b]0;title\a", "\u009b", "\x9b", "\xff", "\xe6\x97",
	}
	generateText := func() (text string) {
		for range random.IntN(40) {
			text += fragments[random.IntN(len(fragments))]
		}
		return text
	}
	isControl := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl) }
	for range 300 {
		maxWidth := 39 + random.IntN(160)
		rows := make([]TaskRow, 1+random.IntN(5))
		for i := range rows {
			rows[i] = TaskRow{Label: "[1000]", Name: generateText(), State: "running", Ports: random.Perm(random.IntN(9)), Output: generateText()}
		}
		stateColumns := map[int]bool{}
		for _, line := range RenderTaskRows(rows, 0, maxWidth) {
			text := line.String()
			prefix, _, hasState := strings.Cut(text, "running")
			stateColumns[styled.MeasureWidth(prefix)] = true
			if line.Width() > maxWidth || strings.ContainsFunc(text, isControl) || !hasState || len(stateColumns) > 1 {
				t.Fatalf("maxWidth %d: row %q has width %d and the state columns are %v, expected at most maxWidth, no control characters and one state column", maxWidth, text, line.Width(), stateColumns)
			}
		}
	}
}
