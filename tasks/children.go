package tasks

import "slices"

// StartChild starts a background task called name that belongs to parent, such as a service of a
// graph. It has no number and no journal record, and does not count in ActiveCount. The job of
// parent must terminate it before returning.
func (table *Table) StartChild(parent *Task, name string, spec Spec, job Job) *Task {
	spec.Parent = parent
	spec.Background = true
	spec.Entry = nil
	return table.startTaskWithInfo(spec, Info{Name: name}, job)
}

// DeclareChildren removes the children of parent's previous run, and records names as the children
// that its current run may start. Each run of a graph must call it.
func DeclareChildren(parent *Task, names []string) {
	parent.table.RemoveChildren(parent)
	parent.Update(func(info *Info) { info.ChildNames = append([]string{}, names...) })
	parent.table.Events.Publish(Event{Kind: Changed})
}

// ListChildren returns the children of parent, including those that have ended, in the order of
// their start.
func (r *Registry) ListChildren(parent *Task) []*Task {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(parent.children)
}

// RemoveChildren removes the children of parent, which must have ended, and discards their logs.
func (r *Registry) RemoveChildren(parent *Task) {
	r.mu.Lock()
	children := parent.children
	parent.children = nil
	r.mu.Unlock()
	for _, child := range children {
		if child.Log != parent.Log {
			child.Log.Discard()
		}
	}
}

// OmitCoveredChildren returns targets without the children whose parent is among targets, since a
// kill, a restart or the log of a parent includes its children.
func OmitCoveredChildren(targets []*Task) []*Task {
	return slices.DeleteFunc(slices.Clone(targets), func(t *Task) bool { return t.Spec.Parent != nil && slices.Contains(targets, t.Spec.Parent) })
}
