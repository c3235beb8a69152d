package rules_test

import (
	"io"
	"testing"

	"github.com/creack/pty"

	"curfew/internal/lab"
)

// atTerminal runs curfew as a person would, types for them, and returns what they saw.
func atTerminal(t *testing.T, u *lab.User, typed string, args ...string) string {
	t.Helper()
	cmd := u.Command("curfew", args...)
	terminal, err := pty.Start(cmd)
	lab.Must(t, err)
	defer terminal.Close()
	_, err = io.WriteString(terminal, typed)
	lab.Must(t, err)
	shown, _ := io.ReadAll(terminal) // a closed terminal ends in an error
	_ = cmd.Wait()                   // the caller looks at the effects
	return string(shown)
}
