package rules_test

import (
	"testing"

	"curfew/internal/lab"
)

func TestCheckoutOfANameOnDisk(t *testing.T) {
	t.Parallel()
	u := lab.NewUser(t)
	u.Sh(`git init -q -b main . && mkdir -p src/components src/main tests docs site ~/notes &&
		touch Justfile src/components/a src/main/a tests/a docs/a site/a && git add . &&
		git -c user.name=a -c user.email=a@example.org commit -qm a &&
		git branch docs && git pack-refs --all && git branch site && git branch tests/unit && git worktree add -q ../second`)
	for _, line := range []string{
		"git checkout src/components", "git checkout tests", "git checkout -q Justfile", "cd src && git checkout components",
		"git -C src checkout components", `cd "$(git rev-parse --show-toplevel)" && git checkout tests`,
		"cd ../second && git checkout tests", "git checkout test[s]",
	} {
		u.Curfew("check", "--", line).Exits(1).Says("git-discard")
		expect(t, u, "claude", "default", line, "ask")
	}
	for _, line := range []string{
		"git checkout main", "git checkout feature/x", "git checkout components", "git checkout -b tests", "git checkout tests --",
		"git checkout docs", "git checkout site", "cd src && git checkout main", "cd ../second && git checkout docs",
		"ssh box git checkout notes",
	} {
		expect(t, u, "claude", "default", line, "allow")
	}
}
