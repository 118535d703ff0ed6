package proxy

import (
	"cmp"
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
	"time"
)

// An Authority signs certificates for one run. Its key is only ever in this process's memory.
type Authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

// NewAuthority makes one with a new key.
func NewAuthority() (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := newTemplate("flowbench")
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(signed)
	return &Authority{key, certificate}, err
}

func newTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{Organization: []string{name}}, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 30),
	}
}

// Server returns the provider's side of a TLS connection. If host is "", it is the one that the client asks for.
func (a *Authority) Server(conn net.Conn, host string) *tls.Conn {
	return tls.Server(conn, &tls.Config{
		NextProtos: []string{"http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return a.certificateFor(cmp.Or(host, hello.ServerName))
		},
	})
}

func (a *Authority) certificateFor(host string) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := newTemplate("flowbench, for a provider")
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}

// systemBundles are where Linux distributions, the BSDs and macOS keep the authorities that they trust.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// TrustIn returns the variables that have a command trust the authority. Each names a file in the folder.
// A command that reaches other hosts must keep its trust in the others, which take it tens of milliseconds to load.
func (a *Authority) TrustIn(folder string, keepsOthers bool) (env []string, err error) {
	own := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})
	for _, variable := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "DENO_CERT"} {
		var trusted []byte
		for _, path := range append([]string{cmp.Or(os.Getenv(variable), os.Getenv("SSL_CERT_FILE"))}, systemBundles...) {
			if keepsOthers && trusted == nil {
				trusted, _ = os.ReadFile(path) // a system has only one of them
			}
		}
		path := filepath.Join(folder, variable+".pem")
		if err := os.WriteFile(path, append(append(trusted, '\n'), own...), 0o644); err != nil {
			return nil, err
		}
		env = append(env, variable+"="+path)
	}
	return env, nil
}
