package snapshot

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	parser "mvdan.cc/sh/v3/syntax"

	"cortex/tasks"
	"cortex/tasks/environ"
	"cortex/tasks/proc"
	"cortex/tasks/shell/syntax"
)

// A Program is a command that bash would only fork and exec.
type Program struct {
	syntax.LiteralCommand
	Path        string
	ExecContext tasks.ExecContext
	// NeedsSearch is set if running it adds it to bash's hash table.
	NeedsSearch bool
}

// ResolveProgram resolves text as a Program that runs in dir. If ok is true, running it
// changes no shell state except the hash table. Its environment has only PATH and its assignments.
func (s *Snapshot) ResolveProgram(text, dir string) (p Program, ok bool) {
	p.LiteralCommand, ok = syntax.ParseLiteralCommand(text)
	hasStandardLookup := s.findVariable("PATH").isExported() && !s.IsSet("EXECIGNORE")
	if !ok || !hasStandardLookup || s.hasPerCommandSettings() {
		return p, false
	}
	name := p.Words[0]
	if s.IsOverridden(name) || s.isBuiltin(name) {
		return p, false
	}
	p.ExecContext = tasks.ExecContext{Dir: dir, Env: []string{"PATH=" + s.Value("PATH")}, Umask: s.Umask()}
	for _, assignment := range p.Assignments {
		variable, value, _ := strings.Cut(assignment, "=")
		if strings.Trim(s.findVariable(variable).flags, "-x") != "" {
			return p, false
		}
		p.ExecContext.Env = environ.Set(p.ExecContext.Env, variable, value)
	}
	path, err := proc.LookPath(name, p.ExecContext.Env, p.ExecContext.Dir)
	_, hashedPath, isHashed := strings.Cut(s.findVariable("BASH_CMDS").value, "["+name+"]=")
	p.Path = path
	p.NeedsSearch = !isHashed && !strings.Contains(name, "/")
	return p, err == nil && (!isHashed || strings.HasPrefix(hashedPath, `"`+path+`"`))
}

// AddEnvironment returns p, a result of ResolveProgram, with the shell's exported variables.
func (s *Snapshot) AddEnvironment(p Program) Program {
	env := s.load().getEnv()
	for _, entry := range p.ExecContext.Env {
		name, value, _ := strings.Cut(entry, "=")
		env = environ.Set(env, name, value)
	}
	p.ExecContext.Env = env
	return p
}

// hasPerCommandSettings reports whether a trap, PS0 or an option affects every command.
func (s *Snapshot) hasPerCommandSettings() bool {
	options := []string{"allexport", "errexit", "keyword", "verbose", "xtrace"}
	return !s.Traps.hasOnlyExitTrap() || s.Value("PS0") != "" || slices.ContainsFunc(options, s.HasOption)
}

// CanRunWithoutBash reports whether any POSIX shell would start p exactly as this bash does.
// baseline is the snapshot of a new worker, and may be nil.
func (s *Snapshot) CanRunWithoutBash(p Program, baseline *Snapshot) bool {
	if baseline == nil || s.load().limits != baseline.load().limits || s.Descriptors != "" {
		return false
	}
	// sh drops or changes some entries of its environment, and adds PWD.
	env := p.ExecContext.Env
	isChangedBySh := func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !parser.ValidName(name) || slices.Contains([]string{"IFS", "OPTIND", "PPID", "SHELLOPTS"}, name)
	}
	if slices.ContainsFunc(env, isChangedBySh) || environ.Get(env, "PWD") != p.ExecContext.Dir {
		return false
	}
	// A command that would fail runs in bash, which prints the expected error message.
	return isDirectlyExecutable(p.resolvePath(p.Path)) && !slices.ContainsFunc(p.Redirects, func(r syntax.Redirect) bool {
		return r.Operator != ">&" && !canRedirect(r.Operator, p.resolvePath(r.Target), s.HasOption("noclobber"))
	})
}

func (p Program) resolvePath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return p.ExecContext.Dir + "/" + name
}

// isDirectlyExecutable reports whether path is a binary, or a script whose #! line names an
// executable. The calling shell interprets any other file itself.
func isDirectlyExecutable(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer proc.CloseFiles(file)
	header, _ := io.ReadAll(io.LimitReader(file, 256)) // the result is false for an unreadable file
	line, isScript := strings.CutPrefix(string(header), "#!")
	if !isScript {
		return strings.Contains(line, "\x00")
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
	return len(words) > 0 && unix.Access(words[0], unix.X_OK) == nil
}

// canRedirect reports whether redirecting with operator to path is certain to succeed.
func canRedirect(operator, path string, noclobber bool) bool {
	if strings.HasPrefix(path, "/dev/") { // bash emulates some of these paths
		return path == os.DevNull
	}
	info, err := os.Lstat(path)
	switch {
	case operator == "<":
		return unix.Access(path, unix.R_OK) == nil
	case os.IsNotExist(err):
		directory, _ := filepath.Split(path)
		return unix.Access(directory, unix.W_OK) == nil
	}
	isProtected := operator == ">" && noclobber
	return err == nil && info.Mode().IsRegular() && !isProtected && unix.Access(path, unix.W_OK) == nil
}
