package shell

import (
	"bytes"
	"io"
	"regexp"
	"slices"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/shell/worker"
)

// filterJobNotices returns a writer to out that drops the first "Stopped" notice for a child
// of w, which has bash's job number instead of the task number. bash prints one at top
// level, and always from 5.3.
func filterJobNotices(out io.Writer, w *worker.Worker, selector proc.Selector) io.Writer {
	dropped := false
	return tasks.WriterFunc(func(chunk []byte) (int, error) {
		if dropped || !bytes.Contains(chunk, []byte("]+  ")) {
			return out.Write(chunk)
		}
		isStopped := func(p proc.Process) bool { return p.Parent == w.Process.Pid && p.IsStopped() }
		match := regexp.MustCompile(`(\r\n)?\[\d+\]\+  \S+ {2,}.*\r\n`).FindIndex(chunk)
		if match == nil || !slices.ContainsFunc(proc.ReadTable().SelectMembers([]proc.Selector{selector}), isStopped) {
			return out.Write(chunk)
		}
		dropped = true
		_, err := out.Write(slices.Concat(chunk[:match[0]], chunk[match[1]:]))
		return len(chunk), err
	})
}
