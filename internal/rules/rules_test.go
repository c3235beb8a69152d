package rules

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

var dev = Place{
	Dir: "/home/dev/project", Home: "/home/dev", User: "dev",
	Config: "/home/dev/.config/curfew/config.toml", State: "/home/dev/.local/state/curfew", Binary: "/usr/local/bin/curfew",
}

func accepts(want string, got Verdict) bool {
	if refused, ok := strings.CutPrefix(want, "not-"); ok {
		return got.String() != refused
	}
	return got.String() == want
}

func lines(t testing.TB, name string) []string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil || len(data) == 0 {
		t.Fatalf("no cases in %s: %v", name, err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

func TestCommandCases(t *testing.T) {
	for _, line := range append(lines(t, "testdata/commands.jsonl"), lines(t, "testdata/more-commands.jsonl")...) {
		var c struct{ Command, Want, Kind string }
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		if got := new(Set).Line(c.Command, dev); !accepts(c.Want, got.Verdict) {
			t.Errorf("%s: %q: got %s (%s), want %s", c.Kind, c.Command, got.Verdict, got.Name, c.Want)
		}
	}
}

func TestLines(t *testing.T) {
	want := ""
	for _, line := range lines(t, "testdata/lines.txt") {
		if heading, ok := strings.CutPrefix(line, "== "); ok {
			want = heading
		} else if !strings.HasPrefix(line, "#") {
			got := new(Set).Line(strings.ReplaceAll(line, "⏎", "\n"), dev)
			if got.Name != want && !accepts(want, got.Verdict) {
				t.Errorf("%s: got %s (%s), want %s", line, got.Verdict, got.Name, want)
			}
		}
	}
}
