//go:build unix

package console

import (
	"errors"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// An input reads a file until it is stopped, and takes nothing from it after
// that: what comes later belongs to whoever reads next.
type input struct {
	file *os.File
	// wake becomes readable when waker closes.
	wake, waker *os.File
}

func newInput(file *os.File) *input {
	wake, waker, _ := os.Pipe() // With no descriptors left, Read reports it.
	return &input{file, wake, waker}
}

func (in *input) stop() {
	in.waker.Close()
	in.wake.Close()
}

func (in *input) Read(p []byte) (int, error) {
	fds := []unix.PollFd{{Events: unix.POLLIN}, {Events: unix.POLLIN}}
	err := os.ErrClosed
	withFD(in.file, func(file uintptr) {
		withFD(in.wake, func(wake uintptr) {
			fds[0].Fd, fds[1].Fd = int32(file), int32(wake)
			for err = unix.EINTR; errors.Is(err, unix.EINTR); {
				_, err = unix.Poll(fds, -1)
			}
		})
	})
	if err != nil || fds[1].Revents != 0 {
		return 0, os.ErrClosed
	}
	return in.file.Read(p)
}

// inForeground says whether reading the terminal is safe: a background job that tries is stopped.
func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err != nil || group == own
}

func onResize(resize func()) (stop func()) {
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, unix.SIGWINCH)
	go func() {
		for range changes {
			resize()
		}
	}()
	return func() {
		signal.Stop(changes)
		close(changes)
	}
}
