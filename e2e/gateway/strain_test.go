package gateway_test

import (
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
