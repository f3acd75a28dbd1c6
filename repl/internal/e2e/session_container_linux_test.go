package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestContainersWithSharedHomeStayReachable(t *testing.T) {
	t.Parallel()
	requirePrograms(t, "unshare")
	f := newFixture(t, nil)
	containerCommand := []string{"unshare", "-pfu", "--mount-proc", "--kill-child", "bash", "-c"}
	if output, err := f.newCommand(append(containerCommand, "true")...).CombinedOutput(); err != nil {
		t.Skipf("cannot create a pid namespace: %v: %s", err, output)
	}
	// The pids in the socket names are valid only in their namespaces, so TerminateSessions must not read
	// them.
	t.Cleanup(func() { _ = os.RemoveAll(f.home + "/.local/state/cortex/sessions") })
	// The client's threads also consume pids, so the number of sessions with equal pids varies.
	var sessionIDs []string
	for index := range 6 {
		script := fmt.Sprintf("hostname host%d; cortex; sleep 100", index%2)
		f.startOnNewTerminal(append(containerCommand, script)...)
		unshareProcess := f.Cmd.Process
		t.Cleanup(func() { _ = unshareProcess.Kill() })
		f.requireNoError(f.WaitForCondition("the prompt", f.IsAtPrompt))
		f.runLine(fmt.Sprintf("x=container%d; echo $CORTEX_SESSION >id", index))
		sessionIDs = append(sessionIDs, strings.TrimSpace(f.readFile("id")))
	}
	if listing := f.runSubcommand("sessions"); strings.Count(listing, "attached") != len(sessionIDs) {
		t.Fatalf("expected sessions %v, got:\n%s", sessionIDs, listing)
	}
	for index, id := range sessionIDs {
		f.startOnNewTerminal("cortex", "attach", id)
		f.requireNoError(f.WaitForCondition("the prompt", f.IsAtPrompt))
		f.runLine("echo $x")
		f.expectScreen(fmt.Sprintf("^container%d$", index))
	}
}
