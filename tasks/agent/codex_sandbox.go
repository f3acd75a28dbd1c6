package agent

import (
	"os"
	"path/filepath"
	"strings"
)

// retryApprovalMinorVersion is N in 0.N.0, the oldest codex that is known to request
// permission again before it retries an approved command outside the sandbox.
const retryApprovalMinorVersion = 180

// A sandboxScope is where an approved request runs. Requests have no such field,
// so it is inferred, and the default is possiblyOutsideSandbox.
type sandboxScope int

const (
	possiblyOutsideSandbox sandboxScope = iota
	outsideSandbox
	insideSandbox
)

// formatWarning returns the last line of a permission prompt, or "" for insideSandbox.
func (scope sandboxScope) formatWarning() string {
	switch scope {
	case insideSandbox:
		return ""
	case outsideSandbox:
		return "yes runs this outside the sandbox\n"
	default:
		return "yes may run this outside the sandbox\n"
	}
}

func (thread codexThread) hasSandbox() bool { return thread.Sandbox.Type != "dangerFullAccess" }

// inferCommandScope returns the scope of the request with approvalID in codex 0.minorVersion.
// arguments are those of the model's tool call, or nil if they are unknown.
func (thread codexThread) inferCommandScope(minorVersion int, approvalID string, arguments object) sandboxScope {
	permissions := arguments["sandbox_permissions"]
	isEscalated := permissions == "require_escalated" || arguments["with_escalated_permissions"] == true
	isSandboxed := permissions == nil || permissions == "use_default" || permissions == "with_additional_permissions"
	retriesWithoutApproval := minorVersion < retryApprovalMinorVersion && thread.ApprovalPolicy != "on-request"
	switch {
	case !thread.hasSandbox(), isEscalated, strings.HasPrefix(approvalID, "sandbox-retry:"):
		return outsideSandbox
	case arguments == nil, !isSandboxed, approvalID != "", retriesWithoutApproval:
		return possiblyOutsideSandbox
	}
	return insideSandbox
}

// inferEditScope compares the paths of changes with directory, as codex applies an approved edit to any path.
func (thread codexThread) inferEditScope(directory string, changes []codexChange) sandboxScope {
	if !thread.hasSandbox() || thread.Sandbox.Type == "readOnly" {
		return outsideSandbox
	}
	profile := thread.ActivePermissionProfile.ID
	if thread.Sandbox.Type != "workspaceWrite" || profile != "" && profile != ":workspace" {
		return possiblyOutsideSandbox
	}
	for _, change := range changes {
		for _, path := range []string{change.Path, change.Kind.MovePath} {
			if path != "" && !isWorkspacePath(directory, path) {
				return possiblyOutsideSandbox
			}
		}
	}
	return insideSandbox
}

// isWorkspacePath reports whether the workspace-write sandbox of directory certainly
// allows a write to path. It excludes hidden entries, as the sandbox protects some, such
// as .git, and symbolic links, which can point anywhere.
func isWorkspacePath(directory, path string) bool {
	relativePath, isDescendant := strings.CutPrefix(path, directory+"/")
	if !isDescendant {
		return false
	}
	for name := range strings.SplitSeq(relativePath, "/") {
		directory = filepath.Join(directory, name)
		info, err := os.Lstat(directory)
		if strings.HasPrefix(name, ".") || err == nil && info.Mode()&os.ModeSymlink != 0 {
			return false
		}
	}
	return true
}
