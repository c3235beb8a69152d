package doctor

import (
	"fmt"
	"net/netip"
	"testing"
)

func TestTheWaysOutOfANetwork(t *testing.T) {
	const routes = "Iface\tDestination\tGateway\tFlags\neth0\t00000000\tFE0012AC\t0003\neth0\t000012AC\t00000000\t0001\n"
	own := []netip.Prefix{netip.MustParsePrefix("172.18.0.3/16"), netip.MustParsePrefix("10.1.0.1/24"), netip.MustParsePrefix("10.2.0.7/32")}
	if got := fmt.Sprint(possibleExits(routes, own)); got != "[172.18.0.1 172.18.0.254]" {
		t.Errorf("got %s", got)
	}
	const table = "IP address HW type Flags HW address\n172.18.0.1 0x1 0x0 00:00:00:00:00:00\n172.18.0.10 0x1 0x2 02:42:ac:12:00:0a\n"
	if answered(table, netip.MustParseAddr("172.18.0.1")) || !answered(table, netip.MustParseAddr("172.18.0.10")) {
		t.Error("the neighbour table was misread")
	}
}
