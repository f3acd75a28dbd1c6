package python

import (
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
)

type stubToolbar struct{ Toolbar }

func (stubToolbar) Names() []string { return nil }
func (stubToolbar) RemoveAll(any)   {}

// A testPython runs lines in a real interpreter.
type testPython struct {
	*Python
	t *testing.T
}

// newTestPython returns a py mode whose $PYTHONSTARTUP contains startupSource. Its stdin never has data.
func newTestPython(t *testing.T, startupSource string) testPython {
	if testing.Short() {
		t.Skip("starts an interpreter")
	}
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "startup.py"), []byte(startupSource), 0o600); err != nil {
		t.Fatal(err)
	}
	stdin, stdinWriter, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	execContext := tasks.ExecContext{Dir: directory, Env: []string{"PATH=" + os.Getenv("PATH"), "PYTHONSTARTUP=startup.py"}}
	options := tasks.Options{GracePeriod: time.Second, Stdout: io.Discard, Stderr: t.Output(), DisableWatchdog: true}
	p := &Python{
		Table: tasks.NewTable(options), Command: "python3", Toolbar: stubToolbar{}, Stdin: stdin,
		ResolveExecContext: execContext.Resolve,
	}
	t.Cleanup(func() {
		p.Close(chanutil.CloseAfter(5 * time.Second))
		_ = stdinWriter.Close()
		_ = stdin.Close()
	})
	return testPython{Python: p, t: t}
}

func (p testPython) startLine(text string) *tasks.Task {
	p.t.Helper()
	spec := tasks.Spec{Text: text, ExecContext: p.ResolveExecContext}
	job, err := p.Prepare(spec)
	if err != nil {
		p.t.Fatal(err)
	}
	return p.Table.Start(spec, job)
}

func (p testPython) waitForExit(task *tasks.Task) {
	p.t.Helper()
	select {
	case <-task.Run().Done():
	case <-time.After(30 * time.Second):
		p.t.Fatalf("%q did not end", task.Spec.Text)
	}
}

// runLine runs text, and fails the test unless its status is 0.
func (p testPython) runLine(text string) {
	p.t.Helper()
	task := p.startLine(text)
	p.waitForExit(task)
	if status := task.Info().Status; status != 0 {
		p.t.Fatalf("line %q exited with status %d, expected 0", text, status)
	}
}

func TestHasVariablesCountsOnlyUserDefinedVariables(t *testing.T) {
	p := newTestPython(t, "predefined = 1")
	p.SetVariable("_trace", 1)
	for _, test := range []struct {
		line     string
		expected bool
	}{
		{"predefined + _trace", false},
		{"await asyncio.sleep(0)", false},
		{"_x = 1", true},
		{"del _x", false},
		{"predefined = 2", true},
	} {
		p.runLine(test.line)
		if actual := p.HasVariables(); actual != test.expected {
			t.Errorf("after %q, HasVariables() = %v, expected %v", test.line, actual, test.expected)
		}
	}
	if err := p.Restart(); err != nil || p.HasVariables() {
		t.Errorf("Restart() = %v and HasVariables() = %v, expected nil and false", err, p.HasVariables())
	}
}

func TestChangeRequestContainsOnlyDifferences(t *testing.T) {
	directory := t.TempDir()
	previousEnv, _ := newEnvironment(tasks.ExecContext{Dir: directory, Env: []string{"A=1", "B=1", "C=1"}})
	nextEnv, _ := newEnvironment(tasks.ExecContext{Dir: directory, Env: []string{"A=1", "B=2", "D=\xff"}, Umask: 0o22})
	expected := request{Umask: new(0o22), Env: map[string]*string{"42": new("32"), "43": nil, "44": new("ff")}}
	if actual := previousEnv.buildChangeRequest(nextEnv); !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}

func TestPythonModulesHaveNoImportCycle(t *testing.T) {
	relativeImport := regexp.MustCompile(`from \.(?:(\w+) import| import ([\w, ]+))`)
	modules, _ := sources.ReadDir("cortex_py")
	imports := map[string][]string{}
	for _, module := range modules {
		source, _ := sources.ReadFile("cortex_py/" + module.Name())
		name := strings.TrimSuffix(module.Name(), ".py")
		for _, match := range relativeImport.FindAllStringSubmatch(string(source), -1) {
			imports[name] = append(imports[name], strings.Split(strings.TrimSpace(match[1]+match[2]), ", ")...)
		}
	}
	if !slices.Contains(imports["worker"], "runner") {
		t.Fatalf("parsed imports = %v, expected worker to import runner", imports)
	}
	for range modules { // each pass removes the modules whose imports have all been removed
		maps.DeleteFunc(imports, func(_ string, importedModules []string) bool {
			return !slices.ContainsFunc(importedModules, func(name string) bool { return imports[name] != nil })
		})
	}
	if len(imports) > 0 {
		t.Errorf("these modules are in an import cycle or depend on one: %v", imports)
	}
}
