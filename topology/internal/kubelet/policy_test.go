package kubelet

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
)

func expect(t *testing.T, name string, source ConfigSource, want string) {
	t.Helper()
	policy, err := source.Policy(t.Context())
	if got := fmt.Sprint(policy, err); !strings.Contains(got, want) {
		t.Errorf("%s: got %s, want %s", name, got, want)
	}
}

func TestPolicyFromAFile(t *testing.T) {
	for text, want := range map[string]string{
		"kind: KubeletConfiguration\n": "{none container} <nil>",
		"\ufeffkind: KubeletConfiguration\r\ntopologyManagerPolicy: restricted\r\nnew: 1\r\n": "{restricted container} <nil>",
		`{"kind": "KubeletConfiguration", "topologyManagerScope": "pod"}`:                     "{none pod} <nil>",
		"kind: Config": `config: its kind is "Config"`, "": "not KubeletConfiguration", "a: [\n": "line 1",
	} {
		file := filepath.Join(hosttest.New(t, hosttest.Files{"config": text}), "config")
		expect(t, text, ConfigSource{URI: &url.URL{Scheme: "file", Path: file}}, want)
	}
}

// serve returns a kubelet with a certificate that it has made itself, that certificate, and the count of its requests.
func serve(t *testing.T, name string, addresses ...net.IP) (uri *url.URL, certificate string, requests *atomic.Int32) {
	chain, key, err := cert.GenerateSelfSignedCertKey(name, addresses, nil)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		t.Fatal(err)
	}
	requests = new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1); {
		case r.Header.Get("Authorization") != "Bearer secret":
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/configz":
			_, _ = io.WriteString(w, `{"kubeletconfig": {"topologyManagerPolicy": "best-effort", "topologyManagerScope": "pod"}}`)
		default:
			_, _ = io.WriteString(w, "{}")
		}
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "https", Host: server.Listener.Addr().String(), Path: "/configz"}, string(chain), requests
}

func TestPolicyFromTheKubelet(t *testing.T) {
	byName, named, requests := serve(t, "node-1")
	byAddress, addressed, _ := serve(t, "other", net.IPv4(127, 0, 0, 1))
	dir := hosttest.New(t, hosttest.Files{"token": "secret\n", "own.crt": named})
	token, own := filepath.Join(dir, "token"), []string{filepath.Join(dir, "missing"), filepath.Join(dir, "own.crt")}

	for name, trust := range map[string]Trust{
		"no signer":      {NodeName: "node-1"},
		"another signer": {NodeName: "node-1", Authorities: []byte(addressed)},
		"another node":   {NodeName: "node-2", Files: own},
		"no node":        {Files: own},
	} {
		expect(t, name, ConfigSource{byName, token, trust}, "-kubelet-insecure-tls")
	}
	if requests.Load() > 0 {
		t.Error("the token went to a server that was not verified")
	}

	const read = "{best-effort pod} <nil>"
	insecure := Trust{Insecure: true}
	expect(t, "its own certificate", ConfigSource{byName, token, Trust{NodeName: "node-1", Files: own}}, read)
	expect(t, "the cluster's signer", ConfigSource{byAddress, token, Trust{NodeName: "node-1", Authorities: []byte(addressed)}}, read)
	expect(t, "told not to verify", ConfigSource{byName, token, insecure}, read)
	expect(t, "no right", ConfigSource{byName, "", insecure}, "needs get on nodes/configz")
	expect(t, "no token file", ConfigSource{byName, token + "s", insecure}, "-api-auth-token-file")
	expect(t, "another page", ConfigSource{byName.JoinPath("more"), token, insecure}, "has no kubeletconfig")
}
