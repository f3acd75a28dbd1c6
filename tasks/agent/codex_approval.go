package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
)

const codexGrantHint = "set sandbox_mode in ~/.codex/config.toml, or allow the command in ~/.codex/rules"

type codexChange struct {
	Path, Diff string // Diff is the whole content of an added or deleted file
	Kind       struct {
		Type     string
		MovePath string `json:"move_path"`
	}
}

// A codexRequest is the union of the parameters of all permission requests.
type codexRequest struct {
	id     json.RawMessage
	fields object // every parameter, including those below

	ItemID, ApprovalID        string
	Reason, Command, Cwd      string
	Permissions               object
	ServerName, Message, Mode string
	RequestedSchema           struct{ Properties object }
}

// handleRequest responds to every request, as codex blocks until then. An unknown method gets an error.
func (c *codexClient) handleRequest(message codexMessage) {
	request := codexRequest{id: message.ID}
	decodeJSON(message.Params, &request)
	decodeJSON(message.Params, &request.fields)
	response := object{"id": message.ID}
	switch message.Method {
	case "item/commandExecution/requestApproval":
		response["result"] = object{"decision": formatDecision(c.approveCommand(request))}
	case "item/fileChange/requestApproval":
		response["result"] = object{"decision": formatDecision(c.approveEdit(request))}
	case "item/permissions/requestApproval":
		approval := approvalRequest{
			title: "additional permissions for this turn", details: formatFields(request.Permissions),
			grantHint: codexGrantHint,
		}
		grantedPermissions := object{}
		if c.requestApproval(request, approval, true) {
			grantedPermissions = request.Permissions
		}
		response["result"] = object{"permissions": grantedPermissions, "scope": "turn"}
	case "mcpServer/elicitation/request":
		response["result"] = object{"action": formatDecision(c.approveMCPToolCall(request)), "content": object{}}
	default:
		const methodNotFound = -32601
		c.turn.renderer.printEvent("denied", "cortex does not support the request method "+message.Method)
		response["error"] = object{"code": methodNotFound, "message": "cortex does not support " + message.Method}
	}
	c.turn.sendResponse(response)
}

func formatDecision(isAllowed bool) string {
	if isAllowed {
		return "accept"
	}
	return "decline"
}

func (c *codexClient) approveCommand(request codexRequest) bool {
	item := c.items[request.ItemID]
	command := cmp.Or(request.Command, item.Command)
	if err := checkRules(c.turn, c.restrictions.ruleFiles, command); err != nil {
		c.turn.renderer.printEvent("denied", err.Error())
		c.markItemDeclined(request)
		return false
	}
	fields := object{
		"network": request.fields["networkApprovalContext"], "permissions": request.fields["additionalPermissions"],
	}
	if directory := cmp.Or(request.Cwd, item.Cwd, c.restrictions.directory); directory != c.restrictions.directory {
		fields["directory"] = directory
	}
	scope := c.thread.inferCommandScope(c.minorVersion, request.ApprovalID, c.rollout.findArguments(request.ItemID))
	approval := approvalRequest{
		title: "command", details: command + "\n" + formatFields(fields) + scope.formatWarning(), grantHint: codexGrantHint,
	}
	if c.restrictions.requiresApproval {
		approval.grantHint = "trust this directory"
	}
	// Reason is set for a retry, an escalation, or a match of one of the user's prompt rules.
	isEscalation := request.Reason != "" || fields["network"] != nil || fields["permissions"] != nil ||
		c.thread.hasSandbox() && scope != insideSandbox
	return c.requestApproval(request, approval, isEscalation)
}

func (c *codexClient) approveEdit(request codexRequest) bool {
	changes := c.items[request.ItemID].Changes
	if len(changes) == 0 {
		c.turn.renderer.printEvent("denied", "codex did not report the edited files")
		return false
	}
	var details strings.Builder
	for _, change := range changes {
		details.WriteString(change.format())
	}
	grantRoot := request.fields["grantRoot"]
	scope := c.thread.inferEditScope(c.restrictions.directory, changes)
	details.WriteString(formatFields(object{"additional writable directory": grantRoot}) + scope.formatWarning())
	approval := approvalRequest{
		title: "edit", details: details.String(), grantHint: `set sandbox_mode = "workspace-write" in ~/.codex/config.toml`,
	}
	return c.requestApproval(request, approval, c.thread.hasSandbox() && (scope != insideSandbox || grantRoot != nil))
}

// format returns the change as a unified diff.
func (change codexChange) format() string {
	switch change.Kind.Type {
	case "add":
		return "write " + change.Path + "\n" + formatDiff(change.Path, string(readRegularFile(change.Path)), change.Diff)
	case "delete":
		return "delete " + change.Path + "\n" + formatDiff(change.Path, change.Diff, "")
	}
	header := "--- " + change.Path + "\n+++ " + cmp.Or(change.Kind.MovePath, change.Path) + "\n"
	return header + strings.TrimSuffix(change.Diff, "\n") + "\n"
}

// approveMCPToolCall handles an elicitation. codex requests permission for a tool call as a
// form without fields; any other elicitation is declined.
func (c *codexClient) approveMCPToolCall(request codexRequest) bool {
	if request.Mode != "form" || len(request.RequestedSchema.Properties) > 0 {
		c.turn.renderer.printEvent("denied",
			"cortex cannot display the form of MCP server "+request.ServerName+": "+request.Message)
		return false
	}
	metadata, _ := request.fields["_meta"].(object)
	approval := approvalRequest{
		title:     request.ServerName,
		details:   request.Message + "\n" + formatFields(object{"arguments": metadata["tool_params"]}),
		grantHint: "set default_tools_approval_mode under [mcp_servers." + request.ServerName + "] in ~/.codex/config.toml",
	}
	return c.requestApproval(request, approval, c.thread.hasSandbox())
}

// requestApproval prompts the user with approval. isEscalation marks a request that codex
// rejects under approval_policy "never"; if escalation is forbidden, it is denied without a prompt.
func (c *codexClient) requestApproval(request codexRequest, approval approvalRequest, isEscalation bool) (isAllowed bool) {
	approval.reason = request.Reason
	approval.isCancelledBy = func(line []byte) bool {
		var message struct {
			Method string
			Params struct{ RequestID json.RawMessage }
		}
		decodeJSON(line, &message)
		return message.Method == "serverRequest/resolved" && bytes.Equal(message.Params.RequestID, request.id)
	}
	if isEscalation && c.restrictions.forbidsEscalation {
		c.turn.renderer.printEvent("denied", "your approval_policy forbids it, since it may run outside the sandbox")
	} else {
		isAllowed = c.turn.requestApproval(approval)
	}
	if !isAllowed {
		c.markItemDeclined(request)
	}
	return isAllowed
}

// markItemDeclined prevents handleItemCompleted from printing the denial of request again.
func (c *codexClient) markItemDeclined(request codexRequest) {
	item := c.items[request.ItemID]
	item.Status = "declined"
	c.items[request.ItemID] = item
}
