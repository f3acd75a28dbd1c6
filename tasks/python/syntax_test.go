package python

import (
	"strings"
	"testing"

	"cortex/tasks/testseed"
)

func TestParseStatementDetectsStatementEnd(t *testing.T) {
	for expected, texts := range map[string][]string{
		"complete": {
			"x = 1", "d = {1: 2}", "while x: pass", "if x:\n  y\n", "if x:\n  y\nz", "'(' # [", "'open",
			"x # &", "s = '''\n:\n'''", "f(\n  1)", "x[1:]",
			`f"{d["("]}"`, `f"{x:(>3}"`, `f"{"`, `f"{{" "}"`, `"{" "("`, `rf"\{d["["]}"`,
			">>> if x:\n...     y\nout (",
		},
		"incomplete": {
			"if x:", "if x: # why", "if x:\n  y", "f(1,", "x = 1 + \\", "'''a\n\n", "@decorator", "try: a",
			`f"{x}" + (`, ">>> if x:\n...     y", "try:\n  a\nexcept E: b", "'''a &",
		},
		"background": {"f() &", "for i in x:\n  f(i) &", "'#' &"},
	} {
		for _, text := range texts {
			statement := new(Python).ParseStatement(text)
			actual := "complete"
			if statement.Incomplete {
				actual = "incomplete"
			} else if statement.Background {
				actual = "background"
			}
			if actual != expected {
				t.Errorf("%q is %s, expected %s", text, actual, expected)
			}
		}
	}
}

func TestComputeIndent(t *testing.T) {
	for text, expected := range map[string]string{
		"x = 1":                             "",
		"if x:":                             "    ",
		"if x: # why":                       "    ",
		"if x:\n  # why":                    "  ",
		"if x:\n  y":                        "  ",
		"if x:\n  for i in f(1,\n      2):": "      ",
		"if x:\n\tif y:":                    "\t\t",
		"def f():\n  if x:\n    return 1":   "  ",
		"def f():\n    pass":                "",
		"def f():\n    passed = 1":          "    ",
		"if x:\n  d = {1:":                  "      ",
		"f([\n    1,\n    g(":               "        ",
		"if x:\n  f(1,\n      2)":           "  ",
		"if x:\n  s = '''a:":                "",
		"x = 1 + \\":                        "    ",
		">>> if x:":                         "    ",
	} {
		if actual := ComputeIndent(text); actual != expected {
			t.Errorf("after %q: got %q, expected %q", text, actual, expected)
		}
	}
}

func TestExtractSource(t *testing.T) {
	for text, expected := range map[string]string{
		">>> x = 1\n>>> x\n1":                    "x = 1\nx\n",
		"  >>> if x:\n  ...     y\n  ...\n  out": "if x:\n    y\n\n",
		">>> f(\n... 1)\nout\n... more":          "f(\n1)\n\n",
		">>> if x:\n    y\n    z":                "if x:\n    y\n    z",
		"x = '''\n>>> 1\n'''":                    "x = '''\n>>> 1\n'''",
		"  if x:\n    s = '''\n  a'''\n  y":      "if x:\n  s = '''\n  a'''\ny",
		" for i in x:\n    i":                    "for i in x:\n   i",
	} {
		if actual := extractSource(text); actual != expected {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
	}
}

func TestNewCompletionQuery(t *testing.T) {
	for text, expected := range map[string][3]string{
		"print(os.pa":              {"os.pa", "names", "os.pa"},
		"import os, xml.e":         {"xml.e", "modules", "xml.e"},
		"if x: from co":            {"co", "modules", "co"},
		"from os import (sep,\n p": {"p", "members", "os.p"},
		"yield from ge":            {"ge", "names", "ge"},
		"open('~/a b/c":            {"c", "paths", "~/a b/c"},
		"f('a', \"":                {"", "paths", ""},
		"f().x":                    {},
		"x # os.pa":                {},
	} {
		prefix, completionQuery := newCompletionQuery(text)
		if actual := [3]string{prefix, completionQuery.Kind, completionQuery.Text}; actual != expected {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
	}
}

func TestRandomSourceKeepsInvariants(t *testing.T) {
	fragments := strings.Split("f|r|'|\"|'''|{|}|(|)|[|:|\\|\n| |\t|#|>>> |... |@|try|é|&|import ", "|")
	random := testseed.NewRand(t)
	for range 10_000 {
		text := ""
		for range random.IntN(12) {
			text += fragments[random.IntN(len(fragments))]
		}
		if prefix, _ := newCompletionQuery(text); !strings.HasSuffix(text, prefix) {
			t.Fatalf("newCompletionQuery(%q) = %q, expected a suffix of the text", text, prefix)
		}
		if !isBlank(ComputeIndent(text)) || strings.Count(extractSource(text), "\n") != strings.Count(text, "\n") {
			t.Fatalf("text %q: ComputeIndent = %q and extractSource = %q, expected only whitespace and an unchanged line count", text, ComputeIndent(text), extractSource(text))
		}
		if statement := new(Python).ParseStatement(text); !strings.HasPrefix(text, statement.Text) {
			t.Fatalf("ParseStatement(%q).Text = %q, expected a prefix of the text", text, statement.Text)
		}
	}
}
