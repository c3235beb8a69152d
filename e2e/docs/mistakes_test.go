package docs_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"curfew/internal/cli"
	"curfew/internal/lab"
)

func TestEachMistakeGetsItsNextStep(t *testing.T) {
	for _, row := range rows(t, "mistakes.txt", 4) {
		t.Run(row[0], func(t *testing.T) {
			u := lab.NewUser(t)
			code, err := strconv.Atoi(row[1])
			lab.Must(t, err)
			lab.Binary(t)
			settings := `settings() { mkdir -p ~/.config/curfew; printf "$1\n" > ~/.config/curfew/config.toml; curfew config; }; `
			lab.Run(t, u.Command("bash", "-c", settings+row[0])).Exits(code).Says(row[2], "\nhint: "+row[3]).Omits("\x1b", "strconv")
		})
	}
}

func TestNoWrongUseIsSentToTheHelp(t *testing.T) {
	u := lab.NewUser(t)
	var try func(cmd *cobra.Command)
	try = func(cmd *cobra.Command) {
		path := strings.Fields(cmd.CommandPath())[1:]
		for _, args := range [][]string{{"--unheard-of"}, {}, {"a", "b", "c", "d"}} {
			if !cmd.Hidden && (len(args) == 1 || cmd.ValidateArgs(args) != nil) {
				u.Curfew(append(path, args...)...).Exits(2).Says("\nhint: ").Omits("hint: see: ", "arg(s)")
			}
		}
		for _, sub := range cmd.Commands() {
			try(sub)
		}
	}
	try(cli.Root(&cli.App{}))
}

func TestColourAndProgressAreOnlyForThoseWhoWantThem(t *testing.T) {
	const colour, progress = "\x1b[32m", "\r\x1b[K"
	w := newWorld(t)
	w.prepare("staged")
	const line = "curfew diff && curfew apply && curfew undo"
	for variable, want := range map[string][2]bool{"NO_COLOR=": {true, true}, "NO_COLOR=1": {false, true}, "TERM=dumb": {false, false}} {
		shown := w.atTerminal("export "+variable+"; "+line, "").Stdout
		if got := [2]bool{strings.Contains(shown, colour), strings.Contains(shown, progress)}; got != want {
			t.Errorf("with %s, colour and progress are %v: %q", variable, got, shown)
		}
	}
	lab.Run(t, w.shell(line)).OK().Says("fix.txt").Omits("\x1b", "\r")
}
