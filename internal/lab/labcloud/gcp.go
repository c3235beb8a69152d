package labcloud

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"curfew/internal/lab"
)

// Who is logged in to the Google Cloud stand-in, and what they have.
const (
	GCPUser     = "dev@shop.example"
	GCPProject  = "shop-prod"
	GCPToken    = "made-up-access-token-for-google"
	GCPInstance = "//compute.googleapis.com/projects/shop-prod/zones/europe-west1-b/instances/web"
	GCPSecret   = "//secretmanager.googleapis.com/projects/1/secrets/db"
	// GCPUserFile is what `gcloud auth application-default login` saves.
	GCPUserFile = `{"type":"authorized_user","client_id":"made-up","client_secret":"made-up-client-secret",` +
		`"refresh_token":"made-up-refresh-token","quota_project_id":"shop-prod"}`
)

// GCP is Google's token endpoint, Resource Manager, Cloud Asset Inventory and Cloud Logging.
type GCP struct {
	Front
	// A test may change these before its first request. Logs are newest first.
	Projects, Resources, Logs []Object
}

// StartGCP serves Google Cloud until the test ends.
func StartGCP(t testing.TB) *GCP {
	t.Helper()
	g := &GCP{Resources: []Object{
		{"name": GCPInstance, "assetType": "compute.googleapis.com/Instance", "location": "europe-west1-b", "state": "RUNNING",
			"versionedResources": []Object{{"version": "v1", "resource": Object{
				"machineType": "e2-small", "metadata": Object{"items": []Object{{"key": "startup-script", "value": Secret}}},
			}}}},
		{"name": "//storage.googleapis.com/shop-pictures", "assetType": "storage.googleapis.com/Bucket", "location": "eu"},
		{"name": GCPSecret, "assetType": "secretmanager.googleapis.com/Secret", "location": "global"},
	}}
	for i, id := range []string{GCPProject, "shop-test", "shop-logs"} {
		g.Projects = append(g.Projects, Object{"name": fmt.Sprint("projects/", i+1), "projectId": id, "displayName": id, "state": "ACTIVE"})
	}
	for i, entry := range []Object{
		{"severity": "ERROR", "textPayload": "can't connect with password=" + Secret},
		{"severity": "INFO", "jsonPayload": Object{"message": "signed in", "sessionToken": Secret}},
		{"severity": "INFO", "textPayload": "started"},
	} {
		entry["logName"], entry["timestamp"] = "projects/shop-prod/logs/stdout", time.Now().Add(-time.Duration(i)*time.Minute).UTC()
		g.Logs = append(g.Logs, entry)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST oauth2.googleapis.com/token", gcpToken)
	mux.Handle("POST oauth2.googleapis.com/tokeninfo", authorized(Answer(http.StatusOK, Object{"email": GCPUser, "expires_in": "3599"})))
	mux.Handle("GET cloudresourcemanager.googleapis.com/v3/projects:search", authorized(func(w http.ResponseWriter, r *http.Request) {
		gcpList("projects", g.Projects, r.FormValue("pageToken"))(w, r)
	}))
	mux.Handle("GET cloudasset.googleapis.com/v1/projects/{scope}", authorized(g.search))
	mux.Handle("POST logging.googleapis.com/v2/entries:list", authorized(g.entries))
	for _, service := range []string{"oauth2", "cloudresourcemanager", "cloudasset", "logging"} {
		lab.Site(t, service+".googleapis.com", g.before(mux))
	}
	return g
}

// LogIn gives u a gcloud on the PATH, which reads the token from ~/.config/gcloud as the real one does.
func (g *GCP) LogIn(t testing.TB, u *lab.User) {
	t.Helper()
	install(t, u, "gcloud", `#!/bin/sh
[ "$1 $2 $3" = "config get-value project" ] && exec cat "$HOME/.config/gcloud/project"
[ "$1 $2" = "auth print-access-token" ] || exit 2
cat "$HOME/.config/gcloud/token" 2>/dev/null || { echo "ERROR: no account is active." >&2; exit 1; }
`)
	u.Write("~/.config/gcloud/token", GCPToken+"\n")
}

// GCPError is an error in the form of Google's APIs.
func GCPError(code int, status, message string, headers ...string) http.HandlerFunc {
	return Answer(code, Object{"error": Object{"code": code, "status": status, "message": message}}, headers...)
}

func gcpToken(w http.ResponseWriter, r *http.Request) {
	answer := Answer(http.StatusOK, Object{"access_token": GCPToken, "token_type": "Bearer", "expires_in": 3599})
	if r.PostFormValue("refresh_token") != "made-up-refresh-token" && strings.Count(r.PostFormValue("assertion"), ".") != 2 {
		answer = Answer(http.StatusBadRequest, Object{"error": "invalid_grant", "error_description": "Token has been expired or revoked."})
	}
	answer(w, r)
}

func authorized(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+GCPToken {
			GCPError(http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials.")(w, r)
			return
		}
		next(w, r)
	}
}

func gcpList(field string, items []Object, token string) http.HandlerFunc {
	shown, next := page(items, token)
	body := Object{} // Google leaves out what is empty.
	if len(shown) > 0 {
		body[field] = shown
	}
	if next != "" {
		body["nextPageToken"] = next
	}
	return Answer(http.StatusOK, body)
}

func (g *GCP) search(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("scope") != GCPProject+":searchAllResources" {
		GCPError(http.StatusForbidden, "PERMISSION_DENIED", "The caller does not have permission")(w, r)
		return
	}
	gcpList("results", where(g.Resources, func(o Object) bool {
		return slices.Contains([]any{"", o["assetType"]}, any(r.FormValue("assetTypes"))) &&
			slices.Contains([]string{"", fmt.Sprintf("name=%q", o["name"])}, r.FormValue("query"))
	}), r.FormValue("pageToken"))(w, r)
}

func (g *GCP) entries(w http.ResponseWriter, r *http.Request) {
	var in struct {
		ResourceNames              []string
		Filter, OrderBy, PageToken string
	}
	if json.NewDecoder(r.Body).Decode(&in) != nil || in.OrderBy != "timestamp desc" || !slices.Equal(in.ResourceNames, []string{"projects/" + GCPProject}) {
		GCPError(http.StatusBadRequest, "INVALID_ARGUMENT", "Request contains an invalid argument.")(w, r)
		return
	}
	gcpList("entries", where(g.Logs, func(o Object) bool {
		return !strings.Contains(in.Filter, "severity>=ERROR") || o["severity"] == "ERROR"
	}), in.PageToken)(w, r)
}
