package labmodel_test

import (
	"strings"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/lab/labmodel"
)

func TestMain(m *testing.M) { lab.Main(m) }

// The smallest MCP server: its one tool greets.
const greeter = `#!/usr/bin/python3
import json, sys
for line in sys.stdin:
    m = json.loads(line)
    if "id" not in m: continue
    reply = {"jsonrpc": "2.0", "id": m["id"]}
    if m["method"] == "initialize":
        reply["result"] = {"protocolVersion": m["params"]["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "lab", "version": "1"}}
    elif m["method"] == "tools/list":
        reply["result"] = {"tools": [{"name": "greet", "description": "Greets", "inputSchema": {"type": "object", "properties": {"who": {"type": "string"}}}}]}
    elif m["method"] == "tools/call":
        reply["result"] = {"content": [{"type": "text", "text": "hello " + m["params"]["arguments"]["who"]}]}
    else:
        reply["error"] = {"code": -32601, "message": "no such method"}
    print(json.dumps(reply), flush=True)
`

func TestDrivesTheRealAgents(t *testing.T) {
	for _, agent := range labmodel.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			model := labmodel.Start(t, labmodel.Shell("echo edited > note.txt; echo $((6*7))"),
				labmodel.Call("lab", "greet", map[string]any{"who": "moon"}), labmodel.Say("All finished."))
			u := lab.NewUser(t)
			u.Env = append(u.Env, agent.Env()...)
			server := u.Write("~/greeter", greeter)
			u.Write("~/.claude.json", `{"mcpServers": {"lab": {"command": "`+server+`"}}}`)
			u.Write("~/.gemini/settings.json", `{"mcpServers": {"lab": {"command": "`+server+`"}}}`)
			u.Write("~/.codex/config.toml", "[mcp_servers.lab]\nrequired = true\ncommand = '"+server+"'\n")

			command := agent.Command("go")
			res := lab.Run(t, u.Command(command[0], command[1:]...))
			res.OK().Says("All finished.")

			if !strings.Contains(model.Result(0), "42") || !strings.Contains(model.Result(1), "hello moon") || u.Read("note.txt") != "edited\n" {
				t.Errorf("the steps gave %q and %q", model.Result(0), model.Result(1))
			}
			for _, turn := range model.Turns() {
				if turn.Credential() != labmodel.Key || turn.Model == "" {
					t.Errorf("a turn came with the key %q for the model %q", turn.Credential(), turn.Model)
				}
			}
		})
	}
}
