package syntax

import (
	"regexp"
	"strings"
)

// missingDelimiterPattern matches bash's warning about a here-document that ends at EOF.
var missingDelimiterPattern = regexp.MustCompile("delimited by end-of-file \\(wanted `(.*)'\\)\n")

// TerminateAtEOF returns bash's diagnostics for the incomplete text, followed by EOF. If bash
// would run it, ok is true and completeText is an equivalent without an open here-document or
// a trailing backslash. Incomplete text must not reach eval: that corrupts the parser of bash 5.2.
func (b Bash) TerminateAtEOF(text string) (completeText, diagnostics string, ok bool) {
	diagnostics = b.checkSyntax(text)
	var delimiters strings.Builder
	for _, match := range missingDelimiterPattern.FindAllStringSubmatch(diagnostics, -1) {
		delimiters.WriteString("\n" + match[1])
	}
	if path, err := b(); err == nil {
		diagnostics = strings.ReplaceAll(diagnostics, path+": ", "bash: ")
	}
	for _, separator := range []string{"", "\n"} { // a trailing backslash consumes a newline
		completeText = text + separator + delimiters.String()
		if !b.IsIncomplete(completeText + "\n") {
			return completeText, diagnostics, true
		}
	}
	return "", diagnostics, false
}
