package syntax

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var (
	ansiEscaper          = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\x01", `\001`, "\x7f", `\177`, "\x00", "")
	doubleQuoteUnescaper = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")
)

// Quote returns text as one bash word on one line. NUL bytes are dropped.
func Quote(text string) string { return "$'" + ansiEscaper.Replace(text) + "'" }

// QuoteAll returns words separated by spaces, each quoted only if it needs to be.
func QuoteAll(words []string) string {
	const safeCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:,+-"
	var quotedWords []string
	for _, word := range words {
		switch {
		case word != "" && strings.Trim(word, safeCharacters) == "":
		case strings.ContainsAny(word, "'\n\x00\x01\x7f"):
			word = Quote(word)
		default:
			word = "'" + word + "'"
		}
		quotedWords = append(quotedWords, word)
	}
	return strings.Join(quotedWords, " ")
}

// Unquote decodes a value that `declare -p` has printed as "..." or $'...'.
func Unquote(value string) string {
	if quotedText, ok := strings.CutPrefix(value, "$'"); ok {
		return unquoteParts([]syntax.WordPart{&syntax.SglQuoted{Dollar: true, Value: strings.TrimSuffix(quotedText, "'")}}, false)
	}
	return doubleQuoteUnescaper.Replace(strings.TrimSuffix(strings.TrimPrefix(value, `"`), `"`))
}

// UnquoteArray decodes the elements of an array value that `declare -p` has printed.
func UnquoteArray(value string) (elements []string) {
	if quotedText, ok := strings.CutPrefix(value, "'"); ok { // bash before 4.4 quotes the list again
		value = strings.ReplaceAll(strings.TrimSuffix(quotedText, "'"), `'\''`, "'")
	}
	walkNodes(parseFile("array="+value), func(element *syntax.ArrayElem) {
		elements = append(elements, unquoteWords(element.Value)...)
	})
	return elements
}

// expansionPlaceholder represents any expansion in the result of unquoteWords. It
// parses as an expansion itself, so it survives eval.
const expansionPlaceholder = "${_}"

// isDynamic reports whether a result of unquoteWords contains an expansion.
func isDynamic(word string) bool { return strings.Contains(word, "$") }

// unquoteWords returns the non-nil words after quote removal, with expansionPlaceholder
// for each expansion.
func unquoteWords(words ...*syntax.Word) (values []string) {
	for _, word := range words {
		if word != nil {
			values = append(values, unquoteParts(word.Parts, false))
		}
	}
	return values
}

func unquoteParts(parts []syntax.WordPart, inDoubleQuotes bool) string {
	var value strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if inDoubleQuotes {
				value.WriteString(doubleQuoteUnescaper.Replace(part.Value))
			} else {
				value.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
			}
		case *syntax.SglQuoted:
			text, _ := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}}) // expand.Literal returns no error for quoted text
			value.WriteString(text)
		case *syntax.DblQuoted:
			value.WriteString(unquoteParts(part.Parts, true))
		default:
			value.WriteString(expansionPlaceholder)
		}
	}
	return value.String()
}

// FindLastWord returns the last word of text, including its quotes.
func FindLastWord(text string) string {
	lastWord := text[strings.LastIndexAny(text, " \t\n")+1:]
	var end uint
	walkNodes(parseFile(text), func(word *syntax.Word) {
		if word.End().Offset() > end {
			lastWord = getSource(text, word)
			end = word.End().Offset()
		}
	})
	return lastWord
}
