package worker

import (
	"os/exec"
	"testing"

	"cortex/tasks/proc"
)

func TestRecordDescriptorsOmitsTemporaryRedirection(t *testing.T) {
	command := exec.Command("bash", "-c", "exec 7>/dev/null; { echo; for ((i = 0; i < 3000; i++)); do :; done; } 3>/dev/null; read")
	stdin, _ := command.StdinPipe() // these fail only after Start
	stdout, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = command.Wait() // read fails at EOF
	})
	w := newFakeWorker()
	w.Process.Pid = command.Process.Pid
	w.descriptorTable.worker = w
	if proc.ListDescriptors(w.Pid()) == nil {
		t.Skip("the descriptors of another process cannot be listed")
	}
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	w.RecordDescriptors()
	for fd, expected := range map[int]bool{3: false, 7: true} {
		if _, isRecorded := w.getEntries()[fd]; isRecorded != expected {
			t.Errorf("descriptor %d: isRecorded = %v, expected %v", fd, isRecorded, expected)
		}
	}
}
