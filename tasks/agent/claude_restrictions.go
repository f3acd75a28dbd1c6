package agent

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Each setting of an untrusted directory is copied, omitted or rejected. An unknown
// one is rejected: a copy could run a command, and an omission could remove a restriction.
var (
	// settingSections are the objects whose members are classified individually.
	settingSections = []string{
		"enabledPlugins", "env", "hooks", "permissions",
		"sandbox", "sandbox.credentials", "sandbox.filesystem", "sandbox.network",
	}

	// restrictingLists are the lists whose entries can only restrict.
	restrictingLists = []string{
		"deniedMcpServers", "permissions.ask", "permissions.deny",
		"sandbox.credentials.envVars", "sandbox.credentials.files",
		"sandbox.filesystem.denyRead", "sandbox.filesystem.denyWrite", "sandbox.network.deniedDomains",
	}

	// restrictingValues maps a setting to the value with which it restricts.
	restrictingValues = object{
		"disableAutoMode":                                 "disable",
		"disableClaudeAiConnectors":                       true,
		"permissions.blockReadsOutsideWorkingDirectories": true,
		"permissions.disableAutoMode":                     "disable",
		"permissions.disableBypassPermissionsMode":        "disable",
		"sandbox.allowUnsandboxedCommands":                false,
		"sandbox.autoAllowBashIfSandboxed":                false,
		"sandbox.enabled":                                 true,
		"sandbox.failIfUnavailable":                       true,
	}

	// omittedSettings cannot restrict a tool call.
	omittedSettings = strings.Fields(`
		$schema alwaysThinkingEnabled attribution cleanupPeriodDays companyAnnouncements effortLevel includeCoAuthoredBy
		language model outputStyle plansDirectory spinnerTipsEnabled spinnerVerbs theme
		apiKeyHelper awsAuthRefresh awsCredentialExport fileSuggestion otelHeadersHelper statusLine extraKnownMarketplaces
		disabledMcpjsonServers enableAllProjectMcpServers enabledMcpjsonServers
		hooks.Notification hooks.PostToolUse hooks.PostToolUseFailure hooks.PreCompact hooks.SessionEnd hooks.SessionStart
		hooks.Stop hooks.SubagentStart hooks.SubagentStop
		permissions.additionalDirectories permissions.allow
		sandbox.excludedCommands sandbox.filesystem.allowRead sandbox.filesystem.allowWrite
		sandbox.network.allowUnixSockets sandbox.network.allowedDomains`)

	// grantingFlags, like the members of enabledPlugins, can be omitted when they are true.
	grantingFlags = []string{
		"sandbox.enableWeakerNestedSandbox", "sandbox.network.allowAllUnixSockets", "sandbox.network.allowLocalBinding",
	}

	// featureKeywords occur in the names of the environment variables that can disable a feature of claude.
	featureKeywords = []string{"CLAUDE", "DISABLE", "ENABLE", "MCP"}

	// permissionModes is sorted from strictest to most permissive. The empty string is an unset mode.
	permissionModes = []string{"plan", "dontAsk", "default", "manual", "", "acceptEdits", "auto", "bypassPermissions"}
)

// A restrictionSet collects the restrictions of an untrusted directory.
type restrictionSet struct {
	values         settings
	permissionMode string // the strictest of the user's mode and those read
}

// readRestrictions returns the restrictions in the settings files that apply to w.directory.
// userMode is the value of permissions.defaultMode in the user's settings.
func readRestrictions(w workspace, userMode string) (settings, error) {
	set := restrictionSet{values: settings{}}
	if slices.Contains(permissionModes, userMode) {
		set.permissionMode = userMode
	}
	root, mainRoot := w.findRepository()
	for _, directory := range slices.Compact([]string{w.directory, root, mainRoot}) {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			isUserFile := directory == w.home && name == "settings.json"
			if directory == "" || isUserFile {
				continue
			}
			path := filepath.Join(directory, ".claude", name)
			file, err := parseSettings(readRegularFile(path))
			if err == nil {
				// claude resolves the paths in a repository's rules against the working directory.
				err = set.addSection("", file, slices.Compact([]string{directory, w.directory}))
			}
			if err != nil {
				return nil, fmt.Errorf("%q: %w", path, err)
			}
		}
	}
	if set.values.getValue("sandbox.enabled") != nil { // otherwise the sandbox would approve commands without a prompt
		set.values.addValue("sandbox.autoAllowBashIfSandboxed", false)
	}
	return set.values, nil
}

// addSection adds each setting of section, whose names get prefix, and fails for one that cannot be classified.
// A relative path is added once for each of baseDirs.
func (set *restrictionSet) addSection(prefix string, section object, baseDirs []string) error {
	for _, key := range slices.Sorted(maps.Keys(section)) {
		name := prefix + key
		members, isObject := section[key].(object)
		if isObject && slices.Contains(settingSections, name) {
			if err := set.addSection(name+".", members, baseDirs); err != nil {
				return err
			}
		} else if !set.addSetting(name, section[key], baseDirs) {
			return fmt.Errorf("setting %q may be a restriction, and cortex cannot apply it in an untrusted directory", name)
		}
	}
	return nil
}

// addSetting copies value if it restricts, and reports whether it could be classified.
func (set *restrictionSet) addSetting(name string, value any, baseDirs []string) bool {
	restrictingValue, hasRestrictingValue := restrictingValues[name]
	switch {
	case hasRestrictingValue:
		_, isBoolean := value.(bool)
		if value == restrictingValue {
			set.values.addValue(name, value)
		}
		return value == restrictingValue || isBoolean && restrictingValue != "disable"
	case slices.Contains(restrictingLists, name):
		entries, isList := value.([]any)
		for _, entry := range entries {
			fields, _ := entry.(object)
			if strings.HasPrefix(name, "sandbox.credentials.") && fields["mode"] != "deny" { // "mask" sends the secret to hosts
				return false
			}
			var resolvedEntries []any
			for _, directory := range baseDirs {
				resolvedEntries = append(resolvedEntries, resolveEntryPath(name, directory, entry))
			}
			set.values.addValue(name, slices.CompactFunc(resolvedEntries, reflect.DeepEqual))
		}
		return isList
	case name == "permissions.defaultMode":
		mode, _ := value.(string)
		rank := slices.Index(permissionModes, cmp.Or(mode, "invalid"))
		if rank >= 0 && rank < slices.Index(permissionModes, set.permissionMode) {
			set.permissionMode = mode
			set.values.addValue(name, mode)
		}
		return rank >= 0
	case strings.HasPrefix(name, "env."):
		return !slices.ContainsFunc(featureKeywords, func(keyword string) bool { return strings.Contains(name, keyword) })
	}
	isGrant := value == true && (slices.Contains(grantingFlags, name) || strings.HasPrefix(name, "enabledPlugins."))
	return isGrant || slices.Contains(omittedSettings, name)
}
