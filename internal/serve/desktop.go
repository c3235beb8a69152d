package serve

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"curfew/internal/cards"
	"curfew/internal/text"
)

func init() { parts = append(parts, announce) }

// announce says on the desktop when new cards wait. It gives only their number: a locked screen shows it too.
func announce(ctx context.Context, s *Server) error {
	var known []string
	for gap := time.Duration(0); wait(ctx, gap); {
		open, err := s.Env.Cards.List(cards.Filter{State: cards.Open})
		if err != nil {
			return err
		}
		before := known
		known, gap = nil, tick
		for _, c := range open {
			if known = append(known, c.ID); !slices.Contains(before, c.ID) {
				gap = noticeGap
			}
		}
		if gap == noticeGap {
			if err := notify(ctx, text.Count(len(open), "question")+" for you. Open Curfew to answer."); err != nil {
				s.Say("%s waiting, and the desktop could not be told: %v", text.Count(len(open), "card"), err)
			}
		}
	}
	return nil
}

// notify takes only Curfew's own words, since they become part of a script.
func notify(ctx context.Context, message string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	args := []string{"notify-send", "--app-name=Curfew", "Curfew", message}
	switch runtime.GOOS {
	case "darwin":
		args = []string{"osascript", "-e", fmt.Sprintf(`display notification %q with title "Curfew"`, message)}
	case "windows":
		args = []string{"powershell", "-NoProfile", "-Command", `Add-Type -AssemblyName System.Windows.Forms, System.Drawing; ` +
			`$n = New-Object Windows.Forms.NotifyIcon; $n.Icon = [Drawing.SystemIcons]::Information; $n.Visible = $true; ` +
			`$n.ShowBalloonTip(10000, 'Curfew', '` + message + `', 'Info'); Start-Sleep 10; $n.Dispose()`}
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.SysProcAttr = detached()
	return cmd.Run()
}

// Browse opens an address in the person's browser, and doesn't wait for that to close.
func Browse(address string) error {
	args := []string{"xdg-open"}
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		args = []string{browser}
	case runtime.GOOS == "darwin":
		args = []string{"open"}
	case runtime.GOOS == "windows":
		args = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	cmd := exec.Command(args[0], append(args[1:], address)...)
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-time.After(2 * time.Second): // the opener is the browser itself
		return nil
	}
}
