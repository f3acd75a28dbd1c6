package jobs

import (
	"strings"
	"sync"

	"cortex/tasks"
	"cortex/tasks/shell/syntax"
)

// reportedNames is the set of names for which ReportStalePids has published a notice.
var reportedNames sync.Map

// ReportStalePids publishes a notice for each of names, which are files or functions whose code cannot
// be rewritten in full. It does so once per name, since little of such code depends on the values.
func ReportStalePids(table *tasks.Table, names ...string) {
	for _, name := range names {
		if _, isReported := reportedNames.LoadOrStore(name, true); !isReported {
			table.Events.Noticef("in %q, $! may miss the jobs of earlier lines, and $$ may differ in a job; pass such a pid in a variable", name)
		}
	}
}

// rewriteCode answers __cx_load_code. args are the builtin's name, its text or file, the value for
// $$, the value for $! if bash's own is stale, $PWD and $HOME.
func (b *Builtins) rewriteCode(args []string) string {
	rewriter := syntax.CodeRewriter{ShellPid: parseInt(args[2]), Directory: args[4], Home: args[5], HasDebugTrap: b.HasDebugTrap}
	if args[0] == "eval" {
		return rewriter.RewriteText(strings.ReplaceAll(args[1], "\x1f", "\n"))
	}
	rewriter.OnUnparsable = func(name string) {
		b.Run.Out.Noticef("cortex: cannot parse %q, so its $! misses the jobs of earlier lines", name)
	}
	rewriter.OnSkip = func(name string) {
		if rewriter.ShellPid != 0 || args[3] != "" {
			ReportStalePids(b.Run.Table, name)
		}
	}
	return rewriter.RewriteFile(args[1])
}
