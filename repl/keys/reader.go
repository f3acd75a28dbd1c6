package keys

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	// MaxPasteBytes is the maximum length of a paste.
	MaxPasteBytes = 16 << 20
	// escapeTimeout distinguishes the Esc key from the first byte of a sequence.
	escapeTimeout = 30 * time.Millisecond
	// sequenceTimeout ends an incomplete sequence. It allows for the latency of a slow connection.
	sequenceTimeout = 500 * time.Millisecond
	// pasteTimeout ends a paste whose end marker does not arrive.
	pasteTimeout = 2 * time.Second
)

var (
	pasteStart      = []byte(ansi.BracketedPasteStart)
	pasteEnd        = []byte(ansi.BracketedPasteEnd)
	pasteNormalizer = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "")
)

// A Reader buffers terminal input and decodes it one key at a time. It is safe for concurrent use.
type Reader struct {
	ready chan struct{}
	timer *time.Timer // signals ready when the timeout of an incomplete key expires

	mu         sync.Mutex
	unreadKeys []Key
	input      []byte
	chunks     []chunk // the consecutive segments of input, oldest first
	isClosed   bool

	pasteSearchOffset int // the current paste has no end marker before this offset
	isPasteOversized  bool
}

// A chunk describes the bytes of one call to Feed.
type chunk struct {
	length      int
	arrivalTime time.Time
}

// NewReader returns an empty Reader.
func NewReader() *Reader {
	r := &Reader{ready: make(chan struct{}, 1)}
	r.timer = time.AfterFunc(time.Hour, r.signalReady)
	r.timer.Stop()
	return r
}

// DecodeKeys returns the keys in input, which it treats as complete.
func DecodeKeys(input []byte) (keys []Key) {
	r := Reader{input: input}
	for len(r.input) > 0 {
		key, length := decodeKey(r.input, true)
		if key.Name == pasteStartName {
			key, length = r.decodePaste(true)
		}
		keys = append(keys, key)
		r.input = r.input[length:]
	}
	return keys
}

// Feed appends a copy of input to the buffer.
func (r *Reader) Feed(input []byte) {
	if len(input) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.input = append(r.input, input...)
	r.chunks = append(r.chunks, chunk{len(input), time.Now()})
	r.signalReady()
}

// Close queues one HangUp after the buffered keys. The Reader can then be reused for another terminal.
func (r *Reader) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isClosed = true
	r.signalReady()
}

// Ready returns a channel that receives a value when TryReadKey may succeed.
func (r *Reader) Ready() <-chan struct{} { return r.ready }

// IsReady reports whether a receive from Ready would not block.
func (r *Reader) IsReady() bool { return len(r.ready) > 0 }

func (r *Reader) signalReady() {
	select {
	case r.ready <- struct{}{}:
	default:
	}
}

// UnreadInput queues the keys in input before all buffered keys.
func (r *Reader) UnreadInput(input []byte) { r.prependKeys(DecodeKeys(bytes.Clone(input))...) }

// UnreadInputAsText is UnreadInput that converts input to one paste, which is not executed until Enter.
// It preserves text, tabs and interior newlines, applies Backspace, and discards other keys.
func (r *Reader) UnreadInputAsText(input []byte) {
	var text []byte
	for _, key := range DecodeKeys([]byte(pasteNormalizer.Replace(string(input)))) {
		switch key.Name {
		case Text, Paste:
			text = append(text, key.Text...)
		case Enter:
			text = append(text, '\n')
		case Tab:
			text = append(text, '\t')
		case Backspace:
			_, size := utf8.DecodeLastRune(text)
			text = text[:len(text)-size]
		}
	}
	text = bytes.Trim(text, "\n")
	if len(text) > 0 {
		r.prependKeys(Key{Name: Paste, Text: string(text), Raw: text})
	}
}

func (r *Reader) prependKeys(keys ...Key) {
	if len(keys) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unreadKeys = append(keys, r.unreadKeys...)
	r.signalReady()
}

// TryReadKey returns the next complete key without blocking. If skipEscapeTimeout
// is set, a trailing ESC is decoded immediately as the Esc key.
func (r *Reader) TryReadKey(skipEscapeTimeout bool) (key Key, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(r.unreadKeys) > 0:
		key = r.unreadKeys[0]
		r.unreadKeys = r.unreadKeys[1:]
	case len(r.input) > 0:
		if key, ok = r.consumeKey(skipEscapeTimeout); !ok {
			return Key{}, false
		}
	case r.isClosed:
		key = Key{Name: HangUp, ArrivalTime: time.Now()}
		r.isClosed = false
	default:
		return Key{}, false
	}
	if len(r.unreadKeys) > 0 || len(r.input) > 0 || r.isClosed {
		r.signalReady()
	}
	return key, true
}

// consumeKey removes the first key from input. If that key is incomplete, it starts the timer instead.
func (r *Reader) consumeKey(skipEscapeTimeout bool) (Key, bool) {
	timeout := escapeTimeout
	switch {
	case r.isClosed:
		timeout = 0
	case bytes.HasPrefix(r.input, pasteStart):
		timeout = pasteTimeout
	case r.input[0] == ansi.ESC && len(r.input) > 2:
		timeout = sequenceTimeout
	case skipEscapeTimeout:
		timeout = 0
	}
	remainingTime := timeout - time.Since(r.chunks[len(r.chunks)-1].arrivalTime)
	key, length := decodeKey(r.input, remainingTime <= 0)
	if key.Name == pasteStartName {
		key, length = r.decodePaste(remainingTime <= 0)
	} else if end := r.chunks[0].length; key.Name == Text && r.input[0] != ansi.ESC && end < length {
		// Split the text at the first rune of the next chunk, so that ArrivalTime applies to all of it.
		for end < length && !utf8.RuneStart(r.input[end]) {
			end++
		}
		key, length = decodeKey(r.input[:end], true)
	}
	if length == 0 {
		r.timer.Reset(remainingTime)
		return Key{}, false
	}
	key.ArrivalTime = r.chunks[0].arrivalTime
	r.discardBytes(length)
	return key, true
}

func (r *Reader) discardBytes(count int) {
	r.input = r.input[count:]
	if len(r.input) == 0 {
		r.input = nil
		r.chunks = nil
		return
	}
	for count >= r.chunks[0].length {
		count -= r.chunks[0].length
		r.chunks = r.chunks[1:]
	}
	r.chunks[0].length -= count
}

// decodePaste is decodeKey for input that starts with pasteStart.
func (r *Reader) decodePaste(isFinal bool) (Key, int) {
	body := r.input[len(pasteStart):]
	length := len(r.input)
	if index := bytes.Index(body[r.pasteSearchOffset:], pasteEnd); index >= 0 {
		body = body[:r.pasteSearchOffset+index]
		length = len(pasteStart) + len(body) + len(pasteEnd)
	} else if !isFinal {
		r.pasteSearchOffset = max(len(body)-len(pasteEnd), 0)
		r.isPasteOversized = r.isPasteOversized || r.pasteSearchOffset > MaxPasteBytes
		if r.isPasteOversized { // free the searched part of the body
			r.discardBytes(r.pasteSearchOffset)
			r.input = slices.Concat(pasteStart, r.input[len(pasteStart):])
			r.pasteSearchOffset = 0
		}
		return Key{}, 0
	}
	isOversized := r.isPasteOversized || len(body) > MaxPasteBytes
	r.pasteSearchOffset = 0
	r.isPasteOversized = false
	if isOversized {
		return Key{Name: OversizedPaste}, length
	}
	return Key{Name: Paste, Text: pasteNormalizer.Replace(string(body)), Raw: r.input[:length:length]}, length
}
