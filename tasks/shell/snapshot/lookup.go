package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cortex/tasks/shell/syntax"
)

// Prefetch reads the definitions that AnalyzeEffects and ResolveProgram need for text, so that
// those do not wait for the checkpoint. The worker of query must be in the state of s.
func (s *Snapshot) Prefetch(text string, query QueryFunc) {
	if command, ok := syntax.ParseLiteralCommand(text); ok {
		for _, assignment := range command.Assignments {
			name, _, _ := strings.Cut(assignment, "=")
			if fields := query("__cx_send_declarations -p " + syntax.Quote(name)); fields != nil {
				s.knownVariables.Store(name, findByName(SplitVariables(fields[0]), name))
			}
		}
	}
	for { // each iteration reads one level of the call graph
		isMissing := map[string]bool{}
		syntax.AnalyzeEffects(text, userDefinitions{s, func(name string) string {
			if definition, isKnown := s.knownFunctions.Load(name); isKnown {
				return definition.(string)
			}
			isMissing[name] = true
			return ""
		}})
		names := slices.Collect(maps.Keys(isMissing))
		if len(names) == 0 {
			return
		}
		fields := query(fmt.Sprintf("__cx_send_declarations -f %s; __cx_send_builtins %[1]s", syntax.QuoteAll(names)))
		if len(fields) != len(names)+1 {
			return
		}
		builtins := strings.Fields(fields[len(names)])
		for i, name := range names {
			s.knownFunctions.Store(name, fields[i])
			s.knownBuiltins.Store(name, slices.Contains(builtins, name))
		}
	}
}

// AnalyzeEffects returns the effects of running text with the user's functions and aliases.
func (s *Snapshot) AnalyzeEffects(text string) syntax.Effects {
	return syntax.AnalyzeEffects(text, userDefinitions{s, s.findFunction})
}

// ListFunctionsToRewrite returns the functions to rewrite before the code that effects describes, for
// the special parameter "!" or "$". Callees lose the BASH_SOURCE of a rewritten function. If one reads
// that, the functions that only evaluate code are returned as skippedNames instead.
func (s *Snapshot) ListFunctionsToRewrite(effects syntax.Effects, parameter string) (names, skippedNames []string) {
	definitions := userDefinitions{s, s.findFunction}
	for _, name := range effects.Functions {
		definition := definitions.LookupFunction(name)
		switch {
		case !effects.ReadsCallerSource, syntax.MayExpandParameter(definition, parameter), syntax.RewriteJobReferences(definition) != definition:
			names = append(names, name)
		case syntax.AnalyzeEffects(definition, nil).EvaluatesCode:
			skippedNames = append(skippedNames, name)
		}
	}
	if effects.EvaluatesCode || effects.HasComputedCommand { // the code may call any function
		for _, name := range s.listParameterReaders(parameter) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, skippedNames
}

// listParameterReaders returns the functions that may expand the special parameter "!" or "$" to a
// stale value. For "!" it searches the latest dump, so that a line does not wait for its checkpoint.
// Some of the names may then be undefined in s.
func (s *Snapshot) listParameterReaders(parameter string) (names []string) {
	searchedDump := s.latestDump.Load()
	if searchedDump == nil || parameter != "!" {
		searchedDump = s.load()
	}
	byName := searchedDump.functions.byName
	definitions := userDefinitions{s, func(name string) string { return byName[name] }}
	for name := range byName {
		definition := definitions.LookupFunction(name)
		if !syntax.MayExpandParameter(definition, parameter) {
			continue
		}
		// A function that starts a job is assumed to read that job's pid.
		if parameter != "!" || syntax.RewriteJobReferences(definition) != definition && !syntax.AnalyzeEffects(definition, nil).StartsJob {
			names = append(names, name)
		}
	}
	return names
}

// InsertCheckpoints calls syntax.InsertCheckpoints with the user's functions and aliases.
func (s *Snapshot) InsertCheckpoints(text string, formatCheckpoint func(number int) string) (string, map[string]int) {
	return syntax.InsertCheckpoints(text, userDefinitions{s, s.findFunction}, formatCheckpoint)
}

// userDefinitions implements syntax.CommandResolver. It omits the worker's internal
// functions, including the wrappers of builtins and the slash commands.
type userDefinitions struct {
	snapshot     *Snapshot
	findFunction func(name string) string
}

func (d userDefinitions) LookupAlias(name string) string { return d.snapshot.aliases[name] }

func (d userDefinitions) IsBuiltin(name string) bool { return d.snapshot.isBuiltin(name) }

func (d userDefinitions) LookupFunction(name string) string {
	if name == "fc" || strings.HasPrefix(name, "__cx_") || strings.Contains(name, "\x00") {
		return ""
	}
	definition := d.findFunction(name)
	isWrapper := strings.Contains(definition, "\n    __cx_run_job_builtin ") || strings.Contains(definition, "\n    __cx_run_command ")
	if isWrapper && strings.Count(definition, "\n") <= 4 {
		return ""
	}
	return definition
}
