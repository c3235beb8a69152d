package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// CAFile returns the path of the lab CA's certificate. The tests themselves trust it, and nothing else.
func CAFile() string { return filepath.Join(os.Getenv(scratchVar), "ca.pem") }

var (
	authority *tls.Certificate
	issued    sync.Map
)

func startCA() (err error) {
	authority, err = sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Curfew lab"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	return os.WriteFile(CAFile(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Leaf.Raw}), 0o644)
}

// sign issues a certificate with a new key. With no parent it signs itself.
func sign(template *x509.Certificate, parent *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func certificate(name string) (*tls.Certificate, error) {
	if cert, ok := issued.Load(name); ok {
		return cert.(*tls.Certificate), nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	cert, err := sign(template, authority)
	if err == nil {
		issued.Store(name, cert)
	}
	return cert, err
}

// Cert returns a server certificate from the lab's CA, for a name or an address.
func Cert(t testing.TB, name string) tls.Certificate {
	t.Helper()
	scratch(t)
	cert, err := certificate(name)
	Must(t, err)
	return *cert
}

// CertFiles is Cert as two PEM files that any user can read.
func CertFiles(t testing.TB, name string) (certFile, keyFile string) {
	t.Helper()
	cert, dir := Cert(t, name), Dir(t)
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	Must(t, err)
	certFile, keyFile = dir+"/cert.pem", dir+"/key.pem"
	Must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Leaf.Raw}), 0o644))
	Must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o644))
	return certFile, keyFile
}
