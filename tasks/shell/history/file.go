package history

import (
	"errors"
	"os"
	"slices"
	"strings"
)

// ResolveSavePath returns the file to which bash saves its history, given the values of
// HISTFILE, HISTFILESIZE and HISTSIZE. It returns "" if bash would save nothing.
func ResolveSavePath(file, fileSize, listSize string) string {
	target, _ := os.Readlink(file) // "" unless file is a symbolic link
	if file == os.DevNull || target == os.DevNull || fileSize == "0" || listSize == "0" {
		return ""
	}
	return file
}

// SplitLines splits text at newlines. An empty text has no lines.
func SplitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// splitEntries returns entries with each multi-line entry split into its lines.
func splitEntries(entries []string) []string { return SplitLines(strings.Join(entries, "\n")) }

// filterEntries returns a copy of lines without timestamps and empty lines.
func filterEntries(lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), isTimestampOrEmpty)
}

func isTimestampOrEmpty(line string) bool {
	return line == "" || len(line) > 1 && line[0] == '#' && strings.Trim(line[1:], "0123456789") == ""
}

// readRegularFile returns "" if path is unreadable or not a regular file, such as a FIFO.
func readRegularFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

func appendLines(path string, lines []string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	return errors.Join(err, file.Close())
}

// A fileVersion changes when its file is written. It is zero for a missing file.
type fileVersion struct{ size, modifiedAt int64 }

func readFileVersion(path string) fileVersion {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{}
	}
	return fileVersion{size: info.Size(), modifiedAt: info.ModTime().UnixNano()}
}
