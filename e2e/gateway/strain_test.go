package gateway_test

import (
	"net/http"
	"testing"

	"curfew/internal/lab"
)

func TestAFloodOfHostsRaisesBoundedCards(t *testing.T) {
	site(t, "good.test")
	u := lab.NewUser(t)
	sealed(u, `curl -s 'http://host[1-300].evil.test/' >/dev/null; curl -fs https://good.test/`, "--allow", "good.test").OK()
	if open, listed := len(cards(u)), len(lastReport(u).Hosts); open != 50 || listed != 301 {
		t.Errorf("%d cards for %d hosts", open, listed)
	}
}

func TestAHundredThousandRequestsAreAllCounted(t *testing.T) {
	lab.Strain(t)
	lab.Site(t, "good.test", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	u := lab.NewUser(t)
	sealed(u, `curl -fsS --no-progress-meter --parallel 'https://good.test/[1-100000]'`, "--allow", "good.test").OK()
	if hosts := lastReport(u).Hosts; len(hosts) != 1 || hosts[0].Count != 100_000 {
		t.Errorf("the report has %+v", hosts)
	}
}
