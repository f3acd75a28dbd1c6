package graph

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks"
	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
	"cortex/tasks/tomlfile"
)

const (
	maxStepCount         = 1000
	defaultParallelLimit = 8
	defaultReadyTimeout  = time.Minute
)

// A plan is a validated graph file.
type plan struct {
	path          string
	parallelLimit int
	steps         []*step // in file order
	keepsServices bool    // services run until they are killed, even after their dependents have ended
	// sources has the contents of path and its .env files. A missing file has nil, as does
	// a pipe, which cannot be read twice.
	sources map[string][]byte
}

// readRegularFile returns the contents of path, or nil if it is not a readable regular file.
func readRegularFile(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer proc.CloseFiles(file)
	source, _ := io.ReadAll(io.LimitReader(file, 2<<20)) // tomlfile.ReadText reports read errors and excess size
	return source
}

// recordSource stores the contents of path in p.sources. It must precede the read that is
// parsed, so that a concurrent edit causes a reload.
func (p *plan) recordSource(path string) { p.sources[path] = readRegularFile(path) }

// ResolvePath returns path if it is absolute, and otherwise joins it to directory.
func ResolvePath(directory, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(directory, path)
}

// resolvePath is ResolvePath for the directory of p.path.
func (p *plan) resolvePath(path string) string { return ResolvePath(filepath.Dir(p.path), path) }

// reload returns a new plan if any of p.sources has changed and p.path is readable, and otherwise p.
func (p *plan) reload() (*plan, error) {
	for path, source := range p.sources {
		if !bytes.Equal(readRegularFile(path), source) && readRegularFile(p.path) != nil {
			current, err := loadPlan(p.path)
			if err != nil {
				return nil, err
			}
			current.keepsServices = p.keepsServices
			return current, nil
		}
	}
	return p, nil
}

// loadPlan parses and validates the Procfile or TOML file at path, which is absolute.
func loadPlan(path string) (*plan, error) {
	p := &plan{path: path, sources: map[string][]byte{}, parallelLimit: defaultParallelLimit}
	parse := p.parseTOML
	if isProcfile(path) {
		parse = p.parseProcfile
	} else if filepath.Ext(path) == ".env" || strings.HasPrefix(filepath.Base(path), ".env.") { // a TOML error would quote a value
		return nil, fmt.Errorf("%s is an environment file; name a Procfile or a TOML graph", path)
	}
	if err := parse(); err != nil {
		return nil, err
	}
	return p, nil
}

// parseTOML sets the fields of p from the TOML file at p.path.
func (p *plan) parseTOML() error {
	p.recordSource(p.path)
	root, err := tomlfile.ReadFile(p.path)
	if err != nil {
		return err
	}
	var env []string
	entries, _ := root.Table() // the top level is always a table
	var definitions []tomlfile.Value
	for _, entry := range entries {
		switch entry.Name() {
		case "parallel":
			var limit float64
			limit, err = entry.Number(1, maxStepCount)
			if err == nil && limit != float64(int(limit)) {
				err = entry.Errorf("must be an integer, not %v", limit)
			}
			p.parallelLimit = int(limit)
		case "steps":
			definitions, err = entry.Table()
		case "env_file":
			env, err = p.parseEnvFileKey(entry)
		default:
			err = newUnknownKeyError(entry, "parallel", "env_file", "steps")
		}
		if err != nil {
			return err
		}
	}
	switch {
	case len(definitions) == 0:
		return fmt.Errorf(`%s has no steps; write [steps.NAME] and run = "command" below it`, p.path)
	case len(definitions) > maxStepCount:
		return fmt.Errorf("%s has %d steps, and 1,000 is the limit", p.path, len(definitions))
	}
	byName := map[string]*step{}
	for _, definition := range definitions {
		byName[definition.Name()] = &step{name: definition.Name(), definition: definition, env: env}
		p.steps = append(p.steps, byName[definition.Name()])
	}
	for _, s := range p.steps {
		if err := p.parseStepKeys(s, byName); err != nil {
			return err
		}
	}
	return p.checkAcyclic()
}

// parseEnvFileKey returns the NAME=value entries of the file that key names.
func (p *plan) parseEnvFileKey(key tomlfile.Value) ([]string, error) {
	path, err := key.Text()
	if err != nil {
		return nil, err
	}
	env, err := p.readEnvFile(p.resolvePath(path))
	if err != nil {
		return nil, key.Errorf("%v", err)
	}
	return env, nil
}

// newUnknownKeyError returns an error for entry that suggests a fix, such as the nearest of validKeys.
func newUnknownKeyError(entry tomlfile.Value, validKeys ...string) error {
	if entry.Name() == "parallel" {
		return entry.Errorf("parallel is a top-level key; define it before the first step")
	}
	if _, isTable := entry.Data.(map[string]any); isTable && len(entry.Path) > 1 {
		return entry.Errorf(`a name with a dot needs quotes, as in [steps."%s"]`, strings.Join(entry.Path[1:], "."))
	}
	return entry.Errorf("unknown key; did you mean %s?", tomlfile.FindNearestCandidate(entry.Name(), validKeys))
}

// parseStepKeys sets the fields of s from s.definition. byName resolves its dependencies.
func (p *plan) parseStepKeys(s *step, byName map[string]*step) error {
	keys, err := s.definition.Table()
	for i := 0; err == nil && i < len(keys); i++ {
		switch key := keys[i]; key.Name() {
		case "run":
			s.command, err = key.Text()
		case "ask":
			s.question, err = key.Text()
		case "ready":
			s.readyProbe, err = parseReadyProbe(key)
		case "ready_timeout_secs":
			var seconds float64
			seconds, err = key.Number(0.05, 24*60*60)
			s.readyTimeout = time.Duration(seconds * float64(time.Second))
		case "needs":
			err = s.parseDependencies(key, byName)
		case "restart":
			var policy string
			policy, err = key.Text("on-failure", "never")
			s.restartsOnFailure = policy == "on-failure"
		case "stop_signal":
			s.stopSignal, err = parseStopSignal(key)
		case "dir":
			s.directory, err = key.Text()
			s.directory = p.resolvePath(s.directory) // not checked here, since an earlier step may create the directory
		case "env_file":
			var overrides []string
			overrides, err = p.parseEnvFileKey(key)
			s.env = slices.Concat(s.env, overrides)
		default:
			err = newUnknownKeyError(key, "run", "ask", "needs", "ready", "ready_timeout_secs", "restart", "stop_signal", "dir", "env_file")
		}
	}
	switch {
	case err != nil:
		return err
	case s.command != "" && s.question != "":
		return s.definition.Errorf("has both run and ask; remove one")
	case s.command == "" && s.question == "":
		return s.definition.Errorf("has neither run nor ask; add one")
	case s.isService() && s.question != "":
		return s.definition.Errorf("has ready, but a step with ask cannot be a service; use run, or remove ready")
	case !s.isService() && s.readyTimeout != 0:
		return s.definition.Errorf(`has ready_timeout_secs but no ready; add ready = "COMMAND"`)
	case !s.isService() && (s.restartsOnFailure || s.stopSignal != 0):
		return s.definition.Errorf(`has restart or stop_signal, which apply only to a service; add ready = "COMMAND", or ready = "true"`)
	}
	s.readyTimeout = cmp.Or(s.readyTimeout, defaultReadyTimeout)
	return nil
}

func (s *step) parseDependencies(key tomlfile.Value, byName map[string]*step) error {
	names, err := key.List()
	for _, name := range names {
		dependency := byName[name]
		if dependency == nil {
			nearestName := tomlfile.FindNearestCandidate(name, slices.Sorted(maps.Keys(byName)))
			return key.Errorf("there is no step %q; did you mean %q?", name, nearestName)
		}
		s.dependencies = append(s.dependencies, dependency)
		dependency.dependents = append(dependency.dependents, s)
	}
	return err
}

// parseStopSignal returns the signal that key names, in either case and with or without the prefix SIG.
func parseStopSignal(key tomlfile.Value) (syscall.Signal, error) {
	if text, isString := key.Data.(string); isString {
		key.Data = strings.TrimPrefix(strings.ToUpper(text), "SIG")
	}
	name, err := key.Text("INT", "TERM", "QUIT", "HUP", "USR1", "USR2", "WINCH", "KILL")
	return unix.SignalNum("SIG" + name), err
}

// parseReadyProbe returns the bash command in key. It rejects an address or a syntax error,
// which would otherwise fail only after the ready timeout.
func parseReadyProbe(key tomlfile.Value) (string, error) {
	command, err := key.Text()
	bash := syntax.Bash(func() (string, error) { return proc.LookPath("bash", os.Environ(), "") })
	_, portErr := tasks.ParsePort(command[strings.LastIndexByte(command, ':')+1:])
	isAddress := !strings.ContainsAny(command, " <") && (portErr == nil || strings.Contains(command, "://"))
	switch {
	case err != nil || isAddress:
		return "", key.Errorf("must be a command in quotes that succeeds when the service is ready, such as %q",
			"curl -sf localhost:3000")
	case bash.HasSyntaxError(command) || bash.IsIncomplete(command):
		return "", key.Errorf("is not a complete bash command; check its quotes and keywords")
	}
	return command, nil
}

// checkAcyclic returns an error that lists the first dependency cycle, if there is one.
func (p *plan) checkAcyclic() error {
	isComplete := map[*step]bool{} // false while a step is on the current path
	var visitStep func(s *step, path []string) error
	visitStep = func(s *step, path []string) error {
		path = append(path, s.name)
		if complete, visited := isComplete[s]; complete {
			return nil
		} else if visited {
			cycle := strings.Join(path[slices.Index(path, s.name):], " -> ")
			return s.definition.Errorf("is in a cycle: %s; remove one of these dependencies", cycle)
		}
		isComplete[s] = false
		for _, dependency := range s.dependencies {
			if err := visitStep(dependency, path); err != nil {
				return err
			}
		}
		isComplete[s] = true
		return nil
	}
	for _, s := range p.steps {
		if err := visitStep(s, nil); err != nil {
			return err
		}
	}
	return nil
}
