package graph

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"cortex/tasks/tomlfile"
)

// A step is one [steps.NAME] table or one line of a Procfile. It has either a command or a question.
type step struct {
	name         string
	command      string
	question     string
	readyProbe   string // not empty for a service of a TOML file
	readyTimeout time.Duration
	dependencies []*step
	dependents   []*step
	definition   tomlfile.Value

	directory         string         // absolute, or "" for the shell's
	env               []string       // NAME=value entries that override the shell's and earlier ones; never printed
	stopSignal        syscall.Signal // 0 for SIGTERM
	restartsOnFailure bool
	isFromProcfile    bool // a service that is ready at once, and whose exit leaves the others running
	portOffset        int  // from the Procfile's base port
}

func (s *step) isService() bool { return s.readyProbe != "" || s.isFromProcfile }

// isPersistentService reports whether s is a service that runs until the task is killed.
func (s *step) isPersistentService() bool { return s.isService() && len(s.dependents) == 0 }

// findTransitiveDependents returns the direct and indirect dependents of s, breadth first.
func (s *step) findTransitiveDependents() []*step {
	steps := []*step{s}
	visited := map[*step]bool{}
	for i := 0; i < len(steps); i++ {
		for _, dependent := range steps[i].dependents {
			if !visited[dependent] {
				visited[dependent] = true
				steps = append(steps, dependent)
			}
		}
	}
	return steps[1:]
}

func (s *step) hasTransitiveDependent(matches func(*step) bool) bool {
	return slices.ContainsFunc(s.findTransitiveDependents(), matches)
}

// listBlockedSteps returns the steps that wait for s. A service also blocks its indirect
// dependents, because a retry may reuse the results of the steps in between.
func (s *step) listBlockedSteps() []*step {
	if s.isService() {
		return s.findTransitiveDependents()
	}
	return s.dependents
}

func (s *step) listDependencyNames() (names []string) {
	for _, dependency := range s.dependencies {
		names = append(names, dependency.name)
	}
	return names
}

// formatRow returns the columns that /load prints for s: name, action and dependencies.
func (s *step) formatRow() []string {
	action := "run " + s.command
	if s.question != "" {
		action = "ask " + s.question
	} else if s.isService() {
		action = "serve " + s.command
	}
	dependencyColumn := ""
	if len(s.dependencies) > 0 {
		dependencyColumn = "needs " + strings.Join(s.listDependencyNames(), ", ")
	}
	return []string{s.name, fmt.Sprintf("%.60s", action), dependencyColumn}
}
