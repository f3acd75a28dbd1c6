// Package widgets renders the task rows, and the status line from an ordered set of named widgets.
package widgets

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"cortex/widgets/styled"
)

// SourceTimeout is the time after which a running Source is reported as failed.
const SourceTimeout = 2 * time.Second

// A Source computes the content of a widget. RefreshSources calls it on a new
// goroutine, and never while its previous call is running.
type Source func() (styled.Line, error)

type widget struct {
	builtin
	name        string
	description string
	source      Source // nil for a built-in widget
	owner       any

	isRunning bool // source has not returned
	content   styled.Line
	err       error
}

// A Set is the ordered widgets of the status line. It is safe for concurrent use.
type Set struct {
	// OnChange is called, without the lock, after a Source returns or times out.
	OnChange func()

	mu      sync.Mutex
	widgets []*widget
}

// AddBuiltin adds the built-in widget with this name, or returns an error if there is none.
func (s *Set) AddBuiltin(name string) error {
	definition, ok := builtins[name]
	if !ok {
		return fmt.Errorf("there is no built-in widget %s; choose from %s, or add a command after the name",
			name, strings.Join(ListBuiltins(), ", "))
	}
	s.upsertWidget(&widget{builtin: definition, name: name, description: "built in"})
	return nil
}

// AddWidget adds a user-defined widget. owner identifies it for RemoveWidgetsByOwner, and must be comparable.
func (s *Set) AddWidget(name, description string, owner any, source Source) {
	s.upsertWidget(&widget{name: name, description: description, owner: owner, source: source})
}

// upsertWidget stores newWidget at the index of the widget with the same name, or else at the end.
func (s *Set) upsertWidget(newWidget *widget) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if index := slices.IndexFunc(s.widgets, func(w *widget) bool { return w.name == newWidget.name }); index >= 0 {
		s.widgets[index] = newWidget
	} else {
		s.widgets = append(s.widgets, newWidget)
	}
}

// RemoveWidget removes the widget with this name, and reports whether it existed.
func (s *Set) RemoveWidget(name string) bool {
	return s.removeMatchingWidgets(func(w *widget) bool { return w.name == name })
}

// RemoveWidgetsByOwner removes all widgets that were added with owner.
func (s *Set) RemoveWidgetsByOwner(owner any) {
	s.removeMatchingWidgets(func(w *widget) bool { return w.owner == owner })
}

func (s *Set) removeMatchingWidgets(predicate func(*widget) bool) (wasRemoved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	previousCount := len(s.widgets)
	s.widgets = slices.DeleteFunc(s.widgets, predicate)
	return len(s.widgets) < previousCount
}

// Names returns the names of the widgets in display order.
func (s *Set) Names() (names []string) {
	for _, row := range s.DescribeWidgets() {
		names = append(names, row[0])
	}
	return names
}

// DescribeWidgets returns one row for each widget: its name, and its description with any error.
func (s *Set) DescribeWidgets() (rows [][]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.widgets {
		description := w.description
		if w.err != nil {
			description += "  (error: " + w.err.Error() + ")"
		}
		rows = append(rows, []string{w.name, description})
	}
	return rows
}

// SampleMetrics updates the built-in widgets that display CPU load and memory.
func (s *Set) SampleMetrics() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.widgets {
		if w.sample != nil {
			w.content, w.err = w.sample()
		}
	}
}

// RefreshSources starts each Source that is not running.
func (s *Set) RefreshSources() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.widgets {
		if w.source != nil && !w.isRunning {
			w.isRunning = true
			go s.runSource(w)
		}
	}
}

// runSource stores the result of w.source, or an error if the call exceeds SourceTimeout.
func (s *Set) runSource(w *widget) {
	timer := time.AfterFunc(SourceTimeout, func() { s.storeResult(w, nil, fmt.Errorf("timed out after %v", SourceTimeout)) })
	content, err := w.source()
	if timer.Stop() {
		s.storeResult(w, content, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w.isRunning = false
}

func (s *Set) storeResult(w *widget, content styled.Line, err error) {
	defer s.OnChange()
	s.mu.Lock()
	defer s.mu.Unlock()
	w.content = content
	w.err = err
}

// Render returns the status line for state. If it exceeds maxWidth cells, the directory is shortened.
func (s *Set) Render(state State, maxWidth int) styled.Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := s.joinWidgets(state)
	state.excessWidth = line.Width() - maxWidth
	if state.excessWidth > 0 {
		return s.joinWidgets(state)
	}
	return line
}

// joinWidgets concatenates the non-empty widgets, separated by two spaces. s.mu must be held.
func (s *Set) joinWidgets(state State) styled.Line {
	line := make(styled.Line, 0, 2*len(s.widgets))
	for _, w := range s.widgets {
		if w.sample != nil && w.content == nil && w.err == nil {
			w.content, w.err = w.sample()
		}
		content := w.content
		if w.err != nil {
			content = styled.Failure.FormatLine("[" + w.name + ":err]")
		} else if w.render != nil {
			content = w.render(state)
		}
		if !slices.ContainsFunc(content, func(span styled.Span) bool { return span.Text != "" }) {
			continue
		}
		if len(line) > 0 {
			line = append(line, styled.Span{Text: "  "})
		}
		line = append(line, content...)
	}
	return line
}
