package shell

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cortex/tasks/sanitize"
	"cortex/tasks/shell/syntax"
)

// An Expansion is the input of ExpandHistory. The zero value is an empty text.
type Expansion struct {
	segments          []string // consecutive substrings of the text
	referenceIndexes  []int    // the indexes of the segments that may contain an event designator
	steps             []string // the input of __cx_expand_history
	requiredStepCount int      // the number of steps up to the last such segment
}

// eventDesignator matches a history reference without its word designator and modifiers.
var eventDesignator = regexp.MustCompile(`^\^|!([!#:^$*%]|-?\d+|\?[^?\n]*|[^\s:^$*%"';&|()<>=]+)`)

// AddLiteral appends text that is not subject to expansion.
func (e *Expansion) AddLiteral(text string) { e.segments = append(e.segments, text) }

// AddStatement appends a bash statement, which later statements can refer to.
func (e *Expansion) AddStatement(statement string) {
	for i, segment := range syntax.SplitAtLiterals(statement) {
		code := strings.TrimRight(segment, "\n")
		var events []string
		if i%2 == 0 { // parts with an odd index are comments and here-documents
			events = findEventDesignators(code)
		}
		if len(events) > 0 {
			e.addReferences(code, events)
			segment = segment[len(code):]
		}
		e.segments = append(e.segments, segment)
		e.steps = append(e.steps, "="+segment)
	}
	e.steps = append(e.steps, ".")
}

func (e *Expansion) addReferences(code string, events []string) {
	e.referenceIndexes = append(e.referenceIndexes, len(e.segments))
	e.segments = append(e.segments, code)
	e.steps = append(e.steps, "!"+code)
	for _, event := range events {
		e.steps = append(e.steps, "?"+event)
	}
	e.requiredStepCount = len(e.steps)
}

// findEventDesignators returns the distinct history events that code may refer to.
func findEventDesignators(code string) []string {
	events := eventDesignator.FindAllString(strings.ReplaceAll(code, "${!", ""), -1)
	for i, event := range events {
		if strings.Trim(event, "!:^$*%") == "" { // these refer to the previous line
			events[i] = "!!"
		}
	}
	slices.Sort(events)
	return slices.Compact(events)
}

// HasReferences reports whether the text may refer to a history event.
func (e *Expansion) HasReferences() bool { return e.requiredStepCount > 0 }

// ExpandHistory returns the text of expansion after history expansion. A segment that refers to no
// existing event is unchanged.
func (s *Shell) ExpandHistory(ctx context.Context, expansion *Expansion) (text string, err error) {
	results, _ := runQuery(ctx, s, func(state shellState, respond func([]string)) {
		fields, _ := state.worker.Query(ctx, "__cx_expand_history "+syntax.QuoteAll(expansion.steps[:expansion.requiredStepCount]))
		respond(fields)
	})
	if len(results) != 1+len(expansion.referenceIndexes) { // expansion is off, or there is no shell
		return strings.Join(expansion.segments, ""), nil
	}
	for i, index := range expansion.referenceIndexes {
		result, succeeded := strings.CutPrefix(results[1+i], "=")
		if succeeded {
			expansion.segments[index] = result
		} else if result != "" {
			const advice = "check its word designators and modifiers, or escape a literal ! with a backslash"
			return "", fmt.Errorf("history expansion failed in %s; %s", sanitize.EscapeLine(expansion.segments[index]), advice)
		}
	}
	return strings.Join(expansion.segments, ""), nil
}
