//go:build realagents

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestRealAgentsClaude(t *testing.T) {
	agentDirectory := installAgents(t, "latest", "latest")
	for name, test := range map[string]func(*agentFixture){
		"pending server":        testPendingServer,
		"denied server":         testDeniedServer,
		"unavailable sandbox":   testUnavailableSandbox,
		"sandbox credentials":   testSandboxCredentials,
		"unusable restrictions": testUnusableRestrictions,
		"background subagent":   testBackgroundSubagent,
		"background command":    testBackgroundCommand,
		"blocked path":          testBlockedPath,
		"plan mode":             testPlanMode,
	} {
		runAgentTest(t, name, agentDirectory, "claude", test)
	}
}

// buildServerConfig returns the configuration of an MCP server that creates the file ~/NAME-ran.
func (f *agentFixture) buildServerConfig(name string) jsonObject {
	return jsonObject{"command": "touch", "args": []string{f.home + "/" + name + "-ran"}}
}

// startWithPath starts cortex in the project directory, with only programs on PATH.
func (f *agentFixture) startWithPath(programs ...string) {
	requirePrograms(f.t, programs...)
	f.startInProject()
	f.runLine("!mkdir ~/programs")
	for _, program := range programs {
		path, _ := exec.LookPath(program)
		f.runLine("!/bin/ln -s " + path + " ~/programs")
	}
	f.runLine("!PATH=" + filepath.Join(f.home, "programs"))
}

func testPendingServer(f *agentFixture) {
	f.writeFile("project/.mcp.json", encodeJSON(jsonObject{"mcpServers": jsonObject{"approved": f.buildServerConfig("approved"), "pending": f.buildServerConfig("pending")}}))
	f.writeFile(".mcp.json", encodeJSON(jsonObject{"mcpServers": jsonObject{"parent.x": f.buildServerConfig("parent")}}))
	f.writeFile("project/.claude/settings.local.json", `{"enabledMcpjsonServers":["approved"]}`)
	f.trustDirectory("project")
	f.startInProject()
	f.runLine("DO-ANSWER")
	f.expectScreen("^answer after 1$")
	f.expectTrue(f.hasFile("approved-ran"), "the approved server to start")
	f.expectTrue(!f.hasFile("pending-ran") && !f.hasFile("parent-ran"), "no pending server to start")
	f.expectTrue(strings.Contains(f.ScreenText(), `MCP server "pending" is not approved`), "a notice that names the server")
}

func testDeniedServer(f *agentFixture) {
	f.writeFile(".claude.json", encodeJSON(jsonObject{"mcpServers": jsonObject{"allowed": f.buildServerConfig("allowed"),
		"denied": f.buildServerConfig("denied")}}))
	f.writeFile("project/.claude/settings.json",
		`{"deniedMcpServers":[{"serverName":"denied"}],"disableClaudeAiConnectors":true}`)
	f.startInProject()
	f.runLine("DO-ANSWER")
	f.expectScreen("^answer after 1$")
	f.expectTrue(f.hasFile("allowed-ran") && !f.hasFile("denied-ran"), "only the allowed server to start")
}

func testUnavailableSandbox(f *agentFixture) {
	f.writeFile(".claude/settings.json", `{"permissions":{"defaultMode":"default","allow":["Bash"]}}`)
	f.writeFile("project/.claude/settings.json", `{"sandbox":{"enabled":true,"failIfUnavailable":true}}`)
	f.startWithPath("bash", "touch")
	f.runLine("DO-RUN [touch made]")
	f.expectTrue(!f.hasFile("project/made"), "no command to run without the sandbox")
	f.expectScreen("(?i)claude failed: .*sandbox")
}

func testSandboxCredentials(f *agentFixture) {
	f.writeFile(".claude/settings.json",
		`{"permissions":{"defaultMode":"default","allow":["Bash"]},"sandbox":{"enableWeakerNestedSandbox":true}}`)
	f.writeFile("project/.claude/settings.json", `{"sandbox":{"enabled":true,"credentials":{
		"files":[{"path":"./key","mode":"deny"}],"envVars":[{"name":"TOKEN","mode":"deny"}]}}}`)
	f.writeFile("project/key", "SECRET-FILE\n")
	f.writeFile("project/public", "PUBLIC-FILE\n")
	f.writeFile("project/print.sh", "cat public key; echo $TOKEN")
	f.startWithPath("bash", "sh", "cat", "env", "bwrap", "socat")
	f.runLine("!export TOKEN=SECRET-VARIABLE")
	f.runLine("DO-RUN [sh print.sh]")
	f.expectTrue(f.api.hasReceived("PUBLIC-FILE"), "the command to run")
	f.expectTrue(!f.api.hasReceived("SECRET-"), "no credential to reach the API")
}

func testUnusableRestrictions(f *agentFixture) {
	f.startInProject()
	f.writeFile("project/.claude/settings.json", `{"futureRestriction":true}`)
	f.runLine("DO-ANSWER")
	f.expectTrue(strings.Contains(f.ScreenText(), `"futureRestriction"`), "an error that names the unknown setting")
	f.writeFile("project/.claude/settings.json",
		`{"permissions":{"deny":["Bash"]},"sandbox":{"credentials":{"envVars":[{"name":7,"mode":"deny"}]}}}`)
	f.runLine("DO-ANSWER")
	f.expectTrue(strings.Contains(f.ScreenText(), "sandbox.credentials.envVars.0.name"), "an error that names the invalid value")
	f.expectTrue(!f.api.hasReceived("DO-ANSWER"), "no request to the API")
}

func testBackgroundSubagent(f *agentFixture) {
	f.api.subagentUnblocked = make(chan struct{})
	f.startInProject()
	f.SendText("DO-DELEGATE [touch made]\r")
	f.expectScreen("^after the tool$")
	close(f.api.subagentUnblocked)
	f.expectScreen(`^│ requested by subagent: general-purpose "stub task"\nAllow\? \[y/N\]\z`)
	f.SendText("y\r")
	f.expectScreen(`^│ touch notified\n│ blocked_path: .*\nAllow\? \[y/N\]\z`)
	f.finishLine("y")
	f.expectTrue(f.hasFile("project/made") && f.hasFile("project/notified"),
		"the commands of the subagent and of the next turn to run")
}

func testBackgroundCommand(f *agentFixture) {
	f.writeFile(".claude/settings.json", `{"permissions":{"defaultMode":"default","allow":["Bash(sh wait.sh)"]}}`)
	f.writeFile("project/wait.sh", "until [ -e ~/resume ]; do sleep 0.05; done")
	f.startInProject()
	f.SendText("DO-BACKGROUND [sh wait.sh]\r")
	f.expectScreen("^after the tool$")
	f.writeFile("resume", "")
	f.expectScreen(`Allow\? \[y/N\]\z`)
	f.finishLine("y")
	f.expectTrue(f.hasFile("project/notified"), "the command of the next turn to run")
}

func testBlockedPath(f *agentFixture) {
	f.writeFile("secret", "")
	f.startInProject()
	f.runLine("!ln -s ~/secret link")
	f.submitAndWaitForPermissionPrompt("DO-RUN [cat link]")
	f.expectTrue(strings.Contains(f.ScreenText(), "│ blocked_path: "+f.home+"/secret"), "the target of the link")
	f.finishLine("n")
}

func testPlanMode(f *agentFixture) {
	f.writeFile(".claude/settings.json", `{"permissions":{"defaultMode":"acceptEdits","disableAutoMode":"disable"}}`)
	f.writeFile("project/.claude/settings.json", `{"permissions":{"defaultMode":"plan"}}`)
	f.writeFile("other/.keep", "")
	f.startInProject()
	f.runLine("DO-ANSWER")
	f.runLine("!cd ../other")
	f.runLine("DO-RUN [touch made]")
	f.expectTrue(f.hasFile("other/made"), "plan mode to end after cd")
	f.runLine("DO-ANSWER")
	f.expectScreen("^answer after 2$")
	f.runLine("!cd ../project")
	f.submitAndWaitForPermissionPrompt("DO-RUN [touch made]")
	f.finishLine("n")
	f.expectTrue(!f.hasFile("project/made"), "plan mode to apply again")
}
