package commands

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
	"cortex/tasks/shell/script"
)

const (
	statusTimedOut = 124    // as for timeout(1)
	multilineFlag  = "(?m)" // makes ^ and $ match at each line

	exitStatusTimeout = 2 * time.Second // for a script's bash to send the status of a reaped job
)

var waitCommand = &Command{
	Name: "wait", Operands: "[N]", Summary: "wait for a task to end, listen or print a match",
	Scope: Slash | SessionSubcommand, MaxArgs: 1,
	Description: "Waits until the task ends, and returns its exit status. With --port or --text, it waits until the task " +
		"listens on that port or prints a match, and fails if it ends first. When --timeout expires, the status is 124.",
	Example:     "wait web --port 3000 --timeout 30",
	DefineFlags: defineWaitFlags, TaskFilter: tasks.MatchAll, MayBlock: true, Run: waitForTask,
}

// A waitCondition contains the parsed arguments of /wait. With neither port nor pattern,
// the condition is the end of the task.
type waitCondition struct {
	task    *tasks.Task
	port    int
	pattern *regexp.Regexp
	timeout time.Duration // 0 for none
}

func defineWaitFlags(flags *pflag.FlagSet) {
	flags.String("port", "", "P")
	flags.String("text", "", "REGEXP")
	flags.String("timeout", "", "SECS")
}

// parseWaitFlags returns the condition that flags specify, without its task.
func parseWaitFlags(flags *pflag.FlagSet) (c waitCondition, err error) {
	if port, _ := flags.GetString("port"); flags.Changed("port") {
		if c.port, err = tasks.ParsePort(strings.TrimPrefix(port, ":")); err != nil {
			return c, fmt.Errorf("--port: %w", err)
		}
	}
	if text, _ := flags.GetString("text"); flags.Changed("text") {
		if c.pattern, err = regexp.Compile(multilineFlag + text); err != nil || text == "" {
			return c, fmt.Errorf("--text: %q is not a regular expression in RE2's syntax; "+
				`escape each literal .*+?()[]{}|^$ with a backslash`, text)
		}
	}
	if timeout, _ := flags.GetString("timeout"); flags.Changed("timeout") {
		seconds, err := strconv.ParseFloat(timeout, 64)
		if inRange := seconds >= 0.001 && seconds <= 1e9; err != nil || !inRange {
			return c, fmt.Errorf("--timeout: %q is not a number of seconds above 0, such as 30 or 0.5", timeout)
		}
		c.timeout = time.Duration(seconds * float64(time.Second))
	}
	return c, nil
}

// waitForTask implements /wait.
func waitForTask(ctx context.Context, invocation *Invocation) error {
	condition, err := parseWaitFlags(invocation.Flags)
	if err != nil {
		return err
	}
	if condition.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, condition.timeout)
		defer cancel()
	}
	condition.task, err = tasks.WaitForStart(ctx, invocation.Session.Table, invocation.firstArg())
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("timed out after %v waiting for task %s to start; /trace shows the steps", condition.timeout, invocation.firstArg())
		return &ExitError{statusTimedOut, err}
	} else if err != nil {
		return err
	}
	specifier := condition.task.Info().Specifier()
	if condition.pattern != nil && condition.task.Spec.SharesLog {
		advice := "start it on a separate line"
		if !invocation.Session.Table.IsInteractive() {
			advice = script.UntrackedReason
		}
		return fmt.Errorf("--text cannot distinguish the output of task %s from that of other commands; %s, or use --port",
			specifier, advice)
	}
	err = invocation.waitUnlessBlocked(ctx, condition)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("timed out after %v waiting for task %s, which is still active%s", condition.timeout, specifier, condition.describePortConflict())
		return &ExitError{statusTimedOut, err}
	}
	return err
}

// waitUnlessBlocked is c.wait, but fails if a script's bash cannot send the exit status of c.task,
// since it is waiting for the caller or has exited.
func (invocation *Invocation) waitUnlessBlocked(ctx context.Context, c waitCondition) error {
	jobs := invocation.ScriptJobs.Load()
	if jobs == nil || invocation.caller == nil {
		return c.wait(ctx)
	}
	waitCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	if invocation.caller.Getenv(script.SubshellVariable) != "" {
		jobs.AfterReap(c.task.Run(), func() { time.AfterFunc(exitStatusTimeout, cancel) })
	}
	err := c.wait(waitCtx)
	isListed := c.task.Spec.Parent != nil || slices.Contains(invocation.Session.Table.List(tasks.MatchAll), c.task)
	if ctx.Err() != nil || isListed && waitCtx.Err() == nil { // a job without a status is removed from the list
		return err
	}
	return fmt.Errorf("task %s has ended, but only the script's main shell has its exit status; "+
		"run /wait outside pipelines, subshells and jobs, or follow it with wait and no operands", c.task.Info().Specifier())
}

// wait blocks until c is satisfied, the task ends or ctx is done. If c is the end of the
// task, it returns an *ExitError with the task's status.
func (c waitCondition) wait(ctx context.Context) error {
	if c.port == 0 && c.pattern == nil {
		info, _ := c.task.WaitUntil(ctx, tasks.IsFinished)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return &ExitError{Status: info.Status}
	}
	c.task.WaitUntil(ctx, func(info tasks.Info) bool { return !info.Restarting })
	run := c.task.Run()
	var missedEvent string
	if c.pattern != nil && !c.waitForText(ctx, run) {
		missedEvent = fmt.Sprintf("printed %q", strings.TrimPrefix(c.pattern.String(), multilineFlag))
	} else if c.port != 0 && !c.waitForPort(ctx, run) {
		missedEvent = fmt.Sprintf("listened on :%d", c.port)
	}
	if missedEvent == "" || ctx.Err() != nil {
		return ctx.Err()
	}
	specifier := c.task.Info().Specifier()
	err := fmt.Errorf("task %s ended before it %s%s", specifier, missedEvent, c.describePortConflict())
	if run.Table.IsInteractive() { // a script has already printed the output
		err = fmt.Errorf("%w; /logs %s shows its output", err, specifier)
	}
	return err
}

// waitForPort reports whether run listens on c.port before it ends or ctx is done. It
// reads the process table when the port's sockets change, and once a second while
// another process owns them, since that process can pass its descriptor to run.
func (c waitCondition) waitForPort(ctx context.Context, run *tasks.Run) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		select {
		case <-run.Done():
		case <-ctx.Done():
		}
	}()

	var listeners proc.Listeners
	for ctx.Err() == nil {
		pollCtx, cancelPoll := context.WithTimeout(ctx, time.Second)
		listeners = proc.WaitForListeners(pollCtx, c.port, listeners)
		cancelPoll()
		if len(listeners) > 0 && run.HasListener(listeners, proc.ReadTable()) {
			return true
		}
	}
	return false
}

// describePortConflict returns a clause naming the process outside c.task that listens
// on c.port, or "" if there is none.
func (c waitCondition) describePortConflict() string {
	listeners := proc.FindListeners().FilterByPort(c.port)
	if len(listeners) == 0 || c.task.Run().HasListener(listeners, proc.ReadTable()) {
		return ""
	}
	return fmt.Sprintf("; %s is listening on :%d", sanitize.EscapeLine(listeners.DescribeOwner()), c.port)
}

var errMatched = errors.New("pattern matched")

// waitForText reports whether the output of run matches c.pattern before run ends or
// ctx is done. An unterminated line can match, and a carriage return starts a new line.
func (c waitCondition) waitForText(ctx context.Context, run *tasks.Run) bool {
	const maxLineBytes = 64 << 10
	var unmatchedOutput []byte
	matcher := tasks.WriterFunc(func(data []byte) (int, error) {
		unmatchedOutput = append(unmatchedOutput, bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))...)
		if len(unmatchedOutput) > 0 && c.pattern.Match(unmatchedOutput) {
			return 0, errMatched
		}
		lineStart := max(bytes.LastIndexByte(unmatchedOutput, '\n')+1, len(unmatchedOutput)-maxLineBytes)
		unmatchedOutput = append(unmatchedOutput[:0], unmatchedOutput[lineStart:]...)
		return len(data), nil
	})
	return errors.Is(run.Task.Log.Follow(ctx, sanitize.NewWriter(matcher), run.LogStart, run.Done()), errMatched)
}
