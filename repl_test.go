package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cortex/repl/scenario"
)

func TestMain(m *testing.M) { os.Exit(scenario.RunTests(m)) }

// TestScenarios runs each file in testdata against the built binary.
func TestScenarios(t *testing.T) { scenario.RunFiles(t, "testdata/*/*.txt") }

// TestDesignCard checks the top-level layout and the required libraries.
func TestDesignCard(t *testing.T) {
	entries, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range listPackages(t, "-f={{.ImportPath}}", "./...") {
		if elements := strings.Split(path, "/"); len(elements) > 1 {
			entries = append(entries, elements[1])
		}
	}
	slices.Sort(entries)
	entries = slices.Compact(entries)
	expected := []string{"main.go", "repl", "repl_test.go", "tasks", "widgets"}
	if !slices.Equal(entries, expected) {
		t.Errorf("top-level Go files and packages are %q, expected %q", entries, expected)
	}

	imports := listPackages(t, "-deps", `-f={{if and .Module .Module.Main}}{{join .Imports " "}}{{end}}`, ".")
	for _, library := range []string{"github.com/chzyer/readline", "github.com/fatih/color", "github.com/shirou/gopsutil/v3"} {
		if !slices.ContainsFunc(imports, func(path string) bool { return strings.HasPrefix(path+"/", library+"/") }) {
			t.Errorf("no package of the binary imports %s", library)
		}
	}
}

// listPackages returns the words that go list prints for args.
func listPackages(t *testing.T, args ...string) []string {
	t.Helper()
	output, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatalf("go list %q: %v", args, err)
	}
	return strings.Fields(string(output))
}
