package bench

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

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
			once := func(name string, args ...string) (lab.Result, time.Duration) {
				cmd := u.Command(name, args...)
				cmd.Stdin = strings.NewReader(string(input))
				start := time.Now()
				return lab.Run(b, cmd).OK(), time.Since(start)
			}
			once("curfew", "hook", "claude")
			once("cc-safety-net", "hook", "--coding-cli")
			var ours, theirs time.Duration
			for b.Loop() {
				result, took := once("curfew", "hook", "claude")
				result.Says(c.want)
				_, peerTook := once("cc-safety-net", "hook", "--coding-cli")
				ours, theirs = ours+took, theirs+peerTook
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()*1000/float64(b.N), "curfew-ms")
			b.ReportMetric(theirs.Seconds()*1000/float64(b.N), "peer-ms")
			b.ReportMetric(float64(theirs)/float64(ours), "times-faster")
		})
	}
}
