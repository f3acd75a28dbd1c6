package syntax

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// Effects describes what running a text may do, including the functions and aliases
// that it reaches. A field is set even if its command is conditional or in a subshell.
type Effects struct {
	EvaluatesCode      bool // source, . or eval
	HasComputedCommand bool // the name of a command is an expansion
	StartsJob          bool // & or coproc
	CallsSlashCommand  bool // such as /wait
	HasRedirection     bool
	ReplacesShell      bool // exec with a command
	ExitsShell         bool // exit or logout
	SetsTrap           bool
	SetsDebugTrap      bool
	MaySetOption       bool // set or shopt, or fc or compgen, which run unknown code
	ChangesBindings    bool // bind, or selecting an editing mode
	ReadsPipeStatus    bool
	ReadsCallerSource  bool // see isCallerSource
	ReadsHistoryNumber bool // HISTCMD
	ReferencesJobs     bool // RewriteFunction may change the code
	PipesJobs          bool // jobs is at the head of a pipeline
	ReadsLineNumber    bool // $LINENO, outside a function or trap
	HasJobPidAlias     bool // $! in an alias, which is not rewritten
	HasShellPidAlias   bool // $$ in an alias, likewise
	MissesJobPid       bool // see HasUnparsableJobPid
	History            HistoryEffects
	// Functions are the names of the reachable functions, in order of first call.
	Functions []string
}

// HistoryEffects describes what a text may do to bash's history list and file.
type HistoryEffects struct {
	Accesses bool // history, fc, the history option, or exec, which saves the list
	Edits    bool // history -c, -d, -r or -s
	Clears   bool // history -c
	Deletes  bool // history -d
	ReadsNew bool // history -n
	Reloads  bool // history -c, followed by history -r of $HISTFILE
	Disables bool // set +o history
	Discards bool // removes entries, or sets a variable so that none are saved
}

// Definitions looks up a shell's functions and aliases. Both methods return "" for
// an undefined name.
type Definitions interface {
	// LookupFunction returns the complete function definition.
	LookupFunction(name string) string
	// LookupAlias returns the unquoted replacement text.
	LookupAlias(name string) string
}

// AnalyzeEffects returns the effects of text. definitions may be nil.
func AnalyzeEffects(text string, definitions Definitions) Effects {
	a := &analyzer{definitions: definitions, visitedCode: map[string]bool{}}
	a.visitCode(text)
	if strings.Contains(text, "LINENO") { // avoids parsing most lines again
		walkCallsOutsideFunctions(parseFile(text), func(call *syntax.CallExpr) {
			a.effects.ReadsLineNumber = a.effects.ReadsLineNumber || containsNode(call, isLineNumber)
		})
	}
	callsSlashCommand := a.effects.CallsSlashCommand
	for i := 0; a.effects.HasComputedCommand && i < len(a.indirectCommands); i++ {
		a.visitCommand(a.indirectCommands[i])
	}
	a.effects.CallsSlashCommand = callsSlashCommand // an argument such as /tmp is more likely a path
	return a.effects
}

func isLineNumber(param *syntax.ParamExp) bool { return getParameterName(param) == "LINENO" }

// getParameterName returns the name of the parameter that param expands.
func getParameterName(param *syntax.ParamExp) string {
	if param.Param == nil {
		return ""
	}
	return param.Param.Value
}

// An analyzer accumulates the Effects of the code that it visits.
type analyzer struct {
	definitions   Definitions
	effects       Effects
	visitedCode   map[string]bool // by source text
	functionDepth int             // of the definitions being visited
	activeAliases []string        // being expanded, so not expanded again
	// indirectCommands are the arguments and assigned values. They count as commands
	// only under Effects.HasComputedCommand, as in `retry() { "$@"; }`.
	indirectCommands [][]string
}

func (a *analyzer) visitCode(text string) {
	if a.visitedCode[text] {
		return
	}
	a.visitedCode[text] = true
	file, err := parseLines(text)
	if err != nil {
		a.visitUnparsableCode(text)
	}
	walkNodes(file, a.visitNode)
}

// visitUnparsableCode assumes that any word of text may be a command, since bash accepts
// some code that the parser rejects.
func (a *analyzer) visitUnparsableCode(text string) {
	a.effects.HasComputedCommand = true
	a.effects.StartsJob = true
	a.effects.MissesJobPid = a.effects.MissesJobPid || HasUnparsableJobPid(text)
	a.effects.HasRedirection = strings.ContainsAny(text, "<>") || a.effects.HasRedirection
	for command := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n;&|()`", r) }) {
		a.addIndirectCommands(strings.Fields(command))
	}
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsUpper(r) }) {
		a.visitVariable(name)
	}
}

func (a *analyzer) visitNode(node syntax.Node) {
	effects := &a.effects
	switch node := node.(type) {
	case *syntax.Stmt:
		effects.StartsJob = effects.StartsJob || node.Background
	case *syntax.Redirect:
		effects.HasRedirection = true
	case *syntax.CoprocClause:
		effects.StartsJob = true
	case *syntax.Lit:
		a.visitVariable(node.Value)
	case *syntax.ParamExp:
		effects.ReferencesJobs = effects.ReferencesJobs || isLastJobPid(node)
		effects.ReadsCallerSource = effects.ReadsCallerSource || isCallerSource(node)
		if len(a.activeAliases) > 0 && a.functionDepth == 0 {
			effects.HasJobPidAlias = effects.HasJobPidAlias || isLastJobPid(node)
			effects.HasShellPidAlias = effects.HasShellPidAlias || getParameterName(node) == "$"
		}
	case *syntax.BinaryCmd:
		if isJobsPipeline(node) {
			effects.PipesJobs = true
			effects.ReferencesJobs = true
		}
	case *syntax.CallExpr:
		words := unquoteWords(node.Args...)
		a.visitCommand(words)
		a.addIndirectCommands(words)
	case *syntax.WordIter:
		a.addIndirectCommands(unquoteWords(node.Items...))
	case *syntax.ArrayElem:
		a.addIndirectCommands(unquoteWords(node.Value))
	case *syntax.Assign:
		assignment := strings.Join(unquoteWords(node.Value), "")
		a.addIndirectCommands(strings.Fields(assignment))
		if node.Name != nil && !node.Naked {
			assignment = node.Name.Value + "=" + assignment
		}
		effects.History.Discards = effects.History.Discards || preventsHistorySave(assignment)
	}
}

func (a *analyzer) visitVariable(name string) {
	a.effects.ReadsPipeStatus = a.effects.ReadsPipeStatus || name == "PIPESTATUS"
	a.effects.ReadsHistoryNumber = a.effects.ReadsHistoryNumber || name == "HISTCMD"
}

// addIndirectCommands records each suffix of words.
func (a *analyzer) addIndirectCommands(words []string) {
	for i := range words {
		a.indirectCommands = append(a.indirectCommands, words[i:])
	}
}

// visitCommand visits the simple command words, and any definition of its name.
func (a *analyzer) visitCommand(words []string) {
	if len(words) == 0 {
		return
	}
	name := words[0]
	args := words[1:]
	a.effects.HasComputedCommand = a.effects.HasComputedCommand || isDynamic(name)
	if a.definitions != nil {
		a.visitDefinitions(name, args)
	}
	a.effects.addBuiltin(name, args)
	a.effects.History.addBuiltin(name, args)
	switch name {
	case "builtin", "command", "time":
		if len(args) > 0 && (args[0] == "-p" || args[0] == "--") {
			args = args[1:]
		}
		a.visitCommand(args)
	case "eval", "trap":
		if len(args) > 0 && args[0] == "--" {
			args = args[1:]
		}
		if name == "trap" { // the other arguments are signals
			args = args[:min(len(args), 1)]
		}
		a.visitCode(strings.Join(args, " "))
	}
}

func (a *analyzer) visitDefinitions(name string, args []string) {
	if definition := a.definitions.LookupFunction(name); definition != "" && !slices.Contains(a.effects.Functions, name) {
		a.effects.Functions = append(a.effects.Functions, name)
		a.functionDepth++
		a.visitCode(definition)
		a.functionDepth--
	}
	if alias := a.definitions.LookupAlias(name); alias != "" && !slices.Contains(a.activeAliases, name) {
		a.activeAliases = append(a.activeAliases, name)
		a.visitCode(alias)
		a.visitCommand(append(strings.Fields(alias), args...))
		a.activeAliases = a.activeAliases[:len(a.activeAliases)-1]
	}
}

// addBuiltin adds the effects of the command name with args.
func (e *Effects) addBuiltin(name string, args []string) {
	switch name {
	case "source", ".", "eval":
		e.EvaluatesCode = true
		e.ReferencesJobs = true
	case "exec":
		e.ReplacesShell = e.ReplacesShell || len(args) > 0
	case "exit", "logout":
		e.ExitsShell = true
	case "trap":
		isDebug := func(arg string) bool { return strings.EqualFold(arg, "DEBUG") || arg == expansionPlaceholder }
		e.SetsTrap = true
		e.SetsDebugTrap = e.SetsDebugTrap || slices.ContainsFunc(args, isDebug)
	case "bind":
		e.ChangesBindings = true
	case "set", "shopt":
		// Code lists the options in order to evaluate that listing, which selects an editing mode.
		listsOptions := len(args) == 1 && slices.Contains([]string{"+o", "-po", "-op"}, args[0])
		e.MaySetOption = true
		e.ChangesBindings = e.ChangesBindings || listsOptions || maySetOption(args, "vi") || maySetOption(args, "emacs")
	case "fc", "compgen":
		e.MaySetOption = true
	case "builtin", "command":
		e.ReferencesJobs = e.ReferencesJobs || len(args) > 0 && isJobBuiltin(args[0])
	default:
		e.ReferencesJobs = e.ReferencesJobs || strings.HasPrefix(name, "%")
		e.CallsSlashCommand = e.CallsSlashCommand || strings.LastIndexByte(name, '/') == 0
	}
}

// addBuiltin adds the effects of the command name with args.
func (h *HistoryEffects) addBuiltin(name string, args []string) {
	switch name {
	case "history":
		h.addHistoryCommand(args)
	case "fc":
		h.Accesses = true
	case "exec":
		h.Accesses = h.Accesses || len(args) > 0
	case "set", "shopt":
		h.Accesses = h.Accesses || maySetOption(args, "history")
		h.Disables = h.Disables || slices.Contains(args, "+o") && slices.Contains(args, "history")
	case "unset":
		h.Discards = h.Discards || slices.Contains(args, "HISTFILE")
	default: // an assignment in unparsable code
		h.Discards = h.Discards || preventsHistorySave(name)
	}
}

func (h *HistoryEffects) addHistoryCommand(args []string) {
	options := ""
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		options += args[0]
		args = args[1:]
	}
	hasDynamicOptions := isDynamic(options) || options == "" && slices.ContainsFunc(args, isDynamic)
	h.Accesses = true
	h.Edits = h.Edits || strings.ContainsAny(options, "cdrs") || hasDynamicOptions
	h.Clears = h.Clears || strings.Contains(options, "c")
	h.Deletes = h.Deletes || strings.Contains(options, "d")
	h.ReadsNew = h.ReadsNew || strings.Contains(options, "n")
	h.Reloads = h.Reloads || h.Clears && strings.Contains(options, "r") && len(args) == 0
	h.Discards = h.Discards || h.Clears || h.Deletes
}

// maySetOption reports whether the args of set or shopt may name the -o option.
func maySetOption(args []string, option string) bool {
	hasFlag := slices.ContainsFunc(args, func(arg string) bool {
		return strings.IndexAny(arg, "-+") == 0 && strings.Contains(arg, "o")
	})
	return slices.Contains(args, option) || hasFlag && slices.ContainsFunc(args, isDynamic) || len(args) > 0 && isDynamic(args[0])
}

// preventsHistorySave reports whether bash saves no history after assignment, given as NAME=value.
func preventsHistorySave(assignment string) bool {
	return slices.Contains([]string{"HISTFILE=", "HISTFILE=/dev/null", "HISTSIZE=0", "HISTFILESIZE=0"}, assignment)
}
