// Package channel implements the socket on which bash sends records to cortex and reads
// replies. channel.bash is bash's side.
package channel

import (
	"bufio"
	_ "embed"
	"fmt"
	"os"
	"strings"

	"cortex/tasks/proc"
)

// Script is the bash code that sets up bash's end of the channel.
//
//go:embed channel.bash
var Script string

// StatusNoDescriptors is bash's exit status if the limit on descriptors is too
// low for Script.
const StatusNoDescriptors = 99

// recordMarker prefixes the first field of a record, which is its kind. A field that contains only
// recordMarker terminates the record.
const recordMarker = "\x1e\x1d"

// A Record is one message from bash.
type Record struct {
	Kind   string
	Fields []string
}

// A Channel carries records from bash and replies to it.
type Channel struct {
	// Records is closed when bash closes its end.
	Records chan Record
	socket  *os.File
}

// Open returns a channel and the descriptors to start bash with. The caller closes those.
func Open() (*Channel, map[int]*os.File, error) {
	local, remote, err := proc.OpenSocketPair()
	if err != nil {
		return nil, nil, err
	}
	c := &Channel{socket: local, Records: make(chan Record, 1)}
	go c.readRecords()
	return c, map[int]*os.File{10: nil, 19: remote}, nil
}

func (c *Channel) readRecords() {
	defer close(c.Records)
	reader := bufio.NewReaderSize(c.socket, 2048)
	var recordDecoder decoder
	for {
		field, err := reader.ReadString(0)
		if err != nil {
			return
		}
		if record, complete := recordDecoder.addField(field[:len(field)-1]); complete {
			c.Records <- record
		}
	}
}

// A decoder assembles fields into records. A job's record may be nested in one of its
// shell's. A record that Ctrl-C has truncated is never completed.
type decoder struct {
	currentRecord, outerRecord Record
	// continuesField is set if the next field continues the last field of currentRecord, which the
	// leading NUL of a nested record has split.
	continuesField bool
}

func (d *decoder) addField(field string) (record Record, complete bool) {
	kind, hasMarker := strings.CutPrefix(field, recordMarker)
	switch {
	case hasMarker && kind == "":
		record = d.currentRecord
		d.currentRecord = d.outerRecord
		d.outerRecord = Record{}
		d.continuesField = len(d.currentRecord.Fields) > 0
		return record, record.Kind != ""
	case hasMarker:
		d.outerRecord = d.currentRecord
		d.currentRecord = Record{Kind: kind}
	case d.continuesField:
		d.currentRecord.Fields[len(d.currentRecord.Fields)-1] += field
	default:
		d.currentRecord.Fields = append(d.currentRecord.Fields, field)
	}
	d.continuesField = false
	return Record{}, false
}

// Reply sends commands to the call callID. It appends a comment, because read trims trailing
// $IFS characters.
func (c *Channel) Reply(callID, commands string) {
	_, _ = fmt.Fprintf(c.socket, "%s %s\n#\x00", callID, commands) // bash may have exited
}

// Disconnect closes cortex's end of the socket, which in turn closes c.Records.
func (c *Channel) Disconnect() { proc.CloseFiles(c.socket) }

// Close disconnects and discards the unread records.
func (c *Channel) Close() {
	c.Disconnect()
	for range c.Records { // unblocks readRecords
	}
}

// StripComments returns the trimmed lines of script that are neither comments nor blank.
func StripComments(script string) (lines []string) {
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}
