package bench

import (
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"curfew/internal/lab"
	"curfew/internal/lab/labmesh"
)

// BenchmarkDrop sends 1 GB with `curfew mesh drop`, and over a bare TLS 1.3 connection into a file. A drop is on the
// disk when it returns, so the bare copy is timed both with a sync at its end and without.
func BenchmarkDrop(b *testing.B) {
	den, attic := labmesh.New(b, "den", ""), labmesh.New(b, "attic", "")
	labmesh.Pair(den, attic)
	source := den.Write("film.bin", "")
	file, err := os.OpenFile(source, os.O_WRONLY, 0)
	lab.Must(b, err)
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), 1e9)
	lab.Must(b, err)
	lab.Must(b, file.Sync())
	lab.Must(b, file.Close())

	var senderPeak float64
	var copies []string
	drop := func() {
		cmd := den.Command("mesh", "drop", "attic", source)
		lab.Must(b, cmd.Start())
		done := make(chan error)
		go func() { done <- cmd.Wait() }()
		for {
			select {
			case err := <-done:
				lab.Must(b, err)
				return
			case <-time.After(50 * time.Millisecond):
				senderPeak = max(senderPeak, highWaterMB(cmd.Process.Pid))
			}
		}
	}
	bare := func(sync bool) func() {
		return func() {
			copies = append(copies, filepath.Join(lab.Dir(b), "copy"))
			copyOverTLS(b, source, copies[len(copies)-1], sync)
		}
	}
	// Untimed: it frees the disk, and keeps what one contender left unwritten from slowing the next.
	tidy := func() {
		for _, item := range attic.Inbox() {
			copies = append(copies, item.Path)
		}
		for _, path := range copies {
			lab.Must(b, os.RemoveAll(path))
		}
		copies = nil
		attic.Sh("sync")
	}
	times := inTurn(b, drop, tidy, bare(true), tidy, bare(false), tidy)
	b.ReportMetric(milliseconds(times[0]), "drop-ms")
	b.ReportMetric(float64(times[0])/float64(times[2]), "x-tls-to-disk")
	b.ReportMetric(float64(times[0])/float64(times[4]), "x-tls-unsynced")
	b.ReportMetric(senderPeak, "sender-MB")
	b.ReportMetric(highWaterMB(attic.Process().Pid), "receiver-MB")
}

func copyOverTLS(b *testing.B, from, to string, sync bool) {
	server := httptest.NewTLSServer(nil) // only for its certificate
	defer server.Close()
	l, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: server.TLS.Certificates, MinVersion: tls.VersionTLS13})
	lab.Must(b, err)
	defer l.Close()
	go func() {
		conn, err := tls.Dial("tcp", l.Addr().String(), &tls.Config{InsecureSkipVerify: true})
		if err != nil {
			return
		}
		defer conn.Close()
		if file, err := os.Open(from); err == nil {
			defer file.Close()
			_, _ = io.Copy(conn, file) // The other end counts the bytes.
		}
	}()
	conn, err := l.Accept()
	lab.Must(b, err)
	defer conn.Close()
	file, err := os.Create(to)
	lab.Must(b, err)
	defer file.Close()
	_, err = io.CopyN(file, conn, 1e9)
	if lab.Must(b, err); sync {
		lab.Must(b, file.Sync())
	}
}

// highWaterMB is the most memory that a process has held, or 0 once it has ended.
func highWaterMB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindSubmatch(status)
	if found == nil {
		return 0
	}
	kB, _ := strconv.ParseFloat(string(found[1]), 64)
	return kB * 1024 / 1e6
}
