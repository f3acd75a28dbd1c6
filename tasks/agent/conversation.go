package agent

import (
	"cmp"
	"fmt"

	"cortex/tasks/sanitize"
)

// A conversation is the state that consecutive turns share. Only one turn uses it at a
// time, because the CLIs discard or reject a concurrent one.
type conversation struct {
	// Written with Agent.mu held.
	id        string
	isBusy    bool
	totalCost cost

	directory     string        // claude: the working directory of the last turn
	threadOptions threadOptions // codex: the options of the last turn
	transcript    string        // plain: the earlier questions and answers
}

type cost struct {
	dollars float64
	tokens  int
}

// acquireConversation marks the current conversation busy and returns it. If it is busy
// already, the result is a new conversation.
func (a *Agent) acquireConversation() (acquiredConversation *conversation, isCurrent bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.currentConversation == nil {
		a.currentConversation = &conversation{}
	}
	if a.currentConversation.isBusy {
		return &conversation{isBusy: true}, false
	}
	a.currentConversation.isBusy = true
	return a.currentConversation, true
}

func (a *Agent) releaseConversation(acquiredConversation *conversation, makeCurrent bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	acquiredConversation.isBusy = false
	if makeCurrent {
		a.currentConversation = acquiredConversation
	}
}

// ResetConversation makes the next question start a new conversation.
func (a *Agent) ResetConversation() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.currentConversation = nil
}

func (t *turn) setConversationID(id string) {
	t.agent.mu.Lock()
	defer t.agent.mu.Unlock()
	t.conversation.id = id
}

// ResumeHint returns a line with the command that resumes the current conversation in
// the agent's CLI, or "" if no conversation has an ID.
func (a *Agent) ResumeHint() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.currentConversation == nil || a.currentConversation.id == "" {
		return ""
	}
	command := fmt.Sprintf("%s %s %s", a.program(), backends[a.Kind].resumeArgument, a.currentConversation.id)
	return sanitize.EscapeLine("to resume the conversation: " + command)
}

// recordCost stores total, the conversation's cumulative cost as the CLI reports it, and
// adds the increase to the agent's total.
func (t *turn) recordCost(total cost) {
	t.agent.mu.Lock()
	defer t.agent.mu.Unlock()
	previousTotal := t.conversation.totalCost
	t.agent.totalCost.dollars += max(total.dollars-previousTotal.dollars, 0)
	t.agent.totalCost.tokens += max(total.tokens-previousTotal.tokens, 0)
	t.conversation.totalCost = cmp.Or(total, previousTotal)
}

// Cost returns the total cost of all turns, in dollars or else in tokens, or "" if it is zero.
func (a *Agent) Cost() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.totalCost.dollars >= 0.005:
		return fmt.Sprintf("$%.2f", a.totalCost.dollars)
	case a.totalCost.dollars > 0:
		return fmt.Sprintf("$%.4f", a.totalCost.dollars)
	case a.totalCost.tokens > 0:
		return fmt.Sprintf("%d tokens", a.totalCost.tokens)
	}
	return ""
}
