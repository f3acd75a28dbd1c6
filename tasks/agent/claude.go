package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"cortex/tasks/environ"
)

// minClaudeVersion is the oldest version of claude that is known to send permission requests.
const minClaudeVersion = "2.0.0"

// runClaudeTurn runs claude under the policy of the working directory.
func runClaudeTurn(t *turn) exitResult {
	workspace := newWorkspace(t.question.ExecContext)
	configDir := t.question.ExecContext.Getenv("CLAUDE_CONFIG_DIR")
	policy, err := loadClaudePolicy(workspace, configDir, t.agent.program(), t.agent.extraArgs())
	if err != nil {
		return exitResult{err: err}
	}
	baseArgs := slices.Concat(t.agent.extraArgs(),
		[]string{"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"})
	var policyArgs []string
	if !policy.isTrusted {
		policyArgs = []string{"--setting-sources", "user"}
	}
	if policy.settings != nil {
		settingsPath, err := policy.settings.writeTemporaryFile()
		if err != nil {
			return exitResult{err: err}
		}
		defer func() { _ = os.Remove(settingsPath) }() // a failure only leaves a temporary file
		policyArgs = append(policyArgs, "--settings", settingsPath)
		if err := validateSettings(t, slices.Concat(baseArgs, policyArgs)); err != nil || t.isInterrupted() {
			return exitResult{err: err}
		}
	}
	isPolicyRequired := policy.settings != nil || !policy.isTrusted && workspace.hasProjectEntry(claudeProjectEntries...)
	if isPolicyRequired && !policy.isTrusted {
		t.printTrustHint(workspace.directory)
	}
	for _, name := range policy.pendingServers {
		t.printHintOnce(fmt.Sprintf("MCP server %q is not approved; to approve it, run `%s` in %q",
			name, t.agent.program(), workspace.directory))
	}

	t.question.ExecContext.Env = environ.Set(t.question.ExecContext.Env, "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1")
	if t.conversation.id != "" {
		baseArgs = append(baseArgs, "--resume", t.conversation.id)
	}
	result := (&claudeClient{turn: t}).runProcess(slices.Concat(baseArgs, policyArgs, buildOptionalArgs(t)))
	if !isUnknownOptionError(t, result) {
		return result
	}

	if isPolicyRequired {
		baseArgs = append(baseArgs, policyArgs...)
	}
	result = (&claudeClient{turn: t, isLegacy: true}).runProcess(baseArgs)
	if isUnknownOptionError(t, result) && containsAnyFold(result.stderr, "--setting") {
		result.err = fmt.Errorf("this version of claude would run the commands in an untrusted directory's settings; trust %q, or upgrade to version %s or later",
			workspace.directory, minClaudeVersion)
	}
	return result
}

// buildOptionalArgs returns the arguments that a claude older than minClaudeVersion rejects.
func buildOptionalArgs(t *turn) []string {
	args := []string{"--include-partial-messages"}
	// A resumed session keeps the plan mode of its previous directory, and a fork does not.
	if t.conversation.id != "" && t.conversation.directory != t.question.ExecContext.Dir {
		args = append(args, "--fork-session")
	}
	const promptToolFlag = "--permission-prompt-tool"
	if !slices.ContainsFunc(t.agent.extraArgs(), func(arg string) bool { return strings.HasPrefix(arg, promptToolFlag) }) {
		args = append(args, promptToolFlag, "stdio")
	}
	return args
}

func isUnknownOptionError(t *turn, result exitResult) bool {
	return result.status != 0 && !t.isCompleted && !t.renderer.hasAnswer && containsAnyFold(result.stderr, "unknown option")
}

// A claudeClient implements claude's stream-json protocol for one process.
type claudeClient struct {
	turn              *turn
	isLegacy          bool     // claude is older than minClaudeVersion
	isMessageStreamed bool     // the current message has been printed from deltas
	deniedCallIDs     []string // the tool calls whose denial has been printed

	sessionState       string // from session_state_changed; empty if this version sends none
	hasBackgroundTasks bool
	subagentNames      map[string]string // by task ID
}

// runProcess starts claude with args, sends the prompt, and handles events until claude exits.
func (c *claudeClient) runProcess(args []string) exitResult {
	c.turn.startCLI(args)
	cli := c.turn.cli
	cli.sendJSON(object{"type": "user", "message": object{"role": "user", "content": c.buildPromptBlocks()}})
	if c.isLegacy {
		cli.closeInput()
	}
	for line := range cli.readLines {
		c.handleLine(line)
	}
	return cli.result
}

// buildPromptBlocks prevents an @path in the context from attaching a file. claude expands it
// only in the last block, and only after a space. A legacy claude accepts only one block.
func (c *claudeClient) buildPromptBlocks() (blocks []object) {
	parts := c.turn.buildPromptParts()
	if c.isLegacy {
		lastIndex := len(parts) - 1
		context := strings.ReplaceAll(strings.Join(parts[:lastIndex], "\n\n"), "@", "\u200b@")
		parts = []string{context + "\n\n" + parts[lastIndex]}
	}
	for _, text := range parts {
		blocks = append(blocks, object{"type": "text", "text": text})
	}
	return blocks
}

// A claudeEvent is the union of the fields of all event types. An untagged field's name is its JSON key.
type claudeEvent struct {
	Type, Subtype   string
	SessionID       string  `json:"session_id"`
	ParentToolUseID *string `json:"parent_tool_use_id"` // nil for the main agent
	Event           struct {
		Type  string
		Delta struct{ Text string }
	}
	Message            json.RawMessage // an object, or a string for permission_denied
	ToolName           string          `json:"tool_name"`
	ToolUseID          string          `json:"tool_use_id"`
	RequestID          string          `json:"request_id"`
	Request            claudeRequest
	Error              string
	State, Description string
	TaskID             string `json:"task_id"`
	SubagentType       string `json:"subagent_type"`
	Tasks              []claudeBackgroundTask
	Attempt            int
	MaxRetries         int  `json:"max_retries"`
	ErrorStatus        int  `json:"error_status"`
	IsError            bool `json:"is_error"`
	Result             string
	Errors             []string
	TotalCostUSD       float64 `json:"total_cost_usd"`
}

type claudeBackgroundTask struct {
	Ambient bool // the task is internal to claude, and the answer does not depend on it
}

type claudeBlock struct {
	Type, Text, Name string
	Input            object
	ToolUseID        string          `json:"tool_use_id"`
	IsError          bool            `json:"is_error"`
	Content          json.RawMessage // a string, or an array of blocks
}

func (c *claudeClient) handleLine(line []byte) {
	var event claudeEvent
	decodeJSON(line, &event)
	switch event.Type {
	case "system":
		c.handleSystemEvent(event)
	case "stream_event":
		c.handleStreamEvent(event)
	case "assistant", "user":
		c.handleMessage(event)
	case "control_request":
		c.handleControlRequest(event.RequestID, event.Request)
	case "result":
		c.turn.isCompleted = true
		c.turn.recordCost(cost{dollars: event.TotalCostUSD})
		if event.IsError {
			c.turn.failureMessage = cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype)
		}
	}
	// When a background task exits, claude continues and may need stdin for permission requests.
	if c.turn.isCompleted && !c.hasBackgroundTasks && (c.sessionState == "" || c.sessionState == "idle") {
		c.turn.cli.closeInput()
	}
}

func (c *claudeClient) handleSystemEvent(event claudeEvent) {
	switch event.Subtype {
	case "init":
		c.turn.setConversationID(event.SessionID)
		c.turn.conversation.directory = c.turn.question.ExecContext.Dir
	case "session_state_changed":
		c.sessionState = event.State
	case "background_tasks_changed":
		c.hasBackgroundTasks = slices.Contains(event.Tasks, claudeBackgroundTask{Ambient: false})
	case "task_notification":
		if c.sessionState == "idle" { // claude reports "running" only after it has removed the task from its list
			c.sessionState = "running"
		}
	case "task_started":
		if c.subagentNames == nil {
			c.subagentNames = map[string]string{}
		}
		c.subagentNames[event.TaskID] = strings.TrimSpace(fmt.Sprintf("%s %q", event.SubagentType, event.Description))
	case "api_retry":
		cause := fmt.Sprintf("%s (status %d)", event.Error, event.ErrorStatus)
		c.turn.renderer.printEvent("retry", fmt.Sprintf("%d of %d: %s", event.Attempt, event.MaxRetries, cause))
		if event.ErrorStatus == 401 && event.Attempt >= 3 { // claude would retry for three minutes
			c.turn.cli.abort(c.turn.wrapFailure(cause))
		}
	case "permission_denied":
		var reason string
		decodeJSON(event.Message, &reason)
		c.printDenial(event.ToolUseID, event.ToolName+": "+reason)
	}
}

func (c *claudeClient) handleStreamEvent(event claudeEvent) {
	if event.ParentToolUseID != nil {
		return
	}
	switch event.Event.Type {
	case "message_start":
		c.isMessageStreamed = false
	case "content_block_delta":
		c.isMessageStreamed = c.isMessageStreamed || event.Event.Delta.Text != ""
		c.turn.renderer.printAnswer(event.Event.Delta.Text)
	case "content_block_stop":
		c.turn.renderer.endLine()
	}
}

func (c *claudeClient) handleMessage(event claudeEvent) {
	var message struct{ Content []claudeBlock }
	decodeJSON(event.Message, &message)
	// The result event repeats the text of a message that has Error set.
	isAnswer := event.Type == "assistant" && event.ParentToolUseID == nil && event.Error == ""
	for _, block := range message.Content {
		switch {
		case block.Type == "tool_use":
			c.turn.renderer.printToolCall(block.Name + " " + findPrimaryArgument(block.Input))
		case block.Type == "tool_result":
			c.printToolResult(block)
		case block.Type == "text" && isAnswer && !c.isMessageStreamed:
			c.turn.renderer.printAnswer(block.Text)
			c.turn.renderer.endLine()
		}
	}
}

// printToolResult prints result, unless it repeats a denial that cortex has sent or printed.
func (c *claudeClient) printToolResult(result claudeBlock) {
	text := strings.NewReplacer("<tool_use_error>", "", "</tool_use_error>", "").Replace(extractText(result.Content))
	switch {
	case text == deniedMessage, text == unsupportedFormMessage, slices.Contains(c.deniedCallIDs, result.ToolUseID):
	case result.IsError && containsAnyFold(text, "your permission settings", "permission to use", "requested permissions"):
		c.printDenial(result.ToolUseID, text)
	default:
		c.turn.renderer.printToolOutput(text)
	}
}

func (c *claudeClient) printDenial(callID, reason string) {
	c.deniedCallIDs = append(c.deniedCallIDs, callID)
	c.turn.renderer.printEvent("denied", reason)
	if c.isLegacy {
		c.turn.printHintOnce("this claude is too old to ask for permission; that needs version " +
			minClaudeVersion + " or later")
	}
}

// extractText returns the text of content, which is a JSON string or an array of blocks.
func extractText(content json.RawMessage) string {
	var text string
	decodeJSON(content, &text)
	var blocks []struct{ Text string }
	decodeJSON(content, &blocks)
	for _, block := range blocks {
		text += block.Text + "\n"
	}
	return text
}

// findPrimaryArgument returns the argument in input that identifies a tool call, or "".
func findPrimaryArgument(input object) string {
	for _, name := range []string{"command", "file_path", "pattern", "url", "query", "description"} {
		if value, isString := input[name].(string); isString {
			return value
		}
	}
	return ""
}
