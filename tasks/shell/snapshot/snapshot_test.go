package snapshot

import (
	"maps"
	"slices"
	"testing"
)

func TestSplitAliases(t *testing.T) {
	actual := splitAliases(runBash(t, nil, `alias a="echo 'x'" b=$'one\ntwo' c=; alias -- -=cd; alias -p`))
	expected := map[string]string{"a": "echo 'x'", "b": "one\ntwo", "c": "", "-": "cd"}
	if !maps.Equal(actual, expected) {
		t.Errorf("aliases = %q, expected %q", actual, expected)
	}
}

func TestAnalyzeEffectsSkipsInternalFunctions(t *testing.T) {
	const definitions = `f() { __cx_g; wait; }; __cx_g() { exit; }; wait() { __cx_run_job_builtin wait "$@"; }`
	load := func() *dump { return &dump{functions: splitFunctions(runBash(t, nil, definitions+"; declare -f"))} }
	s := &Snapshot{Contents: &Contents{load: load}, aliases: map[string]string{"a": "f"}}
	if effects := s.AnalyzeEffects("a"); effects.ExitsShell || !slices.Equal(effects.Functions, []string{"f"}) {
		t.Errorf("effects = %+v, expected only the function f", effects)
	}
}

func TestTraps(t *testing.T) {
	const exitTrap = "trap -- '__cx_begin_exit_trap' EXIT\n"
	for traps, expected := range map[Traps][2]bool{
		exitTrap:                           {false, false},
		exitTrap + "trap -- 'a' SIGUSR1\n": {true, false},
		exitTrap + "trap -- 'a' INT\n":     {true, false},
		exitTrap + "trap -- 'a' DEBUG\n":   {false, true},
		"trap -- 'a' EXIT\n":               {false, true},
	} {
		if actual := [2]bool{traps.HasSignalTrap(), traps.NeedsWrapping()}; actual != expected {
			t.Errorf("%q: HasSignalTrap and NeedsWrapping = %v, expected %v", traps, actual, expected)
		}
	}
}
