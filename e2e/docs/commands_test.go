package docs_test

import (
	"cmp"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"curfew/internal/lab"
)

// find returns the first row whose first column starts the line, or nil.
func find(table [][]string, line string) []string {
	if i := slices.IndexFunc(table, func(row []string) bool { return strings.HasPrefix(line, row[0]) }); i >= 0 {
		return table[i]
	}
	return nil
}

// Each block is typed from its top, by a user of its own. They take turns, since examples name fixed ports.
func TestEveryCommandShownWorks(t *testing.T) {
	here, elsewhere, done := rows(t, "commands.txt", 4), rows(t, "elsewhere.txt", 2), map[string]bool{}
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			lines := slices.DeleteFunc(b.commands(), func(line string) bool { return find(elsewhere, line) != nil })
			if len(lines) == 0 || done[b.text] {
				continue
			}
			done[b.text] = true
			t.Run(strings.TrimPrefix(p.name, "docs/")+" "+lines[0], func(t *testing.T) {
				w := newWorld(t)
				for _, line := range lines {
					w.try(line, find(here, line))
				}
			})
		}
	}
}

func (w *world) try(line string, row []string) {
	if row == nil && !strings.HasPrefix(line, "curfew ") {
		w.t.Fatalf("add this line to testdata/commands.txt or, if it can't run here, to elsewhere.txt: %s", line)
	}
	row = append(slices.Clone(row), "", "", "", "")
	code, err := strconv.Atoi(cmp.Or(row[1], "0"))
	lab.Must(w.t, err)
	needs, says := strings.Fields(row[2]), row[3]
	for _, need := range needs {
		w.prepare(need)
	}
	for placeholder, value := range w.values {
		line = strings.ReplaceAll(line, placeholder, value)
	}
	var result lab.Result
	switch {
	case slices.Contains(needs, "terminal"):
		result = w.atTerminal(line, "y\n")
	case slices.Contains(needs, "sigterm"):
		result = w.untilItSays(line, says)
	default:
		cmd := w.shell(line)
		if slices.Contains(needs, "key") {
			cmd.Stdin = strings.NewReader(w.Read("key.txt"))
		}
		result = lab.Run(w.t, cmd)
	}
	shown := result.Stdout + result.Stderr
	if result.Code != code || !strings.Contains(shown, says) {
		w.t.Fatalf("%s\nwant exit code %d and %q, got %d:\n%s", line, code, says, result.Code, shown)
	}
	if !slices.Contains(needs, "terminal") && strings.Contains(shown, "\x1b") {
		w.t.Errorf("%s\nsent colour or progress down a pipe: %q", line, shown)
	}
}

func TestTheListsOfCommandsAreCurrent(t *testing.T) {
	var lines []string
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			lines = append(lines, b.commands()...)
		}
	}
	elsewhere := rows(t, "elsewhere.txt", 2)
	for _, row := range append(rows(t, "commands.txt", 4), elsewhere...) {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, row[0]) }) {
			t.Errorf("no page shows %q any more", row[0])
		}
	}
	for _, row := range elsewhere {
		if strings.HasPrefix(row[1], "not run: ") {
			continue
		}
		file, name, _ := strings.Cut(row[1], " ")
		if name = strings.Split(name, ",")[0]; name == "" || !strings.Contains(read(t, file), name) {
			t.Errorf("%q is said to be run by %q, which %s doesn't have", row[0], name, file)
		}
	}
}

func (w *world) shell(line string) *exec.Cmd {
	return w.User.Command("bash", "-o", "pipefail", "-c", line)
}
