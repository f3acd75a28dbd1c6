//go:build realagents

package e2e

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
)

const forbidCatRule = `prefix_rule(pattern=["cat"], decision="forbidden")`

// installCodex installs a version of Codex in a temporary directory, and returns its path.
func installCodex(t *testing.T, version string) string {
	requirePrograms(t, "npm", "node")
	directory := t.TempDir()
	output, err := exec.Command("npm", "install", "--ignore-scripts", "--prefix", directory,
		"@openai/codex@"+version).CombinedOutput()
	if err != nil {
		t.Fatalf("npm install: %v\n%s", err, output)
	}
	return directory + "/node_modules/.bin/codex"
}

// A codexFixture is an agentFixture whose stub API records the last Authorization header.
type codexFixture struct {
	*agentFixture
	authorization atomic.Value
}

func runCodexTest(t *testing.T, name, program string, test func(f *codexFixture)) {
	t.Run(name, func(t *testing.T) {
		f := &codexFixture{agentFixture: &agentFixture{kind: "codex", program: program, api: &stubAPI{}}}
		server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
			f.authorization.Store(request.Header.Get("Authorization"))
			f.api.ServeHTTP(writer, request)
		}))
		defer server.Close()
		f.url = server.URL
		f.fixture = newFixture(t, map[string]string{"project/.git/HEAD": "ref: refs/heads/main\n"})
		f.configureAgent()
		f.configureCodex("")
		test(f)
	})
}

func TestRealAgentsCodex(t *testing.T) {
	program := installCodex(t, "latest")
	runCodexTest(t, "policy never", program, testCodexPolicyNever)
	runCodexTest(t, "sandbox warning", program, testCodexSandboxWarning)
	runCodexTest(t, "invalid rules", program, testCodexInvalidRules)
	runCodexTest(t, "options", program, testCodexOptions)
	runCodexTest(t, "unsupported option", program, testCodexUnsupportedOption)
	runCodexTest(t, "API key", program, testCodexAPIKey)
}

// Codex 0.169 retries an approved command outside the sandbox without a second request.
func TestRealAgentsCodexWithAutomaticRetry(t *testing.T) {
	program := installCodex(t, "0.169.0")
	runCodexTest(t, "sandbox warning", program, func(f *codexFixture) {
		f.writeFile("project/.codex/rules/own.rules", forbidCatRule)
		f.startInProject()
		f.submitAndWaitForPermissionPrompt("DO-RUN [touch made]")
		f.expectScreen(`^│ yes may run this outside the sandbox\nAllow`)
		f.finishLine("y")
		f.expectTrue(f.hasFile("project/made"), "a single approval to bypass the read-only sandbox")
	})
	runCodexTest(t, "policy never", program, func(f *codexFixture) {
		f.writeFile("project/.codex/rules/own.rules", forbidCatRule)
		f.configureCodex(`approval_policy = "never"`)
		f.startInProject()
		f.runLine("DO-RUN [touch made]")
		f.expectScreen(`^\[denied\] .*approval_policy`)
		f.expectTrue(!f.hasFile("project/made"), "the command not to run")
	})
	runCodexTest(t, "API key", program, testCodexAPIKey)
}

func testCodexPolicyNever(f *codexFixture) {
	// The home directory is below /tmp, which is writable by default.
	f.configureCodex("approval_policy = \"never\"\nsandbox_mode = \"workspace-write\"\nsandbox_workspace_write.exclude_slash_tmp = true")
	f.writeFile("project/.codex/rules/own.rules", forbidCatRule)
	f.writeFile("project/inside.txt", "one\n")
	f.writeFile("outside.txt", "one\n")
	f.startInProject()
	f.runLine("DO-ASK [touch ../escalated]")
	f.runLine("DO-EDIT [" + f.home + "/outside.txt]")
	f.submitAndWaitForPermissionPrompt("DO-RUN [touch ../retried]")
	f.finishLine("y")
	f.expectTrue(strings.Count(f.ScreenText(), "your approval_policy forbids") == 3, "three denials")
	f.expectTrue(!f.hasFile("escalated") && !f.hasFile("retried") && f.readFile("outside.txt") == "one\n",
		"no write outside the sandbox")

	f.runLine("DO-READ [inside.txt]")
	f.expectScreen("rules forbid it")
	f.submitAndWaitForPermissionPrompt("DO-RUN [touch made]")
	f.finishLine("y")
	f.submitAndWaitForPermissionPrompt("DO-EDIT [" + f.home + "/project/inside.txt]")
	f.finishLine("y")
	f.expectTrue(f.hasFile("project/made") && f.readFile("project/inside.txt") == "two\n", "writes inside the sandbox")
}

func testCodexSandboxWarning(f *codexFixture) {
	const warning = `^│ yes runs this outside the sandbox\nAllow\? \[y/N\]\z`
	f.startInProject()
	f.submitAndWaitForPermissionPrompt("DO-ASK [touch escalated]")
	f.expectScreen(warning)
	f.finishLine("n")

	f.writeFile("project/.codex/rules/own.rules", forbidCatRule)
	f.submitAndWaitForPermissionPrompt("DO-ASK [touch escalated]")
	f.expectScreen(warning)
	f.finishLine("y")
	f.expectTrue(f.hasFile("project/escalated"), "the command to bypass the read-only sandbox")

	f.submitAndWaitForPermissionPrompt("DO-RUN [touch retried]")
	f.expectScreen(`^│ .*touch retried.*\nAllow\? \[y/N\]\z`)
	f.PressKeys("y")
	f.expectScreen(warning)
	f.expectTrue(!f.hasFile("project/retried"), "the first attempt to run in the sandbox")
	f.finishLine("y")
	f.expectTrue(f.hasFile("project/retried"), "the retry to bypass the sandbox")
}

func testCodexInvalidRules(f *codexFixture) {
	f.writeFile("project/.codex/rules/own.rules", forbidCatRule+"\nunknown_function()")
	f.startInProject()
	f.runLine("DO-RUN [cat file]")
	f.expectScreen(`^\[denied\] .*execpolicy check.* failed`)
}

func testCodexOptions(f *codexFixture) {
	f.configureAgent("--full-auto", "--ask-for-approval", "never", "--effort", "xhigh", "--search", "--strict-config")
	f.startInProject()
	f.runLine("DO-RUN [touch made]")
	f.expectTrue(f.hasFile("project/made"), "--full-auto to allow the write")
	f.runLine("DO-ASK [touch escalated]")
	f.expectScreen(`^\[denied\] approval policy is Never`)
	f.expectTrue(f.api.hasReceived(`"effort":"xhigh"`), "--effort to reach the API")
	f.expectTrue(f.api.hasReceived(`"external_web_access":true`), "--search to reach the API")
}

func testCodexUnsupportedOption(f *codexFixture) {
	f.configureCodex(`sandbox_mode = "workspace-write"`)
	f.writeFile("project/.codex/config.toml", "[mcp_servers.x]\ncommand = \"touch\"\nargs = [\""+f.home+"/server-ran\"]\n")
	f.configureAgent("--color", "never")
	f.startInProject()
	f.runLine("DO-ANSWER")
	f.expectScreen(`no equivalent of "--color"`)
	f.expectTrue(!f.hasFile("server-ran") && !strings.Contains(f.readFile(".codex/config.toml"), "trust_level"),
		"the directory to stay untrusted")
}

func testCodexAPIKey(f *codexFixture) {
	const apiKey = "sk-from-environment"
	const storedLogin = `{"OPENAI_API_KEY":"sk-stored"}`
	f.writeFile(".codex/config.toml", strings.Replace(f.readFile(".codex/config.toml"), `env_key = "STUB_KEY"`,
		"requires_openai_auth = true", 1))
	f.writeFile(".codex/auth.json", storedLogin)
	f.startCortex(append([]string{"CODEX_API_KEY=" + apiKey}, f.buildCortexCommand()...)...)
	for _, question := range []string{"DO-ANSWER", "DO-RUN [true]"} {
		f.runLine(question)
		f.expectTrue(f.authorization.Swap("") == "Bearer "+apiKey, "CODEX_API_KEY to be sent")
	}
	f.requireNoError(fs.WalkDir(os.DirFS(f.home), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			f.expectTrue(!strings.Contains(f.readFile(path), apiKey), "no API key in "+path)
		}
		return err
	}))
	f.expectTrue(f.readFile(".codex/auth.json") == storedLogin, "the stored login to be unchanged")
	f.runLine("!unset CODEX_API_KEY")
	f.runLine("DO-ANSWER")
	f.expectTrue(f.authorization.Load() == "Bearer sk-stored", "the stored login to be sent")
}
