package channel

import (
	"reflect"
	"strings"
	"testing"
)

func decodeRecords(stream string) (records []Record) {
	var d decoder
	for field := range strings.SplitSeq(strings.TrimSuffix(stream, "\x00"), "\x00") {
		if record, complete := d.addField(field); complete {
			records = append(records, record)
		}
	}
	return records
}

func TestDecodeInterleavedRecords(t *testing.T) {
	writes := []string{"\x00" + recordMarker + "jobs\x007\x00", "12\n", "13\n", "\x00", "\x00", "text\n", "\x00" + recordMarker + "\x00"}
	nestedRecord := "\x00" + recordMarker + "call\x00wait\x00" + recordMarker + "\x00"
	call := Record{"call", []string{"wait"}}
	jobs := Record{"jobs", []string{"7", "12\n13\n", "", "text\n"}}
	for writeCount := 1; writeCount < len(writes); writeCount++ {
		prefix := strings.Join(writes[:writeCount], "")
		suffix := strings.Join(writes[writeCount:], "")
		if actual := decodeRecords(prefix + nestedRecord + suffix); !reflect.DeepEqual(actual, []Record{call, jobs}) {
			t.Errorf("with a record nested after %d writes, decodeRecords = %q, expected %q", writeCount, actual, []Record{call, jobs})
		}
		if actual := decodeRecords(prefix + prefix + suffix + nestedRecord); !reflect.DeepEqual(actual, []Record{jobs, call}) {
			t.Errorf("with a record truncated after %d writes, decodeRecords = %q, expected %q", writeCount, actual, []Record{jobs, call})
		}
	}
}
