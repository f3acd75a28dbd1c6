package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

func TestInferCommandScope(t *testing.T) {
	for name, test := range map[string]struct {
		minorVersion                int
		sandbox, policy, approvalID string
		arguments                   object
		expected                    sandboxScope
	}{
		"default":              {arguments: object{}, expected: insideSandbox},
		"no sandbox":           {sandbox: "dangerFullAccess", arguments: object{}, expected: outsideSandbox},
		"escalated":            {arguments: object{"sandbox_permissions": "require_escalated"}, expected: outsideSandbox},
		"escalated in 0.65":    {arguments: object{"with_escalated_permissions": true}, expected: outsideSandbox},
		"retry":                {approvalID: "sandbox-retry:1", arguments: object{}, expected: outsideSandbox},
		"unknown approval":     {approvalID: "1", arguments: object{}, expected: possiblyOutsideSandbox},
		"unknown call":         {expected: possiblyOutsideSandbox},
		"unknown permissions":  {arguments: object{"sandbox_permissions": []any{"all"}}, expected: possiblyOutsideSandbox},
		"automatic retry":      {minorVersion: 169, policy: "untrusted", arguments: object{}, expected: possiblyOutsideSandbox},
		"policy without retry": {minorVersion: 169, policy: "on-request", arguments: object{}, expected: insideSandbox},
	} {
		thread := codexThread{ApprovalPolicy: test.policy}
		thread.Sandbox.Type = test.sandbox
		actual := thread.inferCommandScope(cmp.Or(test.minorVersion, retryApprovalMinorVersion), test.approvalID, test.arguments)
		if actual != test.expected {
			t.Errorf("%s: got scope %d, expected %d", name, actual, test.expected)
		}
	}
}

func TestInferEditScope(t *testing.T) {
	directory := t.TempDir()
	if err := os.Symlink("../missing", filepath.Join(directory, "link")); err != nil {
		t.Fatal(err)
	}
	var thread codexThread
	thread.Sandbox.Type = "workspaceWrite"
	for suffix, expected := range map[string]sandboxScope{
		"/new/file":     insideSandbox,
		"-sibling/file": possiblyOutsideSandbox,
		"/new/../../up": possiblyOutsideSandbox,
		"/.git/config":  possiblyOutsideSandbox,
		"/link":         possiblyOutsideSandbox,
		"/link/file":    possiblyOutsideSandbox,
	} {
		move := codexChange{Path: directory + "/source"}
		move.Kind.MovePath = directory + suffix
		for _, change := range []codexChange{{Path: directory + suffix}, move} {
			if actual := thread.inferEditScope(directory, []codexChange{change}); actual != expected {
				t.Errorf("%+v: got scope %d, expected %d", change, actual, expected)
			}
		}
	}
	thread.ActivePermissionProfile.ID = "custom"
	if actual := thread.inferEditScope(directory, []codexChange{{Path: directory + "/file"}}); actual != possiblyOutsideSandbox {
		t.Errorf("custom profile: got scope %d, expected %d", actual, possiblyOutsideSandbox)
	}
}

func TestUntrustedConfigNeverAddsPermission(t *testing.T) {
	granular := object{"granular": object{"sandbox_approval": false}}
	withApproval := threadOptions{requiresApproval: true}
	for name, test := range map[string]struct {
		project, user     codexConfig
		expected          threadOptions
		forbidsEscalation bool
	}{
		"stricter sandbox": {project: codexConfig{Sandbox: "read-only"}, expected: threadOptions{sandbox: "read-only"}},
		"default sandbox":  {project: codexConfig{Sandbox: "workspace-write"}},
		"grants":           {project: codexConfig{Sandbox: "danger-full-access", Approval: "never"}},
		"unknown sandbox":  {project: codexConfig{Sandbox: "new-mode"}, expected: withApproval},
		"project profile":  {project: codexConfig{Profile: "custom"}, expected: withApproval},
		"project granular": {project: codexConfig{Approval: granular}, expected: withApproval},
		"user profile": {
			project: codexConfig{Sandbox: "read-only"}, user: codexConfig{Sandbox: "workspace-write", Profile: "custom"}, expected: withApproval,
		},
		"user never": {
			project: codexConfig{Approval: "untrusted"}, user: codexConfig{Approval: "never"}, expected: withApproval, forbidsEscalation: true,
		},
		"user granular": {
			project: codexConfig{Approval: "untrusted"}, user: codexConfig{Approval: granular}, expected: withApproval, forbidsEscalation: true,
		},
	} {
		var actual codexRestrictions
		actual.addLayer(t.TempDir(), test.project, test.user)
		if actual.threadOptions != test.expected || actual.forbidsEscalation != test.forbidsEscalation {
			t.Errorf("%s: got %+v and forbidsEscalation %t, expected %+v and %t", name, actual.threadOptions, actual.forbidsEscalation, test.expected, test.forbidsEscalation)
		}
	}
}
