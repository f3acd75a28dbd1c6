package graph

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"cortex/tasks"
	"cortex/tasks/environ"
	"cortex/tasks/tomlfile"
)

// These are foreman's values.
const (
	defaultBasePort = "5000"
	portIncrement   = 100
)

// A fileEntry is a service of a Procfile, or a variable of a .env file.
type fileEntry struct {
	lineNumber  int
	name, value string
}

// readEntries parses the file at path, which has blank lines, comments, and entries with unique names.
// pattern matches the lines of one entry, and captures its name and, in any later group, its value.
// expectedSyntax describes it in an error.
func (p *plan) readEntries(path, pattern, expectedSyntax string) (entries []fileEntry, err error) {
	p.recordSource(path)
	source, err := tomlfile.ReadText(path)
	text := strings.ReplaceAll(string(source), "\r", "\n")
	nextEntry := regexp.MustCompile(`^(?:[^\S\n]*(?:#.*)?|` + pattern + `)(?:\n|$)`)
	lineNumbers := map[string]int{}
	for lineNumber := 1; text != ""; {
		match := nextEntry.FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("%s:%d: expected %s", path, lineNumber, expectedSyntax)
		}
		if name := match[1]; lineNumbers[name] != 0 {
			return nil, fmt.Errorf("%s:%d: %s is already defined on line %d; rename or remove one", path, lineNumber, name, lineNumbers[name])
		} else if name != "" {
			lineNumbers[name] = lineNumber
			entries = append(entries, fileEntry{lineNumber, name, strings.Join(match[2:], "")})
		}
		lineNumber += strings.Count(match[0], "\n")
		text = text[len(match[0]):]
	}
	return entries, err
}

// isProcfile reports whether path has a name such as Procfile, Procfile.dev or dev.procfile.
func isProcfile(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return strings.Contains(name, "procfile") && filepath.Ext(name) != ".toml"
}

// parseProcfile sets p.steps from the Procfile at p.path and the .env file in its directory.
func (p *plan) parseProcfile() error {
	entries, err := p.readEntries(p.path, `([\w-]+):[ \t]*(\S.*)`,
		"NAME: COMMAND, without indentation; NAME has only ASCII letters, digits, - and _")
	switch {
	case err != nil:
		return err
	case len(entries) == 0:
		return fmt.Errorf("%s has no services; write a line such as web: npm start", p.path)
	case len(entries) > maxStepCount:
		return fmt.Errorf("%s has %d services, and 1,000 is the limit", p.path, len(entries))
	}
	var env []string
	envPath := p.resolvePath(".env")
	p.recordSource(envPath)
	if info, err := os.Stat(envPath); err == nil && !info.IsDir() { // a Python virtual environment may have this name
		if env, err = p.readEnvFile(envPath); err != nil {
			return err
		}
	}
	for index, entry := range entries {
		p.steps = append(p.steps, &step{
			name: entry.name, command: entry.value, directory: filepath.Dir(p.path), env: env,
			isFromProcfile: true, portOffset: index * portIncrement,
		})
	}
	return nil
}

// findBasePort returns the PORT of a Procfile's first service: that of the .env file, else that of
// shellEnv, else defaultBasePort. It returns 0 for a TOML file.
func (p *plan) findBasePort(shellEnv []string) (int, error) {
	if !isProcfile(p.path) {
		return 0, nil
	}
	filePort := environ.Get(p.steps[0].env, "PORT")
	basePort, err := tasks.ParsePort(cmp.Or(filePort, environ.Get(shellEnv, "PORT"), defaultBasePort))
	if err == nil {
		return basePort, nil
	}
	origin := "the environment"
	if filePort != "" {
		origin = p.resolvePath(".env")
	}
	return 0, fmt.Errorf("PORT in %s must be a number from 1 to 65535", origin) // err quotes the value
}
