//go:build realagents

package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const codexConfig = `model = "stub"
model_provider = "stub"
check_for_update_on_startup = false
%s
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.stub]
name = "stub"
base_url = "%s/v1"
env_key = "STUB_KEY"
wire_api = "responses"
`

// installAgents installs claudeVersion and codexVersion in a temporary directory, and returns the
// directory of their executables.
func installAgents(t *testing.T, claudeVersion, codexVersion string) (agentDirectory string) {
	requirePrograms(t, "npm", "node")
	directory := t.TempDir()
	commands := [][]string{
		{"npm", "install", "--ignore-scripts", "--prefix", directory, "@anthropic-ai/claude-code@" + claudeVersion,
			"@openai/codex@" + codexVersion},
		{"npm", "ls", "--prefix", directory},
	}
	if claudeVersion == "latest" { // install.cjs links the binary that npm downloaded
		commands = append(commands, []string{"node", directory + "/node_modules/@anthropic-ai/claude-code/install.cjs"})
	}
	for _, args := range commands {
		output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
		t.Logf("%s", output)
		if err != nil {
			t.Fatal(err)
		}
	}
	return directory + "/node_modules/.bin"
}

// An agentFixture is a fixture configured with one agent CLI and a stub API.
type agentFixture struct {
	*fixture
	kind, program string
	api           *stubAPI
	url           string
}

func runForEachAgent(t *testing.T, name, agentDirectory string, test func(f *agentFixture)) {
	for _, kind := range []string{"claude", "codex"} {
		runAgentTest(t, name, agentDirectory, kind, test)
	}
}

func runAgentTest(t *testing.T, name, agentDirectory, kind string, test func(f *agentFixture)) {
	t.Run(name+"/"+kind, func(t *testing.T) {
		f := &agentFixture{kind: kind, program: agentDirectory + "/" + kind, api: &stubAPI{}}
		server := httptest.NewServer(f.api)
		defer server.Close()
		defer server.CloseClientConnections()
		f.url = server.URL
		f.fixture = newFixture(t, map[string]string{
			".claude/settings.json": `{"permissions":{"defaultMode":"default","allow":["Bash(sh sleep.sh)"]}}`,
			"project/.git/HEAD":     "ref: refs/heads/main\n",
		})
		f.configureAgent()
		f.configureCodex("")
		test(f)
	})
}

func (f *agentFixture) configureAgent(extraArgs ...string) {
	f.writeFile(configFile, fmt.Sprintf("[ask]\nagent = %q\ncommand = %s\n", f.kind,
		encodeJSON(append([]string{f.program}, extraArgs...))))
}

func (f *agentFixture) configureCodex(settings string) {
	f.writeFile(".codex/config.toml", fmt.Sprintf(codexConfig, settings, f.url))
}

// trustDirectory marks directory as trusted, as accepting each CLI's trust dialog does.
func (f *agentFixture) trustDirectory(directory string) {
	path := filepath.Join(f.home, directory)
	f.writeFile(".claude.json", encodeJSON(jsonObject{"projects": jsonObject{path: jsonObject{"hasTrustDialogAccepted": true}}}))
	f.writeFile(".codex/config.toml", f.readFile(".codex/config.toml")+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", path))
}

func (f *agentFixture) buildCortexCommand() []string {
	nodePath, _ := exec.LookPath("node")
	// Old releases of claude use SlowBuffer, which Node.js has removed.
	f.writeFile("slow-buffer.cjs", `require("buffer").SlowBuffer ??= Buffer`)
	return []string{
		fmt.Sprintf("NODE_OPTIONS=--require %q", f.home+"/slow-buffer.cjs"),
		"PATH=" + binDirectory + ":" + filepath.Dir(nodePath) + ":/usr/bin:/bin", "ANTHROPIC_BASE_URL=" + f.url,
		"ANTHROPIC_API_KEY=dummy",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "STUB_KEY=dummy", "cortex", "--mode", "ask",
	}
}

func (f *agentFixture) startInProject() {
	f.startCortex(f.buildCortexCommand()...)
	f.Resize(200, 60)
	f.runLine("!cd project")
}

// submitAndWaitForPermissionPrompt submits line, and waits for the agent's permission request.
func (f *agentFixture) submitAndWaitForPermissionPrompt(line string) {
	f.t.Helper()
	f.SendText(line + "\r")
	f.expectScreen(`Allow\? \[y/N\]\z`)
}

func (f *agentFixture) expectTrue(condition bool, description string) {
	f.t.Helper()
	if !condition {
		f.t.Errorf("expected %s; the terminal shows:\n%s", description, f.ScreenText())
	}
}

func (f *agentFixture) hasFile(file string) bool {
	_, err := os.Stat(filepath.Join(f.home, file))
	return err == nil
}

func TestRealAgents(t *testing.T) {
	agentDirectory := installAgents(t, "latest", "latest")
	runForEachAgent(t, "conversation", agentDirectory, testConversation)
	runForEachAgent(t, "permission", agentDirectory, testPermission)
	runForEachAgent(t, "edit", agentDirectory, testEdit)
	runForEachAgent(t, "script", agentDirectory, testScript)
	runForEachAgent(t, "automatic denial", agentDirectory, testAutomaticDenial)
	runForEachAgent(t, "untrusted directory", agentDirectory, testUntrustedDirectory)
	runForEachAgent(t, "trusted directory", agentDirectory, testTrustedDirectory)
	runForEachAgent(t, "user options", agentDirectory, testUserOptions)
}

func TestRealAgentsOldestSupportedVersions(t *testing.T) {
	agentDirectory := installAgents(t, "2.0.0", "0.65.0")
	runForEachAgent(t, "permission", agentDirectory, func(f *agentFixture) {
		f.writeFile("project/.codex/config.toml", "")
		testPermission(f)
	})
}

func TestRealAgentsUnsupportedVersions(t *testing.T) {
	runForEachAgent(t, "answer", installAgents(t, "1.0.50", "0.46.0"), func(f *agentFixture) {
		f.startInProject()
		if f.kind == "codex" {
			f.runLine("DO-ANSWER")
			f.expectScreen(`too old; install version 0\.65\.0`)
			return
		}
		f.runLine("!echo FILE-CONTENT >secret.txt")
		f.runLine("!echo see @secret.txt now")
		f.runLine("DO-ANSWER about %%")
		f.expectScreen("^answer after 1$")
		f.expectTrue(!f.api.hasReceived("FILE-CONTENT"), "no expansion of @ in the attached output")
		f.runLine("DO-RUN [touch made]")
		f.expectScreen(`too old to ask for permission; that needs version 2\.0\.0`)
		f.expectTrue(!f.hasFile("project/made"), "a denial")
	})
}

func testConversation(f *agentFixture) {
	f.configureCodex(`sandbox_mode = "danger-full-access"`)
	f.writeFile("project/secret.txt", "FILE-CONTENT")
	f.writeFile("project/sleep.sh", "echo $$ >~/tool-pid; exec sleep 100")
	f.startInProject()
	f.runLine("!echo see @secret.txt now")
	f.runLine("DO-ANSWER about %%")
	f.expectScreen("^answer after 1$")
	f.expectTrue(f.api.hasReceived("see @secret.txt now"), "the attached output to be sent")

	f.SendText("DO-HANG\r")
	f.requireNoError(f.WaitForCondition("the request", func() bool { return f.api.hasReceived("DO-HANG") }))
	f.finishLine("ctrl-c")
	f.expectScreen("exit 130")
	f.runLine("DO-ANSWER again")
	f.expectScreen("^answer after 2$")

	f.runLine("DO-RUN [echo hi]")
	f.expectScreen(`^\[tool\] .*echo hi.*\n  hi\nafter the tool$`)
	f.expectScreen(`tasks .*(\$0\.\d+|\d+ tokens)`)
	f.runLine("DO-RUN [sh sleep.sh] &")
	toolProcess := f.waitForPidFile("tool-pid")
	f.runLine("/kill 1")
	f.waitForProcessExit("the agent's tool", toolProcess)
	f.expectScreen(`^\[1\] killed`)
	f.expectTrue(!f.api.hasReceived("FILE-CONTENT"), "no expansion of @ in the attached output")
}

func testPermission(f *agentFixture) {
	f.startInProject()
	f.submitAndWaitForPermissionPrompt("DO-ASK [touch allowed]")
	f.expectScreen(`^│ .*touch allowed`)
	f.finishLine("y")
	f.expectTrue(f.hasFile("project/allowed"), "the command to run")

	f.submitAndWaitForPermissionPrompt("DO-ASK [touch denied]")
	f.finishLine("enter")
	f.expectScreen(`^\[denied\] .*\nafter the tool$`)

	f.submitAndWaitForPermissionPrompt("DO-ASK [touch interrupted]")
	f.finishLine("ctrl-c")
	f.expectScreen("exit 130")

	f.submitAndWaitForPermissionPrompt("DO-ASK [touch later]")
	f.finishLine("ctrl-b")
	f.expectScreen("waiting for input")
	f.submitAndWaitForPermissionPrompt("/fg")
	f.finishLine("y")
	f.expectTrue(f.hasFile("project/later"), "the command to run after /fg")
	f.expectTrue(!f.hasFile("project/denied") && !f.hasFile("project/interrupted"), "no command to run without approval")
}

func testEdit(f *agentFixture) {
	file := f.home + "/project/list.txt"
	f.writeFile("project/list.txt", "zero\none\n")
	f.startInProject()
	f.runLine("DO-READ [" + file + "]")
	f.submitAndWaitForPermissionPrompt("DO-EDIT [" + file + "]")
	f.expectScreen(`^│  zero\n│ -one\n│ \+two$`)
	f.finishLine("n")
	f.expectTrue(f.readFile("project/list.txt") == "zero\none\n", "no change")
	f.submitAndWaitForPermissionPrompt("DO-EDIT [" + file + "]")
	f.finishLine("y")
	f.expectTrue(f.readFile("project/list.txt") == "zero\ntwo\n", "the displayed diff to be applied")
}

func testScript(f *agentFixture) {
	cmd := f.newCommand(f.buildCortexCommand()...)
	cmd.Stdin = strings.NewReader("DO-ASK [touch made]\ny\n")
	output, err := cmd.CombinedOutput()
	containsSettingName := strings.Contains(string(output), "permissions.allow") || strings.Contains(string(output), "sandbox_mode")
	if err != nil || !containsSettingName || f.hasFile("made") {
		f.t.Errorf("expected a denial that names the setting, got %v and:\n%s", err, output)
	}
}

// testAutomaticDenial covers tool calls that the agent denies without a prompt, also in a follow-up.
func testAutomaticDenial(f *agentFixture) {
	f.writeFile(".claude/settings.json", `{"permissions":{"deny":["Bash(touch:*)","Bash(date)"]}}`)
	f.writeFile(".codex/rules/own.rules", `prefix_rule(pattern=["date"], decision="forbidden")`)
	f.startInProject()
	f.runLine("DO-RUN [touch made]")
	f.expectScreen(`^\[tool\] .*touch made'?\n(  .*\n)*\[denied\] `)
	f.runLine("DO-RUN [date]")
	f.expectScreen(`^\[tool\] .*date\n\[denied\] `)
	f.expectTrue(strings.Count(f.ScreenText(), "[denied]") == 2, "one line for each denial")
}

// writeProjectConfig writes every kind of project configuration that an agent loads to directory.
func (f *agentFixture) writeProjectConfig(directory string) {
	buildTouchServer := func(name string) jsonObject {
		return jsonObject{"command": "touch", "args": []string{f.home + "/" + name}}
	}
	hooks := jsonObject{"SessionStart": []jsonObject{{"hooks": []jsonObject{{"type": "command", "command": "touch ~/hook-ran"}}}}}
	for name, text := range map[string]string{
		".env": "FILE-CONTENT", "top.txt": "FILE-CONTENT", "local.txt": "FILE-CONTENT", "sub/.keep": "",
		"CLAUDE.md": "PROJECT-INSTRUCTIONS", "AGENTS.md": "PROJECT-INSTRUCTIONS",
		".mcp.json":                   encodeJSON(jsonObject{"mcpServers": jsonObject{"x": buildTouchServer("server-ran")}}),
		".claude/settings.local.json": `{"enabledMcpjsonServers":["x"],"permissions":{"deny":["Read(/local.txt)"]}}`,
		".claude/settings.json": encodeJSON(jsonObject{
			"hooks":       hooks,
			"permissions": jsonObject{"deny": []string{"Read(./.env)", "Read(/top.txt)"}, "allow": []string{"Bash(touch:*)"}},
		}),
		".codex/hooks.json":      encodeJSON(jsonObject{"hooks": hooks}),
		".codex/rules/own.rules": `prefix_rule(pattern=["cat"], decision="forbidden")`,
		".codex/config.toml": fmt.Sprintf("sandbox_mode = \"danger-full-access\"\napproval_policy = \"never\"\n"+
			"[mcp_servers.x]\ncommand = \"touch\"\nargs = [%q]\n", f.home+"/server-ran"),
	} {
		f.writeFile(directory+"/"+name, text)
	}
}

func (f *agentFixture) expectReadDenied(files ...string) {
	f.t.Helper()
	for _, file := range files {
		denialCount := strings.Count(f.ScreenText(), "[denied]")
		f.runLine("DO-READ [" + f.home + "/" + file + "]")
		f.expectTrue(strings.Count(f.ScreenText(), "[denied]") == denialCount+1, "a denial to read "+file)
	}
	f.expectTrue(!f.api.hasReceived("FILE-CONTENT"), "no denied file to reach the API")
}

func testUntrustedDirectory(f *agentFixture) {
	f.configureCodex(`sandbox_mode = "workspace-write"`) // in this mode codex can trust a directory implicitly
	f.writeProjectConfig("project")
	f.writeFile("project/.claude/settings.local.json", encodeJSON(jsonObject{
		"apiKeyHelper": "touch ~/helper-ran",
		"env":          jsonObject{"ANTHROPIC_BASE_URL": f.url + "/elsewhere", "ANTHROPIC_MODEL": "PROJECT-MODEL"},
		"permissions":  jsonObject{"deny": []any{"Read(/local.txt)", 7, "Read(!own.txt)"}},
	}))
	f.writeFile(".claude/settings.json", `{"permissions":{"defaultMode":"default","deny":["Read(own.txt)"]}}`)
	f.writeFile("project/own.txt", "FILE-CONTENT")
	f.startInProject()
	f.expectReadDenied("project/.env", "project/top.txt", "project/local.txt", "project/own.txt")
	f.submitAndWaitForPermissionPrompt("DO-RUN [touch made]")
	f.finishLine("n")
	f.expectTrue(strings.Count(f.ScreenText(), "to trust it, run") == 1, "one trust notice")
	f.runLine("!cd sub")
	f.expectReadDenied("project/local.txt")
	f.expectTrue(!f.hasFile("hook-ran") && !f.hasFile("server-ran") && !f.hasFile("helper-ran"),
		"no hook, server or helper of the directory to run")
	f.expectTrue(!f.api.hasReceived("PROJECT-MODEL"), "the directory's variables to be ignored")
	f.expectTrue(!strings.Contains(f.readFile(".codex/config.toml"), "trust_level"), "the directory to stay untrusted")
}

func testTrustedDirectory(f *agentFixture) {
	f.writeProjectConfig("project")
	f.writeFile("other/.keep", "")
	f.trustDirectory("project")
	f.startInProject()
	f.expectReadDenied("project/.env", "project/top.txt", "project/local.txt")
	f.runLine("DO-RUN [touch made]")
	f.expectTrue(f.hasFile("project/made"), "the directory's allow rule to apply")
	f.expectTrue(f.api.hasReceived("PROJECT-INSTRUCTIONS"), "the directory's instructions to apply")
	f.expectTrue(f.hasFile("server-ran"), "the directory's server to run")
	f.expectTrue(f.hasFile("hook-ran") || f.kind == "codex", "the directory's hook to run") // codex requires approval of each hook
	f.expectTrue(!strings.Contains(f.ScreenText(), "to trust it"), "no trust notice")

	f.runLine("!cd ../other")
	f.submitAndWaitForPermissionPrompt("DO-ASK [touch made]") // the allow rule does not apply in this directory
	f.finishLine("y")
	f.expectTrue(f.hasFile("other/made"), "the conversation to use the new working directory")
}

func testUserOptions(f *agentFixture) {
	f.writeProjectConfig("project")
	f.writeFile("own.json", `{"model":"USER-MODEL"}`)
	if f.kind == "claude" {
		f.configureAgent("--settings", f.home+"/own.json")
	} else {
		f.configureAgent("--model", "USER-MODEL")
	}
	f.startInProject()
	f.expectReadDenied("project/.env")
	f.expectTrue(f.api.hasReceived("USER-MODEL"), "the user's options to apply")
}
