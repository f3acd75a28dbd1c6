// Package cli parses cortex's command line and starts the front end that it selects.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"golang.org/x/term"

	"cortex/repl"
	"cortex/repl/commands"
	"cortex/repl/remote"
	"cortex/repl/script"
	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
)

const usage = `Usage: cortex [flags]                         start an interactive session
       cortex [flags] --session NAME          attach to a session, or start it
       cortex [flags] FILE [ARG...]           run a script, as bash would
       cortex [flags] < SCRIPT                run a script from standard input
       cortex [flags] -c TEXT [NAME [ARG...]] run TEXT as a script
`

// Run executes the command line args, prints any error, and returns the exit
// status. An empty version selects the module's version for --version.
func Run(args []string, version string) int {
	status, err := dispatchCommandLine(args, version)
	if err != nil {
		printError(err.Error())
	}
	return status
}

func printError(message string) { fmt.Fprintln(os.Stderr, "cortex:", sanitize.EscapeControls(message)) }

// dispatchCommandLine runs the front end, subcommand or internal process that args selects.
func dispatchCommandLine(args []string, version string) (status int, err error) {
	if len(args) > 2 && args[0] == remote.CommandFlag {
		return remote.RunCommandAt(args[1], args[2:])
	}
	role := ""
	roleFlags := []string{proc.WatchdogFlag, remote.SessionFlag, remote.RedirectedSessionFlag}
	if len(args) > 0 && slices.Contains(roleFlags, args[0]) {
		role = args[0]
		args = args[1:]
	}
	o, err := parseOptions(args)
	switch {
	case role == proc.WatchdogFlag:
		proc.ServeWatchdog()
		return 0, nil
	case err != nil:
		return commands.StatusUsageError, err
	case role != "":
		settings, _, _ := o.loadConfig() // the client has reported any error
		return repl.Serve(settings, o.login, role == remote.RedirectedSessionFlag)
	case o.showHelp:
		fmt.Print(usage, commands.FormatSubcommandUsage(), "\n", o.formatFlagHelp())
		fmt.Println("\nAt the prompt, /help lists keys and commands.")
		return 0, nil
	case o.showVersion:
		fmt.Println("cortex", resolveVersion(version))
		return 0, nil
	case !o.hasText && len(o.args) > 0 && findSubcommand(o.args[0]) != nil:
		if o.args[0] == tasks.Ask {
			return runAsk(o)
		}
		return runSubcommand(findSubcommand(o.args[0]), o.args[1:], o.sessionID)
	case o.sessionID != "" && (o.hasText || len(o.args) > 0):
		return commands.StatusUsageError, errors.New("--session takes a subcommand or no operand, not a script; see cortex --help")
	case o.sessionID != "" && remote.IsSessionID(o.sessionID):
		return remote.Attach(o.sessionID)
	case o.sessionID != "" && tasks.ValidateName(o.sessionID) != nil:
		return commands.StatusUsageError, fmt.Errorf("--session: %w", tasks.ValidateName(o.sessionID))
	case o.hasText || len(o.args) > 0:
		return runScript(o)
	}
	settings, err := o.loadConfigWithWarnings()
	switch {
	case err != nil:
		return commands.StatusUsageError, err
	case o.sessionID == "" && !term.IsTerminal(int(os.Stdin.Fd())):
		return script.Run(settings, script.Options{Source: os.Stdin, Login: o.login, BashOptions: o.bashOptions})
	case len(o.bashOptions) > 0:
		return commands.StatusUsageError, fmt.Errorf("%[1]s applies only to a script; at the prompt, run set %[1]s", o.bashOptions[0])
	case o.login:
		args = append([]string{"--login"}, args...)
	}
	return remote.StartSession(o.sessionID, args, settings.Mode+"> ")
}

// resolveVersion returns version, or the main module's version if that is empty.
func resolveVersion(version string) string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
