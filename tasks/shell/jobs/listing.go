package jobs

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"cortex/tasks/shell/worker"
)

// An Entry is one row of a bash's job table.
type Entry struct {
	Number  int // the job number in that bash, not the task number
	Group   int
	Pid     int // the pid of the last process in the pipeline
	Command string
	Stopped bool
	// StopStatus is 128 plus the signal that the listing names for a stopped job, or 0.
	StopStatus int
}

// listingLine matches the first line of a job, "[1]+ 123 Running   sleep 5", or that of a
// later process in its pipeline, "   124   | cat".
var listingLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\[(\d+)\][-+ ] *(\d+) .*?  +| +(\d+) .*?  \| )(.*)`)
})

// ParseListing returns the running and stopped jobs of listing, ordered by job number.
func ParseListing(listing worker.JobListing) []Entry {
	stoppedGroups := strings.Fields(listing.Stopped)
	isActive := map[int]bool{}
	for _, group := range append(strings.Fields(listing.Running), stoppedGroups...) {
		isActive[parseInt(group)] = true
	}
	if len(isActive) == 0 {
		return nil
	}
	entries := []Entry{{}} // a sentinel, for any text before the first job
	for line := range strings.Lines(listing.Text) {
		lastEntry := &entries[len(entries)-1]
		switch match := listingLine().FindStringSubmatch(line); {
		case match == nil:
			lastEntry.Command += " " + strings.TrimSpace(line)
		case match[1] == "":
			lastEntry.Pid = parseInt(match[3])
			lastEntry.Command += " | " + match[4]
		default:
			entries = append(entries, Entry{
				Number: parseInt(match[1]), Group: parseInt(match[2]), Pid: parseInt(match[2]),
				Command: match[4], Stopped: slices.Contains(stoppedGroups, match[2]),
				StopStatus: parseStopStatus(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), match[4])),
			})
		}
	}
	entries = slices.DeleteFunc(entries, func(entry Entry) bool { return !isActive[entry.Group] })
	for i, entry := range entries {
		command, _, _ := strings.Cut(entry.Command, "  (wd: ")
		entries[i].Command = strings.TrimSuffix(command, " &")
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Number - b.Number })
	return entries
}

// parseStopStatus returns the status for the English description of a stop signal in text, or 0.
func parseStopStatus(text string) int {
	for description, signal := range map[string]syscall.Signal{
		"(signal)": syscall.SIGSTOP, "(tty input)": syscall.SIGTTIN, "(tty output)": syscall.SIGTTOU,
	} {
		if strings.Contains(text, description) {
			return 128 + int(signal)
		}
	}
	return 0
}

// signalMessages maps a signal number to the prefix of bash's message for it.
var signalMessages = map[int]string{
	4: "Illegal instruction", 6: "Abort", 8: "Floating point exception",
	9: "Killed", 11: "Segmentation fault", 15: "Terminated",
}

// FindSignalMessage returns the message in listing for the signal that caused the exit
// status, such as "Killed", or "" if there is none.
func FindSignalMessage(listing worker.JobListing, status int) string {
	prefix, isFatal := signalMessages[status-128]
	index := strings.LastIndex(listing.Text, prefix)
	if !isFatal || index < 0 {
		return ""
	}
	message, _, _ := strings.Cut(listing.Text[index:], "  ")
	return message
}

// parseInt parses a decimal number that a shell printed. It returns 0 for any other text.
func parseInt(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
