package proc

import (
	"syscall"
)

// Signal sends sig to every process of selectors.
func Signal(selectors []Selector, sig syscall.Signal) {
	table := ReadTable()
	table.signalProcesses(table.SelectMembers(selectors), sig)
}

// signalProcesses signals a whole process group if all of its members are targets, which also
// reaches children forked since the table was read. It returns the targets that fail with
// EPERM.
func (t *Table) signalProcesses(targets []Process, sig syscall.Signal) (deniedProcesses []Process) {
	byGroup := map[int][]Process{}
	for _, p := range targets {
		byGroup[p.Group] = append(byGroup[p.Group], p)
	}
	isGroupSignalled := map[int]bool{}
	for _, p := range targets {
		err := p.Signal(0)
		switch {
		case err == syscall.EPERM:
			deniedProcesses = append(deniedProcesses, p)
		case err != nil || isGroupSignalled[p.Group]:
		case p.Group > 1 && len(byGroup[p.Group]) == len(t.byGroup[p.Group]):
			isGroupSignalled[p.Group] = syscall.Kill(-p.Group, sig) == nil
		default:
			_ = syscall.Kill(p.Pid, sig) // fails if p has already exited
		}
	}
	return deniedProcesses
}
