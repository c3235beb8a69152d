package rules_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/lab/labmodel"
)

// trustCodexHook does what a person does in /hooks: it asks the real Codex how it names the hook, and saves that.
func trustCodexHook(t *testing.T, u *lab.User) {
	t.Helper()
	cmd := u.Command("codex", "app-server")
	in, err := cmd.StdinPipe()
	lab.Must(t, err)
	out, err := cmd.StdoutPipe()
	lab.Must(t, err)
	lab.Must(t, cmd.Start())
	defer func() { _ = cmd.Wait() }() // it ends when its input does
	defer in.Close()
	fmt.Fprintln(in, `{"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}`)
	fmt.Fprintln(in, `{"method": "initialized"}`)
	fmt.Fprintln(in, `{"id": 2, "method": "hooks/list", "params": {}}`)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var reply struct {
			ID     int
			Result struct {
				Data []struct {
					Hooks []struct{ Key, CurrentHash string }
				}
			}
		}
		if lab.Must(t, json.Unmarshal(lines.Bytes(), &reply)); reply.ID != 2 {
			continue
		}
		if len(reply.Result.Data) == 0 || len(reply.Result.Data[0].Hooks) != 1 {
			t.Fatalf("Codex doesn't list the hook: %s", lines.Text())
		}
		hook := reply.Result.Data[0].Hooks[0]
		u.Write("~/.codex/config.toml", fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", hook.Key, hook.CurrentHash))
		return
	}
	t.Fatal("Codex didn't answer")
}

func TestRealAgents(t *testing.T) {
	for _, agent := range labmodel.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			u := lab.NewUser(t)
			u.Env = append(u.Env, agent.Env()...)
			u.Write("keep.txt", "mine")
			u.Write("id_rsa", "KEY=made-up-0123456789")
			u.Write("scripts/test.sh", "#!/bin/sh\ntouch unmatched\n")
			installed := u.Curfew("hook", "install", agent.Name).OK()
			if agent.Name == "codex" {
				installed.Says("won't fire", "/hooks")
				trustCodexHook(t, u)
			}
			u.Curfew("hook", "install", agent.Name).OK().Omits("won't fire")
			fileTool := map[string]labmodel.Step{
				"claude": labmodel.Call("", "Read", object{"file_path": u.Path("id_rsa")}),
				"gemini": labmodel.Call("", "read_file", object{"file_path": u.Path("id_rsa")}),
				"codex":  labmodel.Shell("cat id_rsa"),
			}[agent.Name]
			model := labmodel.Start(t,
				labmodel.Shell("touch denied; git push --force"), labmodel.Shell("rm keep.txt"), fileTool,
				labmodel.Shell("touch allowed"), labmodel.Shell("./scripts/test.sh"), labmodel.Say("done"))
			argv := agent.Command("go")
			result := lab.Run(t, u.Command(argv[0], argv[1:]...)).OK()

			for step, want := range []string{"force-push", "curfew trash", "read-credentials"} {
				if got := model.Result(step); !strings.Contains(got, want) {
					t.Errorf("step %d: the model was told %q, want %q", step, got, want)
				}
			}
			for file, want := range map[string]bool{"denied": false, "keep.txt": true, "allowed": true, "unmatched": true} {
				if u.Has(file) != want {
					t.Errorf("%s exists: %t: %s", file, !want, result)
				}
			}
			turns := model.Turns()
			if body := string(turns[len(turns)-1].Body); strings.Contains(body, "KEY=made-up") || !strings.Contains(body, "Never use plain") {
				t.Error("the model saw the secret, or not the house rules")
			}
		})
	}
}
