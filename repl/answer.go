package repl

import (
	"strings"
	"time"

	"cortex/repl/keys"
)

// An answerParser separates the answer to a yes/no question from unrelated typing. The user may
// be typing their next line when the question appears, and may type "yes" or "no" in full.
type answerParser struct {
	prefix         string      // the start of "yes" or "no"
	timer          *time.Timer // submits prefix as the answer unless another key follows within maxKeyInterval
	lastTypingTime time.Time   // the arrival of the last key of unrelated typing
}

// recordTyping records key as unrelated typing, unless it is a premature "y".
func (p *answerParser) recordTyping(key keys.Key) {
	if key.Name == keys.Text && strings.Trim(key.Text, "yY") != "" {
		p.lastTypingTime = key.ArrivalTime
	}
}

// parseKey calls submitAnswer, now or after maxKeyInterval, if key completes an answer. It returns the
// input that was classified as unrelated typing.
func (p *answerParser) parseKey(key keys.Key, submitAnswer func(yes bool)) (unrelatedInput []byte) {
	prefix := p.prefix
	if p.timer != nil && !p.timer.Stop() { // the timer has already submitted it
		prefix = ""
	}
	p.prefix = ""
	p.timer = nil
	candidate := strings.ToLower(prefix + key.Legacy)
	isYes := strings.HasPrefix("yes", candidate) && key.ArrivalTime.Sub(p.lastTypingTime) > maxKeyInterval
	switch {
	case key.Name == keys.Enter:
		submitAnswer(strings.HasPrefix(strings.ToLower(prefix), "y"))
	case key.Name == keys.Escape:
		submitAnswer(false)
	case key.Legacy == "": // such as a paste, or Backspace
	case isYes || strings.HasPrefix("no", candidate):
		p.prefix = prefix + key.Legacy
		p.timer = time.AfterFunc(maxKeyInterval, func() { submitAnswer(isYes) })
	default:
		p.recordTyping(key)
		return append([]byte(prefix), key.Raw...)
	}
	return nil
}
