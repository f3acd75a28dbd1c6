package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

const nobodyID = 65534

// runAsNobody runs action on a dedicated thread whose uid is nobodyID.
func runAsNobody(action func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		_, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, nobodyID, nobodyID, nobodyID)
		if errno != 0 {
			result <- errno
		} else {
			result <- action()
		}
	}()
	return <-result
}

func newMultiUserFixture(t *testing.T) *fixture {
	if os.Getuid() != 0 {
		t.Skip("requires root to switch to a second uid")
	}
	t.Parallel()
	f := newFixture(t, nil)
	f.requireNoError(os.Chmod(filepath.Dir(f.home), 0o755))
	f.requireNoError(os.Chmod(f.home, 0o755))
	for _, directory := range []string{"/.local", "/.local/state", "/.local/state/cortex"} {
		f.requireNoError(os.Chmod(f.home+directory, 0o755))
	}
	return f
}

func TestSessionRejectsAnotherUser(t *testing.T) {
	f := newMultiUserFixture(t).startCortex("sh", "-c", "umask 0; exec cortex")
	address := createSocketAddress(f, f.findSession().Pid)
	var conn net.Conn
	dialSession := func() (err error) {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	}
	if err := runAsNobody(dialSession); err == nil || !strings.Contains(err.Error(), "permission denied") {
		t.Fatalf("connecting as another user returned %v, expected permission denied", err)
	}

	directory := filepath.Dir(address.Name)
	f.requireNoError(os.Chmod(directory, 0o755))
	f.requireNoError(runAsNobody(dialSession))
	f.requireNoError(os.Chmod(directory, 0o700))
	_, _ = io.WriteString(conn, `{"version":1,"kind":"command","args":["c3RhcnQ=","dHJ1ZQ=="],"dir":"Lw=="}`+"\n") // the session may already have closed conn
	if actual := fmt.Sprint(readReplies(conn)); !strings.Contains(actual, "belongs to another user") {
		t.Errorf("replies are %s, expected a rejection", actual)
	}
	f.requireNoError(conn.Close())
	if tasks := f.runSubcommand("tasks"); tasks != "no tasks\n" {
		t.Errorf("the rejected request started a task:\n%s", tasks)
	}
}

func TestClientRejectsAnotherUsersSocketOrDirectory(t *testing.T) {
	f := newMultiUserFixture(t)
	address := createSocketAddress(f, 4242)
	directory := filepath.Dir(address.Name)
	f.requireNoError(os.Chmod(directory, 0o777))
	var listener net.Listener
	f.requireNoError(runAsNobody(func() (err error) {
		listener, err = net.ListenUnix("unix", address)
		return err
	}))
	defer func() { _ = listener.Close() }()
	f.requireNoError(os.Chmod(directory, 0o700))
	expectError := func(expected string) {
		t.Helper()
		if output, err := f.newCommand("cortex", "start", "true").CombinedOutput(); err == nil || !strings.Contains(string(output), expected) {
			t.Errorf("output %q and error %v, expected a failure with %q", output, err, expected)
		}
	}
	expectError("belongs to another user")
	f.requireNoError(os.Chown(directory, nobodyID, nobodyID))
	expectError("is not a directory owned by uid")
}
