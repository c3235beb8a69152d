//go:build unix

package console

import (
	"errors"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"
)

// An input reads a file until it is stopped, and takes nothing from it after
// that: what comes later belongs to whoever reads next.
type input struct {
	file *os.File
	stop func()

	reading sync.Mutex
	// wake becomes readable at the stop.
	wake *os.File
}

func newInput(file *os.File) *input {
	wake, waker, _ := os.Pipe() // With no descriptors left, Read reports it.
	in := &input{file: file, wake: wake}
	in.stop = sync.OnceFunc(func() {
		waker.Close()
		in.reading.Lock()
		defer in.reading.Unlock()
		wake.Close()
		in.wake = nil
	})
	return in
}

func (in *input) Read(p []byte) (n int, err error) {
	in.reading.Lock()
	defer in.reading.Unlock()
	conn, err := in.file.SyscallConn()
	if err != nil || in.wake == nil {
		return 0, os.ErrClosed
	}
	fds := []unix.PollFd{{Events: unix.POLLIN}, {Fd: int32(in.wake.Fd()), Events: unix.POLLIN}}
	closed := conn.Control(func(fd uintptr) {
		fds[0].Fd = int32(fd)
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(fds, -1)
		}
	})
	if closed != nil || err != nil || fds[1].Revents != 0 {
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
