package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/chzyer/readline"
	"github.com/spf13/pflag"
)

var helpCommand = &Command{
	Name: "help", Operands: "[NAME]", Summary: "explain a command and its flags",
	Description: "Lists the keys and commands. With NAME, it explains that command, as NAME --help does.",
	Example:     "help logs",
	Scope:       Slash, MaxArgs: 1, Complete: completeCommandNames, Run: printHelp,
}

// maxHelpWidth is the width in cells at which a description wraps.
const maxHelpWidth = 79

// FormatHelp returns the usage, description and example of c, wrapped to width cells, or to
// maxHelpWidth if width is 0. prefix is "/" or "cortex ".
func (c *Command) FormatHelp(prefix string, width int) string {
	help := fmt.Sprintf("Usage: %s%s\n\n%s\n\nExample: %[1]s%[4]s\n", prefix, c.formatSynopsis(), c.Description, c.Example)
	return wrapWords(help, min(cmp.Or(width, maxHelpWidth+1)-1, maxHelpWidth))
}

// wrapWords breaks the lines of text at spaces, so that they fit width cells.
func wrapWords(text string, width int) string {
	const nonBreakingHyphen = "\u2011" // ansi.Wordwrap would break a flag at its hyphens
	wrapped := ansi.Wordwrap(strings.ReplaceAll(text, "-", nonBreakingHyphen), width, "")
	return strings.ReplaceAll(wrapped, nonBreakingHyphen, "-")
}

// IsHelpRequest reports whether args, the arguments of a command, ask for its help.
func IsHelpRequest(args []string) bool {
	return len(args) == 1 && (args[0] == "--help" || args[0] == "-h")
}

func completeCommandNames(*Executor) (items completers) {
	for _, name := range ListSlashNames() {
		items = append(items, readline.PcItem(name[1:]))
	}
	return items
}

// printCommandHelp prints the help of the command called name, which may start with a slash.
func printCommandHelp(invocation *Invocation, name string) error {
	name = strings.TrimPrefix(name, "/")
	prefix := "/"
	command := FindCommand(name, Slash)
	if command == nil {
		prefix = "cortex "
		command = FindCommand(name, SessionSubcommand|ClientSubcommand)
	}
	if command == nil {
		return newUnknownCommandError("/" + name)
	}
	_, err := io.WriteString(invocation.Stdout, command.FormatHelp(prefix, invocation.Width))
	return err
}

// formatSynopsis returns the name, flags and operands of c.
func (c *Command) formatSynopsis() string {
	synopsis := c.Name
	c.NewFlagSet().VisitAll(func(flag *pflag.Flag) {
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand
		}
		if flag.NoOptDefVal == "" {
			name += " " + flag.Usage
		}
		synopsis += " [" + name + "]"
	})
	return strings.TrimSpace(synopsis + " " + c.Operands)
}

// newUsageError returns cause followed by the usage of c, or only the usage for pflag.ErrHelp.
func (c *Command) newUsageError(cause error) error {
	usage := "use /" + c.formatSynopsis()
	if c.Scope&Slash == 0 {
		usage = "use cortex " + c.formatSynopsis()
	}
	if errors.Is(cause, pflag.ErrHelp) {
		return errors.New(usage)
	}
	return fmt.Errorf("%w; %s", cause, usage)
}

// FormatSubcommandUsage returns the lines of cortex --help that describe the subcommands.
func FormatSubcommandUsage() string {
	var rows [][]string
	for _, command := range listCommands(SessionSubcommand | ClientSubcommand) {
		rows = append(rows, []string{"  cortex " + command.Name + " " + command.Operands, command.Summary})
	}
	return "\nSubcommands, each of which has --help and takes --session NAME or ID:\n" + strings.Join(FormatColumns(rows), "\n") + "\n"
}

// printHelp implements /help.
func printHelp(_ context.Context, invocation *Invocation) error {
	if len(invocation.Args) > 0 {
		return printCommandHelp(invocation, invocation.Args[0])
	}
	rows := [][]string{
		{FormatKeyLabel(invocation.Config.BackgroundKey), "send the command to the background, like a trailing &"},
		{"Ctrl-C", "interrupt, or open the task menu; twice kills all"},
		{"Ctrl-Z, Ctrl-D", "suspend the command; exit cortex"},
		{"Shift-Tab, Ctrl-O", "next mode; choose which background output to show"},
		{"Tab, Ctrl-R, Alt-Enter", "complete, search the history, start a new line"},
		{"/sh /py /ask /graph", "switch mode, or run the text that follows in it"},
		{"!cmd", "run in bash, and pass it every key"},
	}
	for _, command := range listCommands(Slash) {
		if command.Summary != "" {
			rows = append(rows, []string{"/" + command.Name + " " + command.Operands, command.Summary})
		}
	}
	return invocation.printTable(rows...)
}

// FormatKeyLabel converts a control key's name, such as "ctrl-b", to a label, such as "Ctrl-B".
func FormatKeyLabel(name string) string {
	return "Ctrl-" + strings.ToUpper(strings.TrimPrefix(name, "ctrl-"))
}
