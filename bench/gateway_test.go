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
	freshRequests = "curl -fsS --http1.1 -H 'Connection: close' 'https://files.test/1024?[1-100]' >/dev/null"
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

// transfers are the seconds that a job took, alone and with the start of the command around it.
type transfers struct{ alone, whole []float64 }

func (t *transfers) run(b *testing.B, u *lab.User, job string, under []string) {
	script := "start=$(date +%s%N); " + job + " && echo $(($(date +%s%N) - start))"
	cmd, start := u.Command(under[0], slices.Concat(under[1:], []string{"sh", "-c", script})...), time.Now()
	r := lab.Run(b, cmd)
	if under[0] == "srt" && r.Code == 7 { // Now and then srt starts the job before its own proxy listens.
		start, r = time.Now(), lab.Run(b, u.Command(cmd.Args[0], cmd.Args[1:]...))
	}
	nanoseconds, err := strconv.ParseFloat(strings.TrimSpace(r.OK().Stdout), 64)
	lab.Must(b, err)
	t.alone, t.whole = append(t.alone, nanoseconds/1e9), append(t.whole, time.Since(start).Seconds())
}

// compareTransfers takes turns with the peers, each a name and a command, and reports medians.
func compareTransfers(b *testing.B, u *lab.User, job string, peers ...[]string) {
	own, theirs := transfers{}, make([]transfers, len(peers))
	for b.Loop() {
		own.run(b, u, job, []string{"curfew", "run", "--"})
		for i, peer := range peers {
			theirs[i].run(b, u, job, peer[1:])
		}
	}
	middle := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(middle(own.alone), "curfew-s")
	for i, peer := range peers {
		b.ReportMetric(middle(theirs[i].alone)/middle(own.alone), peer[0]+"/curfew")
		b.ReportMetric(middle(theirs[i].whole)/middle(own.whole), peer[0]+"/curfew-with-start")
	}
}

// As it comes srt passes the bytes on unopened. With tlsTerminate it does Curfew's job: decrypt, check, encrypt.
func BenchmarkInspectedHTTPS(b *testing.B) {
	u := fileServer(b, "allow")
	srt := func(name, more string) []string {
		// srt wants the address listed too, since the lab's sites are on this machine.
		settings := u.Write("~/"+name+".json", `{"network": {"allowedDomains": ["files.test", "`+lab.PublicIP+`"], "deniedDomains": []`+more+`},
			"filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}`)
		return []string{name, "srt", "--settings", settings, "--"}
	}
	u.Env = append(u.Env, "CURL_CA_BUNDLE="+lab.CAFile())
	for _, job := range [][2]string{
		{"download", largeDownload}, {"download-http1", largeDownload + " --http1.1"},
		{"requests", smallRequests}, {"requests-http1", smallRequests + " --http1.1"}, {"connections", freshRequests},
	} {
		b.Run(job[0], func(b *testing.B) {
			compareTransfers(b, u, job[1], srt("srt", ""), srt("srt-inspecting", `, "tlsTerminate": {}`))
		})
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
		b.Run(job[0], func(b *testing.B) {
			compareTransfers(b, u, job[1], []string{"squid", "env", "https_proxy=http://" + address})
		})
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
