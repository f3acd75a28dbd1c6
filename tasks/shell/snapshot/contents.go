package snapshot

import (
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"cortex/tasks/shell/syntax"
	"cortex/tasks/shell/worker"
)

// Contents are the part of a Snapshot that its checkpoint serializes on request. They are safe
// for concurrent use.
type Contents struct {
	checkpoint *worker.Checkpoint
	load       func() *dump // blocks on its first call
	isRetained atomic.Bool
	isLost     bool // checkpoint terminated before load; valid after that
	// bindingsListing, unless it is nil, is queried at the start of load.
	bindingsListing *BindingsListing
	// These hold what has been read without the checkpoint, by name: a Variable, a definition, and a bool.
	knownVariables, knownFunctions, knownBuiltins sync.Map
	// latestDump is shared with the worker's earlier and later snapshots. It replaces the dump
	// of a checkpoint that has terminated.
	latestDump *atomic.Pointer[dump]
}

// A dump is the parsed output of a checkpoint.
type dump struct {
	variables   []Variable
	functions   *Functions
	limits      limits
	builtins    string // the output of `enable -a`
	completions string
	getEnv      func() []string
}

// forkCheckpoint returns the contents of source, which has variables among summaryVariables.
// It returns nil if the query fails.
func forkCheckpoint(source Source, variables []Variable, descriptors string) *Contents {
	fields := source.Query(worker.FormatForkQuery(descriptors))
	if len(fields) != 1 {
		return nil
	}
	c := &Contents{checkpoint: worker.NewCheckpoint(fields[0]), latestDump: &atomic.Pointer[dump]{}}
	if source.Previous != nil {
		c.latestDump = source.Previous.latestDump
	}
	for _, name := range summaryVariables {
		c.knownVariables.Store(name, findByName(variables, name))
	}
	c.load = sync.OnceValue(func() *dump {
		var result *dump
		c.checkpoint.Consume(func(query func(string) []string) {
			if c.bindingsListing != nil {
				c.bindingsListing.bindings = queryBindings(query)
				c.bindingsListing.pendingQuery.Done()
			}
			result = readDump(query)
		})
		if result != nil {
			c.latestDump.Store(result)
			return result
		}
		c.isLost = true
		c.latestDump.CompareAndSwap(nil, &dump{variables: variables, functions: splitFunctions(""), getEnv: os.Environ})
		return c.latestDump.Load()
	})
	return c
}

// readDump returns nil if query fails.
func readDump(query QueryFunc) *dump {
	fields := query("__cx_send_contents")
	if len(fields) != 6 {
		return nil
	}
	d := &dump{
		variables:   SplitVariables(fields[0]),
		functions:   splitFunctions(fields[1]),
		limits:      limits{soft: fields[2], hard: fields[3]},
		builtins:    fields[4],
		completions: fields[5],
	}
	if commands := d.functions.formatSourcesQuery(); commands != "" {
		d.functions.setSources(query(commands))
	}
	d.getEnv = sync.OnceValue(func() []string {
		return slices.Concat(FormatExportedVariables(d.variables), d.functions.formatExportedFunctions(), FilterNonVariables(os.Environ()))
	})
	return d
}

// Load waits until the checkpoint has serialized the contents. It returns false if the checkpoint
// terminates first, in which case the contents are those of another snapshot.
func (c *Contents) Load() (ok bool) {
	c.load()
	return !c.isLost
}

// Retain keeps the snapshot valid after it is superseded: it starts Load and disables Discard.
// s may be nil.
func (s *Snapshot) Retain() {
	if s != nil && !s.isRetained.Swap(true) {
		go s.Load()
	}
}

// Discard kills the checkpoint of a superseded snapshot, unless Retain was called. s may be nil.
func (s *Snapshot) Discard() {
	switch {
	case s == nil || s.isRetained.Load():
	case s.bindingsListing != nil: // later snapshots inherit it
		go func() {
			s.bindingsListing.Wait()
			s.checkpoint.Close()
		}()
	default:
		s.checkpoint.Close()
	}
}

// Functions returns all of the shell's functions.
func (c *Contents) Functions() *Functions { return c.load().functions }

// Value returns the value of the scalar variable name, or "" if it is unset.
func (c *Contents) Value(name string) string { return syntax.Unquote(c.findVariable(name).value) }

// IsSet reports whether the variable name has a value, even an empty one.
func (c *Contents) IsSet(name string) bool { return c.findVariable(name).value != "" }

// findVariable returns the zero Variable if name is not declared.
func (c *Contents) findVariable(name string) Variable {
	if v, isKnown := c.knownVariables.Load(name); isKnown {
		return v.(Variable)
	}
	return findByName(c.load().variables, name)
}

func findByName(variables []Variable, name string) Variable {
	for _, v := range variables {
		if v.name == name {
			return v
		}
	}
	return Variable{}
}

// isBuiltin reports whether name is a builtin, even a disabled one.
func (c *Contents) isBuiltin(name string) bool {
	if isBuiltin, isKnown := c.knownBuiltins.Load(name); isKnown {
		return isBuiltin.(bool)
	}
	return strings.Contains(c.load().builtins, " "+name+"\n")
}

// findFunction returns the definition of the function name, or "" if there is none.
func (c *Contents) findFunction(name string) string {
	if definition, isKnown := c.knownFunctions.Load(name); isKnown {
		return definition.(string)
	}
	return c.Functions().byName[name]
}
