// Package tomlfile reads user-edited TOML files. Its errors include the file name, the
// line number and a suggested correction.
package tomlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	maxFileSize = 1 << 20
	maxKeyCount = 10_000          // decoding time is quadratic in the number of keys
	maxKeyDepth = 3               // as in steps.build.run; a deeper key has the line number of its ancestor
	readTimeout = 2 * time.Second // for a FIFO
)

// A Value is a key of a file and its decoded data.
type Value struct {
	Path []string // the components of the key; empty for the root table
	Data any
	file *file
}

type file struct {
	path        string
	lineNumbers map[string]int // by encodePath(Value.Path)
}

// ReadText returns the UTF-8 text of the file at path, without a byte order mark and with LF for CRLF.
func ReadText(path string) ([]byte, error) {
	input, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO may have no writer
	if err != nil {
		return nil, err
	}
	defer func() { _ = input.Close() }()
	_ = input.SetReadDeadline(time.Now().Add(readTimeout)) // fails for a regular file, which cannot block
	text, err := io.ReadAll(io.LimitReader(input, maxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxFileSize:
		return nil, fmt.Errorf("%s is larger than 1 MiB, which is the limit", path)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	}
	return bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n")), nil
}

// ReadFile returns the root table of the file at path, which it reads with ReadText.
func ReadFile(path string) (Value, error) {
	text, err := ReadText(path)
	if err != nil {
		return Value{}, err
	}
	lineNumbers := indexKeyLines(text)
	if len(lineNumbers) > maxKeyCount {
		return Value{}, fmt.Errorf("%s has over 10,000 keys, which is the limit", path)
	}
	table := map[string]any{}
	if err := toml.Unmarshal(text, &table); err != nil {
		return Value{}, wrapSyntaxError(path, text, err)
	}
	return Value{Data: table, file: &file{path, lineNumbers}}, nil
}

// syntaxHints maps a pattern for an invalid line to its correction. The first match applies.
var syntaxHints = []struct{ pattern, correction string }{
	{`=\s*-?\d+,\d+\s*(#|$)`, "write the number with a decimal point, as in 1.5"},
	{`\x{a0}`, "replace the non-breaking space with an ASCII space"},
	{`[“”‘’]`, `use straight quotes (")`},
	{`=\s*(?i:true|false|yes|no|on|off)\s*(#|$)`, "write true or false, in lower case"},
	{`=\s*".*\\`, "use single quotes around a string that contains backslashes"},
	{`=\s*[\pL~/]`, `put the text in quotes, as in key = "text"`},
	{`^\s*[\w-]+\s*:`, "write key = value"},
}

// wrapSyntaxError adds path, the invalid line of text and a correction to err.
func wrapSyntaxError(path string, text []byte, err error) error {
	decodeError, isDecodeError := errors.AsType[*toml.DecodeError](err)
	if !isDecodeError {
		return fmt.Errorf("%s: %w", path, err)
	}
	lineNumber, _ := decodeError.Position()
	lines := strings.Split(string(text), "\n")
	line := strings.Trim(lines[min(lineNumber, len(lines))-1], " \t")
	// go-toml's "U+" suffix is the code of a byte, not of the character.
	cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "toml: "), " U+")
	message := fmt.Sprintf("%s:%d: %.80s: %s", path, lineNumber, line, strings.TrimSuffix(cause, ":"))
	isDuplicateKey := strings.Contains(err.Error(), "already")
	for _, hint := range syntaxHints {
		if !isDuplicateKey && regexp.MustCompile(hint.pattern).MatchString(line) {
			return errors.New(message + "; " + hint.correction)
		}
	}
	return errors.New(message)
}

// indexKeyLines returns the number of the first line with each key and each of its prefixes,
// by encodePath. It stops at a syntax error.
func indexKeyLines(text []byte) map[string]int {
	lineNumbers := map[string]int{}
	lineNumber := 1
	var previousOffset uint32
	var tablePath []string
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		var path []string
		isKeyValue := parser.Expression().Kind == unstable.KeyValue
		if isKeyValue {
			path = slices.Clone(tablePath)
		}
		for key := parser.Expression().Key(); len(path) < maxKeyDepth && key.Next(); {
			offset := key.Node().Raw.Offset
			lineNumber += bytes.Count(text[previousOffset:offset], []byte("\n"))
			previousOffset = offset
			path = append(path, string(key.Node().Data))
			lineNumbers[encodePath(path)] = cmp.Or(lineNumbers[encodePath(path)], lineNumber)
		}
		if !isKeyValue {
			tablePath = path
		}
	}
	return lineNumbers
}

func encodePath(path []string) string { return strings.Join(path, "\x00") }

// Name returns the last component of the key. It panics for the root table.
func (v Value) Name() string { return v.Path[len(v.Path)-1] }

// Key returns the dotted key.
func (v Value) Key() string { return strings.Join(v.Path, ".") }

// findLineNumber returns the line number of the key, or else of its nearest indexed ancestor.
func (v Value) findLineNumber() int {
	for path := v.Path; len(path) > 0; path = path[:len(path)-1] {
		if lineNumber := v.file.lineNumbers[encodePath(path)]; lineNumber != 0 {
			return lineNumber
		}
	}
	return 1
}

// Errorf returns an error with the prefix "FILE:LINE: KEY: ".
func (v Value) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s: %s", v.file.path, v.findLineNumber(), v.Key(), fmt.Sprintf(format, args...))
}

// Table returns the entries of v in file order, or an error if v is not a table.
func (v Value) Table() (entries []Value, err error) {
	table, isTable := v.Data.(map[string]any)
	if !isTable {
		return nil, v.Errorf("must be a table, written [%s]", v.Key())
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		entries = append(entries, Value{append(slices.Clone(v.Path), name), table[name], v.file})
	}
	slices.SortStableFunc(entries, func(a, b Value) int { return cmp.Compare(a.findLineNumber(), b.findLineNumber()) })
	return entries, nil
}

// FindNearestCandidate returns the candidate with the least edit distance to word, ignoring case and
// reading the hyphens in word as underscores. candidates must not be empty.
func FindNearestCandidate(word string, candidates []string) string {
	const maxWordSize = 64
	word = strings.ReplaceAll(strings.ToLower(word[:min(len(word), maxWordSize)]), "-", "_")
	computeDistance := func(candidate string) int { return levenshtein.ComputeDistance(word, strings.ToLower(candidate)) }
	return slices.MinFunc(candidates, func(a, b string) int { return computeDistance(a) - computeDistance(b) })
}
