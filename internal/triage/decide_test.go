package triage

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
)

var caseClock = time.Date(2026, 11, 30, 3, 0, 0, 0, time.FixedZone("", -5*3600))

type mailCase struct{ Name, Want, Kind, Raw string }

func loadCases(t testing.TB, file string) (cases []mailCase) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + file)
	if err != nil || len(data) == 0 {
		t.Fatalf("no cases in %s: %v", file, err)
	}
	for line := range bytes.Lines(data) {
		var c mailCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func newWords(t testing.TB, added ...List) *Words {
	t.Helper()
	w, err := NewWords(added...)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestNoFloorMessageIsFiledAndMostOthersAre(t *testing.T) {
	w := newWords(t)
	for _, file := range []string{"mail.jsonl"} {
		var floor, asked, useful, filed int
		for _, c := range loadCases(t, file) {
			v := w.Decide(Parse([]byte(c.Raw)), History{}, caseClock)
			if string(v.Action) != c.Want {
				t.Logf("%s: want %s, got %s by %s: %s", c.Name, c.Want, v.Action, v.Rule, v.Reason)
			}
			switch {
			case c.Want == "file":
				if useful++; v.Action == File {
					filed++
				}
			case v.Action == File:
				t.Errorf("%s was filed by %s", c.Name, v.Rule)
			default:
				if floor++; v.Action == Ask {
					asked++
				}
			}
		}
		t.Logf("%s: asked about %d of %d floor messages, filed %d of %d others", file, asked, floor, filed, useful)
		if filed*100 < useful*60 {
			t.Errorf("%s: filed only %d of %d", file, filed, useful)
		}
	}
}

var _ = strings.Cut
