package shell

import (
	"slices"
	"strings"

	"cortex/tasks"
	"cortex/tasks/shell/worker"
)

// copyDescriptors returns duplicates of the file descriptors that the user has opened in w. The caller
// must close them. If earlierCopy is not nil, w has closed its descriptors, so they are taken from
// earlierCopy.
func copyDescriptors(w *worker.Worker, earlierCopy *worker.Descriptors) *worker.Descriptors {
	if earlierCopy != nil {
		return earlierCopy.Clone()
	}
	return w.CopyDescriptors()
}

// notifyPromptDescriptors publishes a notice that lists missingDescriptors, the descriptors that the new
// interactive shell has not inherited, if there are any.
func notifyPromptDescriptors(table *tasks.Table, missingDescriptors []string) {
	if len(missingDescriptors) > 0 {
		const notice = "the prompt has a new bash, without the descriptors that you opened or redirected: %s"
		table.Events.Noticef(notice, strings.Join(missingDescriptors, " "))
	}
}

// notifyOutputPipe publishes a notice if the interactive shell's output may reach the previous worker's terminal,
// which a task shows until it ends.
func notifyOutputPipe(table *tasks.Table, descriptors *worker.Descriptors) {
	if descriptors.HasOutputPipe() {
		table.Events.Noticef("exec has redirected output to a pipe; the reading process may write to a task's log until the task ends")
	}
}

// notifyJobDescriptors publishes a notice if missing contains a standard stream, for which run's job
// uses its terminal instead. bash itself reports any other missing descriptor as closed.
func notifyJobDescriptors(run *tasks.Run, missing []string) {
	isStandard := func(fd string) bool { return fd == "0" || fd == "1" || fd == "2" }
	if slices.ContainsFunc(missing, isStandard) {
		run.Table.Events.Noticef("%s has a separate terminal, and does not inherit redirections made with exec", run.Task.Name())
	}
}
