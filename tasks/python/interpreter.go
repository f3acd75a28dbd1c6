package python

import (
	"context"
	"embed"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/environ"
	"cortex/tasks/proc"
)

//go:embed cortex_py/*.py
var sources embed.FS

// bootstrapSource is the -c argument. It defines nothing in __main__, and reads the sources from the
// environment, so ps does not list them. It removes the working directory from sys.path, so that a
// file such as ./json.py cannot shadow an import of cortex_py.
const bootstrapSource = `import sys; sys.path[:] = filter(None, sys.path); del sys; ` +
	`exec(compile(__import__("os").environ.pop("CORTEX_PY___init__"), "<cortex_py>", "exec"), ` +
	`{"__name__": "cortex_start"})`

// An interpreter is one long-lived Python process.
type interpreter struct {
	python           *Python
	child            *proc.Child
	mainRunner       *runner
	control          *controlClient
	descriptorSocket *os.File // sends the descriptors of a secondary runner
	unwatch          func()
	killOnce         sync.Once

	hasVariables atomic.Bool
	hasResponded atomic.Bool                 // it has started a line, so its signal handlers are installed
	isSuspended  atomic.Bool                 // cortex has stopped the process with SIGSTOP
	portOwners   sync.Map                    // port number to the *tasks.Run that last listened on it, which may be nil
	environment  atomic.Pointer[environment] // as of the last request

	mu      sync.Mutex
	runners []*runner
}

// startInterpreter starts p.Command in env, with its main runner.
func (p *Python) startInterpreter(env environment) (*interpreter, error) {
	path, err := proc.LookPath(p.Command, env.Env, env.Dir)
	if err != nil {
		return nil, fmt.Errorf("%s was not found; install Python 3.9 or later, or set command under [py] in config.toml",
			p.Command)
	}
	mainRunner, files, closeChildFiles, err := newRunner(p.Table, p.Stdin)
	if err != nil {
		return nil, err
	}
	defer closeChildFiles()
	in := &interpreter{python: p, mainRunner: mainRunner, runners: []*runner{mainRunner}}
	in.environment.Store(&env)
	err = in.start(proc.Command{
		Args: []string{path, "-c", bootstrapSource}, Path: path, Dir: env.Dir, Env: buildStartupEnv(env.Env),
		Files: map[int]*os.File{0: files[0], 1: files[1], 2: files[2], 3: files[3]},
	})
	if err != nil {
		mainRunner.close()
		return nil, err
	}
	go func() {
		mainRunner.handleMessages(in)
		p.Toolbar.RemoveAll(in)
	}()
	return in, nil
}

// buildStartupEnv returns a copy of env with one variable for the source of each cortex_py module.
func buildStartupEnv(env []string) []string {
	env = slices.Clone(env)
	if environ.Get(env, "PYTHONSAFEPATH") == "" {
		env = environ.Set(env, "PYTHONSAFEPATH", "cortex") // Python 3.13 imports linecache before bootstrapSource runs
	}
	modules, _ := sources.ReadDir("cortex_py") // ReadDir returns no error for an embedded directory
	for _, module := range modules {
		source, _ := sources.ReadFile("cortex_py/" + module.Name())
		env = append(env, "CORTEX_PY_"+strings.TrimSuffix(module.Name(), ".py")+"="+string(source))
	}
	return env
}

// start starts cmd with the control socket as descriptor 4 and descriptorSocket as descriptor 5.
func (in *interpreter) start(cmd proc.Command) (err error) {
	var control *os.File
	defer func() { proc.CloseFiles(cmd.Files[4], cmd.Files[5]) }()
	control, cmd.Files[4], err = proc.OpenSocketPair()
	if err == nil {
		in.descriptorSocket, cmd.Files[5], err = proc.OpenSocketPair()
	}
	if err == nil {
		cmd.Terminal = in.mainRunner.terminal != nil
		in.child, err = proc.Start(cmd)
	}
	if err != nil {
		proc.CloseFiles(control, in.descriptorSocket)
		return err
	}
	in.unwatch = in.python.Table.Watchdog.Watch(proc.Selector{Leader: in.child.ID, Kind: proc.SelectLeader})
	in.control = newControlClient(control)
	return nil
}

// acquireRunner assigns run to the first idle runner, or to a new one. Calls must not be concurrent.
func (in *interpreter) acquireRunner(run *tasks.Run) (*runner, error) {
	for _, r := range in.listRunners() {
		if r.run.CompareAndSwap(nil, run) {
			return r, nil
		}
	}
	r, err := in.addRunner(run.Context())
	if err != nil {
		return nil, fmt.Errorf("cannot start a thread for this line: %w; wait until the other Python lines end", err)
	}
	r.run.Store(run)
	return r, nil
}

func (in *interpreter) listRunners() []*runner {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.runners)
}

// addRunner starts a secondary runner. It succeeds even if ctx is done first, because Python
// still processes the query.
func (in *interpreter) addRunner(ctx context.Context) (*runner, error) {
	r, files, closeChildFiles, err := newRunner(in.python.Table, in.python.Stdin)
	if err != nil {
		return nil, err
	}
	defer closeChildFiles()
	err = sendFiles(in.descriptorSocket, files)
	if err == nil {
		err = in.control.sendQuery(ctx, query{Kind: "runner"}, new(any))
	}
	if err != nil && ctx.Err() == nil {
		r.close()
		return nil, err
	}
	go r.handleMessages(in)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.runners = append(in.runners, r)
	return r, nil
}

func sendFiles(socket *os.File, files []*os.File) error {
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	return syscall.Sendmsg(int(socket.Fd()), []byte{0}, syscall.UnixRights(descriptors...), nil, 0)
}

// invalidateDirectory makes the next request include the working directory.
func (in *interpreter) invalidateDirectory() {
	env := in.environment.Load()
	in.environment.CompareAndSwap(env, &environment{ExecContext: env.ExecContext})
}

func (in *interpreter) sendSignal(sig syscall.Signal) {
	_ = in.child.Signal(sig) // the process may have exited
}

// suspend stops all threads, including those in C code, until resume is called.
func (in *interpreter) suspend() {
	in.isSuspended.Store(true)
	in.sendSignal(syscall.SIGSTOP)
}

func (in *interpreter) resume() {
	if in.isSuspended.Swap(false) {
		in.sendSignal(syscall.SIGCONT)
	}
}

// interruptMainThread raises KeyboardInterrupt on the main thread. If another thread receives the
// SIGINT, or it arrives just before a blocking call, Python defers its handler until the next
// signal. SIGURG therefore follows repeatedly, for one second or until done closes.
func (in *interpreter) interruptMainThread(done <-chan struct{}) {
	in.sendSignal(syscall.SIGINT)
	go func() {
		for range 20 {
			time.Sleep(50 * time.Millisecond)
			if chanutil.IsClosed(done) {
				return
			}
			in.sendSignal(syscall.SIGURG)
		}
	}()
}

// close makes Python exit, and waits for its threads until deadline closes. It then interrupts
// Python, and kills it after ExitTimeout.
func (in *interpreter) close(deadline <-chan struct{}) {
	in.resume()
	for _, r := range in.listRunners() {
		proc.CloseFiles(r.socket)
	}
	proc.CloseFiles(in.control.socket)
	select {
	case <-in.child.Exited:
	case <-deadline:
		in.python.Table.Events.Noticef("stopping Python; its threads or exit handlers did not finish before the timeout")
		in.interruptMainThread(in.child.Exited)
		select {
		case <-in.child.Exited:
		case <-time.After(ExitTimeout):
		}
	}
	in.kill()
}

// kill sends SIGKILL, waits for the process, and closes its sockets and terminals. It is idempotent.
func (in *interpreter) kill() {
	in.killOnce.Do(func() {
		in.sendSignal(syscall.SIGKILL)
		<-in.child.Exited
		for _, r := range in.listRunners() {
			r.close()
		}
		in.unwatch()
		proc.CloseFiles(in.control.socket, in.descriptorSocket)
	})
}
