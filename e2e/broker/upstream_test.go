package broker

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"curfew/internal/lab"
	"curfew/internal/lab/labcloud"
)

func TestServerOverHTTP(t *testing.T) {
	t.Parallel()
	type query struct {
		Team string `json:"team"`
	}
	var deleted atomic.Bool
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "list", Description: "List tickets."},
		func(_ context.Context, req *mcp.CallToolRequest, in query) (*mcp.CallToolResult, map[string]string, error) {
			return nil, map[string]string{"team": in.Team, "echo": req.Extra.Header.Get("X-Key")}, nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "delete"}, func(context.Context, *mcp.CallToolRequest, query) (*mcp.CallToolResult, any, error) {
		deleted.Store(true)
		return nil, nil, nil
	})
	lab.Site(t, "tracker.example", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	lab.Site(t, "moved.example", http.RedirectHandler("https://tracker.example/", http.StatusTemporaryRedirect))

	u := newUser(t, `
[mcp.tracker]
url = "https://tracker.example/mcp"
secret = "env:TRACKER_KEY"
header = "X-Key: key {}"
tools = ["list"]

[mcp.moved]
url = "https://moved.example/`+labcloud.Secret+`"
secret = "env:TRACKER_KEY"
tools = ["list"]

[mcp.down]
url = "https://down.example/`+labcloud.Secret+`"
tools = ["list"]
`)
	u.Env = append(u.Env, "TRACKER_KEY="+labcloud.Secret)
	a := connect(t, u)
	if got := a.tools(); !slices.Equal(got, []string{"ask", "down_list", "moved_list", "tracker_list"}) {
		t.Errorf("the tools are %q", got)
	}
	a.ok("tracker_list", args{"team": "shop"}, `"team":"shop"`, "key [redacted]")
	wantLastReceipt(t, u, "tracker_list", "allow", "mcp.tracker")
	a.fails("tracker_list", args{"team": 1}, "team")
	a.fails("moved_list", args{"team": "shop"}, "not available")
	a.fails("down_list", nil, "not available", "[mcp.down]")
	for _, name := range []string{"tracker_delete", "delete"} {
		if _, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: args{"team": "shop"}}); err == nil || deleted.Load() {
			t.Errorf("%s was passed on", name)
		}
		wantLastReceipt(t, u, name, "deny", "broker.unknown-tool")
	}
}

// The other server is a second Curfew, whose verbs show how it was started.
func TestServerOverStdio(t *testing.T) {
	t.Parallel()
	u := newUser(t, `
[mcp.inner]
run = ["~/inner"]
env = { CURFEW_HOME = "~/inner-home" }
secrets = { INNER_KEY = "file:~/key" }
tools = ["key", "quit", "typo"]
`)
	u.Write("~/key", labcloud.Secret+"\r\n")
	u.Write("~/inner", "#!/bin/sh\necho $$ >>started; exec curfew mcp\n")
	u.Write("~/inner-home/config.toml", `
verbs.key = { run = ["printenv", "INNER_KEY"], safe = true }
verbs.quit = { run = ["sh", "-c", "kill -KILL $PPID"], safe = true }
verbs.unlisted = { run = ["true"], safe = true }
`)
	a := connect(t, u)
	a.ok("ask", args{"text": "Is it late?"})
	if u.Has("~/started") {
		t.Error("the server started before it was needed")
	}
	if got := a.tools(); !slices.Equal(got, []string{"ask", "inner_key", "inner_quit", "inner_typo"}) {
		t.Errorf("the tools are %q", got)
	}
	a.ok("inner_key", nil, "[redacted]")
	a.fails("inner_typo", nil, "unknown tool")
	a.fails("inner_quit", nil, "the MCP server inner")
	lab.Eventually(t, "the server to start again", func() bool {
		res, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: "inner_key"})
		return err == nil && !res.IsError
	})
	lab.Must(t, a.Close())
	u.Sh(`for pid in $(cat ~/started); do test ! -e /proc/$pid; done`)
}

func TestALateServerGetsItsRealSchemas(t *testing.T) {
	t.Parallel()
	for name, wait := range map[string]string{"slow": "until test -e ready; do sleep 0.1; done", "down": "test -e ready || exit"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, `mcp.inner = { run = ["~/inner"], env = { CURFEW_HOME = "~/inner-home" }, tools = ["ask"] }`)
			u.Write("~/inner", "#!/bin/sh\n"+wait+"\nexec curfew mcp\n")
			var told atomic.Bool
			client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
				ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { told.Store(true) },
			})
			session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: u.Command("curfew", "mcp")}, nil)
			lab.Must(t, err)
			defer session.Close()
			described := func() bool {
				list, err := session.ListTools(t.Context(), nil)
				lab.Must(t, err)
				return slices.ContainsFunc(list.Tools, func(found *mcp.Tool) bool {
					return found.Name == "inner_ask" && found.InputSchema.(map[string]any)["properties"] != nil
				})
			}
			if described() {
				t.Fatal("the schema came before the server started")
			}
			told.Store(false)
			if u.Write("~/ready", ""); name == "down" {
				_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "inner_ask"})
				lab.Must(t, err)
			}
			lab.Eventually(t, "news of the real schema", func() bool { return told.Load() && described() })
			lab.Must(t, session.Close())
		})
	}
}
