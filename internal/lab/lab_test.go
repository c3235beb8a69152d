package lab_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"curfew/internal/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

func TestAnOrdinaryUserReachesASiteAndHasNoRouteOut(t *testing.T) {
	lab.Site(t, "site.example.org", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	u := lab.NewUser(t)
	if got := u.Sh("curl -sS https://site.example.org/; ip route"); got != "hello" {
		t.Errorf("got %q, want the page and no route", got)
	}
	if got := strings.TrimSpace(u.Sh("id -u")); got == "0" {
		t.Error("the user is root")
	}
	if !slices.Contains(lab.Queries(), "site.example.org") {
		t.Errorf("the resolver saw only %q", lab.Queries())
	}
}
