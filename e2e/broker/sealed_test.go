package broker

import (
	"strings"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/lab/labcloud"
	"curfew/internal/lab/labmodel"
)

func sealedUser(t *testing.T) (*labcloud.Azure, *lab.User) {
	az, u := labcloud.StartAzure(t), verbUser(t)
	u.Config(verbs + labcloud.AzureConfig)
	az.LogIn(t, u)
	return az, u
}

func TestSealedAgentsFindTheBroker(t *testing.T) {
	for _, agent := range labmodel.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			_, u := sealedUser(t)
			verb := "service-status"
			if agent.Name == "codex" { // It shows its model a tool's name with underscores.
				verb = "service_status"
			}
			m := labmodel.Start(t, labmodel.Call("curfew", "azure_list_resources", args{"resource_group": "shop-prod"}),
				labmodel.Call("curfew", verb, args{"unit": "plex"}), labmodel.Say("done"))
			u.Env = append(u.Env, agent.Env()...)
			u.Curfew(append([]string{"run", "--"}, agent.Command("Look around.")...)...).OK()
			for i, want := range []string{"storefront", "status --unit=plex"} {
				if got := m.Result(i); !strings.Contains(got, want) {
					t.Errorf("the model was told: %s", got)
				}
			}
		})
	}
}

func TestInsideASeal(t *testing.T) {
	az, u := sealedUser(t)
	a := connect(t, u, "run", "--", "curfew")
	a.lists(3, "azure_list_resource_groups", nil)
	u.Config(verbs + "[verbs.later]\nrun = ['true']\nsafe = true\n")
	if tools := strings.Join(a.tools(), " "); strings.Contains(tools, "later") || !strings.Contains(tools, "azure_whoami") {
		t.Errorf("a change of settings reached a running agent: %s", tools)
	}
	lab.Must(t, a.Close())

	u.Config(verbs + labcloud.AzureConfig)
	u.Curfew("run", "--", "sh", "-c", `curfew do azure_whoami; curfew do service-status unit=plex; curfew do service-status unit=sshd
		curfew do restart unit=plex; echo "restart gave $?"; env; cat ~/.azure/* ~/ran; true`).
		OK().Says(labcloud.AzureUser, "status --unit=plex", "must match", "restart gave 1").Omits(az.Token)
	u.Curfew("report").OK().Says("azure_whoami", "service-status", "restart")
	var open []struct{ Kind, Run, Body string }
	if u.Curfew("cards", "--json").OK().JSON(&open); len(open) != 1 || open[0].Kind != "verb" || open[0].Run == "" {
		t.Errorf("%+v", open)
	}
	if ran := u.Read("~/ran"); ran != "echo status --unit=plex\n" {
		t.Errorf("ran %q", ran)
	}
}
