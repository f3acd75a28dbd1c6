package tasks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// allSpecifier selects several tasks in FindAll.
const allSpecifier = "all"

// ErrAmbiguousName is returned for a name that a service shares with another current task.
var ErrAmbiguousName = errors.New("ambiguous task name")

var errNotStarted = errors.New("has not started")

// Find returns the task for spec, which is :PORT, or N, NAME or N.NAME with an optional %. An empty spec
// selects the latest stopped task, else the latest active one, else the latest.
func (r *Registry) Find(spec string) (*Task, error) {
	if port, isPort := strings.CutPrefix(spec, ":"); isPort {
		return r.findByPort(port)
	}
	switch spec {
	case allSpecifier:
		return nil, errors.New("this command takes one task, not all; /tasks lists them")
	case "":
		isStopped := func(info Info) bool { return info.State == Stopped }
		for _, match := range []func(Info) bool{isStopped, IsActive, MatchAll} {
			if matchingTasks := r.List(match); len(matchingTasks) > 0 {
				return matchingTasks[len(matchingTasks)-1], nil
			}
		}
		return nil, errors.New("there are no tasks; Ctrl-B or a trailing & creates one")
	}
	name := strings.TrimPrefix(spec, "%")
	number, _ := strconv.Atoi(name) // no listed task has the number 0
	if matchingTasks := r.List(func(info Info) bool { return info.Number == number }); len(matchingTasks) > 0 {
		return matchingTasks[0], nil
	}
	if t, err := r.findByName(name); t != nil || err != nil {
		return t, err
	}
	return nil, fmt.Errorf("there is no task %s; /tasks lists them", spec)
}

// findByName returns the task whose Name or Label is name, or nil. It prefers one that is unfinished
// or has an active parent, and returns an error if there are several. Otherwise it returns the latest.
func (r *Registry) findByName(name string) (*Task, error) {
	isMatch := func(info Info) bool { return name != "" && (info.Name == name || info.Label() == name) }
	candidates := r.ListWithChildren(isMatch)
	for _, t := range r.ListLiveTasks() {
		if t.Info().Number == 0 { // a foreground task, whose children another shell can address
			candidates = append(candidates, slices.DeleteFunc(r.ListChildren(t), func(child *Task) bool { return !isMatch(child.Info()) })...)
		}
	}
	var currentTask *Task
	var labels []string
	for _, t := range candidates {
		if info := t.Info(); !IsFinished(info) || info.IsChild && HasRow(info) {
			currentTask = t
			labels = append(labels, info.Label())
		}
	}
	declaresName := func(info Info) bool {
		return IsActive(info) && slices.Contains(info.ChildNames, strings.TrimPrefix(name, info.Label()+"."))
	}
	switch {
	case currentTask == nil && len(r.List(declaresName)) > 0:
		return nil, fmt.Errorf("service %s %w; /trace shows the steps that it needs", name, errNotStarted)
	case len(labels) > 1:
		return nil, fmt.Errorf("%w: %s; use %s", ErrAmbiguousName, name, strings.Join(labels, " or "))
	case currentTask == nil && len(candidates) > 0:
		return candidates[len(candidates)-1], nil
	}
	return currentTask, nil
}

// FindAll returns the distinct tasks for specs, in order, or the error of the first invalid specifier.
// Each is a non-empty specifier as for Find, or "all" for the numbered tasks that satisfy matchAll. A
// child task is omitted if its parent is in the result.
func (r *Registry) FindAll(specs []string, matchAll func(Info) bool) (found []*Task, err error) {
	for _, spec := range specs {
		var matchingTasks []*Task
		switch spec {
		case "": // an unset variable must not select the default task
			return nil, errors.New("an argument is empty; expected a task number, a name or :PORT")
		case allSpecifier:
			matchingTasks = r.List(matchAll)
		default:
			t, err := r.Find(spec)
			if err != nil {
				return nil, err
			}
			matchingTasks = []*Task{t}
		}
		for _, t := range matchingTasks {
			if !slices.Contains(found, t) {
				found = append(found, t)
			}
		}
	}
	return OmitCoveredChildren(found), nil
}

// WaitForStart is table.Find, but waits for a service that an active graph has yet to start, until ctx is done.
func WaitForStart(ctx context.Context, table *Table, spec string) (*Task, error) {
	events := table.Events.Subscribe()
	defer events.Close()
	isUndeclared := func(t *Task) bool { return t.Spec.Mode == Graph && t.Info().ChildNames == nil }
	for {
		hasUndeclaredGraph := slices.ContainsFunc(table.List(IsActive), isUndeclared)
		t, err := table.Find(spec)
		isActive := err == nil && IsActive(t.Info())
		if isActive || !hasUndeclaredGraph && !errors.Is(err, errNotStarted) {
			return t, err
		}
		select {
		case <-events.Ready():
			events.Drain()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
