package kubelet

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// Trust says which certificate may be the kubelet's.
type Trust struct {
	// Insecure accepts any.
	Insecure bool
	// Authorities are certificates in PEM. So are the Files, which are read for each connection and may be missing.
	Authorities []byte
	Files       []string
	// NodeName may be on the certificate in place of the address: it is all that a kubelet puts on one that it makes itself.
	NodeName string
}

func (t Trust) config(host string) *tls.Config {
	// The built-in check knows only one name, so verify takes its place.
	config := &tls.Config{InsecureSkipVerify: true}
	if !t.Insecure {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if err := t.verify(host, state.PeerCertificates); err != nil {
				return fmt.Errorf("its certificate cannot be verified (%w); if it made that itself, -kubelet-state-dir must be its folder; "+
					"else name the signer with -kubelet-certificate-authority, or %s, "+
					"or skip the check with -kubelet-insecure-tls (Helm: topologyUpdater.kubeletInsecureTLS)", err, useFile)
			}
			return nil
		}
	}
	return config
}

func (t Trust) verify(host string, chain []*x509.Certificate) error {
	options := x509.VerifyOptions{DNSName: host, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM(t.Authorities)
	for _, file := range t.Files {
		if text, err := os.ReadFile(file); err == nil {
			options.Roots.AppendCertsFromPEM(text)
		}
	}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if chain[0].VerifyHostname(t.NodeName) == nil {
		options.DNSName = t.NodeName
	}
	_, err := chain[0].Verify(options)
	return err
}
