package gateway

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"curfew/internal/egress"
)

// Credential is a secret that the gateway adds to one host's requests.
type Credential struct {
	Host   egress.Pattern
	Path   string // if set, only requests below this path get it
	Plain  bool   // the user's own setting sends it over plain HTTP
	Header string // "Authorization"
	Format string // "Bearer {}"

	// Secret is called for each request, and so should remember a slow answer. Its error
	// is shown to the agent.
	Secret func(context.Context) (string, error)
}

type addition struct {
	header, value string
	secrets       []string
}

// credentialFor returns what to add to r, or nil. The longest path wins, then the
// first entry.
func (g *Gateway) credentialFor(r *http.Request, t egress.Target) (*addition, error) {
	var found *Credential
	for i, c := range g.Credentials {
		if c.Host.Grants(t) && below(c.Path, r.URL.Path) && (found == nil || len(c.Path) > len(found.Path)) {
			found = &g.Credentials[i]
		}
	}
	if found == nil {
		return nil, nil
	}
	refusal := egress.Refusal{Rule: egress.RuleCredential}
	if r.URL.Scheme != "https" && !found.Plain {
		refusal.Reason, refusal.Hint = "its credential is only sent over HTTPS", "use https"
		return nil, refusal
	}
	secret, err := found.Secret(r.Context())
	if err != nil {
		refusal.Reason, refusal.Hint = "its credential can't be read: "+err.Error(), "tell the user"
		return nil, refusal
	}
	value := strings.ReplaceAll(found.Format, "{}", secret)
	if secret == "" || !httpguts.ValidHeaderFieldValue(value) {
		refusal.Reason, refusal.Hint = "its credential is empty or has more than one line", "tell the user"
		return nil, refusal
	}
	return &addition{found.Header, value, append(basicPassword(value), secret)}, nil
}

func below(prefix, path string) bool {
	return prefix == "" || egress.PlainPath(path) && strings.HasPrefix(path+"/", prefix+"/")
}

// basicPassword returns the password in a Basic header, which a host may echo decoded.
func basicPassword(value string) []string {
	encoded, isBasic := strings.CutPrefix(value, "Basic ")
	pair, err := base64.StdEncoding.DecodeString(encoded)
	if !isBasic || err != nil {
		return nil
	}
	user, password, _ := strings.Cut(string(pair), ":")
	if password == "" {
		return []string{user}
	}
	return []string{password}
}
