package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"cortex/repl/commands"
	"cortex/repl/remote"
)

var errMissingSessionID = errors.New("--session requires an ID or a name; run cortex sessions to list them")

// findSubcommand returns the command that `cortex name` invokes, or nil.
func findSubcommand(name string) *commands.Command {
	return commands.FindCommand(name, commands.SessionSubcommand|commands.ClientSubcommand)
}

// runSubcommand runs subcommand with args, in this process or in a session, and returns its exit
// status. A --session flag in args overrides sessionID.
func runSubcommand(subcommand *commands.Command, args []string, sessionID string) (status int, err error) {
	sessionID, args, err = extractSessionFlag(subcommand, args, sessionID)
	switch {
	case err != nil:
		return commands.StatusUsageError, err
	case commands.IsHelpRequest(args):
		fmt.Print(subcommand.FormatHelp("cortex ", 0))
		return 0, nil
	case subcommand.Scope == commands.ClientSubcommand:
		return commands.RunClientSubcommand(subcommand, args, sessionID, commands.Streams{Stdin: os.Stdin, Stdout: os.Stdout})
	}
	status, err = remote.RunCommand(sessionID, append([]string{subcommand.Name}, args...))
	if errors.Is(err, remote.ErrMultipleSessions) { // err is sufficient if the listing fails
		_, _ = commands.RunClientSubcommand(findSubcommand("sessions"), nil, "", commands.Streams{Stdout: os.Stderr})
	}
	return status, err
}

// extractSessionFlag removes --session from the args of subcommand and returns its value, or
// defaultID. It skips the values of other flags, and the command line given to start.
func extractSessionFlag(subcommand *commands.Command, args []string, defaultID string) (id string, remainingArgs []string, err error) {
	id = defaultID
	flags := subcommand.NewFlagSet()
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(args[i], "=")
		flagName, isLongFlag := strings.CutPrefix(args[i], "--")
		flag := flags.Lookup(flagName)
		switch {
		case name == "--session":
			if !hasValue && i+1 < len(args) {
				i++
				value = args[i]
			}
			if value == "" {
				return "", nil, errMissingSessionID
			}
			id = value
		case isLongFlag && flag != nil && flag.NoOptDefVal == "" && i+1 < len(args):
			remainingArgs = append(remainingArgs, args[i], args[i+1])
			i++
		case subcommand.Name == "start" && name == "--":
			return id, append(remainingArgs, args[i+1:]...), nil
		case subcommand.Name == "start" && name != "--name":
			return id, append(remainingArgs, args[i:]...), nil
		default:
			remainingArgs = append(remainingArgs, args[i])
		}
	}
	return id, remainingArgs, nil
}
