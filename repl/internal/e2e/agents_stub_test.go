//go:build realagents

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// A stubAPI serves the Anthropic and OpenAI APIs on loopback. The last DO- directive of a request
// selects the reply: ANSWER, HANG, RUN [command], ASK [command], READ [path] or EDIT [path]. ASK is
// RUN for a command that requires permission. For claude, BACKGROUND [command] runs a background
// command and DELEGATE [command] runs it in a background subagent; the reply to the notification of
// either is the command "touch notified".
type stubAPI struct {
	mu       sync.Mutex
	requests []string

	subagentUnblocked chan struct{} // responses to subagent requests block until this channel is closed
}

func (s *stubAPI) hasReceived(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(strings.Join(s.requests, "\n"), text)
}

func (s *stubAPI) recordRequest(request string) (requestNumber int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	return len(s.requests)
}

type jsonObject = map[string]any

// A stubReply is a text answer, or a tool call if tool is set.
type stubReply struct {
	requestNumber int
	answer, tool  string
	input         jsonObject
}

var directivePattern = regexp.MustCompile(`^DO-(\w+)(?: \[(.*?)\])?`)

func (s *stubAPI) ServeHTTP(writer http.ResponseWriter, httpRequest *http.Request) {
	body, _ := io.ReadAll(httpRequest.Body)
	request := string(body)
	prompt := request[max(strings.LastIndex(request, "DO-"), 0):]
	var directive string
	var argument string
	if match := directivePattern.FindStringSubmatch(prompt); match != nil {
		directive = match[1]
		argument = match[2]
	}
	isCodex := strings.HasSuffix(httpRequest.URL.Path, "/responses")

	if directive == "SUBAGENT" && !strings.Contains(request, "DO-DELEGATE") {
		select {
		case <-s.subagentUnblocked:
		case <-httpRequest.Context().Done():
		}
	}

	reply := stubReply{requestNumber: s.recordRequest(request),
		answer: fmt.Sprintf("answer after %d", strings.Count(request, "DO-ANSWER"))}
	switch {
	case directive == "HANG":
		<-httpRequest.Context().Done()
		return
	case (directive == "BACKGROUND" || directive == "SUBAGENT") && strings.LastIndex(prompt, "</task-notification>") > strings.LastIndex(prompt, `"tool_result"`):
		reply.tool, reply.input = buildClaudeToolCall("RUN", "touch notified")
	case strings.Contains(prompt, `"tool_result"`) || strings.Contains(prompt, `"function_call_output"`):
		reply.answer = "after the tool"
	case argument != "" && isCodex:
		reply.tool, reply.input = buildCodexToolCall(directive, argument, strings.Contains(request, `"exec_command"`))
	case argument != "":
		reply.tool, reply.input = buildClaudeToolCall(directive, argument)
	}

	events := buildClaudeEvents(reply)
	if isCodex {
		events = buildCodexEvents(reply)
	}
	writer.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		_, _ = fmt.Fprintf(writer, "event: %s\ndata: %s\n\n", event["type"], encodeJSON(event))
	}
}

func encodeJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func buildClaudeToolCall(directive, argument string) (tool string, input jsonObject) {
	switch directive {
	case "BACKGROUND":
		return "Bash", jsonObject{"command": argument, "run_in_background": true}
	case "DELEGATE":
		return "Agent", jsonObject{"description": "stub task", "prompt": "DO-SUBAGENT [" + argument + "]",
			"subagent_type": "general-purpose", "run_in_background": true}
	case "READ":
		return "Read", jsonObject{"file_path": argument}
	case "EDIT":
		return "Edit", jsonObject{"file_path": argument, "old_string": "one", "new_string": "two"}
	}
	return "Bash", jsonObject{"command": argument}
}

func buildCodexToolCall(directive, argument string, hasExecCommand bool) (tool string, input jsonObject) {
	command := argument
	switch directive {
	case "READ":
		command = "cat " + argument
	case "EDIT":
		command = "apply_patch <<'END'\n*** Begin Patch\n*** Update File: " + argument + "\n@@\n-one\n+two\n*** End Patch\nEND"
	}
	if !hasExecCommand {
		return "shell", jsonObject{"command": []string{"bash", "-lc", command}, "with_escalated_permissions": directive == "ASK"}
	}
	input = jsonObject{"cmd": command}
	if directive == "ASK" {
		input["sandbox_permissions"] = "require_escalated"
		input["justification"] = "it writes"
	}
	return "exec_command", input
}

func buildClaudeEvents(reply stubReply) []jsonObject {
	block := jsonObject{"type": "text", "text": ""}
	delta := jsonObject{"type": "text_delta", "text": reply.answer}
	stopReason := "end_turn"
	if reply.tool != "" {
		block = jsonObject{"type": "tool_use", "id": fmt.Sprint("toolu_", reply.requestNumber), "name": reply.tool,
			"input": jsonObject{}}
		delta = jsonObject{"type": "input_json_delta", "partial_json": encodeJSON(reply.input)}
		stopReason = "tool_use"
	}
	message := jsonObject{
		"id": fmt.Sprint("msg_", reply.requestNumber), "type": "message", "role": "assistant", "model": "claude-opus-5-6",
		"content": []jsonObject{}, "usage": jsonObject{"input_tokens": 100, "output_tokens": 1},
	}
	return []jsonObject{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": jsonObject{"stop_reason": stopReason}, "usage": jsonObject{"output_tokens": 7}},
		{"type": "message_stop"},
	}
}

func buildCodexEvents(reply stubReply) []jsonObject {
	item := jsonObject{"type": "message", "role": "assistant",
		"content": []jsonObject{{"type": "output_text", "text": reply.answer}}}
	if reply.tool != "" {
		item = jsonObject{"type": "function_call", "call_id": fmt.Sprint("call_", reply.requestNumber), "name": reply.tool,
			"arguments": encodeJSON(reply.input)}
	}
	usage := jsonObject{"input_tokens": 100, "output_tokens": 7, "total_tokens": 107}
	return []jsonObject{
		{"type": "response.created", "response": jsonObject{"id": "resp_1"}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": jsonObject{"id": "resp_1", "usage": usage}},
	}
}
