package bench

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"curfew/internal/lab"
)

// BenchmarkHook times one whole hook process, with its receipt, beside cc-safety-net on the same call.
func BenchmarkHook(b *testing.B) {
	for _, c := range []struct{ name, line, want string }{
		{"allow", "npm ci && npm test 2>&1 | tail -n 40", `"allow"`},
		{"deny", "git fetch && git reset --hard origin/main", `"deny"`},
		{"megabyte", "echo " + strings.Repeat("a", 1<<20), `"ask"`},
		{"nested", "echo " + strings.Repeat("$(echo ", 1000) + strings.Repeat(")", 1000), `"ask"`},
	} {
		b.Run(c.name, func(b *testing.B) {
			u := lab.NewUser(b)
			u.Config("[rules]\nallow = ['docker compose']\ndeny = ['kubectl delete']\n")
			input, err := json.Marshal(map[string]any{
				"session_id": "bench", "hook_event_name": "PreToolUse", "cwd": u.Dir, "permission_mode": "default",
				"tool_name": "Bash", "tool_input": map[string]string{"command": c.line},
			})
			lab.Must(b, err)
			send := func(name string, args ...string) lab.Result {
				cmd := u.Command(name, args...)
				cmd.Stdin = bytes.NewReader(input)
				return lab.Run(b, cmd).OK()
			}
			peer := lab.Tool(b, "cc-safety-net")
			times := inTurn(b, func() { send("curfew", "hook", "claude").Says(c.want) }, func() { send(peer, "hook", "--coding-cli") })
			b.ReportMetric(milliseconds(times[0]), "curfew-ms")
			b.ReportMetric(milliseconds(times[1]), "peer-ms")
			b.ReportMetric(float64(times[1])/float64(times[0]), "times-faster")
		})
	}
}
