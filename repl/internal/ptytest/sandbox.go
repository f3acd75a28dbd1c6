package ptytest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"cortex/repl/remote"
	"cortex/tasks/proc"
)

// optionalTools are the programs that tests use if they are installed. Any other
// program is found only in systemDirectories.
var optionalTools = []string{
	"atuin", "direnv", "fzf", "git", "go", "less", "make", "node", "nohup", "npm", "prlimit", "redis-cli",
	"redis-server", "rsync", "scp",
	"screen", "setpriv", "setsid", "ssh", "ssh-keygen", "starship", "strace", "sudo", "tar", "tmux", "unshare", "vim", "zoxide",
}

var (
	systemDirectories = []string{"/usr/bin", "/bin"}
	agentCLIs         = []string{"claude", "codex"}
	// systemPath follows the bin directory in the sandbox's PATH.
	systemPath string
)

// RunTests implements TestMain. It builds cortex, and stores its directory in *binDirectory. It sets
// PATH to that of the sandbox, so a skip check finds exactly the programs that the sandbox can run.
// Under -short it does neither, and tests that need the binary must call SkipIfShort.
func RunTests(m *testing.M, binDirectory *string) int {
	_ = flag.Set("test.parallel", "6") // the tests are I/O-bound; -parallel overrides this value
	flag.Parse()
	if testing.Short() {
		return m.Run()
	}
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) { // as under nohup; a handler prevents child processes from inheriting SIG_IGN
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	directory, err := os.MkdirTemp("", "cortex-test-")
	if err == nil {
		defer func() { _ = os.RemoveAll(directory) }()
		err = populateBinDirectory(directory)
	}
	if err == nil {
		systemPath, err = buildSystemPath(systemDirectories, filepath.Join(directory, ".system"))
	}
	if err == nil {
		err = os.Setenv("PATH", directory+":"+systemPath)
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	*binDirectory = directory
	return m.Run()
}

// SkipIfShort skips t under -short, where RunTests does not build cortex.
func SkipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("requires the cortex binary, which -short does not build")
	}
}

// buildSystemPath joins directories into a PATH. It replaces each one that contains
// an agent CLI with a directory under mirrorRoot that links to its other entries.
func buildSystemPath(directories []string, mirrorRoot string) (string, error) {
	directories = slices.Clone(directories)
	isAgentCLI := func(entry os.DirEntry) bool { return slices.Contains(agentCLIs, entry.Name()) }
	for index, directory := range directories {
		entries, _ := os.ReadDir(directory) // a missing directory has no agent CLI
		if !slices.ContainsFunc(entries, isAgentCLI) {
			continue
		}
		mirrorDirectory := filepath.Join(mirrorRoot, directory)
		err := os.MkdirAll(mirrorDirectory, 0o755)
		for _, entry := range slices.DeleteFunc(entries, isAgentCLI) {
			err = errors.Join(err, os.Symlink(filepath.Join(directory, entry.Name()), filepath.Join(mirrorDirectory, entry.Name())))
		}
		if err != nil {
			return "", err
		}
		directories[index] = mirrorDirectory
	}
	return strings.Join(directories, ":"), nil
}

// findTools maps bash, python3 and optionalTools to their executables on PATH. A version
// manager's shim would not work in an empty environment, so it is resolved or omitted.
func findTools() map[string]string {
	paths := map[string]string{}
	for _, name := range append([]string{"bash"}, optionalTools...) {
		if path, err := exec.LookPath(name); err == nil && filepath.Base(filepath.Dir(path)) != "shims" {
			paths[name] = path
		}
	}
	for _, query := range [][]string{{"python3", "-c", "import sys; print(sys.executable)"}, {"node", "-p", "process.execPath"}} {
		if output, err := exec.Command(query[0], query[1:]...).Output(); err == nil {
			paths[query[0]] = strings.TrimSpace(string(output))
		}
	}
	return paths
}

// populateBinDirectory builds cortex in binDirectory with the test's -race and -tags, and links
// the results of findTools. If $CORTEX_BINARY is set, it links that binary instead of building.
func populateBinDirectory(binDirectory string) error {
	links := findTools()
	links["cortex"] = os.Getenv("CORTEX_BINARY")
	for name, target := range links {
		if target != "" {
			if err := os.Symlink(target, filepath.Join(binDirectory, name)); err != nil {
				return err
			}
		}
	}
	if links["cortex"] != "" {
		return nil
	}
	args := []string{"build", "-o", filepath.Join(binDirectory, "cortex")}
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == "-race" || setting.Key == "-tags" {
			args = append(args, setting.Key+"="+setting.Value)
		}
	}
	if output, err := exec.Command("go", append(args, "cortex")...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

// BuildEnvironment returns the complete environment of a program under test. The race detector
// writes its reports to home.
func BuildEnvironment(binDirectory, home string) []string {
	return []string{
		"PATH=" + binDirectory + ":" + systemPath, "HOME=" + home, "TMPDIR=" + home + "/.tmp", "TERM=xterm-256color",
		"LANG=C.UTF-8",
		"GORACE=atexit_sleep_ms=0 log_path=" + home + "/.race",
	}
}

// DisableTaskRows adds task_rows = 0 to the configuration file at path, which it creates if necessary,
// unless the file mentions task_rows. Rows repeat the output of background tasks at arbitrary
// times, so a pattern that is meant for other text could match them.
func DisableTaskRows(path string) error {
	const header = "[status]\n"
	content, _ := os.ReadFile(path) // a missing file is empty
	text := string(content)
	if strings.Contains(text, "task_rows") {
		return nil
	}
	if !strings.Contains(text, header) {
		text += "\n" + header
	}
	text = strings.Replace(text, header, header+"task_rows = 0\n", 1)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// ListSessions returns the session processes that have a socket under home.
func ListSessions(home string) (sessions []proc.ID) {
	sockets, _ := filepath.Glob(home + "/.local/state/cortex/sessions/*@*")
	for _, socket := range sockets {
		id, _, _ := strings.Cut(filepath.Base(socket), "@")
		pid, _ := strconv.Atoi(id)
		p, found := proc.Lookup(pid)
		if found && strings.Contains(proc.ReadCommandLine(pid), remote.SessionFlag) {
			sessions = append(sessions, p.ID)
		}
	}
	return sessions
}

// TerminateSessions terminates the sessions under home, and waits for them to exit.
func TerminateSessions(home string) error {
	for _, session := range ListSessions(home) {
		_ = session.Signal(syscall.SIGTERM) // it may already have exited
		_ = session.Signal(syscall.SIGCONT)
		err := WaitUntil(func() error {
			if session.IsAlive() {
				return fmt.Errorf("session %d has not exited after SIGTERM", session.Pid)
			}
			return nil
		})
		if err != nil {
			return errors.Join(err, session.Signal(syscall.SIGKILL))
		}
	}
	return nil
}

// ReadRaceReports returns the race detector's reports in home.
func ReadRaceReports(home string) (reports string) {
	files, _ := filepath.Glob(home + "/.race*")
	for _, file := range files {
		report, _ := os.ReadFile(file)
		reports += string(report)
	}
	return reports
}

// IsRunning reports whether the process pid exists and is not a zombie.
func IsRunning(pid int) bool {
	p, ok := proc.Lookup(pid)
	return ok && p.IsAlive()
}

// HasRaceDetector reports whether the race detector is enabled, which increases memory usage.
func HasRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// HasProcFS reports whether cortex is built to read /proc, which has process details
// that the portable build lacks.
func HasProcFS() bool {
	info, _ := debug.ReadBuildInfo()
	return runtime.GOOS == "linux" && !slices.Contains(info.Settings, debug.BuildSetting{Key: "-tags", Value: "portable"})
}
