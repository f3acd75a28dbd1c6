// Package script is the non-interactive front end. bash runs the script, and calls
// back for slash commands and the code of other modes.
package script

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"cortex/repl/commands"
	"cortex/repl/config"
	"cortex/repl/remote"
	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/session"
	"cortex/tasks/shell/script"
)

// Options specify a script and its environment.
type Options struct {
	Source      io.Reader
	Stdin       *os.File // the standard input of the script's commands; nil is /dev/null
	Args        []string // $0, $1 and so on
	Login       bool
	BashOptions []string // such as -e
}

// A runner is the event loop of one script.
type runner struct {
	executor    *commands.Executor
	session     *session.Session
	script      *script.Script
	execContext atomic.Pointer[tasks.ExecContext] // as of the latest call
	interrupts  commands.InterruptListener
	signals     chan os.Signal
	inputErrors chan error // receives an error once bash has run the statements before the invalid input

	call            script.Call    // the callback in which bash is blocked
	input           commands.Input // the input that call executes
	foreground      *tasks.Run     // the run of input, while it is active
	confirmDeadline time.Time      // a second Ctrl-C before this time confirms the exit
	exitRequested   bool           // Python code has called sys.exit
	exit            exitState
}

// Run runs the script of options with settings, and returns its exit status.
func Run(settings config.Config, options Options) (status int, err error) {
	// Statements run one at a time, so waking other threads only adds latency: 15% for Python lines.
	runtime.GOMAXPROCS(1)
	if options.Stdin == nil {
		options.Stdin, err = os.Open(os.DevNull)
		if err != nil {
			return 1, err
		}
	}
	chunks := readChunks(options.Source)
	r := &runner{signals: make(chan os.Signal, 8), inputErrors: make(chan error, 1)}
	r.execContext.Store(new(remote.GetExecContext()))
	r.interrupts.Rearm()
	for _, sig := range append(commands.TerminationSignals, syscall.SIGTSTP, syscall.SIGUSR1, syscall.SIGUSR2) {
		if !signal.Ignored(sig) { // a signal that nohup ignores stays ignored
			signal.Notify(r.signals, sig)
		}
	}
	r.executor = commands.NewExecutor(settings, session.Options{
		Tasks: tasks.Options{Stdout: os.Stdout, Stderr: os.Stderr}, Stdin: options.Stdin,
		ExecContext: func(<-chan struct{}) tasks.ExecContext { return *r.execContext.Load() },
	})
	r.session = r.executor.Session
	initialText, isWhole := readInitialText(chunks)
	r.script, err = script.New(script.Options{
		Table: r.session.Table, Bash: r.session.Bash, Stdin: options.Stdin,
		Args: options.Args, Login: options.Login, SetArgs: options.BashOptions, IsInputComplete: isWhole,
		Functions: r.session.Functions, FunctionNames: functionNames,
	})
	if err != nil {
		return 127, err
	}
	queue := make(chan *queuedInput, 1024+strings.Count(initialText, "\n")) // a whole script must fit before bash starts
	writer := newScriptWriter(settings.Mode, r.script.Input, newScriptParser(r.session.Bash, r.session.ParseStatement), queue)
	copyScript := func() {
		if err := writer.copyScript(initialText, !isWhole, chunks); err != nil {
			r.script.Input.WaitUntilIdle()
			r.inputErrors <- err
		}
	}
	if isWhole {
		copyScript()
	} else {
		go copyScript()
	}
	if err := r.script.Start(); err != nil {
		return 127, err
	}
	r.executor.ScriptJobs.Store(r.script.Jobs)
	r.runEventLoop(queue)
	return r.shutDownSession(), nil
}

// runEventLoop executes one input from queue for each callback, until bash exits.
func (r *runner) runEventLoop(queue <-chan *queuedInput) {
	for {
		var done <-chan struct{}
		if r.foreground != nil {
			done = r.foreground.Done()
		}
		select {
		case <-r.script.Process.Exited:
			return
		case r.call = <-r.script.Calls:
			proc.ReserveThreads()
			r.execContext.Store(new(r.call.ExecContext))
			r.executeInput(<-queue)
		case <-done:
			r.completeCall()
		case <-r.interrupts.Done():
			r.interrupts.Rearm()
			r.handleInterrupt()
		case <-r.session.Events.Ready():
			r.printEvents()
		case err := <-r.inputErrors:
			r.abortScript(err)
		case sig := <-r.script.Process.Stopped:
			r.script.HandleStop(sig)
		case sig := <-r.signals:
			r.handleSignal(sig.(syscall.Signal))
		}
	}
}

func printDiagnostic(text string) { _, _ = fmt.Fprintln(os.Stderr, text) }

// executeInput starts nextInput, and answers r.call unless it must wait for a task.
func (r *runner) executeInput(nextInput *queuedInput) {
	if nextInput.afterBash {
		r.session.SetLastTask(nil)
	}
	r.input = nextInput.input
	outcome, err := r.executor.Execute(commands.Request{Input: nextInput.input, Dir: r.call.ExecContext.Dir})
	r.printEvents()
	switch {
	case err != nil:
		printDiagnostic(commands.FormatError(err))
		r.call.Return(1)
	case outcome.Attach != nil:
		r.foreground = outcome.Attach.Run()
		outcome.Attach.Attach()
	case outcome.Started != nil:
		r.foreground = outcome.Started.Run()
	default:
		r.call.Return(0)
	}
}

// completeCall answers r.call with the status of r.foreground. In py mode an uncaught
// exception terminates the script, as it would terminate python3.
func (r *runner) completeCall() {
	run := r.foreground
	r.foreground = nil
	r.printEvents()
	status := run.Task.Info().Status
	inPython := r.input.SourceMode == tasks.Python && r.input.Mode == tasks.Python && r.input.IsCode()
	switch {
	case r.exitRequested:
		r.call.Exit(status)
	case run.Keyboard.WasInterrupted() && (status == tasks.StatusInterrupted || run.Task.Spec.Kind.IsInternal()):
		r.call.ReturnInterrupted()
	case inPython && status != 0:
		r.call.Exit(status)
	default:
		r.call.Return(status)
	}
}

// printEvents prints the notices of pending task events. It omits those of bash's jobs,
// as bash does in a script, and a failed task's output, which is already on stdout.
func (r *runner) printEvents() {
	for _, e := range r.session.Events.Drain() {
		r.exitRequested = r.exitRequested || e.Kind == tasks.ExitRequested
		if e.Task == nil || e.Task.Spec.Mode != tasks.Shell || len(e.Info.Survivors) > 0 {
			for _, line := range commands.FormatEvent(e, 0) {
				printDiagnostic(line.Render(false))
			}
		}
	}
}

// handleInterrupt forwards SIGINT to the foreground task or to bash, after a confirmation
// if the configuration requires one and bash is waiting for input.
func (r *runner) handleInterrupt() {
	settings := r.executor.Config
	switch {
	case r.foreground != nil:
		r.foreground.Keyboard.Interrupt()
	case settings.RequireDoubleCtrlC && proc.IsReadingScript(r.script.Process.Pid) && time.Now().After(r.confirmDeadline):
		r.confirmDeadline = time.Now().Add(settings.ConfirmTimeout)
		printDiagnostic(commands.FormatExitConfirmation("Ctrl+C"))
	default:
		r.script.SignalGroup(syscall.SIGINT)
	}
}

// handleSignal forwards sig to bash, or terminates the script with it.
func (r *runner) handleSignal(sig syscall.Signal) {
	switch sig {
	case syscall.SIGTSTP:
		r.script.SignalGroup(sig) // cortex stops once bash has stopped
	case syscall.SIGUSR1, syscall.SIGUSR2:
		_ = r.script.Process.Signal(sig) // bash may have exited
	default:
		r.exit.signalled = true
		r.script.Terminate(sig, r.executor.Config.KillGracePeriod)
	}
}

// abortScript prints err and terminates bash with a signal. Closing its input instead
// would make bash run the partial statement that it has received.
func (r *runner) abortScript(err error) {
	printDiagnostic(commands.FormatError(err))
	r.exit.status = 2
	r.script.Terminate(syscall.SIGHUP, r.executor.Config.KillGracePeriod)
}
