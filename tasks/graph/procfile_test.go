package graph

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"cortex/tasks/testseed"
)

// writeProjectFiles writes contents, which is keyed by file name, to directory, and returns directory.
func writeProjectFiles(t *testing.T, directory string, contents map[string]string) string {
	t.Helper()
	for name, text := range contents {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return directory
}

func loadProcfile(t *testing.T, procfile, envFile string) (*plan, error) {
	t.Helper()
	directory := writeProjectFiles(t, t.TempDir(), map[string]string{"Procfile": procfile, ".env": envFile})
	return loadPlan(filepath.Join(directory, "Procfile"))
}

func mustLoadProcfile(t *testing.T, procfile, envFile string) *plan {
	t.Helper()
	p, err := loadProcfile(t, procfile, envFile)
	if err != nil {
		t.Fatalf("loadProcfile(%q, %q) returned %v, expected no error", procfile, envFile, err)
	}
	return p
}

func repeatNumbered(format string, count int) string {
	var text strings.Builder
	for number := range count {
		fmt.Fprintf(&text, format, number)
	}
	return text.String()
}

func TestEnvValuesAreLiteral(t *testing.T) {
	for text, expected := range map[string]string{
		``:                     ``,
		` # comment`:           ``,
		`pa$SWORD${HOME}`:      `pa$SWORD${HOME}`,
		"\"$(id) `id` $HOME\"": "$(id) `id` $HOME",
		`#fff`:                 `#fff`,
		`a#b # c # d`:          `a#b`,
		`{"a": "it's"}`:        `{"a": "it's"}`,
		`C:\new\`:              `C:\new\`,
		`a=b==`:                `a=b==`,
		"\"café\"\t# comment":  `café`,
		`"say \"hi\""`:         `say "hi"`,
		`"a\nb # c\\"`:         "a\nb # c\\",
		`' a\nb '`:             ` a\nb `,

		"\"-----BEGIN-----\r\nB=$(id)\n\n# c\n\tb\\\"\n\" # d\n": "-----BEGIN-----\nB=$(id)\n\n# c\n\tb\"\n",
		"'a\\\n\"b\"\n'": "a\\\n\"b\"\n",
	} {
		if actual := mustLoadProcfile(t, "web: x", "A="+text).steps[0].env; !slices.Equal(actual, []string{"A=" + expected}) {
			t.Errorf("A=%s: got %q, expected the value %q", text, actual, expected)
		}
	}
}

func TestFormattingDoesNotChangeProcfilePlan(t *testing.T) {
	random := testseed.NewRand(t)
	chooseText := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	formatFile := func(lines []string) string {
		text := chooseText("", "\uFEFF")
		for _, line := range lines {
			text += chooseText("", "\n", " \t\n", "# a: b=c\n", "  # it's\n") + line + "\n"
		}
		return strings.ReplaceAll(strings.TrimSuffix(text, chooseText("", "\n")), "\n", chooseText("\n", "\r\n", "\r"))
	}
	for range 100 {
		var procfileLines, envLines, expectedEnv, expectedServices, actualServices []string
		for index := range 1 + random.IntN(5) {
			value := chooseText("x", "$A0", "é", "a b") + chooseText("", "#1", "=", ": y", "$(id)", "日")
			quote := chooseText("", `"`, "'")
			envLines = append(envLines, fmt.Sprintf("%sA%d%s%s%s", chooseText("", "export ", "  export\t"), index,
				chooseText("=", " = "), quote+value+quote, chooseText("", " ", " # it's", "\t# \"c\"")))
			expectedEnv = append(expectedEnv, fmt.Sprintf("A%d=%s", index, value))
			procfileLines = append(procfileLines, fmt.Sprintf("%d_a-b:%secho %s", index, chooseText("", " ", "\t "), value))
			expectedServices = append(expectedServices, fmt.Sprintf("%d_a-b echo %s", index, value))
		}
		for _, s := range mustLoadProcfile(t, formatFile(procfileLines), formatFile(envLines)).steps {
			actualServices = append(actualServices, s.name+" "+s.command)
			if !slices.Equal(s.env, expectedEnv) {
				t.Fatalf("%q: got %q, expected %q", envLines, s.env, expectedEnv)
			}
		}
		if !slices.Equal(actualServices, expectedServices) {
			t.Fatalf("got %q, expected %q", actualServices, expectedServices)
		}
	}
}

func TestProcfileErrorsHaveLineNumbersAndNoValues(t *testing.T) {
	for _, test := range []struct{ procfile, envFile, expected string }{
		{"# comment\n", "", "Procfile has no services"},
		{"a: x\r\n\r\nb x", "", "Procfile:3: expected NAME: COMMAND"},
		{"a: ", "", "Procfile:1: expected"},
		{"a.b: x", "", "Procfile:1: expected"},
		{"a: x \\\n  b: y", "", "Procfile:2: expected"},
		{"a: x\nb: x\na: y", "", "Procfile:3: a is already defined on line 1"},
		{repeatNumbered("a%d: x\n", 1001), "", "1,000 is the limit"},
		{"a: " + strings.Repeat("x", 1<<20), "", "Procfile is larger than 1 MiB"},
		{"a: x", "A=1\nSECRET", ".env:2: expected NAME=value"},
		{"a: x", "A: SECRET", ".env:1: expected NAME=value"},
		{"a: x", "A=SECRET\nexport A=SECRET", ".env:2: A is already defined on line 1"},
		{"a: x", "A=\"SECRET\nSECRET", ".env:1: expected NAME=value"},
		{"a: x", "A=\"SECRET\nB=\"SECRET\"", ".env:1: expected NAME=value"},
		{"a: x", "A='SECRET\n\nSECRET'\nB=\"SECRET", ".env:4: expected NAME=value"},
		{"a: x", "A='SECRET'SECRET", ".env:1: expected NAME=value"},
		{"a: x", `A="\SECRET"`, ".env:1: the double-quoted value has an invalid escape"},
		{"a: x", `A="SECRET\u0000"`, ".env:1: the double-quoted value has an invalid escape"},
		{"a: x", "A=SECRET\xff", ".env is not UTF-8"},
		{"a: x", repeatNumbered("A%d=SECRET\n", 10_001), ".env has over 10,000 variables"},
		{"a: x", "PORT=SECRET", ".env must be a number"},
	} {
		p, err := loadProcfile(t, test.procfile, test.envFile)
		if err == nil {
			_, err = p.findBasePort(nil)
		}
		if err == nil || !strings.Contains(err.Error(), test.expected) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.40q, %.40q: got %v, expected %q", test.procfile, test.envFile, err, test.expected)
		}
	}
}

func TestBasePortPrefersEnvFileToShell(t *testing.T) {
	for _, test := range []struct{ envFile, shellEntry, expected string }{
		{"", "", "5000 5100"},
		{"", "PORT=3000", "3000 3100"},
		{"PORT=4000", "PORT=3000", "4000 4100"},
	} {
		p := mustLoadProcfile(t, "a: x\n# b: x\nc: x", test.envFile)
		basePort, err := p.findBasePort([]string{test.shellEntry})
		if err != nil {
			t.Fatal(err)
		}
		if actual := fmt.Sprint(basePort+p.steps[0].portOffset, basePort+p.steps[1].portOffset); actual != test.expected {
			t.Errorf("case %+v: the ports of the steps are %s, expected %s", test, actual, test.expected)
		}
	}
}

func TestReloadDetectsCreatedChangedAndRemovedEnvFile(t *testing.T) {
	p := mustLoadProcfile(t, "web: x", "A=1")
	p.keepsServices = true
	for _, expected := range [][]string{{"A=2"}, nil, {"A=3"}} {
		if expected != nil {
			writeProjectFiles(t, filepath.Dir(p.path), map[string]string{".env": expected[0]})
		} else if err := os.Remove(p.resolvePath(".env")); err != nil {
			t.Fatal(err)
		}
		var err error
		if p, err = p.reload(); err != nil || !slices.Equal(p.steps[0].env, expected) || !p.keepsServices {
			t.Fatalf("got %+v, %v; expected the environment %q", p, err, expected)
		}
	}
}

func TestLoadPlanParsesServiceOptions(t *testing.T) {
	directory := writeProjectFiles(t, t.TempDir(), map[string]string{".env": "A=1\nB=1", "b.env": "B=2", "procfile.toml": `
		steps.a = {run = "x", restart = "never"}
		steps.b = {run = "x", ready = "true", restart = "on-failure", stop_signal = "sigint", dir = "api", env_file = "b.env"}
		env_file = ".env"`})
	p, err := loadPlan(filepath.Join(directory, "procfile.toml"))
	if err != nil {
		t.Fatal(err)
	}
	if s := p.steps[0]; s.restartsOnFailure || s.stopSignal != 0 || s.directory != "" || !slices.Equal(s.env, []string{"A=1", "B=1"}) {
		t.Errorf("unexpected defaults: %+v", s)
	}
	if s := p.steps[1]; !s.restartsOnFailure || s.stopSignal != syscall.SIGINT ||
		s.directory != filepath.Join(directory, "api") || !slices.Equal(s.env, []string{"A=1", "B=1", "B=2"}) {
		t.Errorf("unexpected options: %+v", s)
	}
}

func TestLoadPlanRejectsInvalidServiceOptions(t *testing.T) {
	for keys, expected := range map[string]string{
		`restart = "on_failure"`: `did you mean "on-failure"?`,
		`restart = true`:         `such as "on-failure"`,
		`restart = "on-failure"`: "only to a service",
		`stop_signal = 2`:        `such as "INT"`,
		`stop_signal = "STOP"`:   "is not one of INT, TERM",
		`dir = ""`:               "steps.a.dir: must not be empty",
		`env_file = "absent"`:    "absent: no such file",
		`envfile = "x"`:          "did you mean env_file?",
	} {
		_, err := loadPlan(writeGraphFile(t, `steps.a = {run = "x", `+keys+"}"))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", keys, err, expected)
		}
	}
}

func TestRetryRunsStepWhoseDirectoryOrEnvironmentChanged(t *testing.T) {
	previousPlan := &plan{steps: []*step{{name: "same"}, {name: "directory"}, {name: "env"}}}
	p := &plan{steps: []*step{{name: "same"}, {name: "directory", directory: "/"}, {name: "env", env: []string{"A=1"}}}}
	results := selectReusableResults(p, previousPlan, slices.Repeat([]StepResult{{State: stateDone}}, 3))
	if !slices.Equal(slices.Collect(maps.Keys(results)), p.steps[:1]) {
		t.Errorf("got %v, expected only the result of the unchanged step", results)
	}
}
