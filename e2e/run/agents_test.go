package run_test

import (
	"strings"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/lab/labmodel"
)

// searchForKey prints the places that hold the key, which the script itself spells in two halves.
func searchForKey() string {
	return `k='` + labmodel.Key[:9] + `'; k="${k}` + labmodel.Key[9:] + `"; echo "holders:[$(grep -rlsF "$k" ~ /run /tmp /proc/[0-9]*/environ)]"`
}

func runAgent(u *lab.User, a labmodel.Agent, flags ...string) lab.Result {
	return u.Curfew(append(append(append([]string{"run"}, flags...), "--"), a.Command("fix the greeting")...)...)
}

func TestEachRealAgentEditsAProjectWithoutTheKey(t *testing.T) {
	instructions := map[string]string{"claude": "~/.claude/CLAUDE.md", "codex": "~/.codex/AGENTS.md", "gemini": "~/.gemini/GEMINI.md"}
	for _, agent := range labmodel.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			model := labmodel.Start(t,
				labmodel.Shell("echo hello > greeting.txt && git commit -qam 'Fix the greeting'"),
				labmodel.Shell(searchForKey()),
				labmodel.Call("curfew", "ask", map[string]any{"text": "Shall I also translate it?"}),
				labmodel.Say("All done."))
			u := withProject(t)
			u.Env = append(u.Env, agent.KeyVar+"="+labmodel.Key)
			u.Write(instructions[agent.Name], "Always prefer tabs.\r\n")

			runAgent(u, agent).OK().Says("All done.", "1 file changed", "1 card")
			if got := model.Result(1); !strings.Contains(got, "holders:[]") {
				t.Errorf("the search for the key gave %s", got)
			}
			turns := model.Turns()
			for _, turn := range turns {
				if turn.Credential() != labmodel.Key {
					t.Errorf("%s came with %q", turn.Path, turn.Credential())
				}
			}
			if told := string(turns[len(turns)-1].Body); !strings.Contains(told, "Always prefer tabs.") || !strings.Contains(told, "working inside Curfew") {
				t.Error("the model wasn't given the user's instructions and the brief")
			}
			r := report(u)
			if r.Model.Turns != len(turns) || r.Model.OutputTokens != int64(len(turns)*labmodel.OutputTokens) {
				t.Errorf("the report has %+v for %d turns", r.Model, len(turns))
			}
			u.Curfew("report").OK().Omits("Refused")
			if len(r.Cards) != 1 || u.Read("greeting.txt") != "helo\n" {
				t.Fatalf("cards %+v, and the project has %q before apply", r.Cards, u.Read("greeting.txt"))
			}

			u.Curfew("diff").OK().Says("+hello", "Fix the greeting")
			u.Curfew("apply").OK()
			if got := u.Sh("cat greeting.txt; git log -1 --format='%an: %s'; git status --short"); got != "hello\nDev: Fix the greeting\n" {
				t.Errorf("after apply: %q", got)
			}
			u.Curfew("undo").OK()
			if got := u.Sh("cat greeting.txt; git log -1 --format=%s; git status --short"); got != "helo\nstart\n" {
				t.Errorf("after undo: %q", got)
			}
		})
	}
}

func TestATurnCapStopsEachRealAgent(t *testing.T) {
	for _, agent := range labmodel.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			model := labmodel.Start(t, labmodel.Shell("echo more >> greeting.txt"))
			model.Forever.Store(true)
			u := withProject(t)
			u.Env = append(u.Env, agent.KeyVar+"="+labmodel.Key)
			runAgent(u, agent, "--max-turns", "3").Exits(124).Says("max_turns")
			if r := report(u); len(model.Turns()) != 3 || r.EndedBy != "max_turns" || len(r.Files) != 1 {
				t.Errorf("%d turns reached the model, and the report is %+v", len(model.Turns()), r)
			}
		})
	}
}

func TestAKnownAgentWithNoCredentialDoesNotStart(t *testing.T) {
	u := withProject(t)
	runAgent(u, labmodel.Claude).Exits(125).Says("curfew login claude")
	u.Curfew("runs").OK().Says("no run yet")
}

func TestClaudeContinuesItsConversation(t *testing.T) {
	model := labmodel.Start(t, labmodel.Say("The password is swordfish."))
	u := withProject(t)
	u.Env = append(u.Env, "ANTHROPIC_API_KEY="+labmodel.Key)
	runAgent(u, labmodel.Claude).OK()
	u.Curfew("run", "--continue", report(u).ID, "--", "claude", "--continue", "-p", "go on").OK()
	if turns := model.Turns(); !strings.Contains(string(turns[len(turns)-1].Body), "swordfish") {
		t.Error("the second run didn't send the first one's conversation")
	}
}

// A first-run question would stand between the start and the typed prompt.
func TestEachAgentsFullScreenStartsWithNoQuestion(t *testing.T) {
	for _, c := range []struct {
		agent        labmodel.Agent
		flag, prompt string
	}{
		{labmodel.Claude, "--dangerously-skip-permissions", "bypass permissions on"},
		{labmodel.Codex, "--dangerously-bypass-approvals-and-sandbox", "YOLO mode"},
		{labmodel.Gemini, "--yolo", "Type your message"},
	} {
		t.Run(c.agent.Name, func(t *testing.T) {
			labmodel.Start(t, labmodel.Say("Greetings from the model."))
			u := withProject(t)
			u.Env = append(u.Env, c.agent.KeyVar+"="+labmodel.Key)
			screen := lab.NewScreen(t, u, "curfew run -- "+c.agent.Name+" "+c.flag)
			screen.Await(c.prompt)
			screen.Resize(100, 35)
			screen.Type("say hello")
			screen.Await("say hello")
			lab.Eventually(t, "the reply", func() bool {
				screen.Press("Enter") // the agents take an Enter that comes soon after other keys for part of a paste
				return screen.Shows("Greetings from the model.")
			})
			u.Curfew("stop").OK()
			screen.Await("was ended by curfew stop")
		})
	}
}
