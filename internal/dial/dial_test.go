package dial_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"curfew/internal/dial"
	"curfew/internal/egress"
	"curfew/internal/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

func rule(err error) string {
	refusal, _ := errors.AsType[egress.Refusal](err)
	return refusal.Rule
}

func TestDialsOnlyAnAddressThatPassed(t *testing.T) {
	target := egress.Target{Host: "shifty.test", Port: 443}
	lab.Name(t, target.Host, lab.PrivateIP, lab.PublicIP)
	c, err := new(dial.Dialer).Dial(t.Context(), target)
	lab.Must(t, err)
	defer c.Close()
	lookups := slices.DeleteFunc(lab.Queries(), func(name string) bool { return name != target.Host })
	if c.RemoteAddr().String() != lab.PublicIP+":443" || len(lookups) != 2 { // one for each family
		t.Errorf("reached %s after %d queries", c.RemoteAddr(), len(lookups))
	}
	lab.Name(t, target.Host, lab.PrivateIP)
	if _, err := new(dial.Dialer).Dial(t.Context(), target); rule(err) != egress.RulePrivate {
		t.Errorf("after the name moved: %v", err)
	}
}

func TestOwnPortsBeatEverySetting(t *testing.T) {
	d := dial.Dialer{Trusted: func(egress.Target) bool { return true }, OwnPorts: []uint16{7473}}
	for port, want := range map[uint16]string{7473: egress.RuleOwnPort, 8000: ""} {
		if err := d.Check(egress.Target{Host: "localhost", Port: port}, netip.MustParseAddr("127.0.0.1")); rule(err) != want {
			t.Errorf("port %d: %v", port, err)
		}
	}
}

// The proxy knows a name that no resolver does, as on a company's network.
func TestGoesThroughTheUsersProxy(t *testing.T) {
	lab.Site(t, "outside.test", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "tunnelled") }))
	lab.Name(t, "outside.test")
	lab.Name(t, "inner.test", lab.PrivateIP)
	lab.Name(t, "proxy.test", lab.PrivateIP)
	asked := make(chan string, 10)
	l, err := net.Listen("tcp", lab.PrivateIP+":8080")
	lab.Must(t, err)
	defer l.Close()
	via := &url.URL{Scheme: "http", Host: "proxy.test:8080", User: url.UserPassword("me", "made-up")}
	go http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck
		asked <- r.Method + " " + r.RequestURI + " " + r.Header.Get("Proxy-Authorization")
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, "relayed")
			return
		}
		far, _ := net.Dial("tcp", lab.PublicIP+":443")
		near, _, _ := w.(http.Hijacker).Hijack()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(far, near) //nolint:errcheck
		_, _ = io.Copy(near, far)
	}))
	d := dial.Dialer{Proxy: func(*url.URL) (*url.URL, error) { return via, nil }}
	client := http.Client{Transport: d.Transport()}
	for address, want := range map[string]string{"https://outside.test/": "tunnelled CONNECT outside.test:443 ", "http://outside.test/": "relayed GET http://outside.test/ "} {
		res, err := client.Get(address)
		lab.Must(t, err)
		body, _ := io.ReadAll(res.Body)
		res.Body.Close()
		if got := string(body) + " " + <-asked; got != want+dial.Basic(via.User) {
			t.Errorf("%s gave %q", address, got)
		}
		if _, err := client.Get(strings.Replace(address, "outside", "inner", 1)); rule(err) != egress.RulePrivate || len(asked) > 0 {
			t.Errorf("a private address by way of the proxy gave %v", err)
		}
	}
}
