package labmesh

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"curfew/internal/lab"
)

var networks atomic.Int32

// Network is a home network: a bridge in the lab, with a network namespace for each machine. Multicast stays on it.
type Network struct {
	t      testing.TB
	number int32
	// holders are the processes that keep each machine's namespace.
	holders map[*Machine]string
}

// NewNetwork returns an empty network. Only root can make one.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	lab.NeedRoot(t)
	n := &Network{t: t, number: networks.Add(1), holders: map[*Machine]string{}}
	n.ip("", "link add %[1]s type bridge mcast_snooping 0\nlink set %[1]s up", n.bridge())
	return n
}

func (n *Network) bridge() string { return fmt.Sprint("home", n.number) }

func (n *Network) cable(m *Machine) string { return "cable" + n.holders[m] }

// IP returns the network's address with that last number.
func (n *Network) IP(host int) string { return fmt.Sprintf("10.78.%d.%d", n.number, host) }

// Add plugs in a machine with the address IP(host), and starts its background process on the mesh's usual port.
func (n *Network) Add(name string, host int, settings string) *Machine {
	n.t.Helper()
	holder := exec.CommandContext(n.t.Context(), lab.Tool(n.t, "unshare"), "--net", "sleep", "infinity")
	lab.Must(n.t, holder.Start())
	n.t.Cleanup(func() { _ = holder.Wait() }) // The test's context has killed it.
	pid := strconv.Itoa(holder.Process.Pid)
	lab.Eventually(n.t, "a network namespace", func() bool {
		name, _ := os.ReadFile("/proc/" + pid + "/comm")
		return string(name) == "sleep\n"
	})
	m := Stopped(n.t, name, "")
	uid := strconv.Itoa(m.UID)
	m.listen, m.enter = ":7474", []string{lab.Tool(n.t, "nsenter"), "--target", pid, "--net", "--setuid", uid, "--setgid", uid}
	m.Configure(settings)
	n.holders[m] = pid
	n.ip("", "link add %[1]s type veth peer name eth0 netns %[2]s\nlink set %[1]s master %[3]s up", n.cable(m), pid, n.bridge())
	n.ip(pid, "link set lo up\nlink set eth0 up")
	n.Move(m, host)
	m.Start()
	return m
}

// Move gives a machine another address, as a router does after a night away.
func (n *Network) Move(m *Machine, host int) {
	n.t.Helper()
	n.ip(n.holders[m], "address flush dev eth0\naddress add %s/24 dev eth0", n.IP(host))
}

// Cut makes the network drop a machine's packets without a word.
func (n *Network) Cut(m *Machine) { n.ip("", "link set %s nomaster", n.cable(m)) }

// Mend undoes Cut.
func (n *Network) Mend(m *Machine) { n.ip("", "link set %s master %s", n.cable(m), n.bridge()) }

// Slow limits how fast a machine receives, to a rate such as "80mbit".
func (n *Network) Slow(m *Machine, rate string) {
	n.t.Helper()
	lab.Run(n.t, exec.Command(lab.Tool(n.t, "tc"), "qdisc", "replace", "dev", n.cable(m), "root", "tbf", "rate", rate, "burst", "256kb", "latency", "50ms")).OK()
}

// Received is how many bytes the network has carried to a machine.
func (n *Network) Received(m *Machine) int64 {
	n.t.Helper()
	var links [1]struct {
		Stats64 struct{ Tx struct{ Bytes int64 } }
	}
	lab.Run(n.t, exec.Command(lab.Tool(n.t, "ip"), "-json", "-stats", "link", "show", n.cable(m))).OK().JSON(&links)
	return links[0].Stats64.Tx.Bytes
}

// ip runs lines of ip commands in the namespace of pid, or with "" in the lab's own.
func (n *Network) ip(pid, format string, args ...any) {
	n.t.Helper()
	command := []string{lab.Tool(n.t, "ip"), "-batch", "-"}
	if pid != "" {
		command = append([]string{lab.Tool(n.t, "nsenter"), "--target", pid, "--net"}, command...)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(format, args...) + "\n")
	lab.Run(n.t, cmd).OK()
}
