//go:build !portable

package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"cortex/repl/internal/ptytest"
)

// detachLine runs the commands in prefix followed by `sleep 100`, and moves that line to the
// background with Ctrl-B.
func detachLine(f *fixture, prefix string) {
	f.SendText(prefix + "; echo started >&2; sleep 100 3>&-\r")
	f.expectScreen("^started$")
	f.finishLine("ctrl-b")
}

func TestSocketSurvivesDetachForUnprivilegedUser(t *testing.T) {
	requirePrograms(t, "setpriv")
	f := newMultiUserFixture(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.requireNoError(err)
	defer func() { _ = listener.Close() }()
	binary, err := os.ReadFile(binDirectory + "/cortex")
	f.requireNoError(err)
	f.writeProgram("cortex", binary)
	f.requireNoError(f.newCommand("chown", "-R", "nobody", ".").Run())
	f.startCortex("PATH=/usr/bin:/bin", "setpriv", fmt.Sprint("--reuid=", nobodyID), fmt.Sprint("--regid=", nobodyID),
		"--clear-groups", "./cortex")

	detachLine(f, fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port))
	f.runLine("id -u >&3; exec 3>&-")
	f.runLine("/kill 1")

	connection, err := listener.Accept()
	f.requireNoError(err)
	defer func() { _ = connection.Close() }()
	f.requireNoError(connection.SetReadDeadline(time.Now().Add(ptytest.WaitTimeout)))
	actual, err := io.ReadAll(connection)
	if expected := fmt.Sprintln(nobodyID); err != nil || string(actual) != expected {
		t.Fatalf("read %q and the error %v, expected %q and EOF", actual, err, expected)
	}
}

// denyPidfdGetfd makes pidfd_getfd fail in the processes that the test's goroutine starts. The
// filter ends with the goroutine, since its thread stays locked.
func denyPidfdGetfd(t *testing.T) {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the system call number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PIDFD_GETFD, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // if it fails, so does seccomp
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program))); errno != 0 {
		t.Skipf("cannot install a seccomp filter: %v", errno)
	}
}

func TestDescriptorsAreReportedIfSeccompDeniesCopying(t *testing.T) {
	f := newFixture(t, nil)
	denyPidfdGetfd(t)
	f.startCortex()
	f.runLine("exec 3>three 200>lock >out")
	f.runLine("echo job &")
	f.expectScreen("sh:echo job has a separate terminal")
	detachLine(f, ":")
	f.expectScreen(`without the descriptors that you opened or re\s?directed: 1 3 200$`)
}
