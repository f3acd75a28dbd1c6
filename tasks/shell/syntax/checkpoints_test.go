package syntax

import (
	"maps"
	"slices"
	"strconv"
	"testing"
)

// fakeResolver defines the function f and the builtins alias, cd, echo and exec.
type fakeResolver struct{}

func (fakeResolver) LookupAlias(string) string { return "" }
func (fakeResolver) IsBuiltin(name string) bool {
	return slices.Contains([]string{"alias", "cd", "echo", "exec"}, name)
}
func (fakeResolver) LookupFunction(name string) string {
	return map[string]string{"f": "f() { cd /; }"}[name]
}

func formatFakeCheckpoint(number int) string { return "C" + strconv.Itoa(number) }

func TestInsertCheckpoints(t *testing.T) {
	for text, expected := range map[string]string{
		"cd a && make && make test":          "cd a && C1 && make && make test",
		"cd a && make || f; make":            "cd a && C1 && make || C2 || f; C3 ; make",
		"cd a && make; make":                 "cd a && C1 && make; C2 ; make",
		"x=1; y=2; echo $x\nmake":            "x=1; y=2; C1 ; echo $x\nmake",
		"exec 7>f; echo up; make":            "exec 7>f; C1 ; echo up; make",
		"x=1; alias a=b; alias; make":        "x=1; alias a=b; C1 ; alias; C2 ; make",
		"x=1; trap : INT; trap -p INT":       "x=1; trap : INT; C1 ; trap -p INT",
		"g() { :; } && cd a || make":         "g() { :; } && C1 && cd a || C2 || make",
		"x=1; y=$(make)":                     "x=1; C1 ; y=$(make)",
		"make ${x:=1}; make":                 "make ${x:=1}; C1 ; make",
		"(cd a); make | f; make":             "(cd a); make | f; make",
		"{ a | b; cd; }; c ${PIPESTATUS[0]}": "{ a | b; cd; }; " + preservePipeStatus("C1", 9) + " ; c ${PIPESTATUS[0]}",
	} {
		if actual, _ := InsertCheckpoints(text, fakeResolver{}, formatFakeCheckpoint); actual != expected {
			t.Errorf("InsertCheckpoints(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestInsertCheckpointsMapsJobs(t *testing.T) {
	_, actual := InsertCheckpoints("a & b & cd; b & c & d", fakeResolver{}, formatFakeCheckpoint)
	if expected := map[string]int{"a": 0, "c": 1}; !maps.Equal(actual, expected) {
		t.Errorf("checkpointsByJob = %v, expected %v", actual, expected)
	}
}
