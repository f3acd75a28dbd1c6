package commands

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"cortex/widgets/styled"
)

func TestEveryCommandHasHelp(t *testing.T) {
	const width = 40
	for _, command := range commandTable {
		if command.Description == "" || !strings.HasPrefix(command.Example, command.Name) {
			t.Errorf("%s has Description %q and Example %q, expected a description and an example that starts with the command name", command.Name, command.Description, command.Example)
		}
		command.NewFlagSet().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(command.Description, "-"+flag.Name) && !strings.Contains(command.Description, "-"+flag.Shorthand+" ") {
				t.Errorf("the description of %s omits the flag %s", command.Name, flag.Name)
			}
		})
		for line := range strings.SplitSeq(command.FormatHelp("/", width), "\n") {
			if styled.MeasureWidth(line) >= width {
				t.Errorf("the help of %s has the line %q, expected fewer than %d cells", command.Name, line, width)
			}
		}
	}
}

func TestCheckTypo(t *testing.T) {
	for line, expected := range map[string]string{
		"/task": "/tasks", "/LOGS web": "/logs", " /restrat web": "/restart", "/hlep": "/help",
		"/tasks": "", "/bin": "", "/usr/bin/task": "", "/unrelated": "", "echo /task": "", "/task\necho": "",
	} {
		err := CheckTypo(Input{Source: line})
		if (err == nil) != (expected == "") || err != nil && !strings.HasSuffix(err.Error(), " "+expected+"?") {
			t.Errorf("CheckTypo(%q) = %v, expected the suggestion %q", line, err, expected)
		}
	}
}

func TestHelpFitsEightyColumns(t *testing.T) {
	var help strings.Builder
	executor := newTestExecutor()
	executor.Config.BackgroundKey = "ctrl-b"
	if err := printHelp(t.Context(), &Invocation{Executor: executor, Streams: Streams{Stdout: &help}}); err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(help.String()+FormatSubcommandUsage(), "\n") {
		if width := styled.MeasureWidth(line); width > 80 {
			t.Errorf("%q has %d cells, expected at most 80", line, width)
		}
	}
}
