package syntax

import "testing"

func TestRedirectsJobInput(t *testing.T) {
	for text, expected := range map[string]bool{
		"echo input | server &":         true,
		"echo input |& server &":        true,
		"(server <<<input &)":           true,
		"python3 - <<END &\npass\nEND":  true,
		"server < <(echo input) & wait": true,
		"server >log 2>&1 &":            false,
		"build && server &":             false,
		"server & client <input | cat":  false,
		"echo 'a | b &'":                false,
		"if":                            false,
	} {
		if actual := RedirectsJobInput(text); actual != expected {
			t.Errorf("RedirectsJobInput(%q) = %v, expected %v", text, actual, expected)
		}
	}
}
