package rules_test

import (
	"strings"
	"testing"

	"curfew/internal/lab"
)

// answeredEarly runs the hook, and reports whether it ended before the heavy packages were initialised.
func answeredEarly(t *testing.T, u *lab.User, line, want string) bool {
	t.Helper()
	cmd := u.Command("env", "GODEBUG=inittrace=1", "curfew", "hook", "claude")
	cmd.Stdin = strings.NewReader(shellCall(t, "claude", yolo, line))
	trace := lab.Run(t, cmd).OK().Says(want, "init os ").Stderr
	return !strings.Contains(trace, "init net ") && !strings.Contains(trace, "init modernc.org/libc ")
}

func TestAnEarlyAnswerFollowsTheConfig(t *testing.T) {
	t.Parallel()
	u := lab.NewUser(t)
	for _, step := range []struct{ config, want string }{
		{"[rules]\nallow = ['frob']\n", `"allow"`},
		{"[rules]\ndeny =  ['frob']\n", `"deny"`},
	} {
		u.Config(step.config)
		if answeredEarly(t, u, "frob x", step.want) || !answeredEarly(t, u, "frob x", step.want) {
			t.Fatalf("with %q the first call must check the config, and the second must not wait for it", step.config)
		}
	}
	if answeredEarly(t, u, "rm a", "on card") {
		t.Error("a card was raised without the ledger")
	}
	u.Sh("for f in " + u.State() + "/hook/*; do echo '{' > $f; done")
	answeredEarly(t, u, "frob x", `"deny"`)

	u.Sh("head -c 300000 /dev/zero >> " + u.State() + "/spool.jsonl")
	answeredEarly(t, u, "ls", `"allow"`)
	if lines := strings.TrimSpace(u.Sh("wc -l < " + u.State() + "/spool.jsonl")); lines != "1" {
		t.Errorf("a full spool was left with %s lines", lines)
	}
	u.Config("[network]\nallow = ['*.com']\n")
	send(t, u, "claude", shellCall(t, "claude", yolo, "ls")).Exits(2).Says("config.toml")
}
