// Package daemon has what Holdfast's long-running programs share, above all probes and metrics.
package daemon

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/version"
)

// NewRegistry returns a registry with the process's metrics and NFD's build_info under prefix, such as "nfd_gc_".
func NewRegistry(prefix string) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name:        prefix + "build_info",
		Help:        "The running version. The value is when the process started, in Unix seconds.",
		ConstLabels: prometheus.Labels{"version": version.Get()},
	}).SetToCurrentTime()
	return registry
}

// Serve answers /healthz, /readyz and /metrics on address until stop is called. An empty address serves nothing.
//
// /healthz only says that the process answers: a restart mends nothing that ready can complain of.
func Serve(address string, metrics prometheus.Gatherer, ready func() error) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serving probes and metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	mux.Handle("/metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			klog.ErrorS(err, "Serving probes and metrics stopped")
		}
	}()
	return func() { _ = server.Close() }, nil
}
