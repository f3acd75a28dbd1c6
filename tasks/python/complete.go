package python

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// These fragments accept any non-ASCII character in a name, because \pL takes a millisecond to compile.
const (
	nameCharacters  = `\w\x{80}-\x{10FFFF}`
	dottedName      = `([` + nameCharacters + `.]*)`
	precedingNames  = `(?:[` + nameCharacters + `. ]+,\s*)*`
	statementPrefix = `(?:^|[\n;:])\s*`
)

// Complete returns the candidates that can replace prefix, a suffix of textBeforeCursor: variables,
// attributes, modules or, in a string literal, file names. It starts the interpreter if necessary,
// and waits for it until ctx is done.
func (p *Python) Complete(ctx context.Context, textBeforeCursor string) (prefix string, candidates []string) {
	prefix, completionQuery := newCompletionQuery(textBeforeCursor)
	if completionQuery.Kind == "" {
		return "", nil
	}
	env, err := newEnvironment(p.ResolveExecContext(ctx.Done()))
	if err != nil || ctx.Err() != nil {
		return prefix, nil
	}
	in, err := p.ensureInterpreter(env, func(err error) { p.Table.Events.Noticef("%v", err) })
	if err != nil {
		return prefix, nil // the next line reports the error
	}
	if !in.environment.Load().hasSameDirectory(env) {
		completionQuery.Dir = encodeHex(env.Dir)
	}
	in.resume()
	_ = in.control.sendQuery(ctx, completionQuery, &candidates) // an exception means that there are no candidates
	slices.Sort(candidates)
	return prefix, slices.Compact(candidates)
}

// newCompletionQuery returns the suffix of text to complete and its query, or the zero query if there is none.
func newCompletionQuery(text string) (prefix string, completionQuery query) {
	state := scanSource(text)
	if state.endsInComment {
		return "", query{}
	}
	if state.stringStart > 0 {
		path := text[state.stringStart:]
		return path[strings.LastIndexByte(path, '/')+1:], query{Kind: "paths", Text: path}
	}
	importPattern := regexp.MustCompile(statementPrefix + `(?:from\s+|import\s+` + precedingNames + `)` + dottedName + `$`)
	fromImportPattern := regexp.MustCompile(statementPrefix + `from\s+` + dottedName + `\s+import[\s(]+` +
		precedingNames + `([` + nameCharacters + `]*)$`)
	if match := fromImportPattern.FindStringSubmatch(text); match != nil {
		return match[2], query{Kind: "members", Text: match[1] + "." + match[2]}
	}
	if match := importPattern.FindStringSubmatch(text); match != nil {
		return match[1], query{Kind: "modules", Text: match[1]}
	}
	prefix = text[len(strings.TrimRightFunc(text, func(r rune) bool { return r == '.' || isWordRune(r) })):]
	if prefix == "" || prefix[0] == '.' { // the attributes of an expression would require evaluating it
		return "", query{}
	}
	return prefix, query{Kind: "names", Text: prefix}
}
