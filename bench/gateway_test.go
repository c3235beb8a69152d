package bench

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"curfew/internal/lab"
)

// The jobs are curl's, as it comes: HTTP/2, and one connection for each command.
const (
	largeDownload = "curl -fsS -o /dev/null https://files.test/1073741824"
	smallRequests = "curl -fsS 'https://files.test/1024?[1-1000]' >/dev/null"
	// Each of these has a connection and a TLS handshake of its own.
	freshRequests = "curl -fsS --http1.1 -H 'Connection: close' 'https://files.test/1024?[1-1000]' >/dev/null"
)

// fileServer returns a user for whom files.test/N is N bytes.
func fileServer(b *testing.B, list string) *lab.User {
	block := make([]byte, 256<<10)
	lab.Site(b, "files.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Content-Length", strconv.Itoa(size))
		for ; size > 0; size -= len(block) {
			if _, err := w.Write(block[:min(size, len(block))]); err != nil {
				return
			}
		}
	}))
	u := lab.NewUser(b)
	u.Config("[network]\n" + list + " = ['files.test']")
	return u
}

// transfer runs a job under a command, and returns how long the job and the whole command took, in seconds.
func transfer(b *testing.B, u *lab.User, job string, under ...string) (alone, whole float64) {
	script := "start=$(date +%s%N); " + job + " && echo $(($(date +%s%N) - start))"
	cmd, start := u.Command(under[0], append(under[1:], "sh", "-c", script)...), time.Now()
	nanoseconds, err := strconv.ParseFloat(strings.TrimSpace(lab.Run(b, cmd).OK().Stdout), 64)
	lab.Must(b, err)
	return nanoseconds / 1e9, time.Since(start).Seconds()
}

// compareTransfers takes turns, and reports medians.
func compareTransfers(b *testing.B, u *lab.User, job, peer string, under ...string) {
	var own, theirs, ownWhole, theirsWhole []float64
	for b.Loop() {
		alone, whole := transfer(b, u, job, "curfew", "run", "--")
		own, ownWhole = append(own, alone), append(ownWhole, whole)
		alone, whole = transfer(b, u, job, under...)
		theirs, theirsWhole = append(theirs, alone), append(theirsWhole, whole)
	}
	middle := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(middle(own), "curfew-s")
	b.ReportMetric(middle(theirs), peer+"-s")
	b.ReportMetric(middle(theirs)/middle(own), "times-faster")
	b.ReportMetric(middle(theirsWhole)/middle(ownWhole), "times-faster-with-start")
}

// srt passes the bytes on unopened, where Curfew decrypts, checks and encrypts them.
func BenchmarkInspectedHTTPS(b *testing.B) {
	u := fileServer(b, "allow")
	settings := u.Write("~/srt.json", `{"network": {"allowedDomains": ["files.test"], "deniedDomains": []},
		"filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}`)
	// Both curls then load one authority, and not the system's hundred.
	u.Env = append(u.Env, "CURL_CA_BUNDLE="+lab.CAFile())
	for _, job := range [][2]string{
		{"download", largeDownload}, {"download-http1", largeDownload + " --http1.1"},
		{"requests", smallRequests}, {"requests-http1", smallRequests + " --http1.1"}, {"connections", freshRequests},
	} {
		b.Run(job[0], func(b *testing.B) { compareTransfers(b, u, job[1], "srt", "srt", "--settings", settings, "--") })
	}
}

func BenchmarkTunnel(b *testing.B) {
	u := fileServer(b, "tunnel")
	const address = "127.0.0.1:3129"
	conf := u.Write("~/squid.conf", "http_port "+address+"\nhttp_access allow all\ncache deny all\npid_filename none\n"+
		"pinger_enable off\nvisible_hostname lab\ncache_log /dev/null\naccess_log none\n")
	lab.Must(b, u.Command("squid", "-N", "-n", fmt.Sprint("lab", os.Getpid()), "-f", conf).Start())
	lab.Eventually(b, "Squid", func() bool {
		c, err := net.Dial("tcp", address)
		return err == nil && c.Close() == nil
	})
	for _, job := range [][2]string{{"download", largeDownload}, {"requests", smallRequests}, {"connections", freshRequests}} {
		b.Run(job[0], func(b *testing.B) { compareTransfers(b, u, job[1], "squid", "env", "https_proxy=http://"+address) })
	}
}

// The peak resident size of the curfew process, the program's own pages included.
func BenchmarkGatewayMemory(b *testing.B) {
	u := fileServer(b, "allow")
	for _, job := range [][2]string{
		{"download", largeDownload},
		{"100000-requests", "curl -fsS --no-progress-meter --parallel --parallel-max 16 'https://files.test/1024?[1-100000]' >/dev/null"},
	} {
		b.Run(job[0], func(b *testing.B) {
			var peak float64
			for b.Loop() {
				peak = max(peak, peakMegabytes(b, u, job[1]))
			}
			b.ReportMetric(peak, "peak-MB")
		})
	}
}

func peakMegabytes(b *testing.B, u *lab.User, job string) float64 {
	cmd := u.Command("curfew", "run", "--", "sh", "-c", job+" && echo done && cat")
	stdin, err := cmd.StdinPipe()
	lab.Must(b, err)
	stdout, err := cmd.StdoutPipe()
	lab.Must(b, err)
	lab.Must(b, cmd.Start())
	_, err = fmt.Fscanln(stdout, new(string))
	lab.Must(b, err)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	lab.Must(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	lab.Must(b, err)
	stdin.Close()
	lab.Must(b, cmd.Wait())
	return kibibytes * 1024 / 1e6
}
