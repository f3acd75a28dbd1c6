package agent

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// runPlainTurn runs a command that reads the prompt from stdin and writes the answer to stdout.
func runPlainTurn(t *turn) exitResult {
	t.startCLI(t.agent.extraArgs())
	if t.conversation.transcript != "" {
		t.cli.writeInput("The conversation so far:\n" + t.conversation.transcript + "\n\n")
	}
	t.cli.writeInput(t.buildPrompt())
	t.cli.closeInput()

	var answer, pendingBytes []byte
	for chunk := range t.cli.readLines {
		if len(answer) < MaxContextSize {
			answer = append(answer, chunk...)
		}
		pendingBytes = append(pendingBytes, chunk...)
		boundary := findRuneBoundary(pendingBytes)
		t.renderer.printAnswer(string(pendingBytes[:boundary]))
		pendingBytes = pendingBytes[boundary:]
	}
	t.renderer.printAnswer(string(pendingBytes))
	t.isCompleted = true
	t.conversation.appendTranscript(t.question, string(answer))
	return t.cli.result
}

// findRuneBoundary returns the length of text without a trailing incomplete UTF-8 sequence.
func findRuneBoundary(text []byte) int {
	for index := max(len(text)-utf8.UTFMax, 0); index < len(text); index++ {
		if utf8.RuneStart(text[index]) && !utf8.FullRune(text[index:]) {
			return index
		}
	}
	return len(text)
}

// appendTranscript adds question and answer, and truncates the transcript to its last MaxContextSize bytes.
func (c *conversation) appendTranscript(question Question, answer string) {
	prompt := strings.Join(slices.Concat(question.Context, []string{question.Text}), "\n\n")
	c.transcript += "User: " + prompt + "\nAssistant: " + answer + "\n"
	c.transcript = c.transcript[max(len(c.transcript)-MaxContextSize, 0):]
}
