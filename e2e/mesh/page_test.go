package mesh_test

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/lab/labmesh"
)

// submit sends a form of m's page as a browser would, and returns the page that follows.
func submit(t *testing.T, m *labmesh.Machine, path string, form url.Values) string {
	t.Helper()
	page, err := url.Parse(m.Read(m.State() + "/page.url"))
	lab.Must(t, err)
	page.Path = path
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, page.String(), strings.NewReader(form.Encode()))
	lab.Must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Origin", "http://"+page.Host)
	response, err := http.DefaultClient.Do(request)
	lab.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	lab.Must(t, err)
	return string(body)
}

func TestPairingFromThePage(t *testing.T) {
	t.Parallel()
	den, attic := labmesh.New(t, "den", ""), labmesh.New(t, "attic", "")
	code := regexp.MustCompile(`curfew1[a-z2-7]+`).FindString(submit(t, den, "/house/invite", nil))
	if page := submit(t, attic, "/house/join", url.Values{"code": {code + "\r\n"}}); !strings.Contains(page, "now linked with den") {
		t.Fatalf("the page says: %s", page)
	}
	den.Curfew("mesh", "ping", "attic").OK()
	submit(t, attic, "/house/revoke", url.Values{"name": {"den"}})
	den.Curfew("mesh", "ping", "attic").Exits(1).Says("no longer paired")
}

func TestInvitingAtATerminalNeedsNoFurtherStep(t *testing.T) {
	t.Parallel()
	den, attic := labmesh.Stopped(t, "den", ""), labmesh.New(t, "attic", "")
	// The process that this starts ends with the lab.
	code := regexp.MustCompile(`curfew1[a-z2-7]+`).FindString(den.AtTerminal("mesh", "invite"))
	attic.Curfew("mesh", "join", code).OK()
	attic.Curfew("mesh", "send", "den", "hello").OK().Says("delivered")
}
