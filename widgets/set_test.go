package widgets

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cortex/widgets/styled"
)

func newTestSet(t *testing.T, builtinNames ...string) *Set {
	set := &Set{OnChange: func() {}}
	for _, name := range builtinNames {
		if err := set.AddBuiltin(name); err != nil {
			t.Fatal(err)
		}
	}
	return set
}

func newConstantSource(text string, err error) Source {
	return func() (styled.Line, error) { return styled.NewPlainLine(text), err }
}

func expectStatusLine(t *testing.T, set *Set, expected string) {
	t.Helper()
	if actual := set.Render(State{}, 80).String(); actual != expected {
		t.Errorf("Render = %q, expected %q", actual, expected)
	}
}

func TestRenderBuiltins(t *testing.T) {
	set := newTestSet(t, "mode", "tasks", "cost", "last", "venv", "cwd")
	for _, test := range []struct {
		state    State
		maxWidth int
		expected string
	}{
		{State{Mode: "sh", ViState: "insert", TaskCount: 1}, 80, "sh [insert]  1 task"},
		{State{TaskCount: 2, Cost: "$0.10", Venv: "/project/.venv"}, 80, "2 tasks  $0.10  (.venv)"},
		{State{LastStatus: 3, LastDuration: 999 * time.Millisecond}, 80, "0 tasks  exit 3"},
		{State{LastStatus: 3, LastDuration: time.Second}, 80, "0 tasks  exit 3 1.0s"},
		{State{LastDuration: 245400 * time.Millisecond}, 80, "0 tasks  4m5s"},
		{State{Dir: "/home/a", Home: "/home/a"}, 80, "0 tasks  ~"},
		{State{Dir: "/home/a/src", Home: "/home/a"}, 80, "0 tasks  ~/src"},
		{State{Dir: "/home/ab", Home: "/home/a"}, 80, "0 tasks  /home/ab"},
		{State{Dir: "/usr/local/bin"}, 23, "0 tasks  /usr/local/bin"},
		{State{Dir: "/usr/local/bin"}, 14, "0 tasks  …/bin"},
		{State{Dir: "/usr/日本語"}, 14, "0 tasks  …本語"},
	} {
		if actual := set.Render(test.state, test.maxWidth).String(); actual != test.expected {
			t.Errorf("Render(%+v, %d) = %q, expected %q", test.state, test.maxWidth, actual, test.expected)
		}
	}
}

func TestFirstRenderSamplesMetrics(t *testing.T) {
	line := newTestSet(t, "mem", "load").Render(State{}, 80).String()
	if !strings.HasPrefix(line, "mem ") || !strings.Contains(line, " load ") {
		t.Errorf("Render = %q, expected the memory and the load", line)
	}
}

func TestAddBuiltinRejectsUnknownName(t *testing.T) {
	if err := newTestSet(t).AddBuiltin("nosuch"); err == nil || !strings.Contains(err.Error(), "nosuch; choose from cost, ") {
		t.Errorf("AddBuiltin = %v, expected an error with the name and the valid names", err)
	}
}

func TestReplaceAndRemoveWidgets(t *testing.T) {
	set := newTestSet(t, "mode", "tasks", "cwd")
	set.AddWidget("branch", "Python", "interpreter", newConstantSource("", nil))
	set.AddWidget("mode", "command", nil, newConstantSource("", nil))
	if actual := set.Names(); !slices.Equal(actual, []string{"mode", "tasks", "cwd", "branch"}) {
		t.Errorf("Names = %q, expected mode to be replaced at index 0", actual)
	}
	if !set.RemoveWidget("tasks") || set.RemoveWidget("tasks") {
		t.Error("expected only the first RemoveWidget to return true")
	}
	set.RemoveWidgetsByOwner("interpreter")
	expected := [][]string{{"mode", "command"}, {"cwd", "built in"}}
	if actual := set.DescribeWidgets(); !slices.EqualFunc(actual, expected, slices.Equal) {
		t.Errorf("DescribeWidgets = %q, expected %q", actual, expected)
	}
}

func TestSourceErrorAffectsOnlyItsWidget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := newTestSet(t)
		set.AddWidget("failing", "false", nil, newConstantSource("ignored", errors.New("exit 1")))
		set.AddWidget("empty", "true", nil, newConstantSource("", nil))
		set.AddWidget("branch", "git", nil, newConstantSource("main\x1b", nil))
		set.RefreshSources()
		synctest.Wait()
		expectStatusLine(t, set, "[failing:err]  main␛")
		if actual := set.DescribeWidgets()[0][1]; actual != "false  (error: exit 1)" {
			t.Errorf("got description %q, expected it to include the error", actual)
		}
	})
}

func TestSlowSourceTimesOutAndIsNotCalledConcurrently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var changeCount atomic.Int32
		set := &Set{OnChange: func() { changeCount.Add(1) }}
		results := make(chan string)
		set.AddWidget("slow", "sleep", nil, func() (styled.Line, error) { return styled.NewPlainLine(<-results), nil })
		set.RefreshSources()
		synctest.Sleep(SourceTimeout - time.Nanosecond)
		expectStatusLine(t, set, "")
		synctest.Sleep(time.Nanosecond)
		expectStatusLine(t, set, "[slow:err]")

		set.RefreshSources() // a second call of the source would deadlock the test
		results <- "late"
		synctest.Wait()
		expectStatusLine(t, set, "[slow:err]")

		set.RefreshSources()
		results <- "on time"
		synctest.Wait()
		expectStatusLine(t, set, "on time")
		if actual := changeCount.Load(); actual != 2 {
			t.Errorf("OnChange was called %d times, expected 2", actual)
		}
	})
}
