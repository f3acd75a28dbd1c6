package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// loadText loads text, and returns the configuration with its error or warnings.
func loadText(t *testing.T, text string) (Config, string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("my.toml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, warnings, err := Load("my.toml")
	if err != nil {
		return c, fmt.Sprint("error: ", err)
	}
	return c, strings.Join(warnings, "\n")
}

func TestExampleMatchesDefaultsAndHasEveryKey(t *testing.T) {
	example, err := os.ReadFile(filepath.Join("..", "..", "config.toml.example"))
	if err != nil {
		t.Fatal(err)
	}
	if c, diagnostics := loadText(t, string(example)); diagnostics != "" || !reflect.DeepEqual(c, Default()) {
		t.Errorf("%s\ngot  %+v\nexpected %+v", diagnostics, c, Default())
	}
	for _, key := range Keys() {
		table, name, _ := strings.Cut(key, ".")
		_, section, _ := strings.Cut(string(example), "["+table+"]\n")
		if section, _, _ = strings.Cut(section, "\n["); !strings.Contains(section, name+" = ") && !strings.Contains(string(example), "["+key+"]") {
			t.Errorf("%s is missing", key)
		}
	}
}

func TestLoadAcceptsBOMAndCRLF(t *testing.T) {
	const original = "[tui]\nrequire_double_ctrl_c = true\n[status.commands]\nx = '''\na\nb'''\n"
	expected, _ := loadText(t, original)
	for _, text := range []string{"\uFEFF" + original, strings.ReplaceAll(original, "\n", "\r\n"), strings.TrimSpace(original)} {
		if actual, diagnostics := loadText(t, text); diagnostics != "" || !reflect.DeepEqual(actual, expected) || !actual.RequireDoubleCtrlC {
			t.Errorf("loadText(%q) returned diagnostics %q and %+v, expected no diagnostics and %+v with RequireDoubleCtrlC set", text, diagnostics, actual, expected)
		}
	}
}

func TestDiagnosticsSuggestCorrection(t *testing.T) {
	const correction = "ignored; move this key to the table [tui]"
	for text, expected := range map[string]string{
		"require_double_ctrl_c = true":              "my.toml:1: require_double_ctrl_c: " + correction,
		"[sh]\nrequire_double_ctrl_c = true":        "my.toml:2: sh.require_double_ctrl_c: " + correction,
		"[TUI]\nRequire-Double-Ctrl-C = true":       "my.toml:2: TUI.Require-Double-Ctrl-C: unknown key, ignored; did you mean require_double_ctrl_c under [tui]?",
		"[py]\ncomand = 'x'":                        "did you mean command under [py]?",
		"[tui]\n\nrequire_double_ctrl_c = \"true\"": "error: my.toml:3: tui.require_double_ctrl_c: must be true or false, without quotes",
		"[tui]\nkill_grace_secs = 1,5":              "decimal point",
		"[tui]\nkill_grace_secs = nan":              "error: my.toml:2: tui.kill_grace_secs: must be from 0 to",
		"[tui]\nkill_grace_secs = '5s'":             "must be a number",
		"[tui]\nbell = True":                        "write true or false, in lower case",
		"[tui]\nmode = py":                          "put the text in quotes",
		"[tui]\nmode = “py”":                        "use straight quotes",
		"[tui]\nmode = 'Py'":                        `did you mean "py"?`,
		"[tui]\nbell = true\nbell = false":          "error: my.toml:3: bell = false",
		"[tui]\nbackground_key = 'ctrl-c'":          `must be like "ctrl-b"`,
		"[status]\nwidgets = ['taks']":              `error: my.toml:2: status.widgets: "taks" is not one of`,
		"[ask]\ncommand = 'claude'":                 `must be a list in brackets, such as ["claude"]`,
		"[ask]\nagent = 'plain'":                    "error: my.toml:2: ask.agent: plain requires a program",
		"\xff\xfe[\x00":                             "save it as UTF-8",
	} {
		if _, diagnostics := loadText(t, text); !strings.Contains(diagnostics, expected) {
			t.Errorf("%q:\ngot  %s\nexpected %s", text, diagnostics, expected)
		}
	}
}

func TestLocalFileCanOnlyEnableExitConfirmation(t *testing.T) {
	for _, test := range []struct {
		userText, localText string
		expectedRequired    bool
		expectedWarning     string
	}{
		{"", "tui.require_double_ctrl_c = true", true, ""},
		{"tui.require_double_ctrl_c = true", "tui.require_double_ctrl_c = false", true, ""},
		{"", "tui.require_double_ctrl_c = true\nsh.command = 'other'", true, "its other keys, use --config"},
		{"", "tui.double_ctrl_c_timeout_secs = 0", false, "must be from"},
		{"", "sh.command = 'other'", false, ""},
		{"", "not TOML", false, ""},
	} {
		c, _ := loadText(t, test.userText)
		if err := os.WriteFile("config.toml", []byte(test.localText), 0o600); err != nil {
			t.Fatal(err)
		}
		warnings := strings.Join(c.loadLocalFile("my.toml"), "\n")
		expected := Default()
		expected.RequireDoubleCtrlC = test.expectedRequired
		if !reflect.DeepEqual(c, expected) {
			t.Errorf("%q: got %+v, expected %+v", test.localText, c, expected)
		}
		if (warnings == "") != (test.expectedWarning == "") || !strings.Contains(warnings, test.expectedWarning) {
			t.Errorf("%q: got warnings %q, expected %q", test.localText, warnings, test.expectedWarning)
		}
	}
}
