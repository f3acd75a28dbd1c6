package tasks

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// ValidateName returns an error that states the naming rule if name violates it.
func ValidateName(name string) error {
	if isValid, _ := regexp.MatchString(`^[A-Za-z][A-Za-z0-9_-]*$`, name); !isValid || name == allSpecifier {
		return fmt.Errorf(`%q is not a valid name; a name has only ASCII letters, digits, - and _, starts with a letter, and is not "all"`, name)
	}
	return nil
}

// Label returns the task's number, or N.NAME for a child of task N. A child of an unnumbered
// task has only its name, and any other unnumbered task has "".
func (info Info) Label() string {
	switch {
	case info.ParentNumber != 0:
		return fmt.Sprintf("%d.%s", info.ParentNumber, info.Name)
	case info.Number != 0:
		return strconv.Itoa(info.Number)
	}
	return info.Name
}

// Specifier returns the argument that selects the task in a command: the name of a numbered
// task that has one, else its Label.
func (info Info) Specifier() string {
	if info.IsChild {
		return info.Label()
	}
	return cmp.Or(info.Name, strconv.Itoa(info.Number))
}

// SetName replaces the task's name. See claimName for the errors.
func (t *Task) SetName(name string) error {
	if info := t.Info(); info.IsChild {
		return fmt.Errorf("task %s is a service, and has the name that its file defines; rename it there", info.Label())
	}
	return t.table.claimName(name, t, func() {
		t.Update(func(info *Info) { info.Name = name })
		t.table.Events.Publish(Event{Kind: Changed})
	})
}

// StartNamed is Start for a background task that is called name. If it returns an error (see
// claimName), job has not run.
func (table *Table) StartNamed(name string, spec Spec, job Job) (t *Task, err error) {
	err = table.claimName(name, nil, func() { t = table.startTaskWithInfo(spec, Info{Name: name}, job) })
	return t, err
}

// claimName calls assign while no task other than claimant, which may be nil, has name. It
// removes name from a finished task, so that a restart of that task cannot create a duplicate.
// It returns an error if name is invalid, or belongs to an active or restarting task.
func (r *Registry) claimName(name string, claimant *Task, assign func()) (err error) {
	if err := ValidateName(name); err != nil {
		return err
	}
	r.namesMu.Lock()
	defer r.namesMu.Unlock()
	for _, owner := range r.List(func(info Info) bool { return info.Name == name }) {
		owner.Update(func(info *Info) {
			if IsFinished(*info) {
				info.Name = ""
			} else if owner != claimant {
				err = fmt.Errorf("task %d is already named %s, and a name is unique among active tasks; choose another", info.Number, name)
			}
		})
	}
	if err == nil {
		assign()
	}
	return err
}
