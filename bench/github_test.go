package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/lab/labgithub"
)

// githubUser has a clone of a repository with 2,000 source files and 20 MB of pictures.
func githubUser(b *testing.B) *lab.User {
	hub, u := labgithub.Start(b), lab.NewUser(b)
	random := rand.NewChaCha8([32]byte{})
	files := map[string]string{}
	for i := range 2000 {
		var source strings.Builder
		for range 100 {
			fmt.Fprintf(&source, "var name%d = %d\n", random.Uint64()%1000, random.Uint64()%100000)
		}
		files[fmt.Sprintf("src/%d/%d.go", i%40, i)] = source.String()
	}
	for i := range 100 {
		picture := make([]byte, 200_000)
		_, _ = random.Read(picture) // it never fails
		files[fmt.Sprintf("pictures/%d.png", i)] = string(picture)
	}
	hub.Commit(labgithub.Shop, "main", "main", files)
	hub.Git(labgithub.Shop, "repack", "-adq")
	hub.Git(labgithub.Shop, "config", "receive.autogc", "false")
	hub.Clone(u, labgithub.Shop, "https://github.com/acme/shop.git")
	u.Env = append(u.Env, "GH_TOKEN="+labgithub.Token)
	// The direct git sends its token at once, and so is spared the usual 401.
	u.Sh(`git config --global http.extraHeader "Authorization: Bearer $GH_TOKEN"`)
	return u
}

// BenchmarkGitHub times git's own command, sealed and direct. Each is the first request of its run, so the
// clamp's start counts. The stand-in shares the machine and has no latency, which is the worst case for the ratio.
func BenchmarkGitHub(b *testing.B) {
	const branch = `git checkout -qfB agent/$(date +%s%N) origin/main; `
	const commit = `git add -A; git commit -qm Work`
	for _, job := range []struct{ name, prepare, timed string }{
		{"clone", `cd "$(mktemp -d -p "$HOME")"`, "git clone -q https://github.com/acme/shop.git ."},
		{"push-fix", branch + `for f in src/1/1.go src/2/2.go src/3/3.go; do date +%N >> $f; done; ` + commit, "git push -q origin HEAD"},
		{"push-20MB", branch + `for f in pictures/*; do head -c 200000 /dev/urandom > $f; done; ` + commit, "git push -q origin HEAD"},
	} {
		b.Run(job.name, func(b *testing.B) {
			u := githubUser(b)
			script := job.prepare + "; start=$(date +%s%N); " + job.timed + "; echo $(($(date +%s%N) - start))"
			var sealed, direct []float64
			note := func(into *[]float64, out string) {
				nanoseconds, err := strconv.ParseFloat(strings.TrimSpace(out), 64)
				lab.Must(b, err)
				*into = append(*into, nanoseconds/1e6)
			}
			for b.Loop() {
				note(&sealed, u.Curfew("run", "--quiet", "--", "sh", "-ec", script).OK().Stdout)
				note(&direct, u.Sh(script))
			}
			middle := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(middle(sealed), "curfew-ms")
			b.ReportMetric(middle(direct), "direct-ms")
			b.ReportMetric(middle(sealed)/middle(direct), "times-direct")
		})
	}
}
