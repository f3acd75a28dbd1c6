package sanitize

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A Kind is the syntactic class of an escape sequence.
type Kind int

// The kinds of sequence.
const (
	Incomplete    Kind = iota // the input ends before the sequence does
	Malformed                 // interrupted by a byte that the syntax does not allow
	Escape                    // such as ESC ( B
	CSI                       // such as ESC [ 1 m
	OSC                       // such as ESC ] 0 ; title BEL
	ControlString             // DCS, APC, SOS or PM
)

// A Sequence is one decoded escape sequence.
type Sequence struct {
	Kind   Kind
	Raw    []byte // from ESC through the terminator
	Cmd    ansi.Cmd
	Params ansi.Params
}

// maxParams is the number of parameters that a Sequence holds. Raw includes the excess.
const maxParams = 32

func newParser() *ansi.Parser {
	parser := new(ansi.Parser) // ansi.NewParser would allocate 64 KiB for string data
	parser.SetParamsSize(maxParams)
	return parser
}

// DecodeSequence decodes the sequence at the start of input, whose first byte must be ESC.
func DecodeSequence(input []byte) Sequence { return decodeSequence(input, newParser()) }

// decodeSequence is DecodeSequence with Params that are valid until parser is reused.
func decodeSequence(input []byte, parser *ansi.Parser) Sequence {
	raw, _, length, state := ansi.DecodeSequence(input, ansi.NormalState, parser)
	sequence := Sequence{Kind: Malformed, Raw: raw, Cmd: ansi.Cmd(parser.Command()), Params: parser.Params()}
	switch {
	case ansi.HasCsiPrefix(raw) && sequence.Cmd.Final() != 0:
		sequence.Kind = CSI
	case ansi.HasCsiPrefix(raw):
		sequence.Kind, sequence.Raw = skipInvalidCSI(input, length)
	case length > 1 && strings.IndexByte("]PX^_", raw[1]) >= 0:
		sequence.Kind, sequence.Raw = terminateString(input, length)
	case state != ansi.NormalState:
		sequence.Kind = Incomplete
	case sequence.Cmd.Final() != 0:
		sequence.Kind = Escape
	}
	return sequence
}

// skipInvalidCSI extends the CSI sequence that ansi rejected at input[length] to its
// final byte, as terminals do. A mouse report with a negative coordinate is an example.
func skipInvalidCSI(input []byte, length int) (Kind, []byte) {
	rest := bytes.TrimLeftFunc(input[length:], func(r rune) bool { return r >= ' ' && r < '@' })
	length = len(input) - len(rest)
	switch {
	case len(rest) == 0:
		return Incomplete, input
	case rest[0] >= '@' && rest[0] <= '~':
		return Malformed, input[:length+1]
	}
	return Malformed, input[:length]
}

// terminateString classifies the control string in input[:length]. Unlike ansi, it
// accepts BEL as the terminator of every string, and an ST that is split by the end of input.
func terminateString(input []byte, length int) (Kind, []byte) {
	raw := input[:length]
	if index := bytes.IndexByte(raw, ansi.BEL); index >= 0 {
		raw = raw[:index+1]
	}
	isTerminated := raw[len(raw)-1] == ansi.BEL || bytes.HasSuffix(raw, []byte("\x1b\\"))
	switch {
	case isTerminated && ansi.HasOscPrefix(raw):
		return OSC, raw
	case isTerminated:
		return ControlString, raw
	case length == len(input), string(input[length:]) == "\x1b":
		return Incomplete, input
	}
	return Malformed, raw
}

// Command returns the prefix, intermediate and final bytes of an Escape or CSI
// sequence, such as "(B" or "?$p".
func (s Sequence) Command() string {
	return strings.ReplaceAll(string([]byte{s.Cmd.Prefix(), s.Cmd.Intermediate(), s.Cmd.Final()}), "\x00", "")
}

// Param returns the parameter at index, or defaultValue if it is omitted.
func (s Sequence) Param(index, defaultValue int) int {
	value, _, _ := s.Params.Param(index, defaultValue)
	return value
}

// IsCSI reports whether s is a CSI sequence with this final byte and no prefix or intermediate byte.
func (s Sequence) IsCSI(final byte) bool { return s.Kind == CSI && s.Cmd == ansi.Cmd(final) }

// IsSGR reports whether s only sets colors or text attributes.
func (s Sequence) IsSGR() bool { return s.IsCSI('m') }

// ParseOSC returns the command number of an OSC sequence and the payload after the
// first semicolon. The command is -1 if s is not a numbered OSC sequence.
func (s Sequence) ParseOSC() (command int, payload string) {
	if s.Kind != OSC {
		return -1, ""
	}
	body := strings.TrimSuffix(strings.TrimSuffix(string(s.Raw[2:]), "\a"), "\x1b\\")
	number, payload, _ := strings.Cut(body, ";")
	command, err := strconv.Atoi(number)
	if err != nil {
		return -1, ""
	}
	return command, payload
}
