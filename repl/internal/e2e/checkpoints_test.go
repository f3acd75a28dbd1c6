//go:build linux && !portable

package e2e

import (
	"slices"
	"syscall"
	"testing"

	"cortex/tasks/proc"
)

func TestCheckpointExitsWithSession(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, nil).startCortex()
			session := f.findSession()
			// Nothing reads the checkpoint of a line in the background, so it stays dormant.
			f.SendText("echo started; until [[ -e resume ]]; do sleep 0.05; done; sh -c 'echo $$ >task; exec sleep 100'\r")
			f.expectScreen("^started$")
			f.finishLine("ctrl-b")
			f.writeFile("resume", "")
			task, _ := proc.Lookup(f.waitForPidFile("task").Pid)
			checkpoints := slices.DeleteFunc(f.listDescendants(), func(p proc.Process) bool { return !p.IsForkOnly || p.Name != "bash" })
			if !slices.ContainsFunc(checkpoints, func(p proc.Process) bool { return p.Session == task.Session }) {
				t.Fatalf("the subshells are %v, expected a checkpoint in session %d", checkpoints, task.Session)
			}

			f.requireNoError(session.Signal(signal))
			for _, checkpoint := range checkpoints {
				f.waitForProcessExit("the checkpoint", checkpoint.ID)
			}
		})
	}
}
