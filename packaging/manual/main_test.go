package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"curfew/internal/cli"
)

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../docs/commands.md")
	if err != nil || string(committed) != reference(cli.Root(&cli.App{})) {
		t.Errorf("docs/commands.md is out of date (%v); run: go run ./packaging/manual", err)
	}
}

func TestEveryCommandsHelpHasAnExampleOfItself(t *testing.T) {
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		if !cmd.Hidden && (cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath())) {
			t.Errorf("%s has no summary or no example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(cli.Root(&cli.App{}))
}
