package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"
	"time"

	"curfew/internal/lab"
	"curfew/internal/lab/labengine"
)

func onEachEngine(b *testing.B, measure func(b *testing.B, e *labengine.Engine, u *lab.User)) {
	for _, name := range []string{"docker", "podman"} {
		b.Run(name, func(b *testing.B) {
			e, u := labengine.Shared(b, name), lab.NewUser(b)
			u.Env = append(u.Env, "DOCKER_HOST="+e.Host)
			u.Write("README", "a project\n")
			u.Sh("git init -q && git add . && git commit -qm first")
			measure(b, e, u)
		})
	}
}

func BenchmarkContainerStart(b *testing.B) {
	onEachEngine(b, func(b *testing.B, _ *labengine.Engine, u *lab.User) {
		times := inTurn(b,
			func() { u.Curfew("run", "--backend", "docker", "--image", labengine.Busybox, "--", "true").OK() },
			func() { lab.Run(b, u.Command("docker", "run", "--rm", labengine.Busybox, "true")).OK() })
		b.ReportMetric(milliseconds(times[0]), "curfew-ms")
		b.ReportMetric(milliseconds(times[1]), "docker-run-ms")
		b.ReportMetric(float64(times[0])/float64(times[1]), "times-docker-run")
	})
}

// BenchmarkContainerDownload fetches 256 MiB over HTTPS with curl, and takes curl's own time.
func BenchmarkContainerDownload(b *testing.B) {
	block := bytes.Repeat([]byte("curfew, "), 1<<17)
	onEachEngine(b, func(b *testing.B, e *labengine.Engine, u *lab.User) {
		lab.Site(b, "files.example.test", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(256*len(block)))
			for range 256 {
				_, _ = w.Write(block)
			}
		}))
		image := e.Import(b, "curfew.test/tools", (*labengine.Image).Tools)
		took := map[string][]time.Duration{}
		download := func(backend string) func() {
			return func() {
				out := u.Curfew("run", "--backend", backend, "--image", image, "--allow", "files.example.test", "--",
					"curl", "-fsS", "-o", "/dev/null", "-w", "%{time_total}s", "https://files.example.test/large").OK()
				d, err := time.ParseDuration(out.Stdout)
				lab.Must(b, err)
				took[backend] = append(took[backend], d)
			}
		}
		inTurn(b, download("docker"), download("native"))
		contained, native := median(took["docker"][1:]), median(took["native"][1:])
		b.ReportMetric(milliseconds(contained), "container-ms")
		b.ReportMetric(milliseconds(native), "native-ms")
		b.ReportMetric(float64(contained)/float64(native), "times-native")
	})
}

// BenchmarkContainerSecondRun starts on a project of 20,000 files and 160 MB, first with no copy and then with one.
func BenchmarkContainerSecondRun(b *testing.B) {
	onEachEngine(b, func(b *testing.B, _ *labengine.Engine, u *lab.User) {
		u.Sh(`for d in $(seq 200); do mkdir $d; head -c 800000 /dev/urandom | split -b 8000 - $d/f; done`)
		run := func() { u.Curfew("run", "--backend", "docker", "--image", labengine.Busybox, "--", "true").OK() }
		began := time.Now()
		run()
		first := time.Since(began)
		later := inTurn(b, run)[0]
		b.ReportMetric(milliseconds(first), "first-ms")
		b.ReportMetric(milliseconds(later), "later-ms")
	})
}
