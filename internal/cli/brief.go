package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"curfew/internal/run"
	"curfew/internal/seal"
)

func init() { register(briefCommand) }

func briefCommand(app *App) *cobra.Command {
	return &cobra.Command{
		Use:     "brief",
		Short:   "Print what a sealed agent is told, for pasting into any agent",
		Example: "  curfew brief",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			brief, err := currentBrief(app)
			if err != nil {
				return err
			}
			if app.WantJSON {
				return app.JSON(map[string]string{"brief": brief})
			}
			_, err = fmt.Fprint(app.Stdout, brief)
			return err
		},
	}
}

func currentBrief(app *App) (string, error) {
	if app.Sealed() {
		data, err := os.ReadFile(seal.Dir + "/" + run.BriefFile)
		return string(data), err
	}
	cfg, err := app.Config()
	if err != nil {
		return "", err
	}
	contract, err := app.houseContract()
	return run.Brief(run.Situation{Config: cfg, More: contract}), err
}
