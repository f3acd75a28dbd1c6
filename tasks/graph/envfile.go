package graph

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-envparse"
)

const maxVariableCount = 10_000 // the limit for one .env file

// The patterns of a .env file. A comment starts at a # that follows whitespace or a closing quote.
const (
	namePattern       = `[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.]*)[ \t]*`
	quotedPattern     = `[ \t]*("(?:[^"\\]|\\.)*"|'[^']*')[ \t]*(?:#.*)?` // a quoted value may span lines
	unquotedPattern   = `(?:[ \t]*([^"'\s].*?))??(?:[ \t]+#.*|[ \t]*)`
	assignmentPattern = namePattern + `=(?:` + quotedPattern + `|` + unquotedPattern + `)`
)

// readEnvFile returns the NAME=value entries of the .env file at path. It expands nothing, and
// its errors contain no part of a value.
func (p *plan) readEnvFile(path string) (env []string, err error) {
	entries, err := p.readEntries(path, assignmentPattern, `NAME=value, NAME="value" with its closing quote, or a comment that starts with #`)
	if err != nil {
		return nil, err
	}
	if len(entries) > maxVariableCount {
		return nil, fmt.Errorf("%s has over 10,000 variables, which is the limit", path)
	}
	for _, entry := range entries {
		value, err := unquoteValue(entry.value)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, entry.lineNumber, err)
		}
		env = append(env, entry.name+"="+value)
	}
	return env, nil
}

// unquoteValue removes the quotes of text, if it has any. Only a double-quoted value is passed to
// envparse, which would truncate a#b, strip the quotes of {"a":1} and reject a literal newline.
func unquoteValue(text string) (string, error) {
	if strings.HasPrefix(text, "'") {
		return strings.Trim(text, "'"), nil
	}
	if !strings.HasPrefix(text, `"`) {
		return text, nil
	}
	variables, err := envparse.Parse(strings.NewReader("value=" + strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(text)))
	if err != nil || strings.ContainsRune(variables["value"], 0) { // err may quote the value
		return "", errors.New("the double-quoted value has an invalid escape sequence or a control character, or exceeds 64 KiB; " +
			"use single quotes for literal text")
	}
	return variables["value"], nil
}
