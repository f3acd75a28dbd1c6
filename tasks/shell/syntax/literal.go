package syntax

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A LiteralCommand is a simple command without expansions.
type LiteralCommand struct {
	Assignments []string // as NAME=value
	Words       []string // without their quotes
	Redirects   []Redirect
}

// A Redirect connects a standard descriptor to a file or to another standard descriptor.
type Redirect struct {
	Descriptor string // empty for the operator's default
	Operator   string // <, >, >> or >&
	Target     string
}

// ParseLiteralCommand parses text. ok is false unless it is exactly one LiteralCommand.
func ParseLiteralCommand(text string) (command LiteralCommand, ok bool) {
	stmt := parseSingleStatement(text)
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	ok = isCall && len(call.Args) > 0 && !stmt.Negated && !stmt.Background && !stmt.Coprocess
	if !ok {
		return command, false
	}
	readWord := func(word *syntax.Word) string {
		value, isLiteral := unquoteLiteral(text, word)
		ok = ok && isLiteral
		return value
	}
	for _, assign := range call.Assigns {
		if assign.Append || assign.Index != nil || assign.Value == nil {
			return command, false
		}
		command.Assignments = append(command.Assignments, assign.Name.Value+"="+readWord(assign.Value))
	}
	for _, word := range call.Args {
		command.Words = append(command.Words, readWord(word))
	}
	for _, source := range stmt.Redirs {
		redirect := Redirect{Descriptor: getDescriptor(source), Operator: source.Op.String(), Target: readWord(source.Word)}
		ok = ok && redirect.isStandard()
		command.Redirects = append(command.Redirects, redirect)
	}
	return command, ok
}

// getDescriptor returns the text before the operator of redirect, such as "2", "{name}" or "".
func getDescriptor(redirect *syntax.Redirect) string {
	if redirect.N == nil {
		return ""
	}
	return redirect.N.Value
}

func (r Redirect) isStandard() bool {
	isDuplication := r.Operator == ">&" && (r.Target == "1" || r.Target == "2")
	isKnown := isDuplication || slices.Contains([]string{"<", ">", ">>"}, r.Operator)
	return isKnown && slices.Contains([]string{"", "0", "1", "2"}, r.Descriptor)
}

// unquoteLiteral returns word without its quotes. isLiteral is false if bash might expand it.
func unquoteLiteral(text string, word *syntax.Word) (value string, isLiteral bool) {
	for _, part := range word.Parts {
		source := getSource(text, part)
		specialCharacters := "$`\\*?[{~#\r"
		switch source[0] {
		case '\'':
			source = source[1 : len(source)-1]
			specialCharacters = "\r"
		case '"':
			source = source[1 : len(source)-1]
			specialCharacters = "$`\\\r"
		default:
			if !hasType[*syntax.Lit](part) {
				return "", false
			}
		}
		if strings.ContainsAny(source, specialCharacters) {
			return "", false
		}
		value += source
	}
	return value, true
}

// IsPlainExec reports whether text is one exec command without redirections or substitutions,
// which therefore cannot read the terminal before bash is replaced.
func IsPlainExec(text string) bool {
	call, isCall := parseSingleStatement(text).Cmd.(*syntax.CallExpr)
	return isCall && len(call.Args) > 1 && call.Args[0].Lit() == "exec" && !strings.ContainsAny(text, "(`<>")
}

// FindExecDescriptor returns a descriptor from minFd to maxFd that an exec without a command
// redirects in text.
func FindExecDescriptor(text string, minFd, maxFd int) (fd int, found bool) {
	if !strings.Contains(text, "exec") { // avoids parsing most lines
		return 0, false
	}
	walkNodes(parseFile(text), func(stmt *syntax.Stmt) {
		if getLiteralWord(stmt.Cmd, 0) != "exec" || len(stmt.Cmd.(*syntax.CallExpr).Args) > 1 {
			return
		}
		for _, redirect := range stmt.Redirs {
			if number, _ := strconv.Atoi(getDescriptor(redirect)); number >= minFd && number <= maxFd { // 0 for {name}
				fd = number
			}
		}
	})
	return fd, fd != 0
}

// ListRedirectedDescriptors returns the descriptor number of each redirection in text, or 0 where it has none.
func ListRedirectedDescriptors(text string) (numbers []int) {
	walkNodes(parseFile(text), func(redirect *syntax.Redirect) {
		number, _ := strconv.Atoi(getDescriptor(redirect))
		numbers = append(numbers, number)
	})
	return numbers
}
