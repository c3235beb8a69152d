package labmail

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"curfew/internal/lab"
)

// Fate is what a Wire does with one command.
type Fate int

// The fates.
const (
	Pass      Fate = iota
	CutBefore      // the connection drops, and the server never gets the command
	CutAfter       // the server carries it out, and the connection drops before the answer
	Refuse         // the answer is NO, as from a full mailbox
	Pretend        // the answer is OK, and nothing is done
)

// Wire stands between a client and Dovecot, records the commands and can interfere with them.
type Wire struct {
	Addr string

	t        testing.TB
	open     atomic.Int32
	mu       sync.Mutex
	commands []string
	fate     func(command string) Fate
}

// Wire returns another TLS address of the server.
func (s *Server) Wire() *Wire {
	s.t.Helper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{lab.Cert(s.t, "127.0.0.1")}})
	lab.Must(s.t, err)
	s.t.Cleanup(func() { listener.Close() })
	w := &Wire{t: s.t, Addr: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			w.open.Add(1)
			go w.relay(client, s.plain)
		}
	}()
	return w
}

// On forgets the commands so far, and sets who decides the fate of each from now. It gets them without their tags.
func (w *Wire) On(fate func(command string) Fate) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commands, w.fate = nil, fate
}

// Commands returns the recorded commands that hold a text.
func (w *Wire) Commands(text string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.commands), func(c string) bool { return !strings.Contains(c, text) })
}

// Drain waits until the server has dealt with all that clients who are gone had sent.
func (w *Wire) Drain() {
	w.t.Helper()
	lab.Eventually(w.t, "the connections to end", func() bool { return w.open.Load() == 0 })
}

func (w *Wire) decide(command string) Fate {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.commands = append(w.commands, command); w.fate == nil {
		return Pass
	}
	return w.fate(command)
}

func (w *Wire) relay(client net.Conn, addr string) {
	defer w.open.Add(-1)
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer server.Close()
	swallow, answered := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(answered)
		defer client.Close()
		relayAnswers(client, server, swallow)
	}()
	defer func() {
		client.Close()
		_ = server.(*net.TCPConn).CloseWrite() // Dovecot then finishes what it has, and hangs up
		<-answered
	}()
	for lines := bufio.NewScanner(client); lines.Scan(); {
		tag, command, _ := strings.Cut(lines.Text(), " ")
		switch w.decide(command) {
		case CutBefore:
			return
		case CutAfter:
			swallow <- tag + " "
			fmt.Fprint(server, lines.Text()+"\r\n")
			<-answered
			return
		case Refuse:
			fmt.Fprint(client, tag+" NO [OVERQUOTA] Quota exceeded\r\n")
		case Pretend:
			fmt.Fprint(client, tag+" OK Done\r\n")
		case Pass:
			fmt.Fprint(server, lines.Text()+"\r\n")
		}
	}
}

// relayAnswers passes answers on until it is given a tag. Then it drops them, and returns at the one with that tag.
func relayAnswers(client io.Writer, server io.Reader, swallow <-chan string) {
	var tag string
	for answers := bufio.NewReader(server); ; {
		line, err := answers.ReadString('\n')
		select {
		case tag = <-swallow:
		default:
		}
		if err != nil || tag != "" && strings.HasPrefix(line, tag) {
			return
		}
		if tag == "" {
			fmt.Fprint(client, line)
		}
	}
}
