package e2e

import (
	"os"
	"strings"
	"testing"
)

// newInvalidConfigFixture returns a fixture with an invalid config.toml, which must not affect programs
// that run cortex as $SHELL.
func newInvalidConfigFixture(t *testing.T) *fixture {
	t.Parallel()
	return newFixture(t, map[string]string{configFile: "[tui", ".profile": "profile=read\n", ".bashrc": "rc=read\n",
		"script": `echo "$0 $# $*"; cat; exit 3`})
}

// runBashLine runs line in bash with a nonexistent $TMPDIR, and returns its output and exit status.
func runBashLine(f *fixture, line string) string {
	cmd := f.newCommand("TMPDIR=/nowhere", "bash", "-c", line+`; echo "status $?"`)
	cmd.Stdin = strings.NewReader("input\n")
	output, _ := cmd.CombinedOutput() // the output includes the exit status
	return string(output)
}

func TestCommandLineArgumentsMatchBash(t *testing.T) {
	f := newInvalidConfigFixture(t)
	for _, line := range []string{
		`SHELL -c 'echo "$0 $# $*"; cat; exit 3' name -a --b`,
		`SHELL -lc 'echo $profile $rc'`,
		`SHELL -c -l 'shopt login_shell'`,
		`SHELL --login -c 'echo $profile'`,
		`(exec -a -SHELL SHELL -ic 'echo $profile') 2>/dev/null`,
		`SHELL -ic 'echo $rc' 2>/dev/null`,
		`SHELL -c ''`,
		`SHELL -euxc 'echo $-; false; echo never'`,
		`echo 'echo a; false; echo never' | XDG_CONFIG_HOME=/nowhere TMPDIR=~/.tmp SHELL -ex`,
		`SHELL -c $'echo a\r\necho b'`,
		`SHELL -c '/bin/echo path; kill -TERM $$' 2>&1 | cat`,
		`SHELL -c 'sleep 100 >/dev/null 2>&1 & echo $! >pid'; kill $(<pid)`,
		`SHELL script one -b`,
		`{ echo "#!$(type -P SHELL)"; cat script; } >program; chmod +x program; ./program --one`,
	} {
		expected := runBashLine(f, strings.ReplaceAll(line, "SHELL", "bash"))
		actual := runBashLine(f, strings.ReplaceAll(line, "SHELL", "cortex"))
		if actual != expected {
			t.Errorf("output of %s:\n%s\nexpected, as in bash:\n%s", line, actual, expected)
		}
	}
}

// fakeSSH runs the remote command as sshd would: with the login shell's -c.
const fakeSSH = `#!/bin/sh
while [ "$1" != host ]; do shift; done
shift
exec cortex -c "$*"
`

func TestFileTransferWithCortexAsLoginShell(t *testing.T) {
	for program, line := range map[string]string{
		"rsync": "rsync -e ./ssh data host:there && rsync -e ./ssh host:there back",
		"scp":   "scp -O -S ./ssh data host:there && scp -O -S ./ssh host:there back",
	} {
		t.Run(program, func(t *testing.T) {
			requirePrograms(t, program)
			f := newInvalidConfigFixture(t)
			data := strings.Repeat("/help\r\n\x00\x03\xff", 50_000)
			f.writeFile("data", data)
			f.writeProgram("ssh", []byte(fakeSSH))
			if output := runBashLine(f, line); output != "status 0\n" || f.readFile("back") != data {
				t.Errorf("the copy has %d of %d bytes; output:\n%s", len(f.readFile("back")), len(data), output)
			}
		})
	}
}

func TestSystemRCFileIsSourcedFirst(t *testing.T) {
	t.Parallel()
	if systemRC, _ := os.ReadFile("/etc/bash.bashrc"); !strings.Contains(string(systemRC), `\u@\h`) {
		t.Skip("requires an /etc/bash.bashrc that sets PS1")
	}
	f := newFixture(t, map[string]string{".bashrc": `echo "found $PS1"`}).startCortex()
	f.expectScreen(`^found .*\\u@\\h`)
	f.runLine(":")
	f.expectCursorRow("sh>") // cortex ignores the PS1 of /etc/bash.bashrc
}
