package gateway_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/lab/labgithub"
	"curfew/internal/lab/labmodel"
)

type service struct {
	*exec.Cmd
	t    *testing.T
	log  *bufio.Scanner
	port string
}

func startService(t *testing.T, u *lab.User, flags ...string) *service {
	s := &service{Cmd: u.Command("curfew", append([]string{"gateway"}, flags...)...), t: t}
	stderr, err := s.StderrPipe()
	lab.Must(t, err)
	s.log = bufio.NewScanner(stderr)
	lab.Must(t, s.Start())
	_, s.port, _ = net.SplitHostPort(s.logs("listening")["address"].(string))
	return s
}

// logs reads up to the entry with that message. Every line must be JSON, and hold no secret.
func (s *service) logs(message string) (entry map[string]any) {
	s.t.Helper()
	for s.log.Scan() {
		if err := json.Unmarshal(s.log.Bytes(), &entry); err != nil || strings.Contains(s.log.Text(), "made-up") {
			s.t.Fatalf("it logged %s", s.log.Text())
		}
		if entry["msg"] == message {
			return entry
		}
	}
	s.t.Fatalf("it never logged %q", message)
	return nil
}

func TestTheServiceNeedsItsTokenAndDrains(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	lab.Site(t, "good.test", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(started)
		<-release
		fmt.Fprint(w, "whole")
	}))
	evil, u := site(t, "evil.test"), lab.NewUser(t)
	u.Config("[network]\nallow = ['good.test']")
	u.Curfew("gateway", "--listen", ":0").Exits(1).Says("CURFEW_GATEWAY_TOKEN")
	u.Curfew("gateway", "--listen", "127.0.0.1:0", "--ca-file", u.Path("~/.gitconfig")).Exits(1).Says("something other")
	u.Env = append(u.Env, "CURFEW_GATEWAY_TOKEN="+token)
	s := startService(t, u, "--listen", ":0", "--ca-file", "shared.pem")
	at := lab.PrivateIP + ":" + s.port
	u.Curfew("gateway", "--health", "--listen", ":"+s.port).OK()
	u.Sh("curl -fs http://" + at + "/ca.pem >ca.pem && cmp ca.pem shared.pem")
	curl := func(args ...string) lab.Result {
		return lab.Run(t, u.Command("curl", append(args, "-sS", "--cacert", "ca.pem")...))
	}
	proxy := "http://curfew:" + token + "@" + at

	curl("-x", at, "https://good.test/").Says("407")
	curl("-x", proxy, "https://evil.test/?made-up").Says("not on the allowlist")
	evil.saw(t)
	mcp := []string{"http://" + at + "/mcp", "--json", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "-H", "Accept: application/json, text/event-stream"}
	curl(mcp...).Says("token is missing").Omits(`"ask"`)
	curl(append(mcp, "--oauth2-bearer", token)...).Says(`"ask"`)

	slow := make(chan lab.Result)
	go func() { slow <- curl("-x", proxy, "https://good.test/") }()
	<-started
	lab.Must(t, s.Process.Signal(syscall.SIGTERM))
	s.logs("draining")
	close(release)
	(<-slow).OK().Says("whole")
	s.logs("ended")
	lab.Must(t, s.Wait())
	u.Curfew("gateway", "--health", "--listen", ":"+s.port).Exits(1)
	wantHosts(t, u, "good.test allow allow good.test", "evil.test deny not-allowed")
}

func TestABoundEndsTheService(t *testing.T) {
	model, u := labmodel.Start(t), lab.NewUser(t)
	u.Config("[bounds]\nmax_turns = 1")
	u.Env = append(u.Env, "ANTHROPIC_API_KEY="+token)
	s := startService(t, u, "--listen", "127.0.0.1:0", "--ca-file", "ca.pem")
	said := u.Sh("export https_proxy=127.0.0.1:" + s.port + " CURL_CA_BUNDLE=ca.pem\n" + ask + `ask '{"model":"m"}'; ask '{"model":"m"}'`)
	if ended := s.logs("ended"); ended["ended_by"] != "max_turns" || !strings.Contains(said, "max_turns") || len(model.Turns()) != 1 || model.Turns()[0].Credential() != token {
		t.Errorf("it ended with %v after saying %s", ended, said)
	}
	if _ = s.Wait(); s.ProcessState.ExitCode() != 124 {
		t.Errorf("it exited with %s", s.ProcessState)
	}
}

// As in the Compose layout, the service has the token and doesn't see the project.
func TestTheServiceClampsGitHub(t *testing.T) {
	hub, u, agent := labgithub.Start(t), lab.NewUser(t), lab.NewUser(t)
	u.Config("[github]\nrepos = ['acme/shop']")
	u.Env = append(u.Env, "GH_TOKEN="+labgithub.Token)
	s := startService(t, u, "--listen", "127.0.0.1:0", "--ca-file", "ca.pem")
	ca := agent.Write("~/ca.pem", u.Read("ca.pem"))
	agent.Env = append(agent.Env, "https_proxy=http://127.0.0.1:"+s.port, "GIT_SSL_CAINFO="+ca, "SSL_CERT_FILE="+ca, "GH_TOKEN=placeholder")
	agent.Sh(`git clone -q https://github.com/acme/shop.git .; git checkout -qb agent/fix; echo fixed >fix; git add fix; git commit -qm Fix
		git push -qu origin HEAD; gh pr create -t Fix -b Body`)
	lab.Run(t, agent.Command("git", "push", "origin", "HEAD:main")).Exits(1).Says("(github.branch)")
	lab.Must(t, s.Process.Signal(syscall.SIGTERM))
	s.logs("ended")
	lab.Must(t, s.Wait())
	if got := hub.Writes(); !slices.Equal(got, []string{"POST /acme/shop.git/git-receive-pack", "mutation createPullRequest"}) {
		t.Errorf("GitHub saw the writes %q", got)
	}
}
