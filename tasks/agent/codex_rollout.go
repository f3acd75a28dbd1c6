package agent

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
)

const sandboxDenialNotice = "[denied] the sandbox denied the operation; sandbox_mode in ~/.codex/config.toml sets what is allowed"

// isSandboxError reports whether the output of a failed command indicates a sandbox denial.
// It is a heuristic, as no exit status identifies one.
func isSandboxError(output string) bool {
	return containsAnyFold(output, "read-only file system", "operation not permitted", "permission denied", "sandbox")
}

// A rolloutReader incrementally reads the file in which codex records a thread. Only that
// file has the tool calls that the sandbox or a rule denies immediately.
type rolloutReader struct {
	path       string
	offset     int64                    // the file offset of the first unread record
	tokenCount int                      // the thread's total token count at offset
	calls      map[string]rolloutRecord // the tool calls, by CallID
}

type rolloutRecord struct {
	Type, Name, Arguments string
	CallID                string `json:"call_id"`
	Output                json.RawMessage
	Info                  struct {
		Usage struct {
			Total int `json:"total_tokens"`
		} `json:"total_token_usage"`
	}
}

// newRolloutReader starts at the end of the file at path, where the thread has used tokenCount tokens.
func newRolloutReader(path string, tokenCount int) rolloutReader {
	reader := rolloutReader{path: path, tokenCount: tokenCount, calls: map[string]rolloutRecord{}}
	if info, err := os.Stat(path); err == nil {
		reader.offset = info.Size()
	}
	return reader
}

// readOutputs returns the unread records of tool output. It stops where the thread's
// total reaches tokenLimit, which keeps the records in order with the notifications.
func (r *rolloutReader) readOutputs(tokenLimit int) (outputs []rolloutRecord) {
	file, err := os.Open(r.path)
	if err != nil {
		return nil // codex creates the file when it writes the first record
	}
	defer func() { _ = file.Close() }() // closing a read-only file loses no data
	lines := bufio.NewReader(io.NewSectionReader(file, r.offset, math.MaxInt64-r.offset))
	for r.tokenCount < tokenLimit {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		r.offset += int64(len(line))
		var entry struct{ Payload rolloutRecord }
		decodeJSON(line, &entry)
		switch record := entry.Payload; record.Type {
		case "token_count":
			r.tokenCount = max(r.tokenCount, record.Info.Usage.Total)
		case "function_call", "custom_tool_call":
			r.calls[record.CallID] = record
		case "function_call_output", "custom_tool_call_output":
			outputs = append(outputs, record)
		}
	}
	return outputs
}

// findArguments returns the arguments of the command call with callID, or nil if the file has no such call.
func (r *rolloutReader) findArguments(callID string) (arguments object) {
	lookahead := *r // shares r.calls, and does not advance r.offset
	lookahead.readOutputs(math.MaxInt)
	call := r.calls[callID]
	if slices.Contains([]string{"exec_command", "shell_command", "shell"}, call.Name) {
		decodeJSON([]byte(call.Arguments), &arguments) // into a map, as a struct would ignore the case of keys
	}
	return arguments
}

// formatCall returns the command line of call, or else the tool's name.
func (call rolloutRecord) formatCall() string {
	var arguments struct{ Cmd, Command string }
	decodeJSON([]byte(call.Arguments), &arguments)
	return cmp.Or(arguments.Cmd, arguments.Command, call.Name)
}

// printUnreportedDenials prints the denied calls, up to tokenLimit, that no notification has reported.
func (c *codexClient) printUnreportedDenials(tokenLimit int) {
	renderer := &c.turn.renderer
	for _, record := range c.rollout.readOutputs(tokenLimit) {
		_, isReported := c.items[record.CallID]
		call := c.rollout.calls[record.CallID].formatCall()
		if isReported || call == "write_stdin" { // write_stdin returns the output of a reported command
			continue
		}
		rejectedCallPattern := regexp.MustCompile(`^(?:\w+ failed.*?Rejected\(\\*"(.*?)\\*"\)|(patch rejected.*|approval policy is.*))`)
		failedCommandPattern := regexp.MustCompile(`(?s)^(?:[^\n]*\n){0,3}Process exited with code [1-9-].*?\nOutput:\n(.*)`)
		output := extractText(record.Output)
		if match := rejectedCallPattern.FindStringSubmatch(output); match != nil {
			renderer.printToolCall(call)
			renderer.printEvent("denied", strings.ReplaceAll(match[1]+match[2], `\`, ""))
		} else if match := failedCommandPattern.FindStringSubmatch(output); match != nil {
			renderer.printToolCall(call)
			renderer.printToolOutput(match[1])
			renderer.printLine(sandboxDenialNotice)
		}
	}
}
