package login

import (
	"cmp"
	"net/http"
	"path/filepath"
	"time"

	"curfew/internal/gateway/model"
)

// claude looks where Claude Code does, and in its order, after Curfew's own settings.
func (f Finder) claude() (*Login, error) {
	dir := f.dir("CLAUDE_CONFIG_DIR", ".claude")
	var settings struct {
		Env          map[string]string
		APIKeyHelper string
	}
	readJSON(filepath.Join(dir, "settings.json"), &settings)
	get := getenv(settings.Env)
	l, err := newLogin(Claude, model.Anthropic, "ANTHROPIC_BASE_URL", cmp.Or(f.Models.Anthropic.BaseURL, get("ANTHROPIC_BASE_URL")))
	if err != nil {
		return nil, err
	}
	const key, bearer, subscription = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"
	stored, kind := f.stored(Claude)
	storedAs, helper := key, ""
	if kind == kindSubscription {
		storedAs = subscription
	}
	if settings.APIKeyHelper != "" {
		helper = "cmd:" + settings.APIKeyHelper
	}
	own, saved := claudeOwnLogin(filepath.Join(dir, ".credentials.json"))
	for _, candidate := range []struct {
		source
		as    string // the variable whose placeholder makes Claude Code speak the same way
		saved claudeLogin
	}{
		{source: f.reference("models.anthropic.key", f.Models.Anthropic.Key), as: key},
		{source: f.literal(bearer, get(bearer)), as: bearer},
		{source: f.literal(key, get(key)), as: key},
		{source: f.literal(subscription, get(subscription)), as: subscription},
		{source: stored, as: storedAs},
		{source: f.reference("Claude Code's apiKeyHelper", helper), as: key},
		{source: own, as: subscription, saved: saved},
	} {
		if candidate.name == "" {
			continue
		}
		switch candidate.as {
		case key:
			f.use(l, candidate.source, "X-Api-Key", "", nil)
		case bearer:
			f.use(l, candidate.source, "Authorization", "Bearer ", nil)
		case subscription:
			f.use(l, candidate.source, "Authorization", "Bearer ", http.Header{"Anthropic-Beta": {"oauth-2025-04-20"}})
		}
		l.Subscription, l.Expires = candidate.as == subscription, candidate.saved.expires()
		l.Env = []string{candidate.as + "=" + Placeholder, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
		if plan := candidate.saved.SubscriptionType; plan != "" {
			l.Env = append(l.Env, "CLAUDE_CODE_SUBSCRIPTION_TYPE="+plan) // it decides the default model
		}
		break
	}
	return l, nil
}

type claudeLogin struct {
	AccessToken, SubscriptionType string
	ExpiresAt                     int64
}

func (c claudeLogin) expires() time.Time {
	if c.ExpiresAt == 0 {
		return time.Time{}
	}
	return time.UnixMilli(c.ExpiresAt)
}

func claudeOwnLogin(file string) (source, claudeLogin) {
	read := func() claudeLogin {
		var saved struct{ ClaudeAiOauth claudeLogin }
		readJSON(file, &saved)
		return saved.ClaudeAiOauth
	}
	saved := read()
	if saved.AccessToken == "" {
		return source{}, saved
	}
	return borrowed("Claude Code's own login", "claude renews it when the user starts it outside Curfew", func() (string, time.Time) {
		now := read()
		return now.AccessToken, now.expires()
	}), saved
}
