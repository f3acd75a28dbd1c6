package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"cortex/repl/config"
	"cortex/tasks"
	"cortex/tasks/shell"
)

// options are the parsed command line.
type options struct {
	text                        string // the operand of -c
	hasText                     bool
	mode, configPath, sessionID string
	login, interactive          bool
	showVersion, showHelp       bool
	bashOptions                 []string // such as -e
	args                        []string
	flags                       *pflag.FlagSet
}

// parseOptions parses and validates args. Flags end at the first operand.
func parseOptions(args []string) (o options, err error) {
	o.flags = pflag.NewFlagSet("cortex", pflag.ContinueOnError)
	o.flags.SetInterspersed(false)
	o.flags.BoolVarP(&o.hasText, "command", "c", false, "run the first argument as TEXT, and exit")
	o.flags.StringVar(&o.mode, "mode", "", "start in `MODE`: "+strings.Join(tasks.Modes, ", "))
	o.flags.StringVar(&o.configPath, "config", "", "read `FILE` instead of ~/.config/cortex/config.toml")
	o.flags.StringVar(&o.sessionID, "session", "", "select the session with this `NAME` or ID")
	o.flags.BoolVarP(&o.login, "login", "l", strings.HasPrefix(os.Args[0], "-"),
		"run as a login shell, and read the profile files")
	o.flags.BoolVarP(&o.interactive, "interactive", "i", false, "with -c or FILE, have bash read ~/.bashrc")
	for _, option := range [][2]string{{"errexit", "e"}, {"nounset", "u"}, {"xtrace", "x"}} {
		o.flags.BoolFuncP(option[0], option[1], "start a script with set -"+option[1], func(value string) error {
			if value != "true" {
				return errors.New("the flag takes no value")
			}
			o.bashOptions = append(o.bashOptions, "-"+option[1])
			return nil
		})
	}
	o.flags.BoolVar(&o.showVersion, "version", false, "print the version")
	o.flags.BoolVarP(&o.showHelp, "help", "h", false, "print this help")
	if err := o.flags.Parse(args); err != nil {
		return o, fmt.Errorf("%w; see cortex --help", err)
	}
	o.args = o.flags.Args()
	if o.hasText && len(o.args) == 0 {
		return o, errors.New("-c requires an argument, the commands to run; see cortex --help")
	}
	if o.hasText {
		o.text = o.args[0]
		o.args = o.args[1:]
	}
	if o.flags.Changed("session") && o.sessionID == "" {
		return o, errMissingSessionID
	}
	if o.mode != "" && !slices.Contains(tasks.Modes, o.mode) {
		return o, fmt.Errorf("there is no mode %s; choose from %s", o.mode, strings.Join(tasks.Modes, ", "))
	}
	return o, nil
}

// formatFlagHelp returns one line for each flag. Unlike pflag's FlagUsages, it omits
// [=true|false] after boolean flags.
func (o options) formatFlagHelp() (help string) {
	o.flags.VisitAll(func(f *pflag.Flag) {
		shorthand := ""
		if f.Shorthand != "" {
			shorthand = "-" + f.Shorthand + ","
		}
		value, description := pflag.UnquoteUsage(f)
		if f.NoOptDefVal != "" {
			value = ""
		}
		help += fmt.Sprintf("  %3s %-15s %s\n", shorthand, "--"+f.Name+" "+value, description)
	})
	return help
}

// loadConfig loads the configuration file and applies --mode. If the file is invalid,
// it returns the default configuration along with the error.
func (o options) loadConfig() (settings config.Config, warnings []string, err error) {
	settings, warnings, err = config.Load(o.configPath)
	if err == nil && o.login {
		_, err = shell.FindBash(config.ExpandHome(settings.Bash))()
	}
	if err != nil {
		settings = config.Default()
	}
	if o.mode != "" {
		settings.Mode = o.mode
	}
	return settings, warnings, err
}

// loadConfigWithWarnings is loadConfig, and prints the warnings. For a login shell an
// error becomes a warning, so that an invalid file cannot prevent a login.
func (o options) loadConfigWithWarnings() (config.Config, error) {
	settings, warnings, err := o.loadConfig()
	if err != nil && o.login {
		warnings = []string{err.Error() + "; the defaults apply"}
		err = nil
	}
	for _, warning := range warnings {
		printError(warning)
	}
	return settings, err
}
