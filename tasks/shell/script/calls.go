package script

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"cortex/tasks"
	"cortex/tasks/shell/channel"
	"cortex/tasks/shell/snapshot"
)

// callID identifies every call of a script, since at most one is pending.
const callID = "0"

// A Call is a callback from the script. bash is blocked until one of its methods is called.
type Call struct {
	ExecContext tasks.ExecContext
	channel     *channel.Channel
}

// Return resumes the script with status as $?.
func (c Call) Return(status int) { c.channel.Reply(callID, fmt.Sprint("return ", status)) }

// Exit makes the script exit with status.
func (c Call) Exit(status int) { c.channel.Reply(callID, fmt.Sprint("builtin exit ", status)) }

// ReturnInterrupted resumes the script as if a command had been terminated by Ctrl-C.
func (c Call) ReturnInterrupted() { c.channel.Reply(callID, "builtin kill -INT $$; return 130") }

// dispatchRecords handles the records of script.bash until bash and all its forks have
// closed the channel.
func (s *Script) dispatchRecords() {
	defer close(s.Jobs.channelClosed)
	nextCall := Call{channel: s.channel} // a call without fields keeps the previous ExecContext
	for record := range s.channel.Records {
		switch fields := record.Fields; {
		case record.Kind == "started":
			s.removeDirectory()
		case record.Kind == "call":
			if len(fields) == 3 {
				env := snapshot.ParseEnvironment(fields[1], fields[2], os.Environ())
				nextCall.ExecContext = tasks.ExecContext{Dir: fields[0], Env: env, Umask: snapshot.ParseUmask(fields[1])}
				syscall.Umask(nextCall.ExecContext.Umask) // the commands of other modes inherit it
			}
			call := nextCall
			s.Jobs.runAfterSync(func() { s.Calls <- call })
		case record.Kind == "waited":
			s.Jobs.runAfterSync(func() { s.channel.Reply(callID, "return 0") })
		case record.Kind == "finished" && len(fields) == 2:
			excludeFromAdoption(fields[1])
			s.channel.Reply(callID, "return "+fields[0])
		case record.Kind == "jobs" && len(fields) == 2:
			s.Jobs.adoptListedJobs(fields[0], fields[1])
		case record.Kind == "job" && len(fields) >= 5:
			state := &initialState{directory: fields[1], definitions: fields[2], options: fields[3], args: fields[4:]}
			s.channel.Reply(callID, s.Jobs.prepareJob(fields[0], state)+"; return 0")
		case record.Kind == "forked" && len(fields) == 2:
			s.Jobs.adoptPreparedJob(parsePids(fields[1] + fields[0]))
		case record.Kind == "status" && len(fields) == 3:
			s.Jobs.recordStatus(fields[0], fields[1], fields[2])
		case record.Kind == "disown" && len(fields) == 3:
			s.Jobs.disownJobs(parsePids(fields[0]), parsePids(fields[1]))
		}
	}
}

// parsePids returns the decimal numbers among the words of text.
func parsePids(text string) (pids []int) {
	for word := range strings.FieldsSeq(text) {
		if pid, err := strconv.Atoi(word); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
