package commands

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"cortex/repl/remote"
	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
)

// findFunctionCommand returns the command that the bash function /name runs, or nil.
func findFunctionCommand(name string) *Command {
	command := FindCommand(name, Slash)
	if command != nil && command.Mode != "" {
		return FindCommand(name, SessionSubcommand)
	}
	return command
}

// ListFunctionNames returns the names of the bash functions that run commands, such as /logs.
func ListFunctionNames() []string {
	return slices.DeleteFunc(ListSlashNames(), func(name string) bool { return findFunctionCommand(name[1:]) == nil })
}

// formatFunctions returns one line of bash that defines the functions of ListFunctionNames. Each
// calls the shell's __cx_run_command, which calls __cx_run_client to send the command to address.
// The && leaves `set -e` and the ERR trap to the caller.
// POSIX mode would reject their names, and a child bash could not import them.
func formatFunctions(address string) string {
	executable := strings.Replace(proc.Executable(), "/proc/self/", fmt.Sprintf("/proc/%d/", os.Getpid()), 1)
	code := `__cx_run_client() { ` + syntax.QuoteAll([]string{executable, remote.CommandFlag, address}) + ` "$@"; }; ` +
		`__cx_posix=; [[ ! -o posix ]] || { __cx_posix=1; builtin set +o posix; }; `
	for _, name := range ListFunctionNames() {
		code += fmt.Sprintf(`function %s { __cx_run_command %s "$@" && :; }; `, name, name[1:])
	}
	return code + "builtin export -nf " + strings.Join(ListFunctionNames(), " ") + `; [[ -z $__cx_posix ]] || builtin set -o posix`
}

// A functionHandler is the remote.Handler for the functions of formatFunctions.
type functionHandler struct{ executor *Executor }

// Describe implements remote.Handler, for the client's liveness probes.
func (functionHandler) Describe() remote.SessionInfo { return remote.SessionInfo{} }

// Run implements remote.Handler.
func (h functionHandler) Run(ctx context.Context, call remote.Call) (int, error) {
	if len(call.Args) == 0 || findFunctionCommand(call.Args[0]) == nil {
		return StatusUsageError, fmt.Errorf("this session has no command %q", strings.Join(call.Args, " "))
	}
	streams := Streams{Stdin: call.Stdin, Stdout: call.Out, Stderr: call.Stderr, UseColor: call.Width > 0, Width: call.Width}
	return h.executor.runForClient(ctx, findFunctionCommand(call.Args[0]), call.Args[1:], call.ExecContext, streams)
}

// getExecContext returns the context of the calling process, since the shell cannot answer while it
// waits for that process. If there is none, it waits for the shell's context until ctx is done.
func (invocation *Invocation) getExecContext(ctx context.Context) tasks.ExecContext {
	if invocation.caller != nil {
		return *invocation.caller
	}
	return invocation.Session.CaptureExecContext()(ctx.Done())
}

// getCallerMarker returns the Run.Marker of the task that has invoked the command, or "".
func (invocation *Invocation) getCallerMarker() string {
	if invocation.caller == nil {
		return ""
	}
	return invocation.caller.Getenv(proc.MarkerName)
}

// findLastTask returns the task that %% refers to.
func (invocation *Invocation) findLastTask() (*tasks.Task, error) {
	return invocation.Session.FindLastTask(invocation.getCallerMarker())
}
