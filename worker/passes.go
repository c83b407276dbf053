package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/publish"
)

// passes runs the detector, and measures it.
type passes struct {
	detector *detect.Detector
	registry *prometheus.Registry
	duration prometheus.Observer
	passed   atomic.Bool
}

func newPasses(detector *detect.Detector, node string) *passes {
	registry := daemon.NewRegistry("nfd_worker_")
	return &passes{
		detector: detector, registry: registry,
		duration: promauto.With(registry).NewHistogram(prometheus.HistogramOpts{
			Name: "nfd_worker_feature_discovery_duration_seconds", Help: "Time that a pass over the host takes.",
			ConstLabels: prometheus.Labels{"node": node}, Buckets: []float64{.01, .025, .05, .1, .25, .5, 1},
		}),
	}
}

// seed takes last good values from an earlier report, if there is one.
func (p *passes) seed(earlier *publish.Report) {
	if earlier != nil {
		p.detector.Seed(&earlier.Spec, earlier.Provenance)
	}
}

func (p *passes) once(ctx context.Context) publish.Report {
	began := time.Now()
	result := p.detector.Pass(ctx)
	p.duration.Observe(time.Since(began).Seconds())
	p.passed.Store(true)
	return publish.Report{Spec: result.Spec, Provenance: result.Provenance}
}

// repeat makes a pass now and after each interval, or only now if that is zero, until ctx ends.
func (p *passes) repeat(ctx context.Context, interval time.Duration, deliver func(publish.Report)) {
	tick := time.Tick(interval)
	for {
		report := p.once(ctx)
		// A pass that was cut short has not read what it calls unknown.
		if ctx.Err() != nil {
			return
		}
		deliver(report)
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (p *passes) ready() error {
	if !p.passed.Load() {
		return errors.New("the first pass is not over")
	}
	return nil
}
