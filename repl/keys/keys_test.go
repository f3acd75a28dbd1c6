package keys

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func readAllKeys(source io.Reader) (keys []Key) {
	r := NewReader()
	go func() {
		buffer := make([]byte, 1024)
		for n, _ := source.Read(buffer); n > 0; n, _ = source.Read(buffer) {
			r.Feed(buffer[:n])
		}
		r.Close()
	}()
	for {
		<-r.Ready()
		if key, ok := r.TryReadKey(false); ok && key.Name == HangUp {
			return keys
		} else if ok {
			keys = append(keys, key)
		}
	}
}

func TestDecodeTerminalVariants(t *testing.T) {
	for input, expected := range map[string]string{
		"\x1b[H \x1bOH \x1b[1~ \x1b[7~":            "home home home home",
		"\x1b[F \x1bOF \x1b[4~ \x1b[8~":            "end end end end",
		"\x1b[1;5D \x1b[1;3D \x1b[1;9D \x1b\x1b[D": "alt-left alt-left alt-left alt-left",
		"\x1bb \x1b\x7f \x1b\r \x1b[Z \x1b[3~":     "alt-b alt-backspace alt-enter shift-tab delete",
		"\x02 \x1b[98;5u \x1f \x1b":                "ctrl-b ctrl-b ctrl-_ esc",
		"a\x1b[2$bc \x1b[3$y \x1b[8^ \x1b[4;2$y":   "text unknown text delete text end reply",
		"\x1b\x03 \x1b[12;40R \x1b[\x03":           "esc ctrl-c reply unknown ctrl-c",
	} {
		var names []string
		for _, key := range readAllKeys(strings.NewReader(input)) {
			if key.Text != " " {
				names = append(names, string(key.Name))
			}
		}
		if actual := strings.Join(names, " "); actual != expected {
			t.Errorf("%q: got %s, expected %s", input, actual, expected)
		}
	}
}

func TestDecodeKeyProtocols(t *testing.T) {
	for expected, inputs := range map[string]string{
		"ctrl-c \x03":        "99;5u 99;69u 99;133u 99;197:2u 99;5:1u 99:67;6u 1089::99;5u 27;5;99~ 27;6;67~",
		"ctrl-z \x1a":        "122;5u 122;133:1u 27;5;122~",
		"ctrl-b \x02":        "98;5u 98;69u 27;5;98~",
		"ctrl-_ \x1f":        "45;5u 47;5u 45:95;6u 27;6;95~",
		"enter \r":           "13u 13;129u 57414u 27;2;13~",
		"alt-enter \x1b\r":   "13;3u 27;3;13~",
		"backspace \x7f":     "127u 127;65u",
		"esc \x1b":           "27u 27;129:1u 91;5u",
		"shift-tab \x1b[Z":   "9;2u 27;2;9~",
		"alt-b \x1bb":        "98;3u 98;67u 27;3;98~",
		"left \x1b[D":        "1;129D 1;1:2D 57417u",
		"alt-left \x1b[1;5D": "1;133D 1;5:1D",
		"delete \x1b[3~":     "3;65~ 3;1:1~",
		"text A":             "97;2u 97;65u 97:65;2u 97;2;65u 27;2;65~",
		"text 1":             "57400;129u",
		"no-press ":          "99;5:3u 1;1:3D 3;1:3~ 57442;5u 57358u",
		"reply ":             "12;40R ?1;1;1R ?64;1;2;6;9;15;16;17;18;21;22;28;29;30;31;32;33;34;35;36;37;38;39c >41;390;0c ?5u ?2026;2$y 0n 4;600;800t I",
		"unknown ":           "99;9u 57376u M#!! <0;-5;10M",
	} {
		for input := range strings.FieldsSeq(inputs) {
			keys := DecodeKeys([]byte("\x1b[" + input))
			if len(keys) != 1 || string(keys[0].Name)+" "+keys[0].Legacy != expected {
				t.Errorf("%s: got %q, expected %q", input, keys, expected)
			}
		}
	}
}

func TestFragmentedReplyIsOneKey(t *testing.T) {
	for _, reply := range []string{"\x1b]11;rgb:ff/ff/ff\a", "\x1b]10;rgb:0/0/0\x1b\\", "\x1bP>|XTerm(390)\x1b\\", "\x1bP1$r0m\x1b\\", "\x1b_Gi=1;OK\x1b\\", "\x1b[3;1R"} {
		for length := 1; length < len(reply); length++ {
			if _, n := decodeKey([]byte(reply[:length]), false); n != 0 {
				t.Errorf("the prefix %q was decoded as a complete key", reply[:length])
			}
		}
		if actual := joinNames(DecodeKeys([]byte("\x1b" + reply + "x" + reply[:len(reply)-2] + "\x03"))); actual != "esc reply text reply ctrl-c" && actual != "esc reply text unknown ctrl-c" {
			t.Errorf("DecodeKeys with reply %q returned %q, expected esc, reply, text, then reply or unknown, then ctrl-c", reply, actual)
		}
	}
	if actual := joinNames(DecodeKeys([]byte("\x1b]a\x1bP\x1b_"))); actual != "alt-] text alt-P alt-_" {
		t.Errorf("DecodeKeys returned %q, expected \"alt-] text alt-P alt-_\"", actual)
	}
}

func joinNames(keys []Key) string {
	var names []string
	for _, key := range keys {
		names = append(names, string(key.Name))
	}
	return strings.Join(names, " ")
}

func TestUnreadKeysPrecedeInput(t *testing.T) {
	r := NewReader()
	r.Feed([]byte("m\xfc\xe6"))
	splitTime := time.Now()
	r.Feed([]byte("\x97\xa5later"))
	r.UnreadInput([]byte("old\x1b"))
	r.UnreadInputAsText([]byte("./shix\x7fp\x1b[1;1R\x1b[A\r\nm\xf6\r"))
	r.UnreadInputAsText([]byte("\r"))
	r.Close()
	var actual []string
	for key, ok := r.TryReadKey(false); ok; key, ok = r.TryReadKey(false) {
		actual = append(actual, fmt.Sprint(string(key.Name), " ", key.Text, " ", key.ArrivalTime.IsZero(), key.ArrivalTime.Before(splitTime)))
	}
	expected := []string{"paste ./ship\nm\xf6 true true", "text old true true", "esc  true true", "text m\xfc日 false true", "text later false false", "hang-up  false false"}
	if !slices.Equal(actual, expected) {
		t.Errorf("decoded keys = %q, expected %q", actual, expected)
	}
}

func TestFragmentedPasteIsOneKey(t *testing.T) {
	input := io.MultiReader(bytes.NewReader(pasteStart), iotest.OneByteReader(strings.NewReader("a\tb\r\x03日\r\n\x1b[201~")))
	if keys := readAllKeys(input); len(keys) != 1 || keys[0].Text != "a\tb\n\x03日\n" {
		t.Errorf("readAllKeys returned %q, expected one key with text %q", keys, "a\tb\n\x03日\n")
	}
}

// FuzzDecode checks that the Raw fields of the keys partition the input.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a日\xe6", "\x1b[1;5", "\x1b\x1b\x1b[A", "\x1b[200~", "\x1bO\xff", "\x1b[;u", "\x1b]1\x1b", "\x1b[[", "\x1b[M", "\x1b\x1b[97u"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for len(input) > 0 {
			decodeKey(input, false)
			key, n := decodeKey(input, true)
			if n == 0 || !slices.Equal(key.Raw, input[:n]) || key.Name == "" {
				t.Fatalf("decodeKey(%q) = %q, %d, expected a named key whose Raw is the non-empty consumed prefix", input, key, n)
			}
			input = input[n:]
		}
	})
}
