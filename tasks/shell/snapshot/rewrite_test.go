package snapshot

import (
	"slices"
	"sync/atomic"
	"testing"

	"cortex/tasks/shell/syntax"
)

func TestListFunctionsToRewriteDoesNotWaitForCheckpoint(t *testing.T) {
	s := &Snapshot{Contents: &Contents{latestDump: &atomic.Pointer[dump]{}}}
	s.load = func() *dump {
		t.Fatal("ListFunctionsToRewrite loaded the checkpoint, expected it to search the latest dump")
		return nil
	}
	s.latestDump.Store(&dump{functions: &Functions{byName: map[string]string{
		"stop":      "stop() { kill $!; }",
		"rewritten": syntax.RewriteJobReferences("rewritten() { kill $!; }"),
		"start":     "start() { true & wait $!; }",
		"other":     "other() { :; }",
	}}})
	names, _ := s.ListFunctionsToRewrite(syntax.Effects{HasComputedCommand: true}, "!")
	if expected := []string{"stop"}; !slices.Equal(names, expected) {
		t.Errorf("ListFunctionsToRewrite = %q, expected %q", names, expected)
	}
}
