package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
)

// newFakeTurn returns a non-interactive turn and its output. Its CLI discards input, and has
// printed lines and exited.
func newFakeTurn(t *testing.T, lines ...string) (*turn, *strings.Builder) {
	task := tasks.NewTable(tasks.Options{}).Start(tasks.Spec{}, func(*tasks.Run) (int, error) {
		<-t.Context().Done()
		return 0, nil
	})
	output := &strings.Builder{}
	question := Question{Run: task.Run(), ExecContext: tasks.ExecContext{Dir: "/"}, Stdout: output, Stderr: output}
	turn := (&Agent{}).newTurn(&conversation{}, question)
	stdinReader, stdinWriter := io.Pipe()
	_ = stdinReader.Close()
	turn.cli = &cliProcess{run: task.Run(), stdin: stdinWriter, lastWrite: chanutil.AlreadyClosed, abort: func(error) {}}
	turn.cli.timeout = time.Hour
	turn.cli.lines = make(chan []byte)
	close(turn.cli.lines)
	for _, line := range lines {
		turn.cli.pendingLines = append(turn.cli.pendingLines, []byte(line))
	}
	return turn, output
}

// recordInput calls send, and returns what that writes to the stdin of cli.
func recordInput(cli *cliProcess, send func()) string {
	stdinReader, stdinWriter := io.Pipe()
	cli.stdin = stdinWriter
	send()
	cli.closeInput()
	input, _ := io.ReadAll(stdinReader) // the writer closes without an error
	return string(input)
}

func TestTimeoutRestartsAfterOutput(t *testing.T) {
	turn, _ := newFakeTurn(t)
	synctest.Test(t, func(t *testing.T) {
		cli := turn.cli
		cli.timeout = time.Minute
		cli.lines = make(chan []byte)
		cli.abort = func(error) { close(cli.lines) }
		start := time.Now()
		time.AfterFunc(59*time.Second, func() { cli.lines <- []byte("x") })
		if _, isOpen := cli.readLine(); !isOpen {
			t.Fatal("the process was aborted before the timeout")
		}
		if _, isOpen := cli.readLine(); isOpen || time.Since(start) != 119*time.Second {
			t.Errorf("got open %t after %v, expected an abort after 1m59s", isOpen, time.Since(start))
		}
	})
}

func TestCodexStartTurn(t *testing.T) {
	const (
		current   = `"result":{"userAgent":"cortex/0.182.0"}`
		ephemeral = `"result":{"config":{"cli_auth_credentials_store":"ephemeral"}}`
		empty     = `"result":{}`
		handshake = "initialize initialized "
	)
	for name, test := range map[string]struct {
		apiKey, conversationID string
		responses              []string
		expectedMethods        string
		expectedError          string
	}{
		"new thread": {responses: []string{current, empty, empty}, expectedMethods: handshake + "thread/start turn/start"},
		"source build": {
			responses:       []string{`"result":{"userAgent":"cortex/0.0.0"}`, empty, empty},
			expectedMethods: handshake + "thread/start turn/start",
		},
		"old version": {
			responses: []string{`"result":{"userAgent":"cortex/0.64.0"}`}, expectedMethods: "initialize", expectedError: "too old",
		},
		"other directory": {
			conversationID: "T", responses: []string{current, empty, empty, empty},
			expectedMethods: handshake + "thread/start thread/resume turn/start",
		},
		"error response": {
			conversationID: "T", responses: []string{current, `"error":{"message":"m"}`},
			expectedMethods: handshake + "thread/start", expectedError: "EOF",
		},
		"API key": {
			apiKey: "key", responses: []string{current, ephemeral, empty, empty, empty, empty},
			expectedMethods: handshake + "config/read configRequirements/read account/login/start thread/start turn/start",
		},
		"persistent store": {
			apiKey: "key", responses: []string{current, ephemeral, `"result":{"requirements":{"cliAuthCredentialsStore":"file"}}`},
			expectedMethods: handshake + "config/read configRequirements/read", expectedError: "would store",
		},
	} {
		lines := []string{"not JSON", `{"id":99,"result":{}}`}
		for index, response := range test.responses {
			lines = append(lines, fmt.Sprintf(`{"id":%d,%s}`, index+1, response))
		}
		turn, _ := newFakeTurn(t, lines...)
		turn.conversation.id = test.conversationID
		var err error
		var methods []string
		input := recordInput(turn.cli, func() { err = (&codexClient{turn: turn}).startTurn(test.apiKey) })
		for line := range strings.Lines(input) {
			var message codexMessage
			decodeJSON([]byte(line), &message)
			methods = append(methods, message.Method)
		}
		if actual := strings.Join(methods, " "); actual != test.expectedMethods {
			t.Errorf("%s: got requests %q, expected %q", name, actual, test.expectedMethods)
		}
		if (err == nil) != (test.expectedError == "") || !strings.Contains(fmt.Sprint(err), test.expectedError) {
			t.Errorf("%s: got error %v, expected %q", name, err, test.expectedError)
		}
	}
}

func TestNonInteractiveTurnDeniesEveryRequest(t *testing.T) {
	for line, expected := range map[string]string{
		`{"type":"control_request","request":{"subtype":"can_use_tool","tool_name":"Bash"}}`: `"behavior":"deny"`,
		`{"type":"control_request","request":{"subtype":"unknown"}}`:                         `"subtype":"error"`,

		`{"id":1,"method":"item/commandExecution/requestApproval"}`:                               `"decision":"decline"`,
		`{"id":1,"method":"item/fileChange/requestApproval"}`:                                     `"decision":"decline"`,
		`{"id":1,"method":"item/permissions/requestApproval","params":{"permissions":{"a":"b"}}}`: `"permissions":{}`,
		`{"id":1,"method":"mcpServer/elicitation/request","params":{"mode":"form"}}`:              `"action":"decline"`,
		`{"id":1,"method":"unknown"}`:                                                             `"code":-32601`,
	} {
		turn, _ := newFakeTurn(t)
		response := recordInput(turn.cli, func() {
			(&claudeClient{turn: turn}).handleLine([]byte(line))
			(&codexClient{turn: turn, items: map[string]codexItem{}}).handleLine([]byte(line))
		})
		if !json.Valid([]byte(response)) || !strings.Contains(response, expected) {
			t.Errorf("%s: got %q, expected one response with %s", line, response, expected)
		}
	}
}
