package editor

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"cortex/repl/keys"
)

// inputState contains the keys that do not yet form a complete function call.
type inputState struct {
	queue      []keyPress
	macroCount int // expansions since the last key from the terminal
	argument   numericArgument

	callAwaitingCharacter *call // such as vi's f
	callAwaitingMotion    *call // such as vi's d
}

// A numericArgument is the repeat count that is being typed.
type numericArgument struct {
	value      int
	hasDigits  bool
	isNegative bool
}

// A keyPress is one character, control character, escape sequence or paste.
type keyPress struct {
	keys.Key
	isFromMacro bool
}

// A call is a readline function and its arguments. vi's . repeats it.
type call struct {
	function  string
	key       string // the last key of the bound sequence
	count     int
	hasCount  bool   // count is explicit
	character string // the argument of a function such as vi's f, or the text of a paste
	motion    *call  // the argument of a vi operator
}

const (
	maxMacroExpansions = 100 // per key, because a macro can be recursive
	maxCount           = 1_000_000
	esc                = "\x1b"
)

// HandleKey queues key and processes the queue up to the first Action. See PendingTimeout.
func (e *Editor) HandleKey(key keys.Key) Result {
	e.input.queue = appendKey(e.input.queue, key, false)
	return processQueue(e, false)
}

// ProcessPendingKeys processes the queue without waiting for a longer binding.
func (e *Editor) ProcessPendingKeys() Result { return processQueue(e, true) }

// appendKey appends key to queue. It splits text into runes, and a key with Alt into ESC and that key.
func appendKey(queue []keyPress, key keys.Key, isFromMacro bool) []keyPress {
	switch {
	case key.Name == keys.Text:
		for rest := key.Text; rest != ""; {
			_, size := utf8.DecodeRuneInString(rest)
			queue = append(queue, keyPress{keys.Key{Name: keys.Text, Text: rest[:size], Legacy: rest[:size]}, isFromMacro})
			rest = rest[size:]
		}
	case hasAltPrefix(key.Legacy):
		queue = appendEncodedKeys(queue, esc, isFromMacro)
		queue = appendEncodedKeys(queue, key.Legacy[1:], isFromMacro)
	case key.Name == keys.Paste || key.Legacy != "":
		queue = append(queue, keyPress{key, isFromMacro})
	}
	return queue
}

func appendEncodedKeys(queue []keyPress, encodedKeys string, isFromMacro bool) []keyPress {
	for _, key := range keys.DecodeKeys([]byte(encodedKeys)) {
		queue = appendKey(queue, key, isFromMacro)
	}
	return queue
}

// hasAltPrefix reports whether encodedKey is ESC followed by another key.
func hasAltPrefix(encodedKey string) bool {
	isSequence := len(encodedKey) > 2 && (encodedKey[1] == '[' || encodedKey[1] == 'O')
	return len(encodedKey) > 1 && strings.HasPrefix(encodedKey, esc) && !isSequence
}

// processQueue applies bindings until one requests an Action or needs more keys.
// If hasTimedOut is set, the first match is applied even if it is a prefix of a longer binding.
func processQueue(e *Editor, hasTimedOut bool) Result {
	e.result = Result{}
	for len(e.input.queue) > 0 && e.result.Action == None {
		match := matchBinding(e)
		if match.isPrefix && (!hasTimedOut || !match.binding.isBound()) {
			break
		}
		hasTimedOut = false
		lastPress := e.input.queue[match.length-1]
		e.input.queue = e.input.queue[match.length:]
		if !lastPress.isFromMacro {
			e.input.macroCount = 0
		}
		applyBinding(e, match.binding, lastPress)
	}
	if len(e.input.queue) == 0 {
		e.input.queue = nil
	}
	return e.result
}

// A bindingMatch is the longest bound prefix of the queue, or else the unbound presses to discard.
type bindingMatch struct {
	binding  binding
	length   int  // the number of key presses matched
	isPrefix bool // the entire queue is a prefix of a longer binding
}

func matchBinding(e *Editor) bindingMatch {
	queue := e.input.queue
	table := e.keymap.tables[e.mode]
	match := bindingMatch{binding: getFallbackBinding(queue[0].Key, e.mode), length: 1}
	if e.input.callAwaitingCharacter != nil {
		return match
	}
	sequence := ""
	for i, press := range queue {
		if press.Name == keys.Paste {
			return match
		}
		sequence += press.Legacy
		candidate := table.bindings[sequence]
		if e.PrefersDefaultHistoryKeys && candidate.text != "" {
			candidate = cmp.Or(findHistoryBinding(e.mode, sequence, queue[0].Name), candidate)
		}
		if candidate.isSupported() || !match.binding.isBound() {
			match = bindingMatch{binding: candidate, length: i + 1}
		}
		if !table.prefixes[sequence] {
			return match
		}
	}
	// keys.Reader has already applied its escape timeout to a single ESC.
	match.isPrefix = sequence != esc || !match.binding.isBound()
	return match
}

// findHistoryBinding returns the default binding of sequence if that is a history
// function, and otherwise the zero value. keyName is the name of the sequence's first key.
func findHistoryBinding(mode mode, sequence string, keyName keys.Name) binding {
	function := cmp.Or(functionsByKeyName[keyName], newDefaultKeymap(false).tables[mode].bindings[sequence].function)
	if strings.Contains(function, "history") || strings.HasPrefix(function, "vi-search") {
		return binding{function: function}
	}
	return binding{}
}

// getFallbackBinding returns the binding that applies to key if the keymap has none.
func getFallbackBinding(key keys.Key, mode mode) binding {
	switch {
	case key.Name == keys.Paste:
		return binding{function: "bracketed-paste-begin"}
	case key.Name == keys.Text && mode != viCommand:
		return binding{function: "self-insert"}
	}
	return binding{function: functionsByKeyName[key.Name]}
}

// lookUpFunction returns the function that the current mode binds to key alone, or "".
func lookUpFunction(e *Editor, key keys.Key) string {
	return e.keymap.tables[e.mode].bindings[key.Legacy].function
}

// applyBinding executes b, whose key sequence ends in press.
func applyBinding(e *Editor, b binding, press keyPress) {
	input := &e.input
	switch {
	case input.callAwaitingCharacter != nil:
		c := *input.callAwaitingCharacter
		input.callAwaitingCharacter = nil
		c.character = cmp.Or(press.Legacy, press.Text)
		if press.Name == keys.Text || c.function == "quoted-insert" {
			executeCall(e, c)
		}
		input.callAwaitingMotion = nil
	case b.isMacro && input.macroCount < maxMacroExpansions:
		input.macroCount++
		input.queue = append(appendEncodedKeys(nil, b.text, true), input.queue...)
	case b.isMacro:
		*input = inputState{}
	case b.text != "":
		e.result = Result{Action: RunCommand, Command: b.text}
		e.lastFunction = ""
		input.argument = numericArgument{}
	case acceptsSuggestion(e, b, press):
		e.InsertText(e.FindSuggestion())
	case b.function == "digit-argument" || b.function == "vi-arg-digit" || input.argument.acceptsKey(press.Legacy, e.mode):
		input.argument.appendKey(press.Legacy)
	default:
		startCall(e, b.function, press)
	}
}

// acceptsKey reports whether key is a digit that continues the argument.
func (a *numericArgument) acceptsKey(key string, mode mode) bool {
	return (a.hasDigits || a.isNegative && mode == emacs) && len(key) == 1 && key >= "0" && key <= "9"
}

func (a *numericArgument) appendKey(key string) {
	if key == "-" {
		a.isNegative = true
	} else if key >= "0" && key <= "9" {
		a.value = min(a.value*10+int(key[0]-'0'), maxCount)
		a.hasDigits = true
	}
}

// startCall consumes the numeric argument and executes function, or stores the call
// until its character or motion argument is typed.
func startCall(e *Editor, function string, press keyPress) {
	argument := e.input.argument
	e.input.argument = numericArgument{}
	c := call{function: function, key: press.Legacy, count: 1, hasCount: argument.hasDigits}
	if argument.hasDigits {
		c.count = argument.value
	}
	if argument.isNegative {
		c.function = cmp.Or(oppositeFunctions[function], function)
	}
	if press.Name == keys.Paste {
		c.character = press.Text
	}
	switch {
	case needsCharacter(c):
		e.input.callAwaitingCharacter = new(c)
	case e.input.callAwaitingMotion == nil && needsMotion(c):
		e.input.callAwaitingMotion = new(c)
	default:
		executeCall(e, c)
	}
}

// executeCall runs c, or the pending vi operator with c as its motion.
func executeCall(e *Editor, c call) {
	if operator := e.input.callAwaitingMotion; operator != nil {
		e.input.callAwaitingMotion = nil
		operator.count = min(operator.count*c.count, maxCount)
		operator.hasCount = operator.hasCount || c.hasCount
		operator.motion = new(c)
		c = *operator
	}
	closeUndoGroup(e)
	e.killRing.beginCall(e.mode == emacs && e.lastFunction != "")
	dispatchCall(e, c)
	e.lastFunction = c.function
	clampViCursor(e)
}

// closeUndoGroup makes the next edit a separate undo step, except during a vi
// change, whose group includes all text that is inserted until Esc.
func closeUndoGroup(e *Editor) {
	if e.mode != viInsert || !e.vi.isInChange {
		e.buffer.isUndoGroupOpen = false
	}
}
