package tasks

import (
	"fmt"
	"slices"
	"strconv"

	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
)

// ParsePort parses a TCP port number that the user entered.
func ParsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port; expected an integer from 1 to 65535", text)
	}
	return int(port), nil
}

// HasListener reports whether any of listeners belongs to the run or to a child of its task.
func (r *Run) HasListener(listeners proc.Listeners, table *proc.Table) bool {
	return len(listPortsWithChildren(r, listeners, table)) > 0
}

// listPortsWithChildren is listPorts for run and the children of its task.
func listPortsWithChildren(run *Run, listeners proc.Listeners, table *proc.Table) []int {
	ports := run.listPorts(listeners, table)
	for _, child := range run.listChildRuns() {
		ports = append(ports, child.listPorts(listeners, table)...)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// listPorts returns the sorted ports of the listeners that belong to the run, and records r.Task as
// the last task seen listening on each of them.
func (r *Run) listPorts(listeners proc.Listeners, table *proc.Table) []int {
	ports := listeners.FindPorts(table.SelectMembers(r.Processes.Selectors()))
	ports = append(ports, r.Keyboard.getController().FindSharedPorts(listeners)...)
	for _, port := range ports {
		r.Task.table.lastListeners.Store(port, r.Task.ID)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// findByPort returns the numbered task or the child that listens on the port in text. If no process
// does, it returns the last task seen listening there, provided that it has ended.
func (r *Registry) findByPort(text string) (*Task, error) {
	port, err := ParsePort(text)
	if err != nil {
		return nil, err
	}
	listeners := proc.FindListeners().FilterByPort(port)
	if len(listeners) == 0 {
		lastID, _ := r.lastListeners.Load(port)
		for _, task := range r.ListWithChildren(func(info Info) bool { return info.State.HasEnded() }) {
			if task.ID == lastID {
				return task, nil
			}
		}
		return nil, fmt.Errorf("nothing listens on :%d; /tasks shows the ports", port)
	}
	processTable := proc.ReadTable()
	hasListener := func(task *Task) bool { return task.Run().HasListener(listeners, processTable) }
	for _, task := range slices.Backward(r.ListWithChildren(IsActive)) { // children before their parent
		if hasListener(task) {
			return task, nil
		}
	}
	if slices.ContainsFunc(r.ListLiveTasks(), hasListener) {
		return nil, fmt.Errorf(":%d is in use by the foreground command, which was not signalled; Ctrl-B assigns it a task number", port)
	}
	return nil, fmt.Errorf(":%d is in use by %s, which is not a task; it was not signalled", port, sanitize.EscapeLine(listeners.DescribeOwner()))
}
