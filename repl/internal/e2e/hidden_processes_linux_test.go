package e2e

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"cortex/tasks/proc"
)

// startWithHiddenProcesses starts cortex as nobody, with a sudoers rule for sleep and with /proc
// mounted with hidepid=2. Both apply only in cortex's private mount namespace.
func startWithHiddenProcesses(t *testing.T, sudoOptions string) *fixture {
	requirePrograms(t, "sudo", "unshare", "setpriv")
	f := newMultiUserFixture(t)
	const mountScript = "mount -t proc -o hidepid=2 proc /proc && mount --bind sudoers /etc/sudoers"
	f.writeFile("sudoers", "Defaults "+sudoOptions+"\nnobody ALL = NOPASSWD: /usr/bin/env --ignore-signal\\=HUP sleep 99\n")
	if output, err := f.newCommand("unshare", "-m", "sh", "-c", mountScript).CombinedOutput(); err != nil {
		t.Skipf("cannot mount /proc with hidepid in a mount namespace: %s", output)
	}
	binary, err := os.ReadFile(binDirectory + "/cortex")
	f.requireNoError(err)
	f.writeProgram("cortex", binary)
	f.requireNoError(f.newCommand("chown", "-R", "nobody", ".", "--from=:root").Run())
	f.requireNoError(os.Chown(f.home+"/sudoers", 0, 0))
	return f.startCortex("PATH=/usr/bin:/bin", "unshare", "-m", "sh", "-c",
		fmt.Sprintf("%s && exec setpriv --reuid=%d --regid=%[2]d --clear-groups ./cortex", mountScript, nobodyID))
}

func TestKillReportsSurvivingHiddenProcesses(t *testing.T) {
	const command = "sudo env --ignore-signal=HUP sleep 99"
	for _, options := range []string{"use_pty", "!use_pty"} {
		for name, suffix := range map[string]string{"a program": " &", "a job": " $() &", "a job within a line": " & :", "ctrl-b": ""} {
			t.Run(options+" "+name, func(t *testing.T) {
				f := startWithHiddenProcesses(t, options)
				f.SendText(command + suffix + "\r")
				isSleep := func(p proc.Process) bool { return p.Name == "sleep" }
				f.requireNoError(f.WaitForCondition("sleep to start",
					func() bool { return slices.ContainsFunc(f.listDescendants(), isSleep) }))
				descendants := f.listDescendants()
				t.Cleanup(func() { _ = descendants[slices.IndexFunc(descendants, isSleep)].Signal(syscall.SIGKILL) })
				if suffix == "" {
					f.finishLine("ctrl-b")
				}
				f.expectScreen("sh  1 task")
				f.runLine("/kill 1")
				f.expectScreen(`^\[1\] left running: another user's process`)
			})
		}
	}
}
