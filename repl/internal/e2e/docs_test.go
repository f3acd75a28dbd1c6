package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cortex/repl/commands"
	"cortex/repl/config"
)

const repositoryRoot = "../../.."

// findSubmatches returns the first group of each match of pattern in text, split at commas, sorted and
// deduplicated.
func findSubmatches(text, pattern string) (names []string) {
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		names = append(names, strings.Split(match[1], ", ")...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestManualMatchesCode(t *testing.T) {
	commandNames := commands.ListSlashNames()
	help, _ := newFixture(t, nil).pipeScript("/help")
	keyNames := findSubmatches(help, `^([A-Z].*?)  `)
	for _, test := range []struct {
		page, pattern string
		expected      []string
	}{
		{"docs/commands.md", "^\\| `(/\\w+)", commandNames},
		{"docs/cortex.1", `^\.B (/\w+)`, commandNames},
		{"docs/configuration.md", "^\\| `(\\w+\\.\\w+)`", config.Keys()},
		{"README.md", `^\| ((?:Ctrl|Shift|Tab).*?) \|`, keyNames},
		{"docs/cortex.1", `^\.B ((?:Ctrl|Shift|Tab).*)`, keyNames},
	} {
		page, _ := os.ReadFile(filepath.Join(repositoryRoot, test.page))
		if actual := findSubmatches(string(page), test.pattern); !slices.Equal(actual, test.expected) || len(actual) == 0 {
			t.Errorf("%s lists %v, expected %v", test.page, actual, test.expected)
		}
	}
	if actual := findSubmatches(help, `(/\w+)`); !slices.Equal(actual, commandNames) || strings.Count(help, "\n") > 22 {
		t.Errorf("/help lists %v, expected %v in at most 22 lines:\n%s", actual, commandNames, help)
	}
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("``.+?``|`[^`]+`")
	heading     = regexp.MustCompile(`(?m)^#+ (.+)`)
	// anchorPunctuation matches the characters that GitHub omits from the anchor of a heading.
	anchorPunctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	// relativeLink captures the path and the anchor of a link target that has no URL scheme.
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
)

// readProse returns the Markdown file at path without its fenced code blocks.
func readProse(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return fencedBlock.ReplaceAllString(string(page), "")
}

// listAnchors returns the anchors that GitHub generates for the headings in prose.
func listAnchors(prose string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		base := strings.ReplaceAll(anchorPunctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		anchor := base
		for suffix := 1; slices.Contains(anchors, anchor); suffix++ {
			anchor = fmt.Sprintf("%s-%d", base, suffix)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func TestManualLinksResolve(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(repositoryRoot, "docs", "*.md")) // the pattern is valid
	pages = append(pages, filepath.Join(repositoryRoot, "README.md"), filepath.Join(repositoryRoot, "CHANGELOG.md"))
	linkCount := 0
	for _, page := range pages {
		for _, link := range relativeLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(readProse(t, page), ""), -1) {
			linkCount++
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s has a broken link: %v", page, err)
			} else if anchor := link[2]; anchor != "" && !slices.Contains(listAnchors(readProse(t, target)), anchor) {
				t.Errorf("%s has a broken link: %s has no heading with anchor %q", page, target, anchor)
			}
		}
	}
	if linkCount == 0 {
		t.Errorf("found no relative link in %v", pages)
	}
}
