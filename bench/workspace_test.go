package bench

import (
	"fmt"
	"os"
	"testing"

	"curfew/internal/lab"
)

// BenchmarkLargeRepository measures what 100,000 files add to a run, as a share of one git status there. The goal is
// at most 1. An untracked secret file makes the run consult git's index, as most real projects do.
func BenchmarkLargeRepository(b *testing.B) {
	for _, perFolder := range []int{10, 100} {
		b.Run(fmt.Sprintf("%d-a-folder", perFolder), func(b *testing.B) {
			small, large := repositoryOf(b, 1, 1), repositoryOf(b, 100_000, perFolder)
			times := inTurn(b,
				func() { small.Curfew("run", "--", "true").OK() },
				func() { large.Curfew("run", "--", "true").OK() },
				func() { lab.Run(b, large.Command("git", "status")).OK() },
			)
			added := times[1] - times[0]
			b.ReportMetric(milliseconds(added), "added-ms")
			b.ReportMetric(milliseconds(times[2]), "git-status-ms")
			b.ReportMetric(float64(added)/float64(times[2]), "added/git-status")
		})
	}
}

func repositoryOf(b *testing.B, files, perFolder int) *lab.User {
	u := lab.NewUser(b)
	for i := range files {
		folder := i / perFolder
		dir := u.Path(fmt.Sprintf("part%d/package%d", folder/50, folder%50))
		if i%perFolder == 0 {
			lab.Must(b, os.MkdirAll(dir, 0o755))
		}
		lab.Must(b, os.WriteFile(fmt.Sprintf("%s/source%d.go", dir, i), nil, 0o644))
	}
	u.Own(u.Dir)
	u.Sh(`git init -q; git add .; git -c gc.auto=0 commit -qm all; git gc -q; echo KEY=made-up >.env; git status`)
	return u
}
