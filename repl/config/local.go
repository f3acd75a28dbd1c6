package config

import (
	"os"
	"strings"

	"cortex/tasks/tomlfile"
)

// loadLocalFile reads confirmKey and confirmTimeoutKey from ./config.toml, unless that is the
// file at loadedPath. The file is untrusted, so it can neither run commands nor cause an error.
func (c *Config) loadLocalFile(loadedPath string) (warnings []string) {
	const path = "config.toml"
	info, err := os.Stat(path)
	loadedInfo, _ := os.Stat(loadedPath) // nil matches no file
	if err != nil || !info.Mode().IsRegular() || os.SameFile(info, loadedInfo) {
		return nil
	}
	root, err := tomlfile.ReadFile(path)
	if err != nil {
		if strings.Contains(err.Error(), "double_ctrl_c") { // otherwise the file may be another program's
			return []string{err.Error()}
		}
		return nil
	}
	wasRequired := c.RequireDoubleCtrlC
	decoders := c.buildDecoders()
	var hasAllowedKey, hasOtherKey bool
	for _, value := range flattenTables(root, decoders) {
		switch {
		case value.Key() == confirmKey || value.Key() == confirmTimeoutKey:
			if err := decoders[value.Key()](value); err != nil {
				warnings = append(warnings, err.Error())
			}
			hasAllowedKey = true
		case strings.Contains(strings.ReplaceAll(strings.ToLower(value.Name()), "-", "_"), "double_ctrl_c"):
			warnings = append(warnings, formatUnknownKeyWarning(value))
		default:
			hasOtherKey = true
		}
	}
	c.RequireDoubleCtrlC = c.RequireDoubleCtrlC || wasRequired // the file cannot disable it
	if hasAllowedKey && hasOtherKey {
		warnings = append(warnings,
			"./"+path+" may set only require_double_ctrl_c and its timeout; to apply its other keys, use --config "+path)
	}
	return warnings
}
