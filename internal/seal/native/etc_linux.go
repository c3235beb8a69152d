package native

import (
	"cmp"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"strings"

	"curfew/internal/seal"
	"curfew/internal/seal/native/inside"
)

// etcFiles are the files of /etc that describe the seal in place of the host.
func etcFiles(spec *seal.Spec, who *identity) map[string][]byte {
	user := cmp.Or(spec.Getenv("USER"), "agent")
	shell := cmp.Or(spec.Getenv("SHELL"), "/bin/sh")
	others := fmt.Sprintf("root:x:0:0::/root:/bin/sh\nnobody:x:%d:%[1]d::/nonexistent:/bin/false\n", nobody)
	files := map[string][]byte{
		"/etc/passwd":        fmt.Appendf(nil, "%s:x:%d:%d::%s:%s\n%s", user, who.uid, who.gid, spec.Home, shell, others),
		"/etc/group":         fmt.Appendf(nil, "%s:x:%d:\nroot:x:0:\nnogroup:x:%d:\n", user, who.gid, nobody),
		"/etc/hostname":      []byte(inside.Hostname + "\n"),
		"/etc/hosts":         []byte("127.0.0.1 localhost " + inside.Hostname + "\n::1 ip6-localhost ip6-loopback\n"),
		"/etc/resolv.conf":   []byte("nameserver " + seal.GatewayIP + "\n"),
		"/etc/nsswitch.conf": []byte("passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n"),
		// Agents run commands in login shells, where /etc/profile would drop the tools from the PATH.
		"/etc/profile.d/zz-curfew.sh": []byte("export PATH='" + strings.ReplaceAll(spec.Getenv("PATH"), "'", `'\''`) + "'\n"),
	}
	for _, file := range spec.Files {
		if file.Name == seal.TrustFile {
			addTrust(files, file.Data)
		}
	}
	return files
}

// addTrust reaches the clients that take their authorities from no variable.
func addTrust(files map[string][]byte, bundle []byte) {
	for _, path := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if real, err := filepath.EvalSymlinks(path); err == nil && below("/etc", real) {
			files[real] = bundle
		}
	}
	if authority, _ := pem.Decode(bundle); authority != nil {
		for _, browser := range []string{"chromium", "opt/chrome", "opt/chrome_for_testing"} {
			files["/etc/"+browser+"/policies/managed/curfew.json"] = fmt.Appendf(nil, `{"CACertificates": [%q]}`, base64.StdEncoding.EncodeToString(authority.Bytes))
		}
	}
}
