package broker

import (
	"strings"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/lab/labcloud"
	"curfew/internal/lab/labmodel"
)

func TestUnsealedClaudeCode(t *testing.T) {
	_, u := startAzure(t)
	m := labmodel.Start(t, labmodel.Call("curfew", "azure_whoami", args{}), labmodel.Say("done"))
	u.Env = append(u.Env, labmodel.Claude.Env()...)
	u.Sh("claude mcp add curfew -- curfew mcp")
	command := labmodel.Claude.Command("Who am I?")
	lab.Run(t, u.Command(command[0], command[1:]...)).OK().Says("done")
	if got := m.Result(0); !strings.Contains(got, labcloud.AzureUser) {
		t.Errorf("the model was told: %s", got)
	}
}
