package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
)

const (
	// minCodexMinorVersion is N in 0.N.0, the oldest codex that is known to send permission requests.
	minCodexMinorVersion = 65
	// ephemeralCredentials makes codex keep a login in memory, without changing a stored login.
	ephemeralCredentials = `cli_auth_credentials_store="ephemeral"`
)

// runCodexTurn runs `codex app-server` for one turn of the conversation's thread.
func runCodexTurn(t *turn) exitResult {
	args, err := translateCodexOptions(t.agent.extraArgs())
	if err != nil {
		return exitResult{status: 1, err: err}
	}
	apiKey := t.question.ExecContext.Getenv("CODEX_API_KEY")
	if apiKey != "" {
		args = append(args, "-c", ephemeralCredentials)
	}
	t.startCLI(args)
	client := &codexClient{turn: t, items: map[string]codexItem{}}
	if err := client.startTurn(apiKey); err != nil {
		t.cli.abort(err)
	}
	for line := range t.cli.readLines {
		client.handleLine(line)
	}
	return t.cli.result
}

// A codexClient implements the JSON-RPC protocol of `codex app-server` for one process.
type codexClient struct {
	turn          *turn
	lastRequestID int
	minorVersion  int // N in 0.N.0; math.MaxInt for a later major version or a build from source
	restrictions  codexRestrictions
	thread        codexThread

	isMessageStreamed bool                 // the current message has been printed from deltas
	items             map[string]codexItem // the tool calls that item/started has reported, by ID
	rollout           rolloutReader
}

// A codexMessage is a JSON-RPC request, notification or response. In all codex types, an
// untagged field's name is its JSON key.
type codexMessage struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *codexError
}

type codexError struct{ Message, AdditionalDetails string }

type codexItem struct {
	ID, Type, Status, Text string
	Command, Cwd           string
	AggregatedOutput       string
	ExitCode               int
	Changes                []codexChange
	Server, Tool, Query    string
	Result                 struct{ Content json.RawMessage }
	Error                  codexError
}

// callMethod sends a request, handles messages until its response arrives, and decodes that into result.
// It returns io.EOF if codex exits first, as it does after an error response.
func (c *codexClient) callMethod(method string, params object, result any) error {
	c.lastRequestID++
	c.turn.cli.sendJSON(object{"id": c.lastRequestID, "method": method, "params": params})
	for line := range c.turn.cli.readLines {
		if id, encodedResult := c.handleLine(line); id == c.lastRequestID {
			decodeJSON(encodedResult, result)
			return nil
		}
	}
	return io.EOF
}

// handleLine dispatches one message. It returns the ID and result of a successful response, or else 0.
func (c *codexClient) handleLine(line []byte) (responseID int, result json.RawMessage) {
	var message codexMessage
	decodeJSON(line, &message)
	switch {
	case message.Method != "" && message.ID != nil:
		c.handleRequest(message)
	case message.Method != "":
		c.handleNotification(message)
	case message.Error != nil:
		c.turn.failureMessage = message.Error.Message
		c.turn.cli.closeInput()
	default:
		decodeJSON(message.ID, &responseID)
	}
	return responseID, message.Result
}

// startTurn performs the handshake, opens the thread and sends the prompt. apiKey may be empty.
func (c *codexClient) startTurn(apiKey string) error {
	if err := c.performHandshake(); err != nil {
		return err
	}
	if apiKey != "" {
		if err := c.sendAPIKey(apiKey); err != nil {
			return err
		}
	}
	if err := c.loadRestrictions(); err != nil {
		return err
	}
	if err := c.openThread(); err != nil {
		return err
	}
	t := c.turn
	t.setConversationID(c.thread.Thread.ID)
	t.conversation.threadOptions = c.restrictions.threadOptions
	c.rollout = newRolloutReader(c.thread.Thread.Path, t.conversation.totalCost.tokens)
	input := []object{{"type": "text", "text": t.buildPrompt()}}
	return c.callMethod("turn/start", object{"threadId": c.thread.Thread.ID, "input": input}, new(any))
}

// performHandshake initializes the connection, and fails if codex is older than minCodexMinorVersion.
func (c *codexClient) performHandshake() error {
	// Without experimentalApi, a permission request omits the additional permissions that it grants.
	params := object{"clientInfo": object{"name": "cortex", "version": "1"}, "capabilities": object{"experimentalApi": true}}
	var server struct{ UserAgent string }
	if err := c.callMethod("initialize", params, &server); err != nil {
		return err
	}
	_, version, _ := strings.Cut(server.UserAgent, "/")
	_, _ = fmt.Sscanf(version, "0.%d.", &c.minorVersion) // minorVersion remains 0 if version does not match
	c.minorVersion = cmp.Or(c.minorVersion, math.MaxInt)
	if c.minorVersion < minCodexMinorVersion {
		return fmt.Errorf("codex 0.%d is too old; install version 0.%d.0 or later", c.minorVersion, minCodexMinorVersion)
	}
	c.turn.cli.sendJSON(object{"method": "initialized"})
	return nil
}

// sendAPIKey logs in with apiKey, as app-server does not read CODEX_API_KEY. It fails unless
// the credential store is ephemeral: managed requirements override ephemeralCredentials.
func (c *codexClient) sendAPIKey(apiKey string) error {
	var response struct {
		Requirements struct{ CLIAuthCredentialsStore string }
		Config       struct {
			Store string `json:"cli_auth_credentials_store"`
		}
	}
	if err := c.callMethod("config/read", object{}, &response); err != nil {
		return err
	}
	if err := c.callMethod("configRequirements/read", nil, &response); err != nil {
		return err
	}
	if store := cmp.Or(response.Requirements.CLIAuthCredentialsStore, response.Config.Store); store != "ephemeral" {
		return fmt.Errorf("codex would store CODEX_API_KEY, as its credential store is %q; "+
			"unset the variable and run `codex login`", store)
	}
	return c.callMethod("account/login/start", object{"type": "apiKey", "apiKey": apiKey}, new(any))
}

func (c *codexClient) handleNotification(message codexMessage) {
	var params struct {
		ThreadID, Delta string
		Item            codexItem
		Error           codexError
		WillRetry       bool
		TokenUsage      struct{ Total struct{ TotalTokens int } }
		Turn            struct {
			Status string
			Error  codexError
		}
	}
	decodeJSON(message.Params, &params)
	t := c.turn
	isFromSubagent := params.ThreadID != "" && params.ThreadID != t.conversation.id
	isToolCall := strings.HasPrefix(message.Method, "item/") && params.Item.Type != "" && params.Item.Type != "agentMessage"
	if isFromSubagent && !isToolCall {
		return
	}
	switch message.Method {
	case "item/started":
		c.printUnreportedDenials(t.conversation.totalCost.tokens)
		c.handleItemStarted(params.Item)
	case "item/agentMessage/delta":
		c.isMessageStreamed = true
		t.renderer.printAnswer(params.Delta)
	case "item/completed":
		c.handleItemCompleted(params.Item)
	case "thread/tokenUsage/updated":
		t.recordCost(cost{tokens: params.TokenUsage.Total.TotalTokens})
		c.printUnreportedDenials(t.conversation.totalCost.tokens)
	case "error":
		if params.WillRetry {
			t.renderer.printEvent("retry", params.Error.Message+" "+params.Error.AdditionalDetails)
		} else {
			t.failureMessage = params.Error.Message
		}
	case "turn/completed":
		c.printUnreportedDenials(math.MaxInt)
		t.isCompleted = true
		if params.Turn.Status == "completed" {
			t.failureMessage = ""
		} else {
			t.failureMessage = cmp.Or(params.Turn.Error.Message, t.failureMessage, "the turn was "+params.Turn.Status)
		}
		t.cli.closeInput()
	}
}

func (c *codexClient) handleItemStarted(item codexItem) {
	renderer := &c.turn.renderer
	switch item.Type {
	case "commandExecution":
		renderer.printToolCall(item.Command)
	case "fileChange":
		for _, change := range item.Changes {
			renderer.printToolCall("edit " + change.Path)
		}
	case "mcpToolCall":
		renderer.printToolCall(item.Server + " " + item.Tool)
	default:
		return
	}
	c.items[item.ID] = item
}

func (c *codexClient) handleItemCompleted(item codexItem) {
	renderer := &c.turn.renderer
	switch {
	case item.Type == "agentMessage":
		if !c.isMessageStreamed {
			renderer.printAnswer(item.Text)
		}
		renderer.endLine()
		c.isMessageStreamed = false
	case item.Type == "webSearch":
		renderer.printToolCall("search " + item.Query)
	case c.items[item.ID].Status == "declined": // cortex declined it, and has printed the denial
	case item.Status == "declined":
		renderer.printEvent("denied", cmp.Or(item.Command, "the edit"))
	case item.Type == "commandExecution":
		renderer.printToolOutput(item.AggregatedOutput)
		if item.ExitCode != 0 {
			renderer.printToolOutput(fmt.Sprintf("exit %d", item.ExitCode))
		}
		if item.ExitCode != 0 && c.thread.hasSandbox() && isSandboxError(item.AggregatedOutput) {
			renderer.printLine(sandboxDenialNotice)
		}
	case item.Type == "fileChange" && item.Status == "failed":
		renderer.printToolOutput("the edit failed")
	case item.Type == "mcpToolCall":
		renderer.printToolOutput(cmp.Or(item.Error.Message, extractText(item.Result.Content)))
	}
}
