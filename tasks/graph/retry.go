package graph

import "slices"

// selectReusableResults returns the results of the steps of p that a retry does not run again.
// results corresponds to previousPlan.steps. A step runs again if it did not succeed, if its
// definition has changed, or if a dependency runs again. A service also runs if a dependent does.
func selectReusableResults(p, previousPlan *plan, results []StepResult) map[*step]StepResult {
	indexByName := map[string]int{}
	for index, s := range previousPlan.steps {
		indexByName[s.name] = index
	}
	mustRun := map[*step]bool{}
	for _, s := range p.steps {
		index, found := indexByName[s.name]
		isKeptService := s.isService() && p.keepsServices
		if found && !isKeptService && isResultReusable(s, previousPlan.steps[index], results[index].State) {
			continue
		}
		mustRun[s] = true
		if !s.isService() { // dependents do not read a service's output
			for _, dependent := range s.findTransitiveDependents() {
				mustRun[dependent] = true
			}
		}
	}
	reusableResults := map[*step]StepResult{}
	for _, s := range p.steps {
		if mustRun[s] || s.isService() && s.hasTransitiveDependent(func(other *step) bool { return mustRun[other] }) {
			continue
		}
		result := results[indexByName[s.name]]
		result.State = stateDone
		reusableResults[s] = result
	}
	return reusableResults
}

// isResultReusable reports whether s can use the result of previousStep, which ended in state.
func isResultReusable(s, previousStep *step, state string) bool {
	if s.command != previousStep.command || s.question != previousStep.question ||
		s.directory != previousStep.directory || !slices.Equal(s.env, previousStep.env) ||
		!slices.Equal(s.listDependencyNames(), previousStep.listDependencyNames()) {
		return false
	}
	if s.isService() {
		return !s.isPersistentService() && (state == stateDone || state == stateKilled)
	}
	isOutputMissing := len(s.dependents) > 0 && len(previousStep.dependents) == 0 // the output of a step without dependents is not spooled
	return state == stateDone && !isOutputMissing
}

// findSkippedSetupSteps returns the names of the reused steps between a service that restarts
// and a step that runs again. They may have initialized that service's data.
func findSkippedSetupSteps(p *plan, reusedResults map[*step]StepResult) (names []string) {
	isRerun := func(s *step) bool {
		_, isReused := reusedResults[s]
		return !isReused
	}
	dependsOnRestartedService := map[*step]bool{}
	for _, s := range p.steps {
		if s.isService() && isRerun(s) {
			for _, dependent := range s.findTransitiveDependents() {
				dependsOnRestartedService[dependent] = true
			}
		}
	}
	for _, s := range p.steps {
		if dependsOnRestartedService[s] && !isRerun(s) && s.hasTransitiveDependent(isRerun) {
			names = append(names, s.name)
		}
	}
	return names
}
