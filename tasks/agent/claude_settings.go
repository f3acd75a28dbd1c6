package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// settings is the content of one of claude's settings files.
type settings map[string]any

// resolveEntryPath makes the path in an entry of the list called name absolute, so that it
// keeps its meaning outside the settings file of directory.
func resolveEntryPath(name, directory string, entry any) any {
	switch entry := entry.(type) {
	case string:
		if strings.HasPrefix(name, "permissions.") {
			return resolveRulePath(directory, entry)
		}
		if strings.HasPrefix(name, "sandbox.filesystem.") {
			return resolvePath(directory, entry)
		}
	case object:
		if path, hasPath := entry["path"].(string); hasPath {
			resolvedEntry := maps.Clone(entry)
			resolvedEntry["path"] = resolvePath(directory, path)
			return resolvedEntry
		}
	}
	return entry
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "[", `\[`, "]", `\]`)

// resolveRulePath makes the path in a rule such as Read(/x), which is relative to directory, absolute.
func resolveRulePath(directory, rule string) string {
	tool, path, found := strings.Cut(rule, "(/")
	if !found || strings.HasPrefix(path, "/") || !slices.Contains([]string{"Read", "Edit", "Write"}, tool) {
		return rule
	}
	return tool + "(/" + globEscaper.Replace(strings.TrimSuffix(directory, "/")) + "/" + path
}

// resolvePath joins path to directory, unless it is absolute or starts with ~.
func resolvePath(directory, path string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return path
	}
	return filepath.Join(directory, path)
}

// parseSettings parses a JSON object. Blank text is an empty object.
func parseSettings(text []byte) (settings, error) {
	parsedSettings := settings{}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
	if len(text) == 0 {
		return parsedSettings, nil
	}
	err := json.Unmarshal(text, &parsedSettings)
	return parsedSettings, err
}

// readSettings returns no settings for a missing or malformed file.
func readSettings(pathElements ...string) settings {
	parsedSettings, _ := parseSettings(readRegularFile(filepath.Join(pathElements...)))
	return parsedSettings
}

// readFlagSettings returns the value of the last --settings in args: JSON, or a file relative to directory.
func readFlagSettings(directory string, args []string) (settings, error) {
	var flagValue string
	for i, arg := range args {
		value, hasValue := strings.CutPrefix(arg, "--settings=")
		if hasValue {
			flagValue = value
		} else if arg == "--settings" && i+1 < len(args) {
			flagValue = args[i+1]
		}
	}
	if flagValue == "" || strings.HasPrefix(strings.TrimSpace(flagValue), "{") {
		return parseSettings([]byte(flagValue))
	}
	path := resolvePath(directory, flagValue)
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	parsedSettings, err := parseSettings(readRegularFile(path))
	grantingLists := []string{"permissions.allow", "sandbox.filesystem.allowRead", "sandbox.filesystem.allowWrite"}
	for _, name := range slices.Concat(grantingLists, restrictingLists) {
		entries, _ := parsedSettings.getValue(name).([]any)
		for i, entry := range entries {
			entries[i] = resolveEntryPath(name, filepath.Dir(path), entry)
		}
	}
	return parsedSettings, err
}

// writeTemporaryFile returns the path of a new file, which the caller removes. The
// settings may hold an API key, which a command line would expose to other users.
func (s settings) writeTemporaryFile() (string, error) {
	file, err := os.CreateTemp("", "cortex-settings-*.json")
	if err == nil {
		if err = cmp.Or(json.NewEncoder(file).Encode(s), file.Close()); err == nil {
			return file.Name(), nil
		}
		_ = os.Remove(file.Name()) // err is the write error
	}
	return "", fmt.Errorf("cannot write the settings file for claude: %w; free disk space, or set TMPDIR", err)
}

// getValue returns the value of a dotted name, or nil.
func (s settings) getValue(name string) any {
	firstKey, rest, isNested := strings.Cut(name, ".")
	if !isNested {
		return s[firstKey]
	}
	nestedObject, _ := s[firstKey].(object)
	return settings(nestedObject).getValue(rest)
}

// addValue merges value into the setting with a dotted name.
func (s settings) addValue(name string, value any) {
	for _, key := range slices.Backward(strings.Split(name, ".")) {
		value = object{key: value}
	}
	mergeValues(object(s), value)
}

// mergeValues merges objects recursively into base, concatenates lists, and otherwise returns overlay.
func mergeValues(base, overlay any) any {
	switch overlay := overlay.(type) {
	case object:
		mergedObject, _ := base.(object)
		if mergedObject == nil {
			mergedObject = object{}
		}
		for key, value := range overlay {
			mergedObject[key] = mergeValues(mergedObject[key], value)
		}
		return mergedObject
	case []any:
		baseList, _ := base.([]any)
		return slices.Concat(baseList, overlay)
	}
	return overlay
}
