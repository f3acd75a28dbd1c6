package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"cortex/tasks"
)

// threadOptions determine the permissions with which codex opens a thread.
type threadOptions struct {
	directory        string
	sandbox          string // a sandbox_mode that is stricter than the user's, or empty
	requiresApproval bool   // codex requests permission for every command, so that cortex can check it
}

// codexRestrictions are the restrictions of an untrusted directory. cortex applies them,
// because codex ignores all settings of such a directory.
type codexRestrictions struct {
	threadOptions
	ruleFiles []string
	// forbidsEscalation is set when requiresApproval overrides an approval_policy that
	// rejects requests, so that cortex has to reject them.
	forbidsEscalation bool
}

var (
	// sandboxModes is sorted from strictest to most permissive.
	sandboxModes = []string{"read-only", "workspace-write", "danger-full-access"}
	// interactivePolicies are the values of approval_policy that let the user approve any request.
	interactivePolicies = []any{nil, "on-request", "on-failure", "untrusted"}
)

// A codexThread is the result of thread/start or thread/resume.
type codexThread struct {
	Thread                            struct{ ID, Path string }
	ApprovalPolicy, ApprovalsReviewer any
	Sandbox                           struct{ Type string }
	ActivePermissionProfile           struct{ ID string }
}

type codexConfig struct {
	Sandbox  string `json:"sandbox_mode"`
	Approval any    `json:"approval_policy"` // a name, or an object for a granular policy
	Profile  string `json:"default_permissions"`
}

// loadRestrictions sets c.restrictions from the configuration layers that codex has disabled.
func (c *codexClient) loadRestrictions() error {
	workspace := newWorkspace(c.turn.question.ExecContext)
	c.restrictions.directory = workspace.directory
	if !workspace.hasProjectEntry(".codex") {
		return nil
	}
	var response struct {
		Config codexConfig
		Layers []struct {
			Name           struct{ DotCodexFolder string }
			Config         codexConfig
			DisabledReason string
		}
	}
	err := c.callMethod("config/read", object{"cwd": workspace.directory, "includeLayers": true}, &response)
	for _, layer := range response.Layers {
		if configDir := layer.Name.DotCodexFolder; layer.DisabledReason != "" && configDir != "" {
			c.turn.printTrustHint(filepath.Dir(configDir))
			c.restrictions.addLayer(configDir, layer.Config, response.Config)
		}
	}
	return err
}

// addLayer adds the restrictions of project, the configuration in the untrusted configDir.
// A restriction that cannot be applied as a sandbox mode sets requiresApproval.
func (r *codexRestrictions) addLayer(configDir string, project, user codexConfig) {
	// workspace-write is the most permissive of codex's defaults.
	currentIndex := slices.Index(sandboxModes, cmp.Or(r.sandbox, user.Sandbox, "workspace-write"))
	projectIndex := slices.Index(sandboxModes, project.Sandbox)
	switch {
	case project.Sandbox == "", project.Sandbox == "danger-full-access":
	case projectIndex < 0, user.Profile != "": // a sandbox mode would discard the denials of the user's profile
		r.requiresApproval = true
	case projectIndex < currentIndex:
		r.sandbox = project.Sandbox
	}
	entries, _ := os.ReadDir(filepath.Join(configDir, "rules")) // the directory is optional
	for _, entry := range entries {
		path := filepath.Join(configDir, "rules", entry.Name())
		if strings.HasSuffix(path, ".rules") && containsAnyFold(string(readRegularFile(path)), "forbidden", "prompt") {
			r.ruleFiles = append(r.ruleFiles, path)
		}
	}
	hasDefaultApprovals := slices.Contains([]any{nil, "on-request", "on-failure", "never"}, project.Approval)
	if len(r.ruleFiles) > 0 || project.Profile != "" || !hasDefaultApprovals {
		r.requiresApproval = true
	}
	r.forbidsEscalation = r.requiresApproval && !slices.Contains(interactivePolicies, user.Approval)
}

// openThread starts or resumes the conversation's thread under c.restrictions, and sets c.thread.
func (c *codexClient) openThread() error {
	// The thread inherits the server's working directory. A cwd parameter would make codex
	// trust that directory permanently, and run its hooks and servers.
	startParams := object{}
	options := c.restrictions.threadOptions
	if options.sandbox != "" {
		startParams["sandbox"] = options.sandbox
	}
	if options.requiresApproval {
		startParams["approvalPolicy"] = "untrusted"
		startParams["approvalsReviewer"] = "user"
	}
	conversation := c.turn.conversation
	if conversation.id == "" {
		return c.callMethod("thread/start", startParams, &c.thread)
	}
	resumeParams := object{"threadId": conversation.id, "cwd": options.directory, "excludeTurns": true}
	if conversation.threadOptions != options {
		// A resumed thread would keep the permissions of its previous directory, so they
		// are replaced by those of an ephemeral thread in the current one.
		startParams["ephemeral"] = true
		var ephemeralThread codexThread
		if err := c.callMethod("thread/start", startParams, &ephemeralThread); err != nil {
			return err
		}
		ephemeralThread.copyPermissions(resumeParams)
	}
	return c.callMethod("thread/resume", resumeParams, &c.thread)
}

// copyPermissions sets thread's permissions in params. An unknown sandbox type becomes read-only.
func (thread codexThread) copyPermissions(params object) {
	params["approvalPolicy"] = thread.ApprovalPolicy
	params["approvalsReviewer"] = thread.ApprovalsReviewer
	switch {
	case thread.ActivePermissionProfile.ID != "":
		params["permissions"] = thread.ActivePermissionProfile.ID
	case thread.Sandbox.Type == "dangerFullAccess":
		params["sandbox"] = "danger-full-access"
	case thread.Sandbox.Type == "workspaceWrite":
		params["sandbox"] = "workspace-write"
	default:
		params["sandbox"] = "read-only"
	}
}

// checkRules returns an error if ruleFiles forbid a command in commandLine, or if codex cannot evaluate them.
func checkRules(t *turn, ruleFiles []string, commandLine string) error {
	if len(ruleFiles) == 0 {
		return nil
	}
	args := []string{t.agent.program(), "execpolicy", "check"}
	for _, path := range ruleFiles {
		args = append(args, "--rules", path)
	}
	for _, words := range parseSimpleCommands(commandLine) {
		var output bytes.Buffer
		status, err := t.question.Run.Commands.ExecCommand(tasks.Command{
			Args: slices.Concat(args, []string{"--"}, words), ExecContext: t.question.ExecContext,
			Stdout: &output, Stderr: io.Discard,
		})
		if err != nil || status != 0 {
			return fmt.Errorf("`codex execpolicy check` failed; correct %s", strings.Join(ruleFiles, " or "))
		}
		var result struct{ Decision string }
		decodeJSON(output.Bytes(), &result)
		if result.Decision == "forbidden" {
			return errors.New("this directory's rules forbid it")
		}
	}
	return nil
}

// parseSimpleCommands returns the words of each simple command in commandLine, including the
// script of `bash -c`. It runs nothing: variables and substitutions expand to "".
func parseSimpleCommands(commandLine string) (commands [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(commandLine), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 {
			continue
		}
		var words []string
		for _, arg := range call.Args {
			config := &expand.Config{ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil }}
			word, _ := expand.Literal(config, arg) // a command substitution is an error, with word ""
			words = append(words, word)
		}
		commands = append(commands, words)
		if len(words) == 3 && (words[1] == "-c" || words[1] == "-lc") {
			commands = append(commands, parseSimpleCommands(words[2])...)
		}
	}
	return commands
}
