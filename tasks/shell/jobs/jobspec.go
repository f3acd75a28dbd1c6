package jobs

import (
	"slices"
	"strconv"
	"strings"

	"cortex/tasks"
)

// A jobTable is the job table for one call of a builtin: the tasks, then the local jobs.
//
// Its resolve methods return a task, or a native spec to pass to bash's builtin, or neither
// if there is no such job. bash's table has only the local jobs, so a native spec matches no task.
type jobTable struct {
	*Builtins
	localJobs     []Entry
	includesEnded func(*tasks.Task) bool // selects the ended tasks to list; may be nil
}

// resolveSpec resolves spec, an operand of the named builtin. For wait, it also matches a task
// that the line has killed and, failing any other match, one that has ended during the line.
func (t jobTable) resolveSpec(builtin, spec string) (task *tasks.Task, nativeSpec string) {
	if builtin != "wait" {
		return t.matchSpec(builtin, spec)
	}
	t.includesEnded = func(task *tasks.Task) bool {
		_, isSignalled := t.signalledTasks.Load(task)
		return isSignalled
	}
	task, nativeSpec = t.matchSpec(builtin, spec)
	if task != nil || len(t.localJobs) > 0 {
		return task, nativeSpec
	}
	t.includesEnded = func(task *tasks.Task) bool {
		return task.Info().Number != 0 && task.Run().Started.Add(task.Info().Elapsed).After(t.Run.Started)
	}
	if endedTask, _ := t.matchSpec(builtin, spec); endedTask != nil {
		task = endedTask
	}
	return task, nativeSpec
}

func (t jobTable) matchSpec(builtin, spec string) (task *tasks.Task, nativeSpec string) {
	name, isJobSpec := strings.CutPrefix(spec, "%")
	number, err := strconv.Atoi(name)
	switch {
	case !isJobSpec && builtin != "fg" && builtin != "bg" && builtin != "jobs":
		return t.resolvePid(builtin, number, spec)
	case err == nil:
		return t.resolveNumber(number)
	case name == "" || name == "%" || name == "+":
		return t.resolveRecentJob(0)
	case name == "-":
		return t.resolveRecentJob(1)
	}
	pattern, isSubstring := strings.CutPrefix(name, "?")
	isMatch := func(command string) bool {
		return strings.HasPrefix(command, pattern) || isSubstring && strings.Contains(command, pattern)
	}
	matches := slices.DeleteFunc(t.listTasks(), func(task *tasks.Task) bool {
		return !isMatch(task.Spec.Text) && !isMatch(task.Info().Command)
	})
	if len(matches) == 0 {
		return nil, spec
	}
	if len(matches) > 1 || slices.ContainsFunc(t.localJobs, func(entry Entry) bool { return isMatch(entry.Command) }) {
		return nil, "" // ambiguous
	}
	return matches[0], spec
}

// resolvePid matches an ended task only for wait, which returns its saved status.
func (t jobTable) resolvePid(builtin string, pid int, spec string) (task *tasks.Task, nativeSpec string) {
	isDisownedJob := func(entry Entry) bool { return entry.Pid == pid && t.isDisowned(entry) }
	if builtin == "wait" && slices.ContainsFunc(t.localJobs, isDisownedJob) {
		return nil, ""
	}
	matches := t.Run.Table.List(func(info tasks.Info) bool {
		return pid > 0 && (info.Pid == pid || info.Group == pid) && (builtin == "wait" || tasks.IsActive(info))
	})
	if len(matches) > 0 && t.isAddressable(matches[len(matches)-1]) {
		task = matches[len(matches)-1]
	}
	return task, spec
}

// resolveNumber numbers the local jobs after the last task. While no task is listed, bash
// would reuse job numbers, so a lower number may also denote a local job.
func (t jobTable) resolveNumber(number int) (task *tasks.Task, nativeSpec string) {
	if localNumber := number - t.Run.Table.LastNumber(); localNumber > 0 {
		return nil, "%" + strconv.Itoa(localNumber)
	}
	if match, _ := t.Run.Table.Find(strconv.Itoa(number)); match != nil && t.isAddressable(match) {
		task = match
	}
	if number <= 0 || len(t.listTasks()) > 0 {
		return task, ""
	}
	return task, "%" + strconv.Itoa(number)
}

// resolveRecentJob resolves the current job for rank 0, and the previous job for rank 1. Local
// jobs are more recent than tasks, and a sole job has both ranks.
func (t jobTable) resolveRecentJob(rank int) (task *tasks.Task, nativeSpec string) {
	recentTasks := t.listTasksByRecency()
	if rank < len(t.localJobs) || len(recentTasks) == 0 {
		return nil, "%" + recencyMarks[rank]
	}
	return recentTasks[min(rank-len(t.localJobs), len(recentTasks)-1)], ""
}

// findLocalJob returns the local job that nativeSpec denotes by number, pid or as the current job.
func (t jobTable) findLocalJob(nativeSpec string) (entry Entry, found bool) {
	for i, entry := range t.localJobs {
		isCurrent := nativeSpec == "%+" && i == len(t.localJobs)-1
		if isCurrent || nativeSpec == "%"+strconv.Itoa(entry.Number) || nativeSpec == strconv.Itoa(entry.Pid) {
			return entry, true
		}
	}
	return Entry{}, false
}

// isAddressable is false for the calling task, and for a task that the user has disowned.
func (t jobTable) isAddressable(task *tasks.Task) bool {
	return task != t.Run.Task && (!task.Info().Disowned || task.Spec.Kind == tasks.KindAdopted)
}

// isDisowned reports whether the local job entry is disowned, although bash still lists it.
func (t jobTable) isDisowned(entry Entry) bool { return t.DisownedGroups[entry.Group] }

// listTasks returns the tasks that are active or match includesEnded, by number. It omits the
// caller, disowned tasks, and ended tasks that wait has returned.
func (t jobTable) listTasks() []*tasks.Task {
	return slices.DeleteFunc(t.Run.Table.List(tasks.MatchAll), func(task *tasks.Task) bool {
		info := task.Info()
		_, isAwaited := t.awaitedTasks.Load(task)
		isListed := tasks.IsActive(info) || t.includesEnded != nil && !isAwaited && t.includesEnded(task)
		return !isListed || info.Disowned || task == t.Run.Task
	})
}

// listEarlierTasks returns the running tasks that started before the caller, or that it has
// started. Including other tasks would let two calls of wait deadlock.
func (t jobTable) listEarlierTasks() []*tasks.Task {
	return slices.DeleteFunc(t.listTasks(), func(task *tasks.Task) bool {
		_, isOwnJob := t.startedTasks.Load(task)
		return task.Info().State == tasks.Stopped || task.Run().Started.After(t.Run.Started) && !isOwnJob
	})
}

// listTasksByRecency returns the stopped tasks, latest Ctrl-Z first, then the others, newest first.
func (t jobTable) listTasksByRecency() []*tasks.Task {
	var stoppedTasks, runningTasks []*tasks.Task
	for _, task := range slices.Backward(t.listTasks()) {
		if task.Info().State == tasks.Stopped {
			stoppedTasks = append(stoppedTasks, task)
		} else {
			runningTasks = append(runningTasks, task)
		}
	}
	slices.SortStableFunc(stoppedTasks, func(a, b *tasks.Task) int {
		return b.Run().Keyboard.SuspendedAt().Compare(a.Run().Keyboard.SuspendedAt())
	})
	return append(stoppedTasks, runningTasks...)
}
