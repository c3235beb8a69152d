package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"curfew/internal/config"
	"curfew/internal/text"
)

func init() { register(configCommand) }

func configCommand(app *App) *cobra.Command {
	var profile string
	cmd := &cobra.Command{
		Use:       "config [check]",
		Short:     "Check the settings, and show those in force and where each came from",
		Example:   "  curfew config\n  curfew config --json",
		ValidArgs: []string{"check", "show"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE:      func(*cobra.Command, []string) error { return showConfig(app, profile) },
	}
	cmd.Flags().StringVar(&profile, "profile", "", "apply the profile of that `name`")
	return cmd
}

func showConfig(app *App, profile string) error {
	paths, err := config.Locate()
	if err != nil {
		return err
	}
	cfg, err := app.ConfigFor(profile)
	if err != nil {
		return err
	}
	settings, err := cfg.InForce()
	if err != nil {
		return err
	}
	if app.WantJSON {
		return app.JSON(map[string]any{"file": paths.ConfigFile, "state": paths.State, "profile": cfg.Profile, "settings": settings})
	}
	for _, s := range settings {
		var value strings.Builder
		encoder := json.NewEncoder(&value)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(s.Value); err != nil {
			return err
		}
		fmt.Fprintf(app.Stdout, "%-60s # %s\n", text.Line(s.Key+" = "+strings.TrimSpace(value.String())), text.Line(s.Origin))
	}
	if _, err := os.Stat(paths.ConfigFile); err == nil {
		app.Say("%s is valid", paths.ConfigFile)
	} else {
		app.Say("these are the defaults; to change one, make %s", paths.ConfigFile)
	}
	return nil
}
