package tomlfile

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// readText reads text from the file f.toml in a new working directory.
func readText(t *testing.T, text string) (Value, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("f.toml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadFile("f.toml")
}

// listLocations returns "FILE:LINE: KEY: " for each descendant of table, in preorder.
func listLocations(table Value) (locations []string) {
	entries, _ := table.Table() // a leaf has none
	for _, entry := range entries {
		locations = append(locations, entry.Errorf("").Error())
		locations = append(locations, listLocations(entry)...)
	}
	return locations
}

func TestEntriesHaveFileOrderAndLineNumbers(t *testing.T) {
	const text = "z = '''\n\n'''\n[b.y]\n# comment\nk.deep = 1\n[a]\ninline = {x = 1}\n[b]\nc = 1\n"
	expected := []string{
		"f.toml:1: z: ", "f.toml:4: b: ", "f.toml:4: b.y: ", "f.toml:6: b.y.k: ", "f.toml:6: b.y.k.deep: ",
		"f.toml:10: b.c: ", "f.toml:7: a: ", "f.toml:8: a.inline: ", "f.toml:8: a.inline.x: ",
	}
	for _, variant := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n")} {
		root, err := readText(t, variant)
		if err != nil {
			t.Fatal(err)
		}
		if actual := listLocations(root); !slices.Equal(actual, expected) {
			t.Errorf("%q: got %q, expected %q", variant, actual, expected)
		}
	}
}

func TestReadErrorEndsWithCorrection(t *testing.T) {
	var manyKeys strings.Builder
	for index := range maxKeyCount + 1 {
		fmt.Fprintf(&manyKeys, "k%d=1\n", index)
	}
	for text, expected := range map[string]string{
		"a = 1,5":                          "as in 1.5",
		"a\u00a0= 1":                       "with an ASCII space",
		"a = “b”":                          `straight quotes (")`,
		"a = Yes":                          "in lower case",
		`a = "C:\dir"`:                     "contains backslashes",
		"a = ~/b":                          `key = "text"`,
		"a: 1":                             "write key = value",
		"a = true\na = false":              "already defined",
		"a = '\xff'":                       "save it as UTF-8",
		strings.Repeat("#", maxFileSize+1): "1 MiB, which is the limit",
		manyKeys.String():                  "10,000 keys, which is the limit",
	} {
		_, err := readText(t, text)
		if err == nil || !strings.HasPrefix(err.Error(), "f.toml") || !strings.HasSuffix(err.Error(), expected) {
			t.Errorf("%.20q: got %v, expected the file name and %q", text, err, expected)
		}
	}
}

func TestReadDoesNotBlockOnFIFOWithoutWriter(t *testing.T) {
	path := t.TempDir() + "/fifo"
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if root, err := ReadFile(path); err != nil || len(listLocations(root)) > 0 {
		t.Errorf("got %v and %v, expected an empty table", root.Data, err)
	}
}

func TestConversions(t *testing.T) {
	converters := map[string]func(Value) (any, error){
		"bool":   func(value Value) (any, error) { return value.Bool() },
		"number": func(value Value) (any, error) { return value.Number(0.5, 2) },
		"text":   func(value Value) (any, error) { return value.Text() },
		"list":   func(value Value) (any, error) { return value.List("red", "green") },
		"table":  func(value Value) (any, error) { return value.Table() },
	}
	for line, expected := range map[string]string{
		`bool = true`:             "true <nil>",
		`bool = "true"`:           "must be true or false",
		`number = 2`:              "2 <nil>",
		`number = 0.5`:            "0.5 <nil>",
		`number = 2.1`:            "must be from 0.5 to 2",
		`number = nan`:            "must be from",
		`number = "1"`:            "must be a number",
		`text = "a"`:              "a <nil>",
		`text = " "`:              "must not be empty",
		`text = "\u0000"`:         "NUL",
		`text = 1`:                `such as "text"`,
		`list = ["green", "red"]`: "[green red] <nil>",
		`list = ["GREN"]`:         `did you mean "green"?`,
		`list = [1]`:              `such as "red"`,
		`list = "red"`:            `such as ["red"]`,
		`table = 1`:               "written [table]",
	} {
		root, err := readText(t, line)
		if err != nil {
			t.Fatal(err)
		}
		entries, _ := root.Table()
		if actual := fmt.Sprintln(converters[entries[0].Name()](entries[0])); !strings.Contains(actual, expected) {
			t.Errorf("%s: got %q, expected %q", line, actual, expected)
		}
	}
}
