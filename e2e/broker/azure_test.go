package broker

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/lab/labcloud"
)

func startAzure(t *testing.T) (*labcloud.Azure, *lab.User) {
	az, u := labcloud.StartAzure(t), newUser(t, labcloud.AzureConfig)
	az.LogIn(t, u)
	return az, u
}

func TestAzureReads(t *testing.T) {
	az, u := startAzure(t)
	a := connect(t, u)
	want := []string{"ask", "azure_get_resource", "azure_list_resource_groups", "azure_list_resources", "azure_list_subscriptions", "azure_whoami"}
	if got := a.tools(); !slices.Equal(got, want) {
		t.Errorf("the tools are %q", got)
	}
	if text := a.ok("azure_whoami", nil, labcloud.AzureUser, labcloud.AzureTenant); strings.Contains(text, az.Token) {
		t.Error("whoami returned the token")
	}
	a.lists(1, "azure_list_subscriptions", nil, labcloud.AzureSubscription)
	a.lists(3, "azure_list_resource_groups", nil, "shop-prod", "shop-logs")
	a.lists(3, "azure_list_resources", args{"subscription_id": labcloud.AzureSubscription}, "storefront", "vault")
	a.lists(2, "azure_list_resources", args{"resource_group": "shop-prod"})
	a.lists(1, "azure_list_resources", args{"type": "Microsoft.Web/sites"}, "storefront")
	a.ok("azure_get_resource", args{"resource_id": labcloud.AzureGroup}, "Succeeded")
	a.ok("azure_get_resource", args{"resource_id": labcloud.AzureGroup + "/providers/Microsoft.Insights/components/telemetry"}, "[hidden]")
	a.ok("azure_get_resource", args{"resource_id": labcloud.AzureSite}, "Running", `{"name":"DB","value":"[hidden]"}`)
	wantLastReceipt(t, u, "azure_get_resource", "allow", "cloud.azure")

	requests := az.Requests()
	if last := requests[len(requests)-1]; !strings.HasSuffix(last, "storefront?api-version=2024-04-01") {
		t.Errorf("want the newest stable version: %s", last)
	}
	if i := slices.IndexFunc(requests, func(r string) bool { return !strings.HasPrefix(r, "GET ") }); i >= 0 {
		t.Errorf("not a read: %s", requests[i])
	}
	if got := len(receipts(t, u)); got != 9 {
		t.Errorf("9 calls left %d receipts", got)
	}
}

func TestAzureRefusesWhatIsNotAResource(t *testing.T) {
	az, u := startAzure(t)
	a := connect(t, u)
	for _, id := range []string{
		"https://other.example" + labcloud.AzureSite, "//other.example" + labcloud.AzureSite, "",
		labcloud.AzureSite + "/listKeys", labcloud.AzureSite + "?$expand=keys", labcloud.AzureSite + "#",
		labcloud.AzureSite + "/slots/..", labcloud.AzureSite + "%2Fconfig%2Fweb", labcloud.AzureSite + "\n",
	} {
		refused(a, u, &az.Front, "broker.arguments", "azure_get_resource", args{"resource_id": id})
	}
	refused(a, u, &az.Front, "broker.arguments", "azure_list_resources", args{"resource_group": ".."})
	refused(a, u, &az.Front, "broker.arguments", "azure_list_resources", args{"type": "a/b' or tagName eq 'x"})
	refused(a, u, &az.Front, "broker.arguments", "azure_list_resource_groups", args{"subscription_id": "../x"})
	refused(a, u, &az.Front, "cloud.secret-type", "azure_get_resource",
		args{"resource_id": labcloud.AzureGroup + "/providers/Microsoft.KeyVault/vaults/vault/secrets/db"})
	a.fails("azure_get_resource", nil, "resource_id (string, required)")
	a.fails("azure_list_resources", args{"group": "x"}, `no argument "group"`, "resource_group (string, optional)")
	a.ok("azure_get_resource", args{"resource_id": labcloud.AzureSite})
}

func TestAzureTokenGoesToNoOtherHost(t *testing.T) {
	az, u := startAzure(t)
	lab.Site(t, "other.example", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other host was asked") }))
	a := connect(t, u)
	az.Next(labcloud.Answer(http.StatusOK, labcloud.Object{"value": []any{}, "nextLink": "https://other.example/subscriptions"}))
	a.fails("azure_list_subscriptions", nil, "the next page is not on management.azure.com")
	az.Next(labcloud.Answer(http.StatusFound, nil, "Location", "https://other.example/subscriptions"))
	a.fails("azure_list_subscriptions", nil, "302")
	az.Next(labcloud.AzureError(http.StatusBadRequest, "Echo", "you sent "+az.Token))
	if text := a.fails("azure_list_subscriptions", nil, "you sent"); strings.Contains(text, az.Token) {
		t.Error("an error returned the token")
	}
}

func TestAzureThrottlingErrorsAndLongLists(t *testing.T) {
	az, u := startAzure(t)
	for i := range 300 {
		az.Groups = append(az.Groups, labcloud.Object{"id": labcloud.AzureGroup + strings.Repeat("x", 200), "name": fmt.Sprint("group", i)})
	}
	az.Subscriptions = append(az.Subscriptions, az.Subscriptions[0])
	a := connect(t, u)
	az.Next(labcloud.AzureError(http.StatusTooManyRequests, "TooManyRequests", "Slow down.", "Retry-After", "1"))
	a.lists(2, "azure_list_subscriptions", nil)
	az.Next(labcloud.AzureError(http.StatusTooManyRequests, "TooManyRequests", "Slow down.", "Retry-After", "600"))
	a.fails("azure_list_subscriptions", nil, "throttled")
	az.Next(labcloud.AzureError(http.StatusForbidden, "AuthorizationFailed", "The client has no authorization."))
	a.fails("azure_list_subscriptions", nil, "403 AuthorizationFailed: The client has no authorization.", "don't retry")
	a.fails("azure_get_resource", args{"resource_id": labcloud.AzureSite + "2"}, "404 ResourceNotFound")
	a.fails("azure_list_resource_groups", nil, "give subscription_id")
	if text := a.ok("azure_list_resource_groups", args{"subscription_id": labcloud.AzureSubscription}, `"cut":true`, "there are more"); len(text) > 66_000 {
		t.Errorf("the reply has %d bytes", len(text))
	}
}

func TestAzureLogin(t *testing.T) {
	az, u := labcloud.StartAzure(t), newUser(t, labcloud.AzureConfig)
	u.Curfew("do", "azure_whoami").Exits(1).Says("az login", "not found")

	az.LogIn(t, u)
	u.Sh("mv ~/.azure ~/away")
	a := connect(t, u)
	a.fails("azure_list_resource_groups", nil, "run `az login`", "no account is set up")
	u.Sh("mv ~/away ~/.azure")
	a.lists(3, "azure_list_resource_groups", nil)
	az.Next(labcloud.AzureError(http.StatusUnauthorized, "ExpiredAuthenticationToken", "The token has expired."))
	a.fails("azure_list_subscriptions", nil, "run `az login`", "ExpiredAuthenticationToken")

	u.Config("[cloud.azure]\ncredential = 'env'\n")
	u.Curfew("do", "azure_whoami").Exits(1).Says("AZURE_CLIENT_SECRET")
	u.Env = append(u.Env, "AZURE_TENANT_ID="+labcloud.AzureTenant, "AZURE_CLIENT_ID=app", "AZURE_CLIENT_SECRET=wrong")
	u.Curfew("do", "azure_whoami").Exits(1).Says("not logged in to Azure")
	u.Env = append(u.Env, "AZURE_CLIENT_SECRET="+labcloud.AzureClientSecret)
	u.Curfew("do", "azure_list_resource_groups").OK().Says("shop-logs")
}
