package syntax

import (
	"reflect"
	"slices"
	"testing"
)

// fakeDefinitions has the keys "function NAME" and "alias NAME".
type fakeDefinitions map[string]string

func (d fakeDefinitions) LookupFunction(name string) string { return d["function "+name] }
func (d fakeDefinitions) LookupAlias(name string) string    { return d["alias "+name] }

func TestAnalyzeEffects(t *testing.T) {
	definitions := fakeDefinitions{
		"function quit":    "quit () { cleanup; exit; }",
		"function cleanup": "cleanup () { quit; }",
		"function retry":   `retry () { "$@" || "$@"; }`,
		"alias h":          "history",
		"alias ls":         "ls -l",
		"alias loop":       "$x loop more",
	}
	clearEffects := HistoryEffects{Accesses: true, Edits: true, Clears: true, Discards: true}
	reloadEffects := clearEffects
	reloadEffects.Reloads = true
	for text, expected := range map[string]Effects{
		"emacs history.txt; echo exit 'a & b' bind DEBUG quit": {},
		"a && b 2>&1 &>f |& c; exec 2>log; ls; loop":           {HasRedirection: true, HasComputedCommand: true},
		"command -v exit; set -- \"$@\"; echo '$!'":            {MaySetOption: true},
		"HISTFILE=~/other; export HISTFILE; HISTSIZE=100":      {},

		"a & b":                    {StartsJob: true},
		"coproc a":                 {StartsJob: true},
		`\builtin exit`:            {ExitsShell: true},
		". ./file":                 {EvaluatesCode: true, ReferencesJobs: true},
		`eval "exit $x"`:           {EvaluatesCode: true, ExitsShell: true, ReferencesJobs: true},
		"exec zsh":                 {ReplacesShell: true, History: HistoryEffects{Accesses: true}},
		"trap -- 'kill $!' EXIT":   {SetsTrap: true, ReferencesJobs: true},
		"trap : debug":             {SetsTrap: true, SetsDebugTrap: true},
		"set -o vi":                {MaySetOption: true, ChangesBindings: true},
		"set $options":             {MaySetOption: true, ChangesBindings: true, History: HistoryEffects{Accesses: true}},
		"echo ${PIPESTATUS[0]}":    {ReadsPipeStatus: true},
		"((HISTCMD))":              {ReadsHistoryNumber: true},
		"a; %1":                    {ReferencesJobs: true},
		"command wait":             {ReferencesJobs: true},
		"jobs -p | cat":            {ReferencesJobs: true, PipesJobs: true},
		"quit":                     {ExitsShell: true, Functions: []string{"quit", "cleanup"}},
		"retry exit":               {ExitsShell: true, HasComputedCommand: true, Functions: []string{"retry"}},
		"f=exit; $f":               {ExitsShell: true, HasComputedCommand: true},
		"exit $PIPESTATUS; )":      {ExitsShell: true, ReadsPipeStatus: true, StartsJob: true, HasComputedCommand: true},
		"h -a; h -c":               {History: clearEffects},
		"h -c; h -r 2>/dev/null":   {HasRedirection: true, History: reloadEffects},
		"history -c; history -r f": {History: clearEffects},
		`history "$@"`:             {History: HistoryEffects{Accesses: true, Edits: true}},
		"history -n":               {History: HistoryEffects{Accesses: true, ReadsNew: true}},
		"set +o history":           {MaySetOption: true, History: HistoryEffects{Accesses: true, Disables: true}},
		"unset -v HISTFILE":        {History: HistoryEffects{Discards: true}},
		`export HISTFILE=""`:       {History: HistoryEffects{Discards: true}},
	} {
		if actual := AnalyzeEffects(text, definitions); !reflect.DeepEqual(actual, expected) {
			t.Errorf("AnalyzeEffects(%q) = %+v, expected %+v", text, actual, expected)
		}
	}
}

func TestUnquoteArray(t *testing.T) {
	expected := []string{`echo "$x" 'y'`, "a\nb"}
	for _, value := range []string{
		`([0]="echo \"\$x\" 'y'" [1]=$'a\nb')`,
		`'([0]="echo \"\$x\" '\''y'\''" [1]="a` + "\n" + `b")'`,
	} {
		if actual := UnquoteArray(value); !slices.Equal(actual, expected) {
			t.Errorf("UnquoteArray(%q) = %q, expected %q", value, actual, expected)
		}
	}
}
