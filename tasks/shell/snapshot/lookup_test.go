package snapshot

import "testing"

func TestPrefetchAvoidsLoadingTheCheckpoint(t *testing.T) {
	for _, name := range []string{"cat", "/bin/cat", "./cat"} {
		s := &Snapshot{Contents: &Contents{load: func() *dump {
			t.Errorf("the checkpoint was loaded for %s", name)
			return &dump{functions: splitFunctions("")}
		}}}
		s.Prefetch(name+" file", func(string) []string { return []string{"", ""} })
		if s.IsOverridden(name) || s.isBuiltin(name) {
			t.Errorf("%s is a function or a builtin, expected a program", name)
		}
	}
}
