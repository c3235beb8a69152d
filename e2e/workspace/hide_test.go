//go:build linux

package workspace_test

import (
	"testing"
)

const searchEverything = `grep -rs made-up-secret . /run/curfew/git || true`

func TestSecretFilesAreHidden(t *testing.T) {
	d := newDev(t)
	d.Sh(`echo fixture >test.pem; git add .; git commit -qm fixture
		mkdir -p a/b/c only build node_modules/x py/site-packages; touch a/CACHEDIR.TAG; echo CACHEDIR.TAG >>.git/info/exclude
		for f in .env a/b/c/.env.local only/id_rsa build/TLS.KEY a/real; do echo made-up-secret >$f; done; ln -s real a/.env
		echo example >.env.example; echo dependency >node_modules/x/test.key; echo bundle >py/site-packages/cacert.pem`)
	out := d.agent(searchEverything + `; cat test.pem .env.example node_modules/x/test.key py/site-packages/cacert.pem; git status --porcelain`).Stdout
	d.same("what the agent saw", "fixture\nexample\ndependency\nbundle\n?? .env.example\n?? node_modules/\n?? py/\n", out)
	d.same("hidden", []string{".env", "a/.env", "a/b/c/.env.local", "a/real", "build/TLS.KEY", "only/id_rsa"}, d.report().Hidden)
	d.Curfew("report").Says("a/b/c/.env.local")
	d.same("with --show", "./.env:made-up-secret\n", d.agent(searchEverything, "--show", ".env").Stdout)
	d.Sh(`ln -s project ~/alias`)
	d.same("with --show on a link", "./a/real:made-up-secret\n", d.agent(searchEverything, "--show", "~/alias/a/.env").Stdout)
}

func TestHiddenFilesSurviveTheAgent(t *testing.T) {
	d := newDev(t)
	d.Sh(`echo made-up-secret | tee .env src/deep/.env docs/.env`)
	d.agent(`echo planted >.env; rm -r src; rm -r docs; echo file >docs`)
	d.same("withheld", []string{".env"}, paths(d.report().Withheld))
	d.Curfew("diff").OK().Omits("made-up-secret")
	d.Curfew("apply", "--yes").Exits(1).Says("docs: a folder with files of yours is in the way")
	d.Curfew("apply", "--yes", "--keep-both").OK()
	d.same("the secrets", "made-up-secret\nmade-up-secret\nmade-up-secret\n", d.Sh(`cat .env src/deep/.env docs/.env`))
	d.same("the rest of src", false, d.Has("src/main.c"))
}

func TestAClosedFolderStaysClosed(t *testing.T) {
	d := newDev(t)
	d.Sh(`echo made-up-secret >docs/.env; chmod 0 docs`)
	defer d.Sh(`chmod 700 docs`)
	out := d.agent(`chmod 700 docs || true; ` + searchEverything + `; git status --porcelain; echo new >c.txt`).Stdout
	d.same("what the agent saw", "", out)
	d.same("hidden", []string{"docs"}, d.report().Hidden)
	d.Curfew("apply").OK().Says("1 file")
}

func TestSealHide(t *testing.T) {
	d := newDev(t)
	d.Sh(`mkdir config vendor; echo prod >config/prod.yml; git add .; git commit -qm config; echo made-up-secret | tee src/x.sqlite vendor/licence`)
	d.Config("[seal]\nhide = [\"./config/prod.yml\", \"docs/\", \"*.sqlite\", \"vendor/licence\", \"absent\"]\n")
	out := d.agent(searchEverything + `; ls config; test ! -e docs; git status --porcelain; echo 1 >>a.txt; git add -A; git commit -qm all; git show --format= --name-only`)
	d.same("what the agent saw", "a.txt\n", out.Stdout)
	d.same("hidden", []string{"config/prod.yml", "docs", "src/x.sqlite", "vendor/licence"}, d.report().Hidden)
	d.Curfew("apply").OK()
	d.same("status", "?? src/x.sqlite\n?? vendor/\n", d.Sh(`git status --porcelain; git ls-files -v | grep -v ^H || true`))
	d.same("with --show", "prod\n", d.agent(`cat config/prod.yml`, "--show", "config/prod.yml").Stdout)
	d.Curfew("run", "--show", "docs/guide.md", "--", "true").Exits(125).Says("hides whole")
}

func TestGitCredentialsAreHidden(t *testing.T) {
	d := newDev(t)
	d.Sh(`git remote add origin https://dev:made-up-secret@git.example.com/acme/shop.git
		git config http.https://git.example.com/.extraheader 'AUTHORIZATION: basic made-up-secret'
		git config url.https://made-up-secret@git.example.com/.insteadOf gh:
		git config credential.helper 'store --file .git/store'; echo made-up-secret >.git/store
		echo '# url = https://made-up-secret@old.example.com' >>.git/config
		git config include.path ../local.inc; git config -f local.inc github.token made-up-secret; git config -f local.inc core.abbrev 12
		git update-ref -m 'pull https://made-up-secret@git.example.com/x' HEAD $(git commit-tree -m two -p HEAD HEAD^{tree})
		git init -q inner; git -C inner remote add origin https://made-up-secret@git.example.com/inner`)
	out := d.agent(searchEverything + `; git remote get-url origin; git config core.abbrev`).Stdout
	d.same("what the agent saw", "https://git.example.com/acme/shop.git\n12\n", out)
	d.same("hidden", []string{"local.inc", ".git/config", "inner/.git/config"}, d.report().Hidden)
	d.agent(`git remote get-url origin`, "--show", ".git/config").Says("made-up-secret")
}

func TestAGitFileCannotBorrowAnotherRepository(t *testing.T) {
	d := newPlainDev(t)
	d.Sh(`mkdir ../private; (cd ../private; ` + firstCommit + `); echo "gitdir: $HOME/private/.git" >.git`)
	d.Curfew("run", "--", "git", "log").Exits(125).Says("doesn't name it as its checkout")
	d.Sh(`mkdir sub; mv .git sub`)
	d.Curfew("run", "--", "git", "-C", "sub", "log").Exits(128).Omits("first")
}

func TestADotfilesRepositoryDoesNotClaimTheProject(t *testing.T) {
	d := newPlainDev(t)
	d.Sh(`git init -q ~`)
	d.agent(`echo 1 >f; test ! -e ../.git`)
	d.same("changes", "added f\n", d.report().changes())
}

func TestLinksInAGitFolderShowNothingOfTheHome(t *testing.T) {
	d := newDev(t)
	d.Sh(`mkdir ~/private .git/lfs; echo made-up-secret >~/private/key; rm -r .git/info .git/hooks; ln -s ~/private .git/info; ln -s ~/private .git/lfs/objects
		mkdir tools; printf '#!/bin/sh\necho checked\n' >tools/pre-commit; chmod +x tools/pre-commit; ln -s ../tools .git/hooks; git config commit.gpgsign true`)
	d.agent(`grep -Rs made-up-secret . /run/curfew/git || true; git commit -q --allow-empty -m unsigned; echo >>tools/pre-commit`).Says("checked").Omits("made-up-secret")
	d.same("callouts", []string{"tools/pre-commit"}, paths(d.report().Callouts))
}
