package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestPromptMatchesBash(t *testing.T) {
	for _, cases := range [][]promptCase{stateCases, jobCases, trapCases, exitCases, historyCases} {
		for _, c := range cases {
			t.Run(c.name, c.compareShells)
		}
	}
}

const logStatusCommand = `echo "status $?" >>~/log`

var directoryTree = map[string]string{"sub/deep/f": "", "other/f": ""}

func buildNumberedLines(count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintln(&text, "echo", n)
	}
	return text.String()
}
