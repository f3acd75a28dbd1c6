package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	documentedPort = "8000"
	// ephemeralPort makes the kernel select a free port. It has the width of documentedPort, so
	// notices truncate a command at the same character.
	ephemeralPort = "0000"
)

var (
	// transcriptElement matches a console block or a key name in bold.
	transcriptElement = regexp.MustCompile("(?s)```console\n(.*?)\n```" + `|\*\*(Ctrl-\w|Esc|Space|Enter)\*\*`)
	transcriptCommand = regexp.MustCompile(`^(\$|sh>) (.+)`)
	rowPort           = regexp.MustCompile(`running :(\d+)`)
	// variableText matches what differs between runs: a timestamp, resource usage, a duration,
	// a port or a session ID.
	variableText = regexp.MustCompile(`\d\d/\w+/\d+ [\d:]+|cpu .*|\d+\.\ds.*MiB|\d+\.\ds|\b\d{4,}\b`)
)

// buildScreenPattern returns a regular expression for lines as consecutive screen rows. It accepts
// any value for variableText, and empty rows of the task menu's log pane.
func buildScreenPattern(lines []string) string {
	literals := variableText.Split(strings.Join(lines, "\n"), -1)
	for index, literal := range literals {
		literals[index] = strings.ReplaceAll(regexp.QuoteMeta(literal), "\n", `\n(?:│\n)*`)
	}
	return "^" + strings.Join(literals, ".+") + "$"
}

func (f *fixture) waitForEmptyPrompt(prompt string) {
	f.t.Helper()
	f.requireNoError(f.WaitForCondition("the empty prompt "+prompt, func() bool {
		row, _ := f.Cursor()
		return row == prompt
	}))
}

// replayConsoleBlock types each command of block, and waits for the output that follows it.
func (f *fixture) replayConsoleBlock(block string) {
	f.t.Helper()
	var expectedLines []string
	for line := range strings.SplitSeq(block, "\n") {
		if match := transcriptCommand.FindStringSubmatch(line); match != nil {
			if expectedLines != nil {
				f.expectScreen(buildScreenPattern(expectedLines))
			}
			expectedLines = nil
			f.waitForEmptyPrompt(match[1])
			port := ephemeralPort
			if strings.HasPrefix(match[2], "curl ") { // connects to the port in the server's task row
				f.requireNoError(f.WaitForCondition("a port in a task row", func() bool {
					row := rowPort.FindStringSubmatch(f.ScreenText())
					if row != nil {
						port = row[1]
					}
					return row != nil
				}))
			}
			f.SendText(strings.ReplaceAll(match[2], documentedPort, port) + "\r")
		}
		expectedLines = append(expectedLines, line)
	}
	f.expectScreen(buildScreenPattern(expectedLines))
}

// replayPage runs the console blocks of the Markdown file at path, and presses its bold keys, in order.
func (f *fixture) replayPage(path string) {
	f.t.Helper()
	page, err := os.ReadFile(filepath.Join(repositoryRoot, path))
	f.requireNoError(err)
	elements := transcriptElement.FindAllStringSubmatch(string(page), -1)
	if len(elements) == 0 {
		f.t.Fatalf("%s has no console block", path)
	}
	f.Resize(120, 40)
	for _, element := range elements {
		switch key := strings.ToLower(element[2]); key {
		case "":
			f.replayConsoleBlock(element[1])
		case "ctrl-c":
			f.waitForEmptyPrompt("sh>")
			f.PressKeys("end", key) // any other key ends the interval after a slow command in which Ctrl-C is ignored
		default:
			f.PressKeys(key)
		}
	}
}

func TestManualTutorialRuns(t *testing.T) {
	requirePrograms(t, "python3", "curl")
	t.Parallel()
	f := newFixture(t, nil)
	f.requireNoError(os.RemoveAll(filepath.Join(f.home, ".local"))) // the tutorial shows the first-start hint
	f.startOnNewTerminal("PS1=$ ", "bash", "--norc")
	f.replayPage("docs/tutorial.md")
	f.waitForEmptyPrompt("$")
}

func TestManualReadmeTranscriptRuns(t *testing.T) {
	requirePrograms(t, "python3", "curl")
	t.Parallel()
	f := newFixture(t, nil)
	f.startOnNewTerminal("cortex")
	f.replayPage("README.md")
}
