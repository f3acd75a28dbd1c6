//go:build !linux || portable

package proc

import (
	"encoding/binary"
	"slices"
	"testing"
)

func TestParseProcargsEnvironment(t *testing.T) {
	for name, test := range map[string]struct {
		argc     uint32
		data     string
		expected []string
	}{
		"padded path":           {2, "/bin/env\x00\x00\x00env\x00X=argument\x00A=1\x00B=\x00\x00ptr_munge=\x00", []string{"A=1", "B="}},
		"empty argument":        {3, "/bin/sh\x00sh\x00\x00x\x00A=1\x00", []string{"A=1"}},
		"environment withheld":  {1, "/bin/sh\x00sh\x00", nil},
		"argc exceeds the data": {9, "/bin/sh\x00sh", nil},
	} {
		procargs := append(binary.NativeEndian.AppendUint32(nil, test.argc), test.data...)
		if actual := parseProcargsEnvironment(procargs); !slices.Equal(actual, test.expected) {
			t.Errorf("%s: got %q, expected %q", name, actual, test.expected)
		}
	}
	if actual := parseProcargsEnvironment(nil); actual != nil {
		t.Errorf("failed sysctl: got %q, expected nil", actual)
	}
}
