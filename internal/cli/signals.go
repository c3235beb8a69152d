package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// endSignals are those that ask a command to end. Under nohup a hang-up isn't one, and catching it would undo that.
func endSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}
