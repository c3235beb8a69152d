package native

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"curfew/internal/seal"
	"curfew/internal/seal/console"
	"curfew/internal/seal/native/inside"
)

const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS

// Start implements seal.Backend.
func (Backend) Start(ctx context.Context, spec seal.Spec) (_ seal.Seal, err error) {
	if len(spec.Command) == 0 {
		return nil, errors.New("a seal needs a command")
	}
	spec.Listen = slices.Compact(slices.SortedFunc(slices.Values(spec.Listen), netip.AddrPort.Compare))
	s := &running{spec: spec, listeners: map[netip.AddrPort]net.Listener{}, done: make(chan struct{})}
	defer func() {
		if err != nil {
			_ = s.release() // The cause matters more than what it left.
		}
	}()
	if err := os.MkdirAll(stageOf(&spec), 0o700); err != nil {
		return nil, err
	}
	s.terminal = console.Find(spec.Stdin, spec.Stdout, spec.Stderr)
	if s.pipes, err = console.OpenPipes(spec.Stdin, spec.Stdout, spec.Stderr, s.terminal); err != nil {
		return nil, err
	}
	s.watch = newWatch(&spec)
	if err := s.launch(); err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, s.kill)
	err = s.collect()
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	go s.supervise()
	return s, nil
}

// launch starts init with its plan.
func (s *running) launch() error {
	plan, who, err := makePlan(&s.spec)
	if err != nil {
		return err
	}
	defer who.close()
	if s.terminal != nil {
		plan.Terminal, plan.Echo = s.terminal.Streams, s.terminal.Raw
		plan.Rows, plan.Cols = s.terminal.Size()
	}
	planFile, err := encode(plan)
	if err != nil {
		return err
	}
	defer planFile.Close()
	control, theirs, err := packetPair()
	if err != nil {
		return err
	}
	s.control = control
	defer theirs.Close()
	for _, pipe := range s.pipes.Inner {
		defer pipe.Close()
		_ = pipe.Chown(who.hostUID, who.hostGID) // So that /dev/stdout opens.
	}
	attr := who.attributes()
	attr.Cloneflags, attr.Setsid = namespaces, true
	if s.watch.cgroup != nil {
		attr.UseCgroupFD, attr.CgroupFD = true, int(s.watch.cgroup.dir.Fd())
	}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{inside.InitName}, Env: []string{"GOMAXPROCS=2"}, Stderr: &s.lastWords,
		ExtraFiles:  slices.Concat([]*os.File{theirs, planFile}, s.pipes.Inner[:], who.trees),
		SysProcAttr: attr,
	}
	if err := cmd.Start(); err != nil {
		return explain(fmt.Errorf("make namespaces: %w", errors.Unwrap(err)))
	}
	s.init = cmd
	return nil
}

func encode(plan *inside.Plan) (*os.File, error) {
	fd, err := unix.MemfdCreate("plan", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "plan")
	if err = gob.NewEncoder(file).Encode(plan); err == nil {
		_, err = file.Seek(0, 0)
	}
	if err != nil {
		file.Close()
	}
	return file, err
}

func packetPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "seal"), os.NewFile(uintptr(fds[1]), "seal"), nil
}

// collect takes what init hands over, until the command has started.
func (s *running) collect() error {
	for {
		m, err := receive(s.control)
		if err != nil {
			return explain(s.died())
		}
		file := os.NewFile(uintptr(m.FD), "seal")
		switch m.Op {
		case inside.Started:
			return nil
		case inside.Failed:
			return explain(errors.New(m.Text))
		case inside.NotStarted:
			return &seal.CommandError{Name: s.spec.Command[0], Reason: m.Text, Code: m.Value}
		case inside.Proc:
			s.watch.proc = file
		case inside.TempFolder:
			s.watch.temp = file
		case inside.Pty:
			s.pty = file
		case inside.NameServer:
			s.names, err = net.FilePacketConn(file)
			file.Close()
		case inside.Listener:
			var listener net.Listener
			if listener, err = net.FileListener(file); err == nil {
				s.listeners[s.spec.Listen[len(s.listeners)]] = listener
			}
			file.Close()
		}
		if err != nil {
			return err
		}
	}
}

// withFD runs f on a file's descriptor, which can't be closed and reused meanwhile.
func withFD(file *os.File, f func(fd int) error) error {
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	closed := conn.Control(func(fd uintptr) { err = f(int(fd)) })
	return errors.Join(closed, err)
}

func receive(socket *os.File) (m inside.Message, err error) {
	err = withFD(socket, func(fd int) (err error) {
		m, err = inside.Receive(fd)
		return err
	})
	return m, err
}

func send(socket *os.File, m inside.Message) error {
	return withFD(socket, func(fd int) error { return inside.Send(fd, m) })
}

func exitCode(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
