package run

import (
	"os"
	"syscall"
	"time"

	"curfew/internal/seal"
)

const (
	// grace is how long a command that is told to end has to tidy up. Its doors are shut already.
	grace = 3 * time.Second
	// interruptsToKill is how many times Ctrl-C may be ignored.
	interruptsToKill = 3
)

// supervise passes signals on, ends the seal when the run must end, and returns once nothing in it is alive.
func supervise(active *Active, sealed seal.Seal, signals <-chan os.Signal, shutDoors func()) (code int, endedBy string, err error) {
	var exit seal.Exit
	done := make(chan struct{})
	go func() {
		defer close(done)
		exit, err = sealed.Wait()
	}()
	// A signal fails only when the seal has already ended, which done then shows.
	send := func(sig syscall.Signal) { _ = sealed.Signal(sig) }
	var kill <-chan time.Time
	mustEnd, interrupts := active.Context.Done(), 0
	endedBy = EndedByExit
	for {
		select {
		case <-done:
			if exit.Bound != "" {
				active.End(string(exit.Bound))
			}
			if exit.Code > 128 && exit.Code <= 128+64 {
				endedBy = EndedBySignal
			}
			return exit.Code, endedBy, err
		case <-mustEnd:
			mustEnd, kill = nil, time.After(grace)
			send(syscall.SIGTERM)
			go shutDoors()
		case sig := <-signals:
			send(sig.(syscall.Signal))
			if sig == os.Interrupt {
				if interrupts++; interrupts >= interruptsToKill {
					send(syscall.SIGKILL)
				}
			} else if kill == nil {
				kill = time.After(grace)
			}
		case <-kill:
			send(syscall.SIGKILL)
		}
	}
}
