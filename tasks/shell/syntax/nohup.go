package syntax

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A wrapper describes the arguments of a program that runs another command.
type wrapper struct {
	optionsWithValue string // the option letters that consume the next word
	operandCount     int    // the number of operands before the command
}

var wrappers = map[string]wrapper{
	"command": {},
	"setsid":  {},
	"exec":    {optionsWithValue: "a"},
	"env":     {optionsWithValue: "uC"},
	"nice":    {optionsWithValue: "n"},
	"ionice":  {optionsWithValue: "cn"},
	"stdbuf":  {optionsWithValue: "ioe"},
	"sudo":    {optionsWithValue: "ugCDhpRrTt"},
	"doas":    {optionsWithValue: "u"},
	"time":    {optionsWithValue: "fo"},
	"taskset": {operandCount: 1},
	"chrt":    {operandCount: 1},
	"timeout": {optionsWithValue: "sk", operandCount: 1},
}

// UsesNohup reports whether nohup is the command of any statement in text.
func UsesNohup(text string) bool {
	return containsNode(parseFile(text), func(call *syntax.CallExpr) bool { return findCommandName(unquoteWords(call.Args...)) == "nohup" })
}

// findCommandName returns the base name of the program that words run, skipping wrappers.
func findCommandName(words []string) string {
	for len(words) > 0 {
		name := path.Base(words[0])
		w, isWrapper := wrappers[name]
		if !isWrapper {
			return name
		}
		words = words[1:]
		for len(words) > 0 && (strings.HasPrefix(words[0], "-") || strings.Contains(words[0], "=")) {
			option := words[0]
			wordCount := 1
			if name == "command" && strings.EqualFold(option, "-v") {
				return name
			}
			if len(option) == 2 && strings.Contains(w.optionsWithValue, option[1:]) {
				wordCount = 2
			}
			words = words[min(wordCount, len(words)):]
		}
		words = words[min(w.operandCount, len(words)):]
	}
	return ""
}
