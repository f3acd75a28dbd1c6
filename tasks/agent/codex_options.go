package agent

import (
	"fmt"
	"slices"
	"strings"
)

// codexSwitches maps each supported option that takes no value to arguments of app-server.
var codexSwitches = map[string][]string{
	"--skip-git-repo-check": nil, // app-server has no such check
	"--strict-config":       {"--strict-config"},
	"--search":              {"-c", `web_search="live"`},
	"--full-auto":           {"-c", `sandbox_mode="workspace-write"`},
	"--yolo":                {"-c", `sandbox_mode="danger-full-access"`, "-c", `approval_policy="never"`},

	"--approve-for-me": {
		"-c", `sandbox_mode="workspace-write"`, "-c", `approval_policy="on-request"`, "-c", `approvals_reviewer="auto_review"`,
	},
	"--dangerously-bypass-approvals-and-sandbox": {"-c", `sandbox_mode="danger-full-access"`, "-c", `approval_policy="never"`},
}

// codexConfigKeys maps each option that sets one configuration key to that key.
var codexConfigKeys = map[string]string{
	"-m": "model", "--model": "model",
	"-s": "sandbox_mode", "--sandbox": "sandbox_mode",
	"-a": "approval_policy", "--ask-for-approval": "approval_policy",
	"--effort":            "model_reasoning_effort",
	"--reasoning-summary": "model_reasoning_summary",
	"--verbosity":         "model_verbosity",
	"--service-tier":      "service_tier",
	"--web-search":        "web_search",
}

// codexServerOptions take a value, and app-server accepts them unchanged.
var codexServerOptions = []string{"-c", "--config", "--enable", "--disable"}

// translateCodexOptions converts the options in ask.command to arguments of
// `codex app-server`. The error names the first option that has no equivalent.
func translateCodexOptions(options []string) ([]string, error) {
	args := []string{"app-server"}
	var overrides []string // appended last: as in codex, --sandbox overrides -c sandbox_mode in any order
	for len(options) > 0 {
		option := options[0]
		options = options[1:]
		if translation, isSwitch := codexSwitches[option]; isSwitch {
			args = append(args, translation...)
			continue
		}
		name, value, hasValue := strings.Cut(option, "=")
		if !strings.HasPrefix(option, "--") && len(name) > 2 && option[0] == '-' { // as in -mMODEL
			name = option[:2]
			value = option[2:]
			hasValue = true
		}
		key := codexConfigKeys[name]
		if key == "" && !slices.Contains(codexServerOptions, name) {
			return nil, fmt.Errorf("codex app-server has no equivalent of %q; "+
				"remove it from command under [ask] in config.toml, and use codex's config.toml instead", option)
		}
		if !hasValue {
			if len(options) == 0 || strings.HasPrefix(options[0], "-") {
				return nil, fmt.Errorf("codex option %s has no value; add one to command under [ask] in config.toml", name)
			}
			value = options[0]
			options = options[1:]
		}
		if key == "" {
			args = append(args, name, value)
		} else {
			overrides = append(overrides, "-c", fmt.Sprintf("%s=%q", key, value))
		}
	}
	return append(args, overrides...), nil
}
