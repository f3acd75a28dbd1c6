package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// claudeProjectEntries lists the entries that claude loads from a trusted directory.
var claudeProjectEntries = []string{".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"}

// A claudePolicy limits claude -p, which prompts for neither directory trust nor server
// approval, to the permissions of an interactive claude.
type claudePolicy struct {
	isTrusted      bool
	pendingServers []any    // the names of the unapproved MCP servers
	settings       settings // the value for --settings; nil if cortex adds nothing
}

// claudeState is the content of .claude.json. It grows to megabytes, so a project is decoded on demand.
type claudeState struct {
	Projects map[string]json.RawMessage // by directory
}

// loadClaudePolicy returns the policy for w. configDir is the value of
// CLAUDE_CONFIG_DIR, and extraArgs are the user's arguments for program.
func loadClaudePolicy(w workspace, configDir, program string, extraArgs []string) (claudePolicy, error) {
	flagSettings, err := readFlagSettings(w.directory, extraArgs)
	if err != nil {
		return claudePolicy{}, fmt.Errorf("cannot read --settings: %w; correct command under [ask] in config.toml", err)
	}
	var state claudeState
	var userSettings settings
	if stateDir := cmp.Or(configDir, w.home); filepath.IsAbs(stateDir) { // a relative path would resolve inside the untrusted w.directory
		decodeJSON(readRegularFile(filepath.Join(stateDir, ".claude.json")), &state)
		userSettings = readSettings(cmp.Or(configDir, filepath.Join(w.home, ".claude")), "settings.json")
	}

	policy := claudePolicy{isTrusted: isTrustedByClaude(w, state)}
	var addedSettings settings
	if policy.isTrusted {
		policy.pendingServers = listPendingServers(w, state, userSettings, flagSettings)
		if len(policy.pendingServers) > 0 {
			addedSettings = settings{"disabledMcpjsonServers": policy.pendingServers}
		}
	} else {
		flagMode, _ := flagSettings.getValue("permissions.defaultMode").(string)
		userMode, _ := userSettings.getValue("permissions.defaultMode").(string)
		addedSettings, err = readRestrictions(w, cmp.Or(flagMode, userMode))
		if err != nil {
			return policy, fmt.Errorf("%w; correct the file, or run `%s` in %q and accept its trust prompt",
				err, program, w.directory)
		}
	}
	if len(addedSettings) > 0 { // claude reads only the last --settings, so this one includes the user's
		policy.settings = mergeValues(object(flagSettings), object(addedSettings)).(object)
	}
	return policy, nil
}

// isTrustedByClaude reports whether state records trust for w.directory.
// Trust extends to subdirectories, but not into a repository.
func isTrustedByClaude(w workspace, state claudeState) bool {
	directories := w.listAncestors()
	if root, mainRoot := w.findRepository(); root != "" {
		directories = append(directories[:slices.Index(directories, root)+1], mainRoot)
	}
	return slices.ContainsFunc(directories, func(directory string) bool { return state.findTrustedProject(directory) != nil })
}

// findTrustedProject returns the entry for directory if it has hasTrustDialogAccepted, or else nil.
func (state claudeState) findTrustedProject(directory string) (project settings) {
	decodeJSON(state.Projects[directory], &project)
	if project["hasTrustDialogAccepted"] != true {
		return nil
	}
	return project
}

// listPendingServers returns the names of the .mcp.json servers that the user has not
// approved for the trusted directory w.directory. With -p, claude would start them without a prompt.
func listPendingServers(w workspace, state claudeState, userSettings, flagSettings settings) []any {
	servers := object{}
	for _, directory := range w.listAncestors() {
		declaredServers, _ := readSettings(directory, ".mcp.json")["mcpServers"].(object)
		maps.Copy(servers, declaredServers)
	}

	_, mainRoot := w.findRepository()
	projectDir := cmp.Or(mainRoot, w.directory)
	sources := []settings{userSettings} // in ascending precedence
	// A project that only inherits trust from a parent cannot approve the servers that it declares.
	if project := state.findTrustedProject(projectDir); project != nil {
		sources = append(sources, project,
			readSettings(w.directory, ".claude", "settings.json"),
			readSettings(w.directory, ".claude", "settings.local.json"),
			readSettings(projectDir, ".claude", "settings.local.json"))
	}
	approvesAll := false
	var approvedNames []any
	for _, source := range append(sources, flagSettings) {
		if value, isSet := source["enableAllProjectMcpServers"].(bool); isSet {
			approvesAll = value
		}
		names, _ := source["enabledMcpjsonServers"].([]any)
		approvedNames = append(approvedNames, names...)
	}

	var pendingNames []any
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if !approvesAll && !slices.Contains(approvedNames, any(name)) {
			pendingNames = append(pendingNames, name)
		}
	}
	return pendingNames
}

// validateSettings runs claude without a prompt, hooks or servers, to check that it loads the
// --settings in args. One invalid value makes claude ignore the whole file, silently with -p.
func validateSettings(t *turn, args []string) (err error) {
	t.startCLI(slices.Concat(args, []string{"--bare", "--strict-mcp-config"}))
	t.cli.sendJSON(object{"type": "control_request", "request_id": "settings", "request": object{"subtype": "get_settings"}})
	t.cli.closeInput()
	for line := range t.cli.readLines {
		type source struct{ Source string }
		var event struct {
			Response struct {
				Response struct {
					Sources []source // nil if this version lacks get_settings
					Errors  []struct{ Path, Message string }
				}
			}
		}
		decodeJSON(line, &event)
		settingsResponse := event.Response.Response
		if settingsResponse.Sources != nil && !slices.Contains(settingsResponse.Sources, source{"flagSettings"}) {
			var causes strings.Builder
			for _, cause := range settingsResponse.Errors {
				fmt.Fprintf(&causes, "%q: %q; ", cause.Path, cause.Message)
			}
			err = fmt.Errorf("claude rejects the settings with this directory's restrictions: "+
				"%scorrect the value in .claude or --settings", &causes)
		}
	}
	return cmp.Or(err, t.cli.result.err)
}
