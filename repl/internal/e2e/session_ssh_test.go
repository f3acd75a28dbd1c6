package e2e

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"cortex/repl/internal/ptytest"
)

const sshdPath = "/usr/sbin/sshd"

// startSSHD starts an sshd on loopback that accepts only a generated key and uses the fixture's home
// directory. It returns the ssh command that connects to the server.
func startSSHD(f *fixture) (sshCommand []string) {
	for _, key := range []string{"host-key", "key"} {
		f.requireNoError(f.newCommand("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	}
	port := strconv.Itoa(reservePorts(f.t, 1)[0])
	f.writeFile("known-hosts", "[127.0.0.1]:"+port+" "+f.readFile("host-key.pub"))
	f.writeFile("sshd-config", fmt.Sprintf(`ListenAddress 127.0.0.1:%s
HostKey %[2]s/host-key
AuthorizedKeysFile %[2]s/key.pub
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
PidFile none
SetEnv "%s"
`, port, f.home, strings.Join(ptytest.BuildEnvironment(binDirectory, f.home), `" "`)))
	command := []string{sshdPath, "-D", "-E", f.home + "/sshd-log", "-f", f.home + "/sshd-config"}
	if os.Getuid() == 0 { // as root, sshd requires /run/sshd and writes login records to /var/log
		namespaceCommand := []string{"unshare", "-m", "sh", "-ec",
			`mount -t tmpfs none /run; mount -t tmpfs none /var/log; mkdir /run/sshd; exec "$@"`, "sh"}
		if f.newCommand(append(namespaceCommand, "true")...).Run() == nil {
			command = append(namespaceCommand, command...)
		} else if _, err := os.Stat("/run/sshd"); err != nil {
			f.t.Skip(err)
		}
	}
	server := f.newCommand(command...)
	f.requireNoError(server.Start())
	f.t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	err := ptytest.WaitUntil(func() error {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err != nil {
			return fmt.Errorf("%w; sshd log: %s", err, f.readFile("sshd-log"))
		}
		return conn.Close()
	})
	f.requireNoError(err)
	return []string{"ssh", "-t", "-F", os.DevNull, "-i", "key", "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes", "-o",
		"UserKnownHostsFile=known-hosts", "-p", port, "127.0.0.1"}
}

// buildScript prints the next ten numbered lines when each file stepN is created.
const buildScript = `for step in 1 2 3 4 5; do
	until [ -e step$step ]; do sleep 0.02; done
	seq -f n%g. $((step * 10 - 9)) $((step * 10))
done
exit 3
`

func TestBuildSurvivesSSHDisconnects(t *testing.T) {
	t.Parallel()
	requirePrograms(t, sshdPath, "ssh", "ssh-keygen")
	f := newFixture(t, map[string]string{"build.sh": buildScript, configFile: "[status]\ntask_rows = 0\n"})
	sshCommand := startSSHD(f)
	formatSequence := func(firstNumber, lastNumber int) (text string) {
		for n := firstNumber; n <= lastNumber; n++ {
			text += fmt.Sprintf("n%d.\n", n)
		}
		return text
	}
	expectSequence := func(firstNumber, lastNumber int) {
		t.Helper()
		f.expectScreen(fmt.Sprintf(`^n%d\.$`, lastNumber))
		if actual := strings.Join(sequencePattern.FindAllString(f.ScreenText(), -1), "\n") + "\n"; actual != formatSequence(firstNumber, lastNumber) {
			t.Fatalf("expected lines %d to %d, once each:\n%s", firstNumber, lastNumber, f.ScreenText())
		}
	}

	f.startOnNewTerminal(append(sshCommand, "cd; cortex")...)
	f.requireNoError(f.WaitForCondition("the prompt", f.IsAtPrompt))
	f.runLine("x=kept; touch step1")
	f.SendText("sh build.sh\r")
	expectSequence(1, 10)
	f.requireNoError(f.Cmd.Process.Kill())
	f.requireNoError(f.WaitForCondition("the session to detach",
		func() bool { return strings.Contains(f.runSubcommand("sessions"), "detached") }))
	f.writeFile("step2", "")
	f.runSubcommand("wait", "1", "--text", "n20")
	f.startOnNewTerminal(append(sshCommand, "cortex attach")...)
	f.writeFile("step3", "")
	expectSequence(11, 30)

	// The stopped ssh simulates a hung connection that drops output. Attach replays the last screen.
	stoppedSSH := f.Cmd.Process
	f.requireNoError(stoppedSSH.Signal(syscall.SIGSTOP))
	defer func() { _ = stoppedSSH.Kill() }()
	f.writeFile("step4", "")
	f.runSubcommand("wait", "1", "--text", "n40")
	previousTerminal := f.startOnNewTerminal(append(sshCommand, fmt.Sprint("cortex attach ", f.findSession().Pid))...)
	f.expectScreen(`^n40\.$`)
	f.requireNoError(f.FinishLine(func() { f.writeFile("step5", "") }))
	expectSequence(21, 50)
	f.expectScreen("exit 3")
	if log := f.runSubcommand("logs", "1"); log != formatSequence(1, 50) {
		t.Errorf("the log does not have lines 1 to 50:\n%s", log)
	}
	f.requireNoError(stoppedSSH.Signal(syscall.SIGCONT))
	f.expectExitStatus(previousTerminal, 0)
	f.requireNoError(previousTerminal.WaitForScreen("another terminal has attached"))
	f.runLine("echo $x")
	f.expectScreen("^kept$")
	f.SendText("exit 7\r")
	f.expectExitStatus(f.Terminal, 7)
}
