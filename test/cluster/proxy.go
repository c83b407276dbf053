package cluster

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	"k8s.io/client-go/rest"
)

// Proxy stands between one client and the API server, and injects faults.
// While the API server is down it answers 502, as a load balancer does.
type Proxy struct {
	// Identity is the one given to NewProxy, with a Kubeconfig and a Config that go through the proxy.
	Identity *Identity

	forward http.Handler

	mu      sync.Mutex
	fault   func(http.ResponseWriter, *http.Request, http.Handler)
	watches map[*http.Request]context.CancelFunc
}

// NewProxy starts a healthy proxy on loopback, which lasts until the test ends.
func (e *Env) NewProxy(as *Identity) *Proxy {
	e.t.Helper()
	target, err := url.Parse(e.Config.Host)
	e.Must(err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(e.Config))
	e.Must(err)
	p := &Proxy{watches: map[*http.Request]context.CancelFunc{}, forward: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Accept-Encoding") // Faults get to see plain replies.
		},
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}}
	server := e.NewTLSServer(http.HandlerFunc(p.serve))

	through := *as
	through.Config = rest.CopyConfig(as.Config)
	through.Config.Host = server.URL
	through.Kubeconfig = as.Kubeconfig + "." + rand.Text()
	e.Must(writeKubeconfig(through.Kubeconfig, through.Config, e.Namespace))
	p.Identity = &through
	return p
}

// NewTLSServer serves on loopback until the test ends, with a certificate that Config.CAData vouches for.
func (e *Env) NewTLSServer(handler http.Handler) *httptest.Server {
	e.t.Helper()
	certificate, err := tls.LoadX509KeyPair(e.credentials.certFile, e.credentials.keyFile)
	e.Must(err)
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	e.t.Cleanup(func() {
		_ = server.Config.Close() // Close alone would wait for open watches.
		server.Close()
	})
	return server
}

// Inject has fault handle each request from now on, concurrently. Its last argument forwards to the API server.
// Nil heals the proxy. Requests in progress, such as watches, carry on as they began.
func (p *Proxy) Inject(fault func(http.ResponseWriter, *http.Request, http.Handler)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// DropWatches ends every open watch, as a server does when their time is up.
func (p *Proxy) DropWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, drop := range p.watches {
		drop()
	}
}

// IsWatch tells whether a request is a watch, which includes a streamed list.
func IsWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	ctx, drop := context.WithCancel(r.Context())
	defer drop()
	p.mu.Lock()
	fault := p.fault
	if IsWatch(r) {
		p.watches[r] = drop
	}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, r)
	}()
	if fault == nil {
		p.forward.ServeHTTP(w, r.WithContext(withoutAbort(ctx)))
		return
	}
	fault(w, r.WithContext(withoutAbort(ctx)), p.forward)
}

// withoutAbort hides the server from the reverse proxy, which then ends a broken reply instead of panicking.
func withoutAbort(ctx context.Context) context.Context {
	return context.WithValue(ctx, http.ServerContextKey, nil)
}
