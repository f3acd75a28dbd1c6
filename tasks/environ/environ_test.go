package environ

import (
	"slices"
	"testing"
)

func TestEditsMatchWholeNamesAndCopy(t *testing.T) {
	originalEnv := []string{"AB=1", "A=x=y", "B="}
	if value := Get(originalEnv, "A"); value != "x=y" {
		t.Errorf("Get(A) = %q, expected x=y", value)
	}
	editedEnv := Unset(Set(originalEnv, "A", "2"), "B")
	if expected := []string{"AB=1", "A=2"}; !slices.Equal(editedEnv, expected) {
		t.Errorf("the edited environment is %q, expected %q", editedEnv, expected)
	}
	if !slices.Equal(originalEnv, []string{"AB=1", "A=x=y", "B="}) {
		t.Errorf("the original was modified to %q", originalEnv)
	}
}
