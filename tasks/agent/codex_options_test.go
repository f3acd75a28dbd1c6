package agent

import (
	"strings"
	"testing"
)

func TestTranslateCodexOptions(t *testing.T) {
	for options, expected := range map[string]string{
		"--skip-git-repo-check":             "app-server",
		"-m small --sandbox=read-only":      `app-server -c model="small" -c sandbox_mode="read-only"`,
		"-msmall -ca=b -s=read-only":        `app-server -c a=b -c model="small" -c sandbox_mode="read-only"`,
		"--full-auto --config=a=b -c c=d":   `app-server -c sandbox_mode="workspace-write" --config a=b -c c=d`,
		"--ask-for-approval never --search": `app-server -c web_search="live" -c approval_policy="never"`,
		"-s read-only -c sandbox_mode=x":    `app-server -c sandbox_mode=x -c sandbox_mode="read-only"`,
	} {
		args, err := translateCodexOptions(strings.Fields(options))
		if actual := strings.Join(args, " "); err != nil || actual != expected {
			t.Errorf("%q: got %q and error %v, expected %q", options, actual, err, expected)
		}
	}
}

func TestTranslateCodexOptionsNamesInvalidOption(t *testing.T) {
	for options, expected := range map[string]string{
		"-m small --profile work": `no equivalent of "--profile"`,
		"--color never":           `no equivalent of "--color"`,
		"--trust":                 `no equivalent of "--trust"`,
		"--yolo=false":            `no equivalent of "--yolo=false"`,
		"exec":                    `no equivalent of "exec"`,
		"--sandbox":               "--sandbox has no value",
		"-m --sandbox read-only":  "-m has no value",
	} {
		_, err := translateCodexOptions(strings.Fields(options))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got error %v, expected %q", options, err, expected)
		}
	}
}
