package jobs

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
	"cortex/tasks/shell/syntax"
)

// recencyMarks are the marks of the current job, the previous job and any other.
var recencyMarks = []string{"+", "-", ""}

// runJobs lists the tasks, then the local jobs.
func (in *invocation) runJobs() string {
	if in.hasFlag("x") {
		return in.substitutePids()
	}
	localJobs := in.table.localJobs
	marks := map[*tasks.Task]string{}
	for rank, task := range in.table.listTasksByRecency() {
		marks[task] = recencyMarks[min(len(localJobs)+rank, 2)]
	}
	formatTask := func(task *tasks.Task) string {
		info := task.Info()
		entry := Entry{Number: info.Number, Command: task.Spec.Text, Stopped: info.State == tasks.Stopped}
		if in.hasFlag("l") || in.hasFlag("p") {
			entry.Group = findLeaderPid(task)
		}
		return in.formatEntry(entry, marks[task])
	}
	if len(in.specs) > 0 {
		return in.applyToSpecs(in.specs, formatTask)
	}
	var commands strings.Builder
	for _, task := range in.table.listTasks() {
		commands.WriteString(formatTask(task) + "\n")
	}
	for i, entry := range localJobs {
		if !in.table.isDisowned(entry) {
			entry.Number += in.table.Run.Table.LastNumber()
			commands.WriteString(in.formatEntry(entry, recencyMarks[min(len(localJobs)-1-i, 2)]) + "\n")
		}
	}
	return commands.String() + ":"
}

// formatEntry returns the command that prints entry, or ":" if the options exclude it.
func (in *invocation) formatEntry(entry Entry, mark string) string {
	pid := ""
	if in.hasFlag("l") || in.hasFlag("p") {
		pid = strconv.Itoa(entry.Group)
	}
	switch {
	case in.hasFlag("r") && entry.Stopped, in.hasFlag("s") && !entry.Stopped, in.hasFlag("p") && entry.Group == 0:
		return ":"
	case in.hasFlag("p"):
		return "builtin echo " + pid
	}
	state := "Stopped"
	command := sanitize.EscapeLine(entry.Command)
	if !entry.Stopped {
		state = "Running"
		command += " &"
	}
	return "builtin echo " + syntax.Quote(fmt.Sprintf("[%d]%1s %s %-23s %s", entry.Number, mark, pid, state, command))
}

// substitutePids implements `jobs -x`, replacing each operand that names a task by its pid.
func (in *invocation) substitutePids() string {
	for i, word := range in.specs {
		if task, _ := in.table.resolveSpec(in.name, word); task != nil && strings.HasPrefix(word, "%") {
			in.specs[i] = strconv.Itoa(findLeaderPid(task))
		}
	}
	return "builtin jobs -x " + syntax.QuoteAll(in.specs)
}

// findLeaderPid returns the process group leader of task's job, else its first process, else 0.
func findLeaderPid(task *tasks.Task) int {
	if info := task.Info(); info.Pid != 0 {
		return cmp.Or(info.Group, info.Pid)
	}
	if members := proc.ReadTable().SelectMembers(task.Run().Processes.Selectors()); len(members) > 0 {
		task.Update(func(info *tasks.Info) { info.Group = members[0].Pid }) // so that wait accepts it
		return members[0].Pid
	}
	return 0
}
