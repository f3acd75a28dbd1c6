package graph

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cortex/tasks/testseed"
)

func writeGraphFile(t *testing.T, source string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "graph.toml")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoadPlan(t *testing.T, source string) *plan {
	t.Helper()
	p, err := loadPlan(writeGraphFile(t, source))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestLoadPlanRejectsInvalidFiles(t *testing.T) {
	for source, expected := range map[string]string{
		``:                                    "has no steps",
		`parallel = 1.5`:                      "must be an integer, not 1.5",
		`steps.a = {}`:                        "has neither run nor ask",
		`steps.a = {run = "x", ask = "y"}`:    "has both run and ask",
		`steps.a = {rnu = "x"}`:               "did you mean run?",
		`steps.a.b = {run = "x"}`:             `[steps."a.b"]`,
		`steps.a = {run = "x", parallel = 1}`: "is a top-level key",

		`steps.a = {run = "x", needs = ["b"]}`:          `there is no step "b"`,
		`steps.a = {run = "x", needs = ["a"]}`:          "cycle: a -> a",
		`steps.a = {run = "x", ready = "host:80"}`:      "must be a command",
		`steps.a = {run = "x", ready = "if true"}`:      "bash command",
		`steps.a = {ask = "x", ready = "true"}`:         "remove ready",
		`steps.a = {run = "x", ready_timeout_secs = 1}`: "but no ready",
	} {
		if _, err := loadPlan(writeGraphFile(t, source)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", source, err, expected)
		}
	}
}

func TestReloadReplacesPlanOnlyIfContentsChange(t *testing.T) {
	p := mustLoadPlan(t, `steps.a.run = "old"`)
	if actual, err := p.reload(); actual != p || err != nil {
		t.Errorf("reload() of an unchanged file = %v, %v, expected the same plan", actual, err)
	}
	if err := os.WriteFile(p.path, []byte(`steps.a.run = "new"`), 0o600); err != nil {
		t.Fatal(err)
	}
	if actual, err := p.reload(); err != nil || actual.steps[0].command != "new" {
		t.Errorf("reload() of a changed file = %v, %v, expected a plan with the command \"new\"", actual, err)
	}
	if err := os.Remove(p.path); err != nil {
		t.Fatal(err)
	}
	if actual, err := p.reload(); actual != p || err != nil {
		t.Errorf("reload() of a removed file = %v, %v, expected the same plan", actual, err)
	}
}

func TestSpoolReturnsWrittenBytesFromAnyOffset(t *testing.T) {
	random := testseed.NewRand(t)
	var output spool
	defer output.discard()
	var writtenBytes []byte
	for index := range 40 {
		chunk := bytes.Repeat([]byte{byte(index)}, random.IntN(maxSpoolMemory/4))
		_, _ = output.Write(chunk)
		writtenBytes = append(writtenBytes, chunk...)
		offset := random.IntN(len(writtenBytes) + 1)
		if actual, err := io.ReadAll(output.newReader(int64(offset))); err != nil || !bytes.Equal(actual, writtenBytes[offset:]) {
			t.Fatalf("unexpected data from offset %d of %d; error %v", offset, len(writtenBytes), err)
		}
	}
}
