package tasks

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"cortex/tasks/chanutil"
	"cortex/tasks/environ"
	"cortex/tasks/proc"
	"cortex/tasks/pty"
)

// serviceLeaderScript runs its arguments, writes their pid and then their exit status to
// descriptor 3, and blocks until that descriptor closes. The service cannot be the session leader
// itself, since its exit would send SIGHUP to descendants that are still in their grace period.
const serviceLeaderScript = `trap : HUP INT QUIT TERM; exec 4>&2 2>/dev/null
(echo $BASHPID >&3; exec "$@" 2>&4 3>&- 4>&-)
echo $? >&3; read -r -u 3`

// A serviceController is a SignalController with a terminal.
type serviceController struct {
	SignalController
	terminal *pty.Terminal
}

func (c serviceController) Terminal() *pty.Terminal { return c.terminal }

// ExecService runs cmd as the only command of a child task, with a new controlling terminal whose
// output goes to the task's log and to cmd.Stdout. bash runs the session leader, and a nil cmd.Stdin
// means the terminal. When cmd exits or the task is killed, it terminates the remaining processes
// with stopSignal, or with SIGTERM if that is 0.
func (c *CommandRunner) ExecService(bash string, cmd Command, stopSignal syscall.Signal) (status int, err error) {
	r := c.run
	parent := r.Task.Spec.Parent.Run()
	defer context.AfterFunc(parent.Processes.forceKillCtx, r.Processes.forceKill)()
	terminal, err := r.Table.Options.Terminals.Open(io.MultiWriter(r.Task.Log, cmd.Stdout))
	if err != nil {
		return 127, err
	}
	defer terminal.Close()
	defer terminal.Output.Redirect(r.Task.Log)

	r.SetController(serviceController{terminal: terminal}) // without a selector, so that no signal reaches the leader

	unlock := parent.Commands.lockStart(r.ctx)
	if r.ctx.Err() != nil {
		unlock()
		return StatusInterrupted, nil
	}
	leader, socket, err := startServiceLeader(terminal, bash, cmd, r.Marker)
	if err != nil {
		unlock()
		return 127, err
	}
	defer proc.CloseFiles(socket)
	selector := proc.Selector{Kind: proc.SelectChildren, Leader: leader.ID, Since: leader.ID, IncludesNohup: true, StopSignal: stopSignal}
	r.Processes.Add(selector)
	lines := bufio.NewScanner(socket)
	lines.Scan() // waits for the pid: a signal sent before the fork would not reach the service
	pid, _ := strconv.Atoi(lines.Text())
	r.Task.Update(func(info *Info) { info.Pid = pid })
	unlock()
	parent.Keyboard.flushPendingInput()

	exited := chanutil.RunAsync(func() { lines.Scan() })
	select {
	case <-exited:
	case <-r.killed:
	}
	r.TerminateProcesses()
	_ = leader.Signal(syscall.SIGCONT) // the service may have stopped its whole process group
	if len(r.Task.Info().Survivors) > 0 {
		proc.CloseFiles(socket) // the leader may never write the exit status
	}
	<-exited
	_ = leader.Signal(syscall.SIGKILL) // fails if the leader has already exited
	<-leader.Exited
	if _, err := fmt.Sscan(lines.Text(), &status); err != nil {
		return leader.Status, nil
	}
	return status, nil
}

// startServiceLeader starts serviceLeaderScript for cmd, and returns the peer of its descriptor 3.
func startServiceLeader(terminal *pty.Terminal, bash string, cmd Command, marker string) (leader *proc.Child, socket *os.File, err error) {
	files := map[int]*os.File{}
	if cmd.Stdin != nil {
		if files[0], err = openStdin(cmd.Stdin); err != nil {
			return nil, nil, proc.AddErrorHint(err)
		}
		defer proc.CloseFiles(files[0])
	}
	if socket, files[3], err = proc.OpenSocketPair(); err != nil {
		return nil, nil, err
	}
	defer proc.CloseFiles(files[3])
	leader, err = terminal.StartLeader(proc.Command{
		// With -p, bash ignores BASH_ENV and exported functions, but passes them on. /bin/sh may drop them.
		Args: append([]string{bash, "-pc", serviceLeaderScript, "bash"}, cmd.Args...),
		Env:  environ.Set(cmd.ExecContext.Env, proc.MarkerName, marker), Dir: cmd.ExecContext.Dir, Files: files,
	})
	if err != nil {
		proc.CloseFiles(socket)
	}
	return leader, socket, err
}

// listChildRuns returns the latest run of each child of the run's task.
func (r *Run) listChildRuns() (runs []*Run) {
	for _, child := range r.Table.ListChildren(r.Task) {
		runs = append(runs, child.Run())
	}
	return runs
}

// ListSelectors returns the selectors of the run's processes, including those of its child tasks.
func (r *Run) ListSelectors() []proc.Selector {
	selectors := r.Processes.Selectors()
	for _, child := range r.listChildRuns() {
		selectors = append(selectors, child.Processes.Selectors()...)
	}
	return selectors
}

// continueChildren continues each child task that is stopped.
func (c *CommandRunner) continueChildren() {
	for _, child := range c.run.listChildRuns() {
		child.Task.Continue()
	}
}
