package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
)

// The messages that cortex sends with a denial. claude returns them as the tool's result.
const (
	deniedMessage          = "The user did not allow this."
	unsupportedFormMessage = "This terminal shows no forms. Put the question in your answer, and end the turn."
)

// A claudeRequest is the body of a control_request.
type claudeRequest struct {
	Subtype     string
	ToolName    string `json:"tool_name"`
	Reason      string `json:"decision_reason"`
	BlockedPath string `json:"blocked_path"` // with symbolic links resolved
	AgentID     string `json:"agent_id"`     // empty for the main agent
	Input       json.RawMessage
}

// handleControlRequest responds to every request, as claude blocks until then.
func (c *claudeClient) handleControlRequest(id string, request claudeRequest) {
	response := object{"subtype": "error", "request_id": id, "error": "cortex does not support " + request.Subtype}
	if request.Subtype == "can_use_tool" {
		response = object{"subtype": "success", "request_id": id, "response": c.decidePermission(id, request)}
	}
	c.turn.sendResponse(object{"type": "control_response", "response": response})
}

// decidePermission returns the response to a can_use_tool request.
func (c *claudeClient) decidePermission(id string, request claudeRequest) object {
	if request.ToolName == "AskUserQuestion" {
		return object{"behavior": "deny", "message": unsupportedFormMessage}
	}
	approval := request.buildApprovalRequest(c.turn.question.ExecContext.Dir)
	if request.AgentID != "" {
		approval.details += "requested by subagent: " + cmp.Or(c.subagentNames[request.AgentID], request.AgentID) + "\n"
	}
	approval.isCancelledBy = func(line []byte) bool {
		var event claudeEvent
		decodeJSON(line, &event)
		return event.Type == "control_cancel_request" && event.RequestID == id
	}
	if c.turn.requestApproval(approval) {
		return object{"behavior": "allow", "updatedInput": request.Input}
	}
	return object{"behavior": "deny", "message": deniedMessage}
}

// buildApprovalRequest describes the tool call. A relative file_path is resolved against directory.
func (request claudeRequest) buildApprovalRequest(directory string) approvalRequest {
	var fields object
	decodeJSON(request.Input, &fields)
	var input claudeToolInput
	decodeJSON(request.Input, &input)
	if !filepath.IsAbs(input.Path) {
		input.Path = filepath.Join(directory, input.Path)
	}

	var details string
	rule := request.ToolName
	switch request.ToolName {
	case "Bash":
		details = input.Command + "\n" + formatFields(fields, "command", "description")
		rule = "Bash(" + input.Command + ")"
	case "Edit":
		details = input.formatEdit() + formatFields(fields, "file_path", "old_string", "new_string", "replace_all")
	case "Write":
		details = formatDiff(input.Path, string(readRegularFile(input.Path)), input.Content) +
			formatFields(fields, "file_path", "content")
		rule = "Edit"
	default:
		details = formatFields(fields)
	}
	if request.BlockedPath != "" {
		details += "blocked_path: " + request.BlockedPath + "\n"
	}
	return approvalRequest{
		title: request.ToolName, reason: request.Reason, details: details,
		grantHint: fmt.Sprintf("add %q to permissions.allow in ~/.claude/settings.json", rule),
	}
}

// A claudeToolInput is the union of the arguments of the Bash, Edit and Write tools.
type claudeToolInput struct {
	Command, Content string
	Path             string `json:"file_path"`
	OldString        string `json:"old_string"`
	NewString        string `json:"new_string"`
	ReplaceAll       bool   `json:"replace_all"`
}

// formatEdit returns a diff of the file, or of the two strings if the file does not contain
// OldString exactly: claude also matches other quote characters and line endings.
func (input claudeToolInput) formatEdit() string {
	oldContent := string(readRegularFile(input.Path))
	replaceCount := 1
	scope := "replaces one occurrence\n"
	if input.ReplaceAll {
		replaceCount = -1
		scope = "replaces every occurrence\n"
	}
	if input.OldString == "" || !strings.Contains(oldContent, input.OldString) {
		return formatDiff(input.Path, input.OldString+"\n", input.NewString+"\n") + scope
	}
	return formatDiff(input.Path, oldContent, strings.Replace(oldContent, input.OldString, input.NewString, replaceCount))
}
