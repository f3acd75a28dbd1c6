package jobs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"cortex/tasks"
	"cortex/tasks/shell/worker"
)

// continueTask implements bg, which also sets $! if task was stopped.
func (in *invocation) continueTask(task *tasks.Task) string {
	info := task.Info()
	task.Continue()
	if info.State != tasks.Stopped || info.Pid == 0 || in.table.OnResume == nil {
		return formatStatus(0)
	}
	in.table.OnResume(info.Pid)
	return FormatLastJobAssignment(info.Pid)
}

// FormatLastJobAssignment returns the command that makes $! expand to pid for the rest of a line.
func FormatLastJobAssignment(pid int) string {
	return fmt.Sprintf("__cx_last_job=([${__cx_last_background_pid:-0}]=%d)", pid)
}

// attachTask implements fg. If Ctrl-B detaches task, the remainder of the calling line
// waits for it in the background.
func (in *invocation) attachTask(task *tasks.Task) string {
	caller := in.table.Run.Task
	if !caller.Info().State.IsForeground() || task == caller {
		return in.formatError("no job control in the background")
	}
	detached := make(chan struct{})
	in.table.Run.Table.Events.Publish(tasks.Event{Kind: tasks.AttachRequested, Task: task, Detached: detached})
	<-detached
	if task.Info().State == tasks.Background {
		words := strings.Fields(caller.Spec.Text)
		if words[0] == "fg" && len(words) <= 2 && !strings.ContainsAny(caller.Spec.Text, ";&|") {
			return formatStatus(0)
		}
		_, _ = caller.Detach() // on failure, the line waits in the foreground
	}
	return in.waitForTask(task)
}

// runDisown passes -h to bash for local jobs: they must remain in its table to become tasks.
func (in *invocation) runDisown() string {
	specs := in.getSpecsOrCurrentJob()
	if len(in.specs) == 0 && (in.hasFlag("a") || in.hasFlag("r")) {
		specs = nil
		for _, task := range in.table.listTasks() {
			specs = append(specs, fmt.Sprintf("%%%d", task.Info().Number))
		}
		for _, entry := range in.table.localJobs {
			specs = append(specs, strconv.Itoa(entry.Pid))
		}
	}
	removeFromListing := !in.hasFlag("h")
	for _, spec := range specs {
		task, nativeSpec := in.table.resolveSpec(in.name, spec)
		if entry, found := in.table.findLocalJob(nativeSpec); found && task == nil {
			in.table.DisownedGroups[entry.Group] = removeFromListing
		}
	}
	in.options = []string{"-h"}
	return in.applyToSpecs(specs, func(task *tasks.Task) string {
		ExemptFromShutdown(task.Run(), removeFromListing)
		return formatStatus(0)
	})
}

// runKill signals whole tasks only if an operand is a job specification. A pid denotes one
// process, which may have a handler that shuts down the others.
func (in *invocation) runKill() string {
	signal, isValid := parseSignal(in.options)
	hasJobSpec := slices.ContainsFunc(in.specs, func(spec string) bool { return strings.HasPrefix(spec, "%") })
	if !isValid || !hasJobSpec {
		return worker.RunNativeBuiltin
	}
	return in.applyToSpecs(in.specs, func(task *tasks.Task) string {
		in.table.signalledTasks.Store(task, nil)
		info := task.Info()
		isShellJob := task.Spec.Mode == tasks.Shell && task.Spec.Kind == tasks.KindLine && info.Pid != 0
		terminates := signal == syscall.SIGTERM || signal == syscall.SIGKILL
		switch {
		case terminates && !isShellJob: // a signal would not end the rest of a line, or in-process work
			if info.State != tasks.Stopping {
				task.Kill()
			}
			if signal == syscall.SIGKILL {
				task.Kill() // a second Kill skips the grace period
			}
		case signal == syscall.SIGCONT:
			task.Continue()
		default:
			task.Run().Signal(signal)
			if info.State == tasks.Stopped && (terminates || signal == syscall.SIGHUP) { // as in bash
				task.Continue()
			}
		}
		return formatStatus(0)
	})
}

// parseSignal returns the signal that the options of kill specify. isValid is false for -l
// and for an unknown name, both of which bash handles.
func parseSignal(options []string) (signal syscall.Signal, isValid bool) {
	options = slices.DeleteFunc(slices.Clone(options), func(option string) bool { return option == "--" })
	if len(options) == 0 {
		return syscall.SIGTERM, true
	}
	name := strings.TrimPrefix(options[len(options)-1], "-")
	if len(name) > 1 && strings.Contains("sn", name[:1]) && name[1] < 'a' { // -sTERM, -n9
		name = name[1:]
	}
	if number, err := strconv.Atoi(name); err == nil {
		return syscall.Signal(number), true
	}
	signal = unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	return signal, signal != 0
}
